-- Version 3 adds findings, deploys and lives. Their times are milliseconds since 1970.

-- until is how far a finding has been seen, whether it has ended or not.
CREATE TABLE findings (
    service TEXT NOT NULL,
    pool    TEXT NOT NULL,
    cause   TEXT NOT NULL,
    since   INTEGER NOT NULL,
    until   INTEGER NOT NULL,
    finding TEXT NOT NULL,
    UNIQUE (service, pool, since, cause)
);
CREATE INDEX findings_by_end ON findings (until);

CREATE TABLE deploys (
    service TEXT NOT NULL,
    pool    TEXT NOT NULL,
    since   INTEGER NOT NULL,
    until   INTEGER NOT NULL,
    deploy  TEXT NOT NULL,
    UNIQUE (service, pool, since)
);
CREATE INDEX deploys_by_end ON deploys (until);

-- A connection that has closed. series is that of the whole service's pool, and dial is in microseconds.
CREATE TABLE lives (
    series   INTEGER NOT NULL,
    closed   INTEGER NOT NULL,
    instance TEXT NOT NULL,
    conn     INTEGER NOT NULL,
    opened   INTEGER NOT NULL,
    dial     INTEGER NOT NULL,
    reason   INTEGER NOT NULL,
    uses     INTEGER NOT NULL,
    PRIMARY KEY (series, closed, instance, conn)
) WITHOUT ROWID;
