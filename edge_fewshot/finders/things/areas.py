"""Judging the areas of a frame that have changed: which show a thing, and how surely."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ...images import Floats, Pixels, bounds, unit
from ...model.cells import CELL
from ..subject import Presence, Subject, outlined
from .arms import without_arm
from .backdrop import Backdrop
from .masks import as_mask, grown, hull, outlines, reaches_edge, share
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
# If this share of three sides has changed, and yet is usual, the camera or the light has moved.
_UPSET = 0.1
# What touches the picture's edge is peripheral while its centre is this far from the middle.
_PERIPHERY = 0.28


class Area(NamedTuple):
    subject: Subject
    outline: Pixels
    """All that it covers, with any arm."""
    learnable: bool
    """Of what is novel, only that which moves about at the picture's edge is: hands."""

    @property
    def is_thing(self) -> bool:
        return self.subject.presence > Presence.GUESS or self.subject.standing


class Analysed(NamedTuple):
    pixels: Pixels
    small: Pixels
    cells: Floats


def areas_in(
    frame: Analysed, motion: Pixels, scenery: Scenery, backdrop: Backdrop, calm: bool
) -> list[Area]:
    """Largest first. Unless it is `calm`, a person or a belt moves, and pixels say little."""
    (pixels, small, cells), novelty = frame, scenery.novelty(frame.cells)
    smooth = cv2.resize(novelty, small.shape[1::-1])
    near = grown(as_mask(smooth > _NEAR), CELL // 2)
    usual = ~grown(near, CELL // 2)
    changed = backdrop.compare(small, usual)
    if _all_over(changed & usual):
        backdrop.absorb(~(grown(as_mask(smooth > _FAINT), CELL) | backdrop.hidden))

    def judged(outline: Pixels, whole: Pixels, alone: bool = False) -> Area:
        inside, moving = cells_in(grown(outline, CELL // 2)), bool((motion & outline).any())
        strength = peak = _peak(novelty[inside])
        attached = reaches_edge(outline)
        if free := alone and not attached:
            place = Scenery(backdrop.cells[cells_in(grown(outline, 2 * CELL))], scenery.ignored)
            twin = _peak(place.novelty(cells[inside])) > _UNLIKE_ITS_PLACE
            strength = max(peak + _FREE_BONUS, _SURE * twin)
        elif attached and peak > _FAINT:
            strength -= max(0, _RECOLOURED - backdrop.recoloured(whole & changed))
        presence = Presence((strength >= _FAINT) + (strength >= _SURE))
        # What lay behind a thing is novel too, but keeps still.
        standing = 2 * share(outline & backdrop.hidden) > share(outline) or bool(
            (presence or free) and not (attached or moving) and backdrop.uncovered(outline)
        )
        held = without_arm(outline, small) if attached else outline
        if reaches_edge(held) and not alone:
            # Its holder is behind it, and has moved, so only the network can tell the two apart.
            core = outlines(held & as_mask(smooth > min(peak - _CORE, _FAINT)))
            held = hull(core[0] if core and peak > _FAINT else held)
        subject = replace(
            # A camera sets its exposure by what is held up to it, so that needs no relighting.
            outlined(pixels, held, backdrop.relighting() if free else None),
            presence=min(presence, Presence(moving)) if standing else presence,
            peripheral=attached and _off_centre(held) > _PERIPHERY,
            unmistakable=peak > _UNMISTAKABLE and not standing,
            standing=standing,
            appearance=unit(cells[inside].sum(0)),
        )
        idle = peak <= _FAINT or (subject.peripheral and moving)
        return Area(subject, outline, idle and not (free or standing))

    found = []
    for whole in outlines(changed)[:MOST_THINGS]:
        # Its usual part counts double: a large change that is mostly usual is no one thing.
        if calm and share(whole) + share(whole & ~near) < _HOLDER_TOO:
            found.append(judged(backdrop.filled(whole), whole, alone=True))
        else:
            parts = (judged(part, whole) for part in outlines(whole & (near | backdrop.hidden)))
            found += [area for area in parts if area.is_thing] or [judged(whole, whole)]
    return found[:MOST_THINGS]


def _off_centre(mask: Pixels) -> float:
    """As a share of the picture's side, in the direction in which it is further."""
    return float(abs(cv2.findNonZero(mask).reshape(-1, 2).mean(0) / bounds(mask)[2:] - 0.5).max())


def _all_over(changed: Pixels) -> bool:
    rim = 3 * CELL
    sides = changed[:rim], changed[-rim:], changed[:, :rim], changed[:, -rim:]
    return sum(share(side) > _UPSET for side in sides) >= 3


def _peak(novelty: Floats) -> float:
    """One cell can stand out by chance."""
    return float(np.sort(novelty)[-3:].mean())
