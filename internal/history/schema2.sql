-- Version 2 adds profiles and evidence. A profile's slots have only IDs, and this has the text of each.
-- A path's text is its route. Its stack is a name of its own, since many routes may share one.
-- used is the start of the last hour in which a profile had the name.
CREATE TABLE names (
    kind  INTEGER NOT NULL,
    id    INTEGER NOT NULL,
    text  BLOB NOT NULL,
    stack INTEGER NOT NULL,
    used  INTEGER NOT NULL,
    PRIMARY KEY (kind, id)
) WITHOUT ROWID;

-- What a pool's advice is drawn from, as JSON, and when that last changed.
CREATE TABLE evidence (
    service TEXT NOT NULL,
    pool    TEXT NOT NULL,
    at      INTEGER NOT NULL,
    load    BLOB NOT NULL,
    PRIMARY KEY (service, pool)
);
