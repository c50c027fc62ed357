-- From format 4: details, and each visit's camera, direction and picture.

ALTER TABLE snaps ADD COLUMN details TEXT;
ALTER TABLE listed ADD COLUMN details TEXT;
ALTER TABLE visits ADD COLUMN camera TEXT;
ALTER TABLE visits ADD COLUMN direction TEXT;
ALTER TABLE visits ADD COLUMN picture_bytes INTEGER;
ALTER TABLE visits ADD COLUMN doubted TEXT;
ALTER TABLE visits ADD COLUMN suspects TEXT;
CREATE INDEX visits_with_pictures ON visits (arrived, picture_bytes) WHERE picture_bytes NOTNULL;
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
