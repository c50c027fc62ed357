"""A push button that enrols, and an LED that shows the state."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from ..camera import Frame, NoFrame
from ..errors import InputError, needs_extra
from ..live.loop import Live
from ..live.senders import BUTTON

_BOUNCE_S, _HOLD_S = 0.05, 2.0


@contextmanager
def claimed_pins(button: int | None, led: int | None) -> Iterator[tuple[Any, Any]]:
    """gpiozero's Button and LED on those BCM numbers, or None for one that is not wanted."""
    with needs_extra("gpio", "A button or LED"):
        import gpiozero
    parts = [
        (button, partial(gpiozero.Button, bounce_time=_BOUNCE_S, hold_time=_HOLD_S)),
        (led, gpiozero.LED),
    ]
    with ExitStack() as stack:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # one for each backend that it tries
                first, second = (
                    None if pin is None else stack.enter_context(part(pin)) for pin, part in parts
                )
        except gpiozero.BadPinFactory as error:
            raise InputError(
                "No GPIO pins were found. On a Raspberry Pi, run 'pip install lgpio', and add "
                "yourself to the gpio group."
            ) from error
        except Exception as error:  # each pin backend has errors of its own
            raise InputError(
                f"Cannot use those pins: {error}. Give two different, free BCM numbers, such as 17."
            ) from error
        yield first, second


class Panel:
    """A press enrols under a numbered name; holding for two seconds undoes.

    The LED is on while something is named, blinks fast while enrolling, and blinks slowly
    while the camera is lost.
    """

    def __init__(self, live: Live, button: int | None, led: int | None) -> None:
        self._live, self._held = live, False
        self._state: str | None = None
        self._pins = ExitStack()
        self.button, self.led = self._pins.enter_context(claimed_pins(button, led))
        if self.button:
            self.button.when_held, self.button.when_released = self._hold, self._release
        if self.led:
            live.on_step.append(self._show)

    def close(self) -> None:
        self._pins.close()

    def _hold(self) -> None:
        self._held = True
        self._live.press("u", BUTTON)

    def _release(self) -> None:
        if not self._held:
            self._live.press(" ", BUTTON)
        self._held = False

    def _show(self, _: Frame | NoFrame) -> None:
        status = self._live.status
        named = any(subject.label for subject in status.subjects)
        state = "lost" if status.problem else "busy" if status.busy else "on" if named else "off"
        if state != self._state:
            self._state = state
            if half_period_s := {"lost": 1.0, "busy": 0.1}.get(state):
                self.led.blink(half_period_s, half_period_s)
            else:
                getattr(self.led, state)()
