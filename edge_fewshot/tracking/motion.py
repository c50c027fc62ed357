"""Where a subject is going: a box at constant velocity."""

import math
from typing import Literal

import cv2
import numpy as np

from ..images import Box, Floats

Direction = Literal["left", "right", "up", "down"]

# It went somewhere if it ended this share of the picture from where it began.
_WENT = 0.25
# Below this speed, in its own sizes a second, a subject is being held and is not passing.
_HELD = 1.0
# A subject whose speed is not yet known may be this share of the picture further on in a second,
_FASTEST = 4.0
# but is not looked for beyond where that takes it in this long.
_UNKNOWN_SPEED_S = 0.1
# A subject is looked at before it has moved more than this share of the picture.
_STRIDE = 0.15
# Each new frame has this weight in the velocity.
_NEWEST = 0.7
# That a subject has stopped is less likely than that it has gone on, by this many of its sizes.
_STOPPING = 0.3
# Boxes that overlap by this much are one place.
_UNMOVED = 0.75


def corners(box: Box) -> Floats:
    """(2, 2): the near and the far one."""
    return np.array([[box.x, box.y], [box.x + box.width, box.y + box.height]], float)


class Motion:
    """`view` is the part of the frame that the finder sees."""

    def __init__(self, box: Box, time_s: float, view: Box) -> None:
        self.box, self._origin, self._time_s, self._view = box, box, time_s, view
        self._last, self._home = box, Box(0, 0, 0, 0)
        self._last_s = time_s
        self._velocity: Floats | None = None

    @property
    def size(self) -> int:
        return max(self.box.width, self.box.height, 1)

    @property
    def passing(self) -> bool:
        return self._velocity is not None and math.hypot(*self._velocity) > _HELD * self.size

    @property
    def clear_of_edges(self) -> bool:
        return not self._cut_off(self.box).any()

    @property
    def travelled(self) -> float:
        """As a share of the picture; 0 until it has cleared the place where it was first seen."""
        way = abs(np.subtract(self.box.centre, self._origin.centre)) / self._view[2:]
        return 0.0 if self.box.within(self._origin).area else float(way.max())

    @property
    def direction(self) -> Direction | None:
        across, down = np.subtract(self.box.centre, self._origin.centre) / self._view[2:]
        if max(abs(across), abs(down)) < _WENT:
            return None
        if abs(across) >= abs(down):
            return "right" if across > 0 else "left"
        return "down" if down > 0 else "up"

    def at_middle_s(self, region: Box) -> float | None:
        """When its centre came level with a region's, if that was since the frame before."""
        axis = int(abs(np.subtract(self.box.centre, self._origin.centre)).argmax())
        before, now = (box.centre[axis] - region.centre[axis] for box in (self._last, self.box))
        if before * now > 0 or before == now:
            return None
        return self._time_s - (self._time_s - self._last_s) * now / (now - before)

    def crossed(self, region: Box) -> bool:
        """Whether its centre is in a region, or has gone through it since the frame before."""
        ends = [tuple(map(round, box.centre)) for box in (self._last, self.box)]
        return bool(cv2.clipLine(region, *ends)[0])

    @property
    def stride_s(self) -> float:
        """How long it may go unseen; 0 while its speed is not known."""
        if self._velocity is None:
            return 0
        return _STRIDE * max(self._view[2:]) / (math.hypot(*self._velocity) + 1)

    def predicted(self, time_s: float) -> Box:
        velocity = np.zeros(2) if self._velocity is None else self._velocity
        return self.box.shifted(*np.rint(velocity * (time_s - self._time_s)).astype(int).tolist())

    def at_edge(self, time_s: float) -> bool:
        """Whether the picture cuts it off by then. What passes may brush the sides of its way."""
        cut = self._cut_off(self.predicted(time_s).within(self._view))
        if self._velocity is not None and self.passing:
            cut = cut[:, abs(self._velocity).argmax()]
        return bool(cut.any())

    def gone_by(self, time_s: float) -> bool:
        """Whether it is passing, and its centre is out of the picture by then."""
        return self.passing and not self._view.contains(self.predicted(time_s).centre)

    def update(self, box: Box, time_s: float) -> None:
        # A side that the picture cuts off does not move with the subject.
        free = ~(self._cut_off(box) | self._cut_off(self.box))
        shift = ((corners(box) - corners(self.box)) * free).sum(0) / np.maximum(free.sum(0), 1)
        velocity = shift / (time_s - self._time_s)
        stopped = math.hypot(*velocity) < _HELD * self.size
        before = velocity if self._velocity is None or stopped else self._velocity
        self._move(box, time_s)
        self._velocity = before + _NEWEST * (velocity - before)
        if self.clear_of_edges:
            self._home = Box(0, 0, 0, 0) if self.passing else box

    def coast(self, within: Box, time_s: float) -> None:
        """Go on unseen, but not out of that box."""
        box = self.predicted(time_s)
        x = min(max(box.x, within.x), within.x + max(0, within.width - box.width))
        y = min(max(box.y, within.y), within.y + max(0, within.height - box.height))
        self._move(box._replace(x=x, y=y), time_s)

    def distance(self, box: Box, time_s: float) -> float:
        """Below 1 if a box may be this subject's; the lower, the likelier."""
        # An arm that passes over a thing takes its outline along, and leaves it where it was.
        if box.overlap(self._home) > _UNMOVED:
            return 0
        size, stopped = max(self.size, *box[2:]), math.dist(self.box.centre, box.centre)
        if self._velocity is None:
            reach = _FASTEST * max(self._view[2:]) * min(time_s - self._time_s, _UNKNOWN_SPEED_S)
            return stopped / (size + reach)
        distance = math.dist(self.predicted(time_s).centre, box.centre) / size
        # A hand can stop at any moment, but what was running out of the picture is gone.
        if self.gone_by(time_s) and not self.clear_of_edges:
            return distance
        return min(distance, stopped / size + _STOPPING)

    def _move(self, box: Box, time_s: float) -> None:
        self._last, self._last_s, self.box, self._time_s = self.box, self._time_s, box, time_s

    def _cut_off(self, box: Box) -> Floats:
        """(2, 2) of bool, like the corners: which of a box's sides are the picture's."""
        cut: Floats = abs(corners(box) - corners(self._view)) < 1
        return cut
