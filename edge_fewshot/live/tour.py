"""The demo's script: it presses the keys that a person would press."""

from ..camera import Frame, NoFrame
from ..camera.demo import PRODUCTS, showing
from .loop import Live

_TAUGHT = list(PRODUCTS)[:-1]
# A product has slid in and been boxed after this long in view.
_PRESS_AT_S = 1.3
# The question is left open until then, so that it can be read.
_ANSWER_AT_S = 2.2


class Tour:
    """Enrols each product but the last when it first appears. That one stays unknown."""

    def __init__(self, live: Live, ends: bool) -> None:
        self._live, self._ends = live, ends
        self._pressed = self._answered = 0

    def __call__(self, frame: Frame | NoFrame) -> None:
        turn, shown_s = showing(frame.time_s)
        if self._pressed <= turn < len(_TAUGHT) and shown_s > _PRESS_AT_S:
            self._pressed = turn + 1
            self._live.press(" ")
        elif self._answered < self._pressed and shown_s > _ANSWER_AT_S:
            self._answered = self._pressed
            self._live.answer(_TAUGHT[self._pressed - 1])
        elif self._pressed == turn == len(_TAUGHT) and shown_s > _PRESS_AT_S:
            self._pressed = self._answered = turn + 1
            if not self._ends:
                self._live.say("Now enrol the bottle yourself.")
        elif self._ends and turn >= 2 * len(PRODUCTS):
            self._live.stop()
