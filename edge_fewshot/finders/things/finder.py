"""Finding things: cells that are unlike the usual scene, outlined by the pixels that changed."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from ...gallery.records import Scene
from ...images import Box, Floats, Picture, Pixels, resized
from ...model.cells import CELL, CellNetwork
from ..base import Attention, Finder
from ..subject import Presence, Subject, outlined
from .areas import Analysed, Area, areas_in
from .backdrop import Backdrop, moved
from .masks import SMALLEST, as_mask, grown, oval, reaches_edge, share
from .scenery import Scenery, altered, analysed, cells_in
from .standing import standing_out

# A picture darker than this is a camera that is still starting, and no scene.
_BLACK = 4
# Frames are analysed this often while all that moves stays near where it was, and else at once.
_BETWEEN_S = {"idle": 0.3, "following": 0.35, "deciding": 0.1}
# A picture at rest is analysed this often, without the network.
_AT_REST_S = 0.5
# A frame is learnt as usual once nothing has been boxed for this long before and after it.
_QUIET_S = 1.0
# A scene is lively while usual things have been moving for this share of the time,
_LIVELY = 0.15
# over about this long.
_LIVELY_OVER_S = 10.0
# In a lively scene, a smaller share of the picture than this is not worth a guess.
_SMALLEST_GUESS = 0.02


class ThingFinder(Finder):
    patience_s = 0.7
    has_sides = True
    _frame: Analysed
    _occupied: Pixels

    def __init__(self, network: CellNetwork, scene: Scene) -> None:
        self._network = network
        self._earlier = scene.get(network.identity, np.zeros((0, network.width), np.float32))
        self._scenery = Scenery(self._earlier)
        self._shape: tuple[int, ...] = ()
        self._subjects: list[Subject] = []
        self._guesses: Iterator[Subject] = iter(())
        self._quiet: deque[tuple[float, Floats, Picture | None]] = deque()
        self._usual: list[Picture] = []
        self._answered_s = self._analysed_s = self._busy_s = -math.inf
        # Somebody is taken to be there, until a moment of rest shows otherwise.
        self._liveliness, self._watched_s = 2 * _LIVELY, _QUIET_S

    def view(self, region: Box, frame: Box) -> Box:
        """A thing that crosses a narrow region is followed and named from all of it."""
        side, (x, y) = max(region.width, region.height), region.centre
        left = min(max(round(x - side / 2), 0), max(frame.width - side, 0))
        top = min(max(round(y - side / 2), 0), max(frame.height - side, 0))
        return Box(left, top, side, side).within(frame)

    def find(self, pixels: Pixels, time_s: float, attention: Attention) -> list[Subject] | None:
        if attention != "idle":
            self._busy_s = time_s
            self._quiet.clear()
        small = analysed(pixels)
        if small.shape != self._shape:
            if small.mean() < _BLACK:
                return []
            self._start(Analysed(pixels, small, self._network.describe(small)))
        motion = moved(small, self._frame.small)
        astray = share(motion & ~self._occupied) > SMALLEST / 2
        if time_s - self._answered_s < _BETWEEN_S[attention] and not astray:
            return None
        self._answered_s, self._frame = time_s, self._frame._replace(pixels=pixels)
        if share(motion) > SMALLEST / 8:
            self._frame = Analysed(pixels, small, self._network.describe(small))
        elif time_s - self._analysed_s < _AT_REST_S:
            return self._subjects
        self._analyse(self._frame._replace(small=small), motion, time_s)
        return self._subjects

    def search(self) -> None:
        if self._shape:
            self._guesses = standing_out(self._frame, self._earlier)

    def guess(self) -> Subject | None:
        found = [_outline(s) for s in self._subjects if s.presence > Presence.GUESS]
        for subject in self._guesses:
            own = _outline(subject)
            if all(
                4 * share(own & other) < share(own) for other in (*found, self._backdrop.hidden)
            ):
                return subject
        return None

    def keep(self, subject: Subject) -> None:
        outline = _outline(subject)
        # Only its middle is surely the thing itself, and not the person who holds it.
        depth = cv2.distanceTransform(outline, cv2.DIST_L2, 3)
        self._scenery.unlearn(self._frame.cells[cells_in(as_mask(depth > 0.4 * depth.max()))])
        # A wrong name must not make a stranger of the person whom earlier runs have learnt.
        if reaches_edge(outline):
            self._scenery.learn(self._earlier)
        self._backdrop.hidden |= outline
        self._learn(~grown(self._backdrop.hidden, CELL))
        self._quiet.clear()
        self._analysed_s = self._answered_s = -math.inf

    def absorb(self, subject: Subject, moves: bool) -> bool:
        patch = grown(_outline(subject), CELL)
        self._backdrop.absorb(patch)
        # What stays in one place is usual only there, so it is found again when it is picked up.
        if moves:
            self._learn(patch)
        self._analysed_s = -math.inf
        return True

    def ignore(self, pictures: Sequence[Picture]) -> None:
        ignored = Scenery(self._earlier[:0])
        for picture in pictures:
            mask = oval(picture.pixels) if picture.mask is None else picture.mask
            for side in (6 * CELL, 10 * CELL, 16 * CELL):  # from far to near
                cells = self._network.describe(resized(picture.pixels, side))
                ignored.learn(cells[cells_in(resized(mask, side))])
        self._scenery.ignored, self._analysed_s = ignored.vectors, -math.inf

    def relearn(self) -> None:
        self._earlier, self._shape, self._usual = self._earlier[:0], (), []
        self._scenery, self._guesses = Scenery(self._earlier, self._scenery.ignored), iter(())

    def usual(self) -> list[Picture]:
        usual, self._usual = self._usual, []
        return usual

    def scene(self) -> Scene:
        return {self._network.identity: self._scenery.vectors}

    def _start(self, frame: Analysed) -> None:
        self._frame, self._shape = frame, frame.small.shape
        self._backdrop = Backdrop(frame.small, frame.cells)
        self._occupied = self._last_motion = self._covered((), 0)
        self._subjects, self._analysed_s, self._answered_s = [], -math.inf, -math.inf
        self._quiet.clear()
        self._learn(~self._occupied)
        self.search()

    def _learn(self, where: Pixels) -> None:
        for picture, mask in altered(self._frame.small, where):
            self._scenery.learn(self._network.describe(picture)[cells_in(mask)])

    def _analyse(self, frame: Analysed, motion: Pixels, time_s: float) -> None:
        elapsed_s, self._analysed_s = min(time_s - self._analysed_s, _QUIET_S), time_s
        lasting, self._last_motion = motion & self._last_motion, grown(motion, CELL)
        calm = self._liveliness < _LIVELY
        areas = areas_in(frame, lasting, self._scenery, self._backdrop, calm)
        things = [area for area in areas if area.is_thing]
        guesses = [
            a for a in areas if not a.is_thing and (calm or share(a.outline) > _SMALLEST_GUESS)
        ]
        self._subjects = [area.subject for area in (*things, *guesses[:1])]
        self._occupied, taken = self._covered(areas, CELL), self._covered(things, CELL // 2)
        self._backdrop.follow(
            frame.cells, taken, self._occupied, min(elapsed_s, _BETWEEN_S["idle"])
        )
        if self._busy_s < time_s:
            idling = share(lasting & self._occupied & ~grown(taken, CELL // 2)) > SMALLEST / 2
            self._watched_s = min(self._watched_s + elapsed_s, _LIVELY_OVER_S)
            self._liveliness += (idling - self._liveliness) * elapsed_s / self._watched_s
        self._learn_if_quiet(time_s, [area for area in areas if not area.learnable], calm)

    def _covered(self, areas: Iterable[Area], margin: int) -> Pixels:
        covered = np.zeros_like(self._backdrop.hidden)
        for area in areas:
            covered |= area.outline
        return grown(covered, margin)

    def _learn_if_quiet(self, time_s: float, spared: Sequence[Area], calm: bool) -> None:
        while self._quiet and time_s - self._quiet[0][0] > _QUIET_S:
            _, cells, middle = self._quiet.popleft()
            if self._scenery.learn(cells) and middle:
                self._usual.append(middle)
        last_s, (_, small, cells) = self._quiet[-1][0] if self._quiet else -math.inf, self._frame
        if time_s - self._busy_s > _QUIET_S and time_s - last_s >= _BETWEEN_S["idle"]:
            middle = None if calm or spared else outlined(small, oval(small)).picture
            self._quiet.append((time_s, cells[~cells_in(self._covered(spared, CELL))], middle))


def _outline(subject: Subject) -> Pixels:
    assert subject.outline is not None
    return subject.outline
