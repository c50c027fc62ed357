-- From format 1: spacers.

ALTER TABLE pictures RENAME TO old;
CREATE TABLE pictures (
    snap TEXT PRIMARY KEY REFERENCES snaps ON DELETE CASCADE,
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    jpeg BLOB NOT NULL, mask BLOB
);
INSERT INTO pictures (snap, jpeg, mask) SELECT * FROM old;
DROP TABLE old;

ALTER TABLE vectors RENAME TO old;
CREATE TABLE vectors (
    snap TEXT PRIMARY KEY REFERENCES snaps ON DELETE CASCADE,
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    views BLOB NOT NULL
);
INSERT INTO vectors (snap, views) SELECT * FROM old;
DROP TABLE old;

ALTER TABLE looks RENAME TO old;
CREATE TABLE looks (
    class TEXT PRIMARY KEY REFERENCES classes ON DELETE CASCADE,
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    digest TEXT NOT NULL, members TEXT NOT NULL, prototypes BLOB NOT NULL
);
INSERT INTO looks (class, digest, members, prototypes) SELECT * FROM old;
DROP TABLE old;
