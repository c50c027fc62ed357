"""Judging the areas of a frame that have changed: which show a thing, and how surely."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...images import Floats, Pixels, unit
from ...model.cells import CELL
from ..subject import Presence
from .arms import without_arm
from .backdrop import Backdrop
from .masks import as_mask, both, either, grown, share
from .outlines import hull, on_edge, outlines
from .scenery import Scenery, cells_in

MOST_THINGS = 8

# Something is there when its most novel cells pass this. A known person who moves stays below.
_SURE = 0.51
# It is still there while they pass this.
_FAINT = 0.43
# Above this, it cannot be a flicker.
_UNMISTAKABLE = 0.65
# Its outline lies near cells that pass this.
_NEAR = 0.33
# A change over more than this share of the picture takes in a thing's holder too.
_HOLDER_TOO = 0.3
# Of what reaches the picture's edge, the cells within this of the most novel are cut out.
_CORE = 0.25
# Where nobody moves about, what floats free of the picture's edge needs this much less,
_FREE_BONUS = 0.11
# and may be the twin of something in the scene, if it is this unlike what was in its place.
_UNLIKE_ITS_PLACE = 0.6
# A person in a new pose is novel too, but brings no new colours. What reaches the picture's edge
# loses as much novelty as its colours have changed by less than this.
_RECOLOURED = 0.42
# If this share of three sides of the picture has changed, and yet is usual, the camera has moved
# or the light has changed.
_UPSET = 0.1
# A camera that was bumped may go on shaking for this many analyses.
_SETTLING = 3
# What touches the picture's edge is peripheral while its centre is this share of a side from it.
_PERIPHERY = 0.22


@dataclass(frozen=True, eq=False)
class Area:
    outline: Pixels
    """All that it covers, with any arm."""
    held: Pixels
    """The thing itself."""
    presence: Presence
    peripheral: bool
    unmistakable: bool
    standing: bool
    free: bool
    """It touches no edge, in a scene where nobody moves about."""
    learnable: bool
    """Of what is novel, only that which moves about at the picture's edge is: hands."""
    appearance: Floats

    @property
    def is_thing(self) -> bool:
        return self.presence > Presence.GUESS or self.standing


class Areas:
    """Of one frame. `motion` is where the picture has kept changing."""

    def __init__(
        self, small: Pixels, motion: Pixels, cells: Floats, scenery: Scenery, backdrop: Backdrop
    ) -> None:
        self._motion, self._cells, self._scenery, self._backdrop = motion, cells, scenery, backdrop
        self._small = small
        self._novelty = scenery.novelty(cells)
        self._smooth = cv2.resize(self._novelty, small.shape[1::-1])
        self._near = grown(as_mask(self._smooth > _NEAR), CELL // 2)
        usual = ~grown(self._near, CELL // 2)
        self.changed = backdrop.compare(small, usual)
        backdrop.unsettled = (
            _SETTLING if _all_over(both(self.changed, usual)) else max(0, backdrop.unsettled - 1)
        )
        if backdrop.unsettled:
            things = grown(as_mask(self._smooth > _FAINT), CELL)
            backdrop.absorb(~either(things, backdrop.hidden))

    def judged(self, lively: bool) -> list[Area]:
        """Largest first. In a `lively` scene, a person or a belt moves, and pixels say little."""
        found = []
        faint = None if lively else self._backdrop.faintly_changed()
        for whole in outlines(self.changed, faint)[:MOST_THINGS]:
            if not lively and share(whole) < self._largest_alone(whole):
                found.append(self._area(whole, whole, alone=True))
                continue
            parts = outlines(both(whole, either(self._near, self._backdrop.hidden)))
            things = [area for part in parts if (area := self._area(part, whole)).is_thing]
            found += things or [self._area(whole, whole)]
        return found[:MOST_THINGS]

    def _largest_alone(self, whole: Pixels) -> float:
        """A large change that is mostly usual is no one thing."""
        novel = share(both(whole, self._near)) > share(whole) / 2
        return _HOLDER_TOO if novel else _HOLDER_TOO / 2

    def _area(self, outline: Pixels, whole: Pixels, alone: bool = False) -> Area:
        """`outline` lies in the changed area `whole`. It is `alone` if nothing else has moved."""
        backdrop, attached = self._backdrop, bool(on_edge(outline).any())
        inside, moving = cells_in(grown(outline, CELL // 2)), both(self._motion, outline).any()
        strength = novelty = _peak(self._novelty[inside])
        if free := alone and not attached:
            strength += _FREE_BONUS
            strength = _SURE if strength < _SURE and self._is_twin(outline, inside) else strength
        elif attached and novelty > _FAINT:
            strength -= max(0, _RECOLOURED - backdrop.recoloured(both(whole, self.changed)))
        presence = Presence((strength >= _FAINT) + (strength >= _SURE))
        # What lay behind a thing is novel too, but keeps still.
        standing = 2 * share(both(outline, backdrop.hidden)) > share(outline) or bool(
            (presence or free) and not (attached or moving) and backdrop.uncovered(outline)
        )
        if standing:
            presence = min(presence, Presence.FAINT if moving else Presence.GUESS)
        held = without_arm(outline, self._small) if alone else self._held(outline, novelty)
        peripheral = attached and _off_centre(held) > 0.5 - _PERIPHERY
        learnable = not (free or standing) and bool(novelty <= _FAINT or (peripheral and moving))
        appearance = unit(self._cells[inside].sum(0))
        return Area(
            outline,
            held,
            presence,
            peripheral,
            novelty > _UNMISTAKABLE and not standing,
            standing,
            free,
            learnable,
            appearance,
        )

    def _held(self, outline: Pixels, novelty: float) -> Pixels:
        held = without_arm(outline, self._small)
        if not on_edge(held).any():
            return held
        # Its holder is behind it, and has moved, so only the network can tell the two apart.
        core = outlines(both(held, as_mask(self._smooth > min(novelty - _CORE, _FAINT))))
        return hull(core[0] if core and novelty > _FAINT else held)

    def _is_twin(self, outline: Pixels, inside: Floats) -> bool:
        place = self._backdrop.cells[cells_in(grown(outline, 2 * CELL))]
        usual = Scenery(place, self._scenery.ignored)
        return _peak(usual.novelty(self._cells[inside])) > _UNLIKE_ITS_PLACE


def _off_centre(mask: Pixels) -> float:
    """As a share of the picture's side, in the direction in which it is further."""
    moments = cv2.moments(mask, binaryImage=True)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] / mask.shape[::-1]
    return float(abs(centre - 0.5).max())


def _all_over(changed: Pixels) -> bool:
    rim = 3 * CELL
    sides = changed[:rim], changed[-rim:], changed[:, :rim], changed[:, -rim:]
    return sum(share(side) > _UPSET for side in sides) >= 3


def _peak(novelty: Floats) -> float:
    """One cell can stand out by chance."""
    return float(np.sort(novelty)[-3:].mean()) if len(novelty) else 0.0
