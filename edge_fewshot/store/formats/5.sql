-- From format 4: details, and each visit's camera and direction.

ALTER TABLE snaps ADD COLUMN details TEXT;
ALTER TABLE listed ADD COLUMN details TEXT;
ALTER TABLE visits ADD COLUMN camera TEXT;
ALTER TABLE visits ADD COLUMN direction TEXT;
