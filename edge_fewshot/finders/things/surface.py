"""Things that lie on a plain surface, in one photo."""

from functools import reduce

import cv2
import numpy as np

from ...images import Floats, Picture, Pixels, resized, shrunk
from ...model.views import brightened
from .masks import (
    DISC,
    SMALLEST,
    SQUARE,
    as_mask,
    closed,
    eroded,
    grown,
    hull,
    joined,
    opened,
    share,
    solid,
    strongest,
)

MOST_IN_A_PHOTO = 30

_SIDE = 192
_RIM = 3
# A picture that nearly all lies below this level is brightened, or any background would seem plain.
_DIM = 128
# A surface is not plain if more than this share of its rim has other colours,
_MOTLEY = 1 / 3
# among this many pixels along the longer side.
_RIM_SAMPLES = 64
# An edge is a step of this many levels,
_STEP = 14
# and this many times the surface's own grain.
_OVER_GRAIN = 4.5
# A surface with a coarser grain is not plain.
_MOST_GRAIN = 9
# This share of the picture's rim must be bare surface,
_BARE_RIM = 0.6
# and this share of all of it.
_BARE = 0.3
# An area without edges is surface, such as a wall or a shelf, if it has this share of the rim.
_OF_RIM = 0.12
# This share of a thing's outline lies on edges. A glare's does not.
_OUTLINED = 0.45
# A thing with this share of its outline on the picture's edge is mostly out of it.
_CLINGING = 0.3
# Marks that belong to no thing may cover this share of the picture more than the things do.
_CLUTTER = 0.06
# A colour that is this far from the surface's, in any light, is a thing's.
_TINT = 9
# A shadow leaves between these shares of the light.
_SHADOW = (0.4, 0.97)
# What has less than this share of the largest thing's area is a crumb, or a piece of it.
_CRUMB = 0.06


def things_on_surface(pixels: Pixels) -> list[Pixels]:
    """The outline of each, in a smaller picture. None are found unless the surface is plain."""
    # In a thumbnail, a thing that does not fill it has too few pixels to be known by.
    longest, shortest = max(pixels.shape[:2]), min(pixels.shape[:2])
    if longest < _SIDE or shortest * _SIDE < 8 * _RIM * longest or _has_motley_rim(pixels):
        return []
    small = cv2.GaussianBlur(shrunk(pixels, _SIDE), (3, 3), 0)
    if cv2.mean(cv2.inRange(small, (0,) * 3, (_DIM,) * 3))[0] > 0.98 * 255:
        small = brightened(Picture(small)).pixels
    rim = np.full(small.shape[:2], 255, np.uint8)
    rim[_RIM:-_RIM, _RIM:-_RIM] = 0
    steps = strongest(cv2.morphologyEx(small, cv2.MORPH_GRADIENT, SQUARE))
    grain = float(np.median(steps[rim > 0]))
    if grain > _MOST_GRAIN:
        return []
    step = max(_STEP, _OVER_GRAIN * grain)
    edges = as_mask(steps > step)
    colours = cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb).astype(np.float32)
    bare = _bare(edges | _tinted(colours, np.median(colours[rim > 0], 0)), rim)
    if share(bare & rim) < _BARE_RIM * share(rim) or share(bare) < _BARE:
        return []
    found = _outlines(~bare, _differing(colours, _surface(colours, bare), step), edges)
    things = reduce(np.bitwise_or, found, np.zeros_like(bare))
    if share(~bare & ~grown(things, 4)) > _CLUTTER + share(things):
        return []
    # Beside things that lie free, what clings to the rim is the surface's end, or a glare.
    return [outline for outline in found if _on_rim(outline) < _CLINGING] or found[:1]


