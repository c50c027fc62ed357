"""Who a key or a command came from."""

from typing import NamedTuple


class Sender(NamedTuple):
    cause: str
    """The interface, as the record of changes names it."""
    page: str | None = None
    """Tells one browser's page from another's."""
    answers: bool = True
    """Whether somebody there can answer a question."""


KEYBOARD = Sender("keys")
BUTTON = Sender("button", answers=False)
BROKER = Sender("mqtt", answers=False)
