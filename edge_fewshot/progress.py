"""How long jobs report how far they are, without printing."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much of it is done, and how much there is."""


def silent(task: str, done: int, total: int) -> None:
    """Report nothing."""


def tracked(items: Sequence[T], task: str, progress: Progress) -> Iterator[T]:
    """Yield each item, reporting progress around it."""
    for done, item in enumerate(items):
        progress(task, done, len(items))
        yield item
    progress(task, len(items), len(items))
