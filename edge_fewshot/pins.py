"""Claiming a Raspberry Pi's GPIO pins."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

from .errors import InputError, PinError, needs_extra

_DEVICES = Path("/dev")
# The chip behind the header has a number that depends on the kernel, but always such a label.
_HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")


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
        factory = None if "GPIOZERO_PIN_FACTORY" in os.environ else _header()
        device = getattr(gpiozero, kind)(pin, pin_factory=factory, **options)
    except PinError:
        raise
    except (gpiozero.GPIOPinInUse, gpiozero.PinInvalidPin) as error:
        raise InputError(
            f"Cannot use pin {pin}: {error}. Give each part its own BCM number, such as 17."
        ) from error
    except Exception as error:  # each pin backend has errors of its own
        raise PinError(
            f"Cannot use pin {pin}: {error}. Stop any other program that uses it."
        ) from error
    with device:
        yield device


@cache
def _header() -> Any:
    """Left to itself, gpiozero guesses the chip, and hides a failure behind the next backend's."""
    chips = sorted(_DEVICES.glob("gpiochip*"))
    if not chips:
        raise PinError("This computer has no GPIO pins. Leave out the button, LED and gate.")
    if not (allowed := [chip for chip in chips if os.access(chip, os.R_OK | os.W_OK)]):
        raise PinError(
            "You may not use the GPIO pins. Run 'sudo usermod -aG gpio $USER', then log in again."
        )
    try:
        import lgpio
    except ImportError as error:
        raise PinError(
            f"GPIO pins need lgpio ({error}). Run 'sudo apt install swig python3-dev "
            "liblgpio-dev', and then 'pip install lgpio'."
        ) from error
    except OSError as error:
        raise PinError(
            "lgpio makes a file in the current folder. Start from one that you may write to."
        ) from error
    from gpiozero.pins.lgpio import LGPIOFactory

    labels = []
    for number in (int(chip.name.removeprefix("gpiochip")) for chip in allowed):
        handle = lgpio.gpiochip_open(number)
        labels.append(lgpio.gpio_get_chip_info(handle)[3])
        lgpio.gpiochip_close(handle)
        if labels[-1] in _HEADER_LABELS:
            return LGPIOFactory(number)
    raise PinError(
        f"No GPIO chip here is a Raspberry Pi's: there are {', '.join(labels)}. "
        "Name another of gpiozero's backends in GPIOZERO_PIN_FACTORY."
    )
