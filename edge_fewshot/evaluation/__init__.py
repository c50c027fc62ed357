"""How well recognition works on a user's own photos."""
