-- From format 3: stamps on everything, joins as links, and the record of changes.
-- It depends on nothing but the file, because a backup is migrated afresh for each merge.

-- "None of mine" had the same id in every store, and so could take on another store's expiry.
UPDATE snaps SET class = (SELECT 'none ' || created FROM classes WHERE id = 'none') WHERE class = 'none';
UPDATE looks SET class = (SELECT 'none ' || created FROM classes WHERE id = 'none') WHERE class = 'none';
UPDATE classes SET id = 'none ' || created WHERE id = 'none';

ALTER TABLE classes RENAME TO old_classes;
CREATE TABLE classes (
    id TEXT PRIMARY KEY, home TEXT NOT NULL, created REAL, label_changed REAL NOT NULL, label TEXT,
    expiry_changed REAL NOT NULL, expires REAL, join_changed REAL NOT NULL, joined TEXT
);
INSERT INTO classes
    SELECT id, id, created, changed, label, expiry_changed, expires, 0, NULL FROM old_classes;
INSERT OR IGNORE INTO classes
    SELECT aliases.id, class, created, changed, label, expiry_changed, expires, changed, class
    FROM aliases JOIN old_classes ON old_classes.id = class;

CREATE TABLE listed (
    id TEXT PRIMARY KEY REFERENCES classes, key TEXT NOT NULL UNIQUE, label TEXT NOT NULL,
    snaps INTEGER NOT NULL, expires REAL, words TEXT, created REAL NOT NULL
);
INSERT INTO listed
    SELECT id, key, label, (SELECT count(*) FROM snaps WHERE class = old_classes.id), expires, words, created
    FROM old_classes;

ALTER TABLE snaps RENAME TO old_snaps;
CREATE TABLE snaps (
    id TEXT PRIMARY KEY, changed REAL NOT NULL, correction INTEGER NOT NULL,
    class TEXT NOT NULL REFERENCES classes, digest TEXT, words TEXT, taken REAL NOT NULL,
    early INTEGER NOT NULL
);
INSERT INTO snaps SELECT id, taken, correction, class, digest, NULL, taken, 1 FROM old_snaps;
INSERT INTO snaps SELECT id, changed, 0, id, NULL, words, created, 0 FROM old_classes WHERE words IS NOT NULL;
INSERT INTO vectors (snap, views) SELECT class, vector FROM word_vectors WHERE class IN (SELECT id FROM snaps);

-- A twin was another device's id for the same picture.
DELETE FROM twins WHERE id IN (SELECT id FROM snaps);
INSERT INTO snaps
    SELECT twins.id, taken, correction, class, digest, NULL, taken, 1
    FROM twins JOIN old_snaps ON old_snaps.id = snap;
INSERT INTO pictures (snap, jpeg, mask) SELECT id, jpeg, mask FROM twins JOIN pictures USING (snap);
INSERT INTO vectors (snap, views) SELECT id, views FROM twins JOIN vectors USING (snap);

ALTER TABLE erased RENAME TO old_erased;
CREATE TABLE erased (id TEXT PRIMARY KEY, changed REAL NOT NULL) WITHOUT ROWID;
INSERT INTO erased SELECT id, 1e999 FROM old_erased;

CREATE TABLE clusters (
    class TEXT PRIMARY KEY REFERENCES listed ON DELETE CASCADE,
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    digest TEXT NOT NULL, members TEXT NOT NULL, prototypes BLOB NOT NULL
);
INSERT INTO clusters SELECT * FROM looks;

CREATE TABLE changes (
    id TEXT NOT NULL, at REAL NOT NULL, kind TEXT NOT NULL, cause TEXT NOT NULL,
    class TEXT REFERENCES classes
);
INSERT INTO settings SELECT 'vectors', value FROM settings WHERE name = 'revision';

DROP TABLE looks;
DROP TABLE twins;
DROP TABLE aliases;
DROP TABLE word_vectors;
DROP TABLE old_erased;
DROP TABLE old_snaps;
DROP TABLE old_classes;
CREATE INDEX classes_by_home ON classes (home);
CREATE INDEX listed_by_expiry ON listed (expires) WHERE expires IS NOT NULL;
CREATE INDEX snaps_by_class ON snaps (class);
CREATE INDEX snaps_by_digest ON snaps (digest);
CREATE INDEX changes_by_class ON changes (class);
