-- name: identify
SELECT (SELECT user_version FROM pragma_user_version), (SELECT count(*) FROM sqlite_schema);

-- name: used bytes
SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size;

-- name: recorded bytes
SELECT coalesce(sum(length(report)), 0) FROM parts WHERE incident IN (SELECT id FROM incidents WHERE named);

-- name: list series
SELECT id, kind, service, pool, instance, database, facts,
    coalesce((SELECT min(at) FROM slots WHERE series = s.id AND tier = 0), 0),
    coalesce((SELECT max(at) FROM slots WHERE series = s.id AND tier = 0),
             (SELECT max(at) + 60 FROM slots WHERE series = s.id AND tier = 2), 0)
FROM series s;

-- name: put series
INSERT INTO series (kind, service, pool, instance, database, facts) VALUES (?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET facts = excluded.facts
RETURNING id;

-- name: find series
SELECT id, facts FROM series WHERE kind = ? AND service = ? AND pool = ? AND instance = ? AND database = ?;

-- name: list instances
SELECT instance FROM series s
WHERE kind = 'pool' AND service = ? AND pool = ? AND instance <> ''
    AND EXISTS (SELECT 1 FROM slots WHERE series = s.id AND tier IN (0, 2) AND at > ? - 60 AND at < ?)
ORDER BY instance;

-- name: put slot
INSERT INTO slots (series, tier, at, peak, frames) VALUES (?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET peak = excluded.peak, frames = excluded.frames;

-- name: read slots
SELECT at, peak, frames FROM slots WHERE series = ? AND tier = ? AND at >= ? AND at < ? ORDER BY at;

-- name: oldest slot
SELECT coalesce(min(at), 0) FROM slots WHERE series = ? AND tier = ?;

-- name: drop slots
DELETE FROM slots WHERE series = ? AND tier = ? AND at < ?;

-- name: busiest minutes
SELECT (SELECT m.at FROM slots m WHERE m.series = h.series AND m.tier = 2 AND m.at >= h.at AND m.at < h.at + 3600
        ORDER BY m.peak DESC, m.at DESC LIMIT 1) AS minute
FROM slots h
WHERE h.series = ? AND h.tier = 3 AND h.peak > 0 AND minute >= ?
ORDER BY h.peak DESC, h.at DESC
LIMIT ?;

-- name: put event
INSERT OR IGNORE INTO events (series, at, event) VALUES (?, ?, ?);

-- name: read events
SELECT event FROM (SELECT at, event FROM events WHERE series = ? AND at >= ? AND at <= ? ORDER BY at DESC LIMIT 200) ORDER BY at;

-- name: expire slots
DELETE FROM slots WHERE series IN (SELECT id FROM series) AND tier = ? AND at < ?;

-- name: expire events
DELETE FROM events WHERE series IN (SELECT id FROM series) AND at < ?;

-- name: expire series
DELETE FROM series
WHERE NOT EXISTS (SELECT 1 FROM slots WHERE series = series.id) AND NOT EXISTS (SELECT 1 FROM events WHERE series = series.id)
RETURNING id;

-- name: expire incidents
DELETE FROM incidents
WHERE NOT named AND NOT evidence AND capture IS NULL
    AND (since < ? OR id NOT IN (SELECT id FROM incidents WHERE NOT named ORDER BY since DESC LIMIT ?));

-- name: put incident
INSERT INTO incidents (id, service, pool, since, named, header, capture) VALUES (?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET header = excluded.header, capture = excluded.capture;

-- name: list incidents
SELECT header, evidence FROM incidents ORDER BY since DESC, id;

-- name: list captures
SELECT capture FROM incidents WHERE capture IS NOT NULL ORDER BY since;

-- name: put part
INSERT INTO parts (incident, number, report) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET report = excluded.report;

-- name: read parts
SELECT number, report FROM parts WHERE incident = ? ORDER BY number <> 0, number;

-- name: choose evidence
UPDATE incidents SET evidence = (id = ?1 AND ?2)
WHERE (service, pool) = (SELECT service, pool FROM incidents WHERE id = ?1) AND (?2 OR id = ?1);

-- name: delete recording
DELETE FROM incidents WHERE id = ? AND named;

-- name: is complete
SELECT capture IS NULL FROM incidents WHERE id = ?;

-- name: drop incident
DELETE FROM incidents WHERE id = ?;

-- name: put name
INSERT INTO names (kind, id, text, stack, used) VALUES (?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET text = excluded.text, used = max(used, excluded.used);

-- name: read names
SELECT id, text, stack FROM names WHERE kind = ? AND id IN (SELECT value FROM json_each(?));

-- name: expire names
DELETE FROM names WHERE used < ?;

-- name: put evidence
INSERT OR REPLACE INTO evidence (service, pool, at, load) VALUES (?, ?, ?, ?);

-- name: read evidence
SELECT service, pool, load FROM evidence;

-- name: expire evidence
DELETE FROM evidence WHERE at < ?;

-- name: put finding
INSERT OR REPLACE INTO findings (service, pool, cause, since, until, finding) VALUES (?, ?, ?, ?, ?, ?);

-- name: drop finding
DELETE FROM findings WHERE service = ? AND pool = ? AND cause = ? AND since = ?;

-- name: read findings
SELECT finding FROM findings WHERE service = ? AND pool = ? AND until >= ? AND since <= ? ORDER BY since DESC, cause LIMIT 50;

-- name: expire findings
DELETE FROM findings WHERE until < ?;

-- name: put deploy
INSERT OR REPLACE INTO deploys (service, pool, since, until, deploy) VALUES (?, ?, ?, ?, ?);

-- name: read deploys
SELECT deploy FROM (SELECT since, deploy FROM deploys WHERE service = ? AND pool = ? AND until > ? AND since <= ? ORDER BY since DESC LIMIT 50)
ORDER BY since;

-- name: read last deploys
SELECT service, pool, deploy FROM deploys WHERE until >= (SELECT max(until) FROM deploys) - ? ORDER BY since;

-- name: expire deploys
DELETE FROM deploys WHERE until < ?;

-- name: put life
INSERT OR IGNORE INTO lives (series, closed, instance, conn, opened, dial, reason, uses) VALUES (?, ?, ?, ?, ?, ?, ?, ?);

-- name: read lives
SELECT * FROM (
    SELECT closed, conn, opened, dial, reason, uses FROM lives
    WHERE series = ?1 AND closed >= ?2 AND opened <= ?3 AND ?4 IN ('', instance)
    ORDER BY closed DESC LIMIT 1500
) ORDER BY closed;

-- name: expire lives
DELETE FROM lives WHERE series IN (SELECT id FROM series) AND closed < ?;
