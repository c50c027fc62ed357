-- Format 5. Times are seconds since 1970, UTC. Ids are random, so stores can be merged.
-- A column called changed, or ending so, is a stamp: of two values, the later wins. See rules.py.
-- A spacer is one page of zeros, which lets what follows it be erased in place: see scrubbing.py.

-- model: a name or a path. identity: the model that made every vector in this file.
-- revision: changes whenever a class or a snap does. vectors: only when the gallery needs a new fit.
-- backup of: this file is a backup, unless it lies at that path.
-- span ID: that class got its expiry while the clock was wrong; see clock.py.
-- scene erased: changes whenever the usual scene is erased.
-- history cleared: when. keep_visits_s, keep_pictures_s: for how long.
-- lifetime_s: that of a class enrolled at a camera, as set in the console.
-- totals since CAMERA: when its live totals were last reset.
-- sync group: the keys that it has synced under. sync uploading: snaps that may be on the broker alone.
-- scrub TABLE: that table may still hold traces of deleted rows.
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- A row for each class that was ever started, here or elsewhere. Those that have been joined share
-- a home and count as one. One that has gone keeps its row, without its label and creation time.
CREATE TABLE classes (
    id TEXT PRIMARY KEY,
    home TEXT NOT NULL,  -- where following joined ends
    created REAL,
    label_changed REAL NOT NULL,
    label TEXT,  -- empty for the "none of mine" examples
    expiry_changed REAL NOT NULL,
    expires REAL,
    join_changed REAL NOT NULL,
    joined TEXT
);
CREATE INDEX classes_by_home ON classes (home);

-- A description counts as a snap, with words in place of a picture. So does a class's row in the
-- catalogue, with details. A class that has only that is listed, and waits to be taught.
CREATE TABLE snaps (
    id TEXT PRIMARY KEY,
    changed REAL NOT NULL,
    correction INTEGER NOT NULL,  -- 1 for a snap that is a prototype by itself
    class TEXT NOT NULL REFERENCES classes,  -- the one that it was taught to
    digest TEXT,  -- of the picture. Snaps of one home that share it count as one
    words TEXT,
    taken REAL NOT NULL,
    early INTEGER NOT NULL,  -- 1 if an earlier release may have cut it out of its photo otherwise
    details TEXT  -- JSON: a stamp, a heading and a value for each. An empty value was removed
);
CREATE INDEX snaps_by_class ON snaps (class);
CREATE INDEX snaps_by_digest ON snaps (digest);

CREATE TABLE pictures (
    snap TEXT PRIMARY KEY REFERENCES snaps ON DELETE CASCADE,
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    jpeg BLOB NOT NULL,
    mask BLOB  -- PNG, 255 on the subject
);

-- The ids of what was deleted, so that a merge does not bring it back. A snap's stamp is infinite
-- unless the deletion can be undone. A class's is 0, or infinite if it dates from before format 4.
CREATE TABLE erased (id TEXT PRIMARY KEY, changed REAL NOT NULL) WITHOUT ROWID;

-- The latest changes, with a row for each class that they touched.
CREATE TABLE changes (
    id TEXT NOT NULL,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    cause TEXT NOT NULL,
    class TEXT REFERENCES classes  -- NULL for one that it erased
);
CREATE INDEX changes_by_class ON changes (class);

CREATE TABLE visits (
    id TEXT PRIMARY KEY,
    class TEXT REFERENCES classes ON DELETE CASCADE,  -- NULL for an unknown subject
    similarity REAL NOT NULL,
    arrived REAL NOT NULL,
    left REAL,
    camera TEXT,
    direction TEXT,  -- left, right, up or down, if it crossed the picture
    picture_bytes INTEGER,  -- this and the next two are NULL unless it has a picture
    doubted TEXT,  -- the class that it only just got, or empty for none. Or 'dismissed'
    suspects TEXT  -- JSON: the classes that it resembled. Its picture is erased with any of them
);
CREATE INDEX visits_by_class ON visits (class);
CREATE INDEX visits_by_time ON visits (arrived);
CREATE INDEX visits_with_pictures ON visits (arrived, picture_bytes) WHERE picture_bytes NOTNULL;

-- Each visit's best picture, while that is switched on. Backups and merges leave these out.
-- Where nothing could be judged there is no identity, and the vectors are of any faces that show.
CREATE TABLE visit_pictures (
    visit TEXT PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    whole INTEGER NOT NULL,
    detail REAL NOT NULL,
    cut_out INTEGER,
    identity TEXT,
    vector BLOB,
    jpeg BLOB NOT NULL,
    mask BLOB
);

-- All that follows can be worked out again from the above. Vectors are in NumPy's .npy format.

-- The classes as people see them: a row for each home that has snaps.
CREATE TABLE listed (
    id TEXT PRIMARY KEY REFERENCES classes,
    key TEXT NOT NULL UNIQUE,  -- the label, folded
    label TEXT NOT NULL,
    snaps INTEGER NOT NULL,
    expires REAL,
    words TEXT,
    created REAL NOT NULL,
    details TEXT  -- JSON: values by heading
);
CREATE INDEX listed_by_expiry ON listed (expires) WHERE expires IS NOT NULL;

CREATE TABLE vectors (
    snap TEXT PRIMARY KEY REFERENCES snaps ON DELETE CASCADE,
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    views BLOB NOT NULL
);

CREATE TABLE clusters (
    class TEXT PRIMARY KEY REFERENCES listed ON DELETE CASCADE,
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    digest TEXT NOT NULL,  -- of the class's pictures: an order that owes nothing to history
    members TEXT NOT NULL,  -- JSON: the snap ids of each cluster
    prototypes BLOB NOT NULL  -- bare little-endian float16 rows, one a cluster
);

CREATE TABLE fit (revision TEXT NOT NULL, arrays BLOB NOT NULL);

-- The usual scene of the camera that last watched, as vectors that say nothing of where they lay.
-- It is learnt again if it is lost, and is never merged.
CREATE TABLE scene (
    identity TEXT NOT NULL,  -- of the network that made them
    spacer BLOB NOT NULL DEFAULT (zeroblob(4096)),
    vectors BLOB NOT NULL
);