def _has_motley_rim(pixels: Pixels) -> bool:
    """From a few pixels, which spares many photos of clutter the rest of the work."""
    step = max(pixels.shape[:2]) // _RIM_SAMPLES
    near, far = step // 2, -1 - step // 2
    rim = pixels[near, ::step], pixels[far, ::step], pixels[::step, near], pixels[::step, far]
    colours = cv2.cvtColor(np.concatenate(rim)[None], cv2.COLOR_BGR2YCrCb).astype(np.float32)
    return share(_tinted(colours, np.sort(colours[0], 0)[colours.shape[1] // 2])) > _MOTLEY


def _on_rim(outline: Pixels) -> float:
    """As a share of its border."""
    inner: Pixels = cv2.erode(outline, SQUARE, borderValue=0)
    return 1 - share(outline & ~eroded(outline)) / share(outline & ~inner)


def _tinted(colours: Floats, surface: Floats) -> Pixels:
    """Where the colour is not the surface's in more or less light. Both are Y, Cr, Cb."""
    light = np.minimum(colours[..., 0] / (surface[..., 0] + 1), 1)
    red, blue = (colours[..., n] - 128 - light * (surface[..., n] - 128) for n in (1, 2))
    return as_mask(cv2.magnitude(red, blue) > _TINT + 0.04 * colours[..., 0])


def _bare(marked: Pixels, rim: Pixels) -> Pixels:
    free = ~closed(marked)
    count, numbers = cv2.connectedComponents(free, connectivity=4)
    along_rim = np.bincount(numbers[rim & free > 0], minlength=count)
    return as_mask(np.isin(numbers, np.flatnonzero(along_rim > _OF_RIM * cv2.countNonZero(rim))))


def _surface(colours: Floats, bare: Pixels) -> Floats:
    """As it would be with nothing on it."""
    height, width = bare.shape
    weight = eroded(bare, DISC).astype(np.float32) / 255
    coarse = (width // 8 + 1, height // 8 + 1)
    known = resized(np.dstack([colours * weight[..., None], weight]), *coarse)
    near, far = (cv2.GaussianBlur(known, (0, 0), sigma) for sigma in (1, 6))
    mixed = near + 0.01 * far
    return cv2.resize(mixed[..., :3] / (mixed[..., 3:] + 1e-9), (width, height))


def _differing(colours: Floats, surface: Floats, step: float) -> tuple[Pixels, Pixels]:
    """Where the picture is not the surface; and where that could be a shadow."""
    level, usual = colours[..., 0], surface[..., 0]
    tinted = _tinted(colours, surface)
    shaded = as_mask((level > _SHADOW[0] * usual - step) & (level < _SHADOW[1] * usual))
    return tinted | as_mask(abs(level - usual) > step), shaded & ~tinted


def _outlines(covered: Pixels, differing: tuple[Pixels, Pixels], edges: Pixels) -> list[Pixels]:
    changed, shaded = differing
    # Lines, such as the grain of wood or the edge of a shelf, are no things.
    bodies = cv2.morphologyEx(covered, cv2.MORPH_OPEN, DISC, iterations=2, borderValue=0)
    covered = cv2.bitwise_and(joined(covered, bodies), grown(bodies, 8))
    seen: Pixels = changed & (eroded(covered) | (grown(covered, 3) & ~shaded))
    shadows = grown(opened(shaded & ~edges, DISC), 2) & shaded
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(grown(seen, 1) | bodies)
    areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
    least = max(SMALLEST * seen.size, _CRUMB * areas.max())
    found, near_edges = [], grown(edges, 1)
    for number in np.argsort(-areas)[: min(MOST_IN_A_PHOTO, np.count_nonzero(areas >= least))]:
        whole = (seen | eroded(bodies, DISC)) & as_mask(numbers == number)
        # A grey thing looks like a shadow, but has nothing beside it that could cast one.
        lit = whole & ~shadows
        cast = share(lit & ~shaded) > 0.4 * share(whole)
        outline = solid(_bridged(lit, whole) if cast else whole)
        border = outline & ~eroded(outline)
        if share(border & near_edges) > _OUTLINED * share(border):
            found.append(outline)
    return found


def _bridged(lit: Pixels, whole: Pixels) -> Pixels:
    """A shadow lies beside a thing. What would cut it in two is a grey or a clear part of it."""
    thick = opened(lit, DISC)
    return lit | (whole & hull(thick)) if cv2.connectedComponents(thick)[0] > 2 else lit
