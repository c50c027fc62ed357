"""Claiming a Raspberry Pi's GPIO pins."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from .errors import InputError, needs_extra


@contextmanager
def claimed(
    kind: Literal["Button", "LED", "OutputDevice"], pin: int | None, **options: object
) -> Iterator[Any]:
    """That device of gpiozero's on that BCM number, or None if there is no number."""
    if pin is None:
        yield None
        return
    with needs_extra("gpio", "A button, an LED or a gate"):
        import gpiozero
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # one for each backend that it tries
            device = getattr(gpiozero, kind)(pin, **options)
    except gpiozero.BadPinFactory as error:
        raise InputError(
            "No GPIO pins were found. On a Raspberry Pi, run 'pip install lgpio', and add "
            "yourself to the gpio group."
        ) from error
    except Exception as error:  # each pin backend has errors of its own
        raise InputError(
            f"Cannot use pin {pin}: {error}. Give each part its own free BCM number, such as 17."
        ) from error
    with device:
        yield device
