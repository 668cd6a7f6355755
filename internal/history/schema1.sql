-- Times are seconds since 1970.

-- A series is one kind of frame of one subject. An empty instance is the whole service.
CREATE TABLE series (
    id       INTEGER PRIMARY KEY,
    kind     TEXT NOT NULL,
    service  TEXT NOT NULL,
    pool     TEXT NOT NULL,
    instance TEXT NOT NULL,
    database TEXT NOT NULL,
    facts    INTEGER NOT NULL DEFAULT 0,
    UNIQUE (kind, service, pool, instance, database)
);

-- A slot holds a series' frames from at, for as long as its tier says. peak is its busiest second.
CREATE TABLE slots (
    series INTEGER NOT NULL REFERENCES series,
    tier   INTEGER NOT NULL,
    at     INTEGER NOT NULL,
    peak   INTEGER NOT NULL,
    frames BLOB NOT NULL,
    UNIQUE (series, tier, at)
);

CREATE TABLE events (
    series INTEGER NOT NULL REFERENCES series,
    at     INTEGER NOT NULL,
    event  TEXT NOT NULL,
    UNIQUE (series, at, event)
);

-- An incident or a recording. capture is set while it is still being written.
CREATE TABLE incidents (
    id       TEXT PRIMARY KEY,
    service  TEXT NOT NULL,
    pool     TEXT NOT NULL,
    since    INTEGER NOT NULL,
    named    INTEGER NOT NULL,
    evidence INTEGER NOT NULL DEFAULT 0,
    header   TEXT NOT NULL,
    capture  TEXT
);

-- An incident's report at its worst moment is part 0, and its conclusions part -1.
-- The others add frames, in order.
CREATE TABLE parts (
    incident TEXT NOT NULL REFERENCES incidents ON DELETE CASCADE,
    number   INTEGER NOT NULL,
    report   BLOB NOT NULL,
    UNIQUE (incident, number)
);
