"""Failures that a user can mend. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class EdgeFewshotError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(EdgeFewshotError):
    """A label, photo or setting cannot be used."""


class NotFoundError(InputError):
    """The store has no such class or snap."""


class AnotherPersonError(InputError):
    """Snaps would put two people under one name."""


class ModelError(EdgeFewshotError):
    """A model cannot be found, built or run."""


class StoreError(EdgeFewshotError):
    """The store cannot be opened, read or written."""


class DamagedStoreError(StoreError):
    """Only a backup can mend it."""


class CameraError(EdgeFewshotError):
    """A source gives no frames."""


class PinError(EdgeFewshotError):
    """This device cannot give a GPIO pin."""


class BrokerError(EdgeFewshotError):
    """An MQTT broker cannot be reached, or cannot be used."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into advice on which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EdgeFewshotError(
            f"{purpose} needs the '{extra}' extra ({error.name} is not installed). "
            f'In the project\'s folder, run: pip install ".[{extra}]"'
        ) from error
