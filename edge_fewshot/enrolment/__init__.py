"""Teaching: from photos, videos, snaps and words to classes; the commands; and undo."""
