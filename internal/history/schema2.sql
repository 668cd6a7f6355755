-- Version 2 adds profiles. Their slots have only IDs, and this has the text of each.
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
