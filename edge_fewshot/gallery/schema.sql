-- Format 3. Times are seconds since 1970, UTC. Ids are random, so stores can be merged.
-- A spacer is one page of zeros, which lets what follows it be erased in place: see scrubbing.py.

-- model: a name or a path. identity: the model that made every vector in this file.
-- revision: changes whenever the classes or their snaps do.
-- span ID: that class got its expiry while the clock was wrong; see clock.py.
-- scene erased: changes whenever the usual scene is erased.
-- scrub TABLE: that table may still hold traces of deleted rows.
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- The class with id 'none' and an empty label holds the "none of mine" examples.
CREATE TABLE classes (
    id TEXT PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,  -- the label, folded
    label TEXT NOT NULL,
    words TEXT,
    expires REAL,
    created REAL NOT NULL,
    changed REAL NOT NULL,  -- when the label or the words last did; the later one wins a merge
    expiry_changed REAL NOT NULL
);
CREATE INDEX classes_by_expiry ON classes (expires) WHERE expires IS NOT NULL;

CREATE TABLE snaps (
    id TEXT PRIMARY KEY,
    class TEXT NOT NULL REFERENCES classes ON DELETE CASCADE,
    digest TEXT NOT NULL,  -- of the picture
    correction INTEGER NOT NULL,  -- 1 for a snap that is a prototype by itself
    taken REAL NOT NULL,
    UNIQUE (class, digest)
);

CREATE INDEX snaps_by_digest ON snaps (digest);

CREATE TABLE pictures (
    snap TEXT PRIMARY KEY REFERENCES snaps ON DELETE CASCADE,
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    jpeg BLOB NOT NULL,
    mask BLOB  -- PNG, 255 on the subject
);

-- Other ids of a class: those it had on other devices, and those of classes joined to it.
CREATE TABLE aliases (id TEXT PRIMARY KEY, class TEXT NOT NULL REFERENCES classes ON DELETE CASCADE);
CREATE INDEX aliases_by_class ON aliases (class);

-- The ids that the same picture of the same class has on other devices.
CREATE TABLE twins (id TEXT PRIMARY KEY, snap TEXT NOT NULL REFERENCES snaps ON DELETE CASCADE);
CREATE INDEX twins_by_snap ON twins (snap);

-- The ids, and nothing else, of what was deleted, so that a merge does not bring it back.
CREATE TABLE erased (id TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE visits (
    id TEXT PRIMARY KEY,
    class TEXT REFERENCES classes ON DELETE CASCADE,  -- NULL for an unknown subject
    similarity REAL NOT NULL,
    arrived REAL NOT NULL,
    left REAL
);
CREATE INDEX visits_by_class ON visits (class);
CREATE INDEX visits_by_time ON visits (arrived);

-- All that follows can be worked out again from the above. Vectors are in NumPy's .npy format.

CREATE TABLE vectors (
    snap TEXT PRIMARY KEY REFERENCES snaps ON DELETE CASCADE,
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    views BLOB NOT NULL
);

CREATE TABLE word_vectors (
    class TEXT PRIMARY KEY REFERENCES classes ON DELETE CASCADE,
    vector BLOB NOT NULL
);

CREATE TABLE looks (
    class TEXT PRIMARY KEY REFERENCES classes ON DELETE CASCADE,
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    digest TEXT NOT NULL,  -- of the class's pictures: an order that owes nothing to history
    members TEXT NOT NULL,  -- JSON: the snap ids of each look
    prototypes BLOB NOT NULL  -- bare little-endian float16 rows, one a look
);

CREATE TABLE fit (revision TEXT NOT NULL, arrays BLOB NOT NULL);

-- The usual scene of the camera that last watched, as vectors that say nothing of where they lay.
-- It is learnt again if it is lost, and is never merged.
CREATE TABLE scene (
    identity TEXT NOT NULL,  -- of the network that made them
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    vectors BLOB NOT NULL
);
