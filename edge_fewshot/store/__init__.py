"""All the SQL: classes, snaps, expiry, history, changes and migrations."""
