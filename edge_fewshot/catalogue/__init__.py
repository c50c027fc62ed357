"""The spreadsheet that a shop already has: reading it, importing it, and writing it back."""
