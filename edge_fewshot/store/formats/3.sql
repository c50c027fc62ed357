-- From format 2: the usual scene.

CREATE TABLE scene (
    identity TEXT NOT NULL, spacer BLOB NOT NULL DEFAULT (zeroblob(4096)), vectors BLOB NOT NULL
);
