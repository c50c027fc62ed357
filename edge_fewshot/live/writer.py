"""The one queue through which a running program changes its store."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from ..errors import EdgeFewshotError

T = TypeVar("T")


class Writer:
    """Jobs run in order on one thread, so that the picture never waits for a disk.

    With `wait`, the sender waits for each: a file does, so that its events are the same every
    time. `failed` gets any error that no user could mend.
    """

    def __init__(self, wait: bool, failed: Callable[[BaseException], None]) -> None:
        self._wait, self._failed = wait, failed
        self._thread = ThreadPoolExecutor(1, "store")

    def submit(self, job: Callable[[], T]) -> Future[T]:
        try:
            future = self._thread.submit(job)
        except RuntimeError:  # the program is ending
            future = Future()
            future.set_exception(EdgeFewshotError("The program is stopping. Nothing was changed."))
        future.add_done_callback(self._check)
        if self._wait:
            future.exception()
        return future

    def close(self) -> None:
        """Once all that was submitted is done."""
        self._thread.shutdown()

    def _check(self, future: Future[T]) -> None:
        if (error := future.exception()) and not isinstance(error, EdgeFewshotError):
            self._failed(error)
