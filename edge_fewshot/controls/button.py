"""A push button that enrols, and an LED that shows the state."""

from contextlib import ExitStack

from ..camera import Frame, NoFrame
from ..live.loop import Live
from ..live.senders import BUTTON
from ..pins import claimed

# A contact chatters for less than this.
_BOUNCE_S = 0.05
# Longer than any press that is meant to enrol.
_HOLD_S = 2.0
# For how long the LED is on, and then off, in the states in which it blinks.
_BLINK_S = {"lost": 1.0, "busy": 0.1}


class Panel:
    """A press enrols under a numbered name; holding for two seconds undoes.

    The LED is on while something is named, blinks fast while enrolling, and blinks slowly
    while the camera is lost.
    """

    def __init__(self, live: Live, button: int | None, led: int | None) -> None:
        self._live, self._held = live, False
        self._state: str | None = None
        with ExitStack() as pins:
            timing = {"bounce_time": _BOUNCE_S, "hold_time": _HOLD_S}
            self.button = pins.enter_context(claimed("Button", button, **timing))
            self.led = pins.enter_context(claimed("LED", led))
            self._pins = pins.pop_all()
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
            if half_period_s := _BLINK_S.get(state):
                self.led.blink(half_period_s, half_period_s)
            else:
                getattr(self.led, state)()
