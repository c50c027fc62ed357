"""A thing or a face that was found in a picture."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, partial

import cv2
import numpy as np

from ..gallery.records import SNAP_SIDE
from ..gallery.verdict import Observation
from ..images import Box, Floats, Picture, Pixels, centre_square, resized, shrunk
from ..model.embedder import Embedder

_MARGIN = 1.15
_THUMBNAIL = 24


class Presence(IntEnum):
    """How sure a finder is that something is there."""

    GUESS = 0
    """It looks like the usual scene, and counts only while it is recognised."""
    FAINT = 1
    """Enough for a visit to go on, but not for an unknown subject to arrive."""
    SURE = 2


@dataclass(eq=False)
class Subject:
    box: Box
    cut: Callable[[int], Picture]
    """Makes its picture, of about that side or larger. Most frames never need it."""
    flaw: str | None = None
    """Why it is neither enrolled nor used to decide."""
    presence: Presence = Presence.SURE
    peripheral: bool = False
    """It reaches in from the picture's edge and stays near it, as an idle hand does."""
    unmistakable: bool = False
    """One frame of it is enough to count it."""
    standing: bool = False
    """It lies where something has stood since before the scene was learnt."""
    outline: Pixels | None = None
    """Its mask in the finder's own small picture."""
    appearance: Floats | None = None
    """A unit vector that tells it from its neighbours, if the finder has one at no cost."""
    closely: Picture | None = None
    """On a photo's plain surface: as a photo that it filled would show it."""
    blends: bool = False
    """There too: whether it looks so like the surface that its outline is doubtful."""
    middle: Picture | None = None
    """And the photo's middle square, if that holds it and nothing else."""

    @property
    def prominent(self) -> bool:
        """Whether it is surely there, and well inside the picture."""
        return self.presence == Presence.SURE and not self.peripheral

    @cached_property
    def picture(self) -> Picture:
        return self.cut(SNAP_SIDE)

    @cached_property
    def thumbnail(self) -> Floats:
        """For telling cheaply whether two sightings look the same."""
        picture = self.cut(2 * _THUMBNAIL)
        mask = picture.mask
        small = Picture(
            resized(picture.pixels, _THUMBNAIL),
            None if mask is None else resized(mask, _THUMBNAIL),
        )
        return cv2.GaussianBlur(small.on().astype(np.float32), (3, 3), 0)

    def kept(self) -> "Subject":
        """The same, without the frame that it came from: that is up to a hundred times larger."""
        picture = Picture(shrunk(self.picture.pixels, SNAP_SIDE).copy(), self.picture.mask)
        kept = replace(self, cut=lambda _: picture)
        kept.thumbnail = self.thumbnail
        return kept

    def observe(self, embedder: Embedder) -> Observation:
        return Observation(embedder.embed(self.picture), self.picture.mask is not None)

    def observe_in_place(self, embedder: Embedder) -> Observation:
        """With its background, as a photo shows a thing."""
        return Observation(embedder.embed(Picture(self.picture.pixels)), cut_out=False)

    def prominence(self, frame: Box) -> float:
        """Large and central is what a person means to show."""
        (x, y), (middle_x, middle_y) = self.box.centre, frame.centre
        off = math.hypot((x - middle_x) / frame.width, (y - middle_y) / frame.height)
        return self.box.area * math.exp(-(off**2) / 0.08)


def difference(first: Floats, second: Floats) -> float:
    """Between two thumbnails, as a share of their contrast."""
    return float(cv2.norm(first, second) / (first.size**0.5 * (first.std() + 8)))


def middle_of(pixels: Pixels) -> Subject:
    box = centre_square(pixels)
    return Subject(box, lambda _: Picture(pixels[box.slices]))


def outlined(
    pixels: Pixels, mask: Pixels, gains: Floats | None = None, entire: bool = False
) -> Subject:
    """The subject of a mask, which may be smaller than the picture. `gains` (3,) relight it.

    What nearly fills a frame is better known from a close view of its middle, unless it is wanted
    `entire`.
    """
    scale = np.divide(pixels.shape[1::-1], mask.shape[::-1])
    x, y, width, height = cv2.boundingRect(mask)
    left, top, right, bottom = np.rint(np.tile(scale, 2) * (x, y, x + width, y + height)).tolist()
    box = Box(*map(int, (left, top, right - left, bottom - top)))
    span = _MARGIN * min(max(box[2:]), math.inf if entire else min(pixels.shape[:2]))
    return Subject(box, partial(_cut_out, pixels, mask, box.centre, span, gains), outline=mask)


def _cut_out(
    pixels: Pixels,
    mask: Pixels,
    centre: tuple[float, float],
    span: float,
    gains: Floats | None,
    largest: int,
) -> Picture:
    corner = np.array(centre) - span / 2
    side = max(16, min(largest, round(span)))

    def cropped(source: Pixels, border: int) -> Pixels:
        scale = np.divide(source.shape[1::-1], pixels.shape[1::-1])
        # A warp only interpolates, so a large crop is made at twice the size and then halved.
        size = side * 2 if span * scale[0] > 1.5 * side else side
        zoom = size / (span * scale)
        move = np.c_[np.diag(zoom), zoom * (0.5 - corner * scale) - 0.5]
        return resized(cv2.warpAffine(source, move, (size, size), borderMode=border), side)

    crop = cropped(pixels, cv2.BORDER_REFLECT)
    return Picture(
        crop if gains is None else cv2.transform(crop, np.diag(gains)),
        cropped(mask, cv2.BORDER_CONSTANT),
    )
