"""From subjects to visits: association, evidence and events, for any kind of subject."""
