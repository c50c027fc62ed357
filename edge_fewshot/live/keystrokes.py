"""Telling a barcode scanner from a person: both type, and a code's digits are also keys."""

from ..details import code_key
from .loop import Live
from .status import ASKING_KEYS

GAP_S = 0.08
"""A scanner's characters follow each other faster than this."""

# A person on a slow connection may send a few keys at once.
_SHORTEST_CODE = 4


class Keystrokes:
    """Each key waits for a moment, in case it starts a code. For while no question is asked."""

    def __init__(self, live: Live) -> None:
        self._live, self._typed, self._typed_at = live, "", 0.0

    def add(self, character: str, now: float) -> None:
        # What follows such a key is a name, and must not be held back.
        if (
            not self._typed
            and character.lower() in ASKING_KEYS
            and not self._starts_code(character)
        ):
            self._live.press(character)
        elif character.isprintable():
            self._typed, self._typed_at = self._typed + character, now

    def enter(self) -> None:
        typed, self._typed = self._typed, ""
        if len(typed) > 1:
            self._live.scan(typed)
        elif typed:
            self._live.press(typed)

    def settle(self, now: float) -> None:
        """To be called often."""
        if not self._typed or now - self._typed_at < GAP_S:
            return
        if len(self._typed) >= _SHORTEST_CODE:
            self.enter()
        typed, self._typed = self._typed, ""
        for key in typed:
            self._live.press(key)

    def _starts_code(self, character: str) -> bool:
        return code_key(character) in self._live.roster.code_starts
