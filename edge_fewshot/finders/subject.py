"""A thing or a face that was found in a picture, and what finds them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from ..gallery.gallery import Gallery
from ..gallery.records import SNAP_SIDE
from ..images import Box, Floats, Picture, Pixels, bounds, centre_square, resized, shrunk
from ..model.embedder import Embedder
from ..photos import Photo

_MARGIN = 1.15
_THUMBNAIL = 24


@dataclass(eq=False)
class Subject:
    box: Box
    cut: Callable[[int], Picture]
    """Makes its picture, of about that side or larger. Most frames never need it."""
    flaw: str | None = None
    """Why it is neither enrolled nor used to decide."""
    faint: bool = False
    """Enough to go on following a subject, but not to start."""
    guessed: bool = False
    """It may be part of the scene, and counts only if it is recognised."""
    outline: Pixels | None = None
    """Its mask in the finder's own small picture."""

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

    def prominence(self, frame: Box) -> float:
        """Large and central is what a person means to show."""
        (x, y), (middle_x, middle_y) = self.box.centre, frame.centre
        off = math.hypot((x - middle_x) / frame.width, (y - middle_y) / frame.height)
        return self.box.area * math.exp(-(off**2) / 0.08)


def difference(first: Floats, second: Floats) -> float:
    """Between two thumbnails, as a share of their contrast."""
    return float(cv2.norm(first, second) / (first.size**0.5 * (first.std() + 8)))


def middle_of(pixels: Pixels, guessed: bool = False) -> Subject:
    box = centre_square(pixels)
    return Subject(box, lambda _: Picture(pixels[box.slices]), guessed=guessed)


def outlined(
    pixels: Pixels, mask: Pixels, guessed: bool = False, gains: Floats | None = None
) -> Subject:
    """The subject of a mask, which may be smaller than the picture. `gains` (3,) relight it."""
    scale = pixels.shape[1] / mask.shape[1]
    box = Box(*cv2.boundingRect(mask)).scaled(scale).within(bounds(pixels))
    return Subject(box, partial(_cut_out, pixels, mask, box, gains), guessed=guessed, outline=mask)


def _cut_out(pixels: Pixels, mask: Pixels, box: Box, gains: Floats | None, largest: int) -> Picture:
    span = _MARGIN * max(box.width, box.height)
    corner = np.array(box.centre) - span / 2
    side = max(16, min(largest, round(span)))

    def cropped(source: Pixels, border: int) -> Pixels:
        scale = source.shape[1] / pixels.shape[1]
        # A warp only interpolates, so a large crop is made at twice the size and then halved.
        size = side * 2 if span * scale > 1.5 * side else side
        zoom = size / (span * scale)
        move = np.c_[zoom * np.eye(2), zoom * (0.5 - corner * scale) - 0.5]
        return resized(cv2.warpAffine(source, move, (size, size), borderMode=border), side)

    crop = cropped(pixels, cv2.BORDER_REFLECT)
    return Picture(
        crop if gains is None else cv2.transform(crop, np.diag(gains)),
        cropped(mask, cv2.BORDER_CONSTANT),
    )


class Finder(Protocol):
    """Finds the subjects in each frame of one source."""

    patience_s: float
    """How long a subject may go unseen before it has left."""

    def find(self, pixels: Pixels, time_s: float) -> list[Subject]: ...

    def relearn(self) -> None:
        """Take the next frame for the empty scene."""

    def absorb(self, subject: Subject) -> bool:
        """Make a subject part of the empty scene, if it can be."""


class Pipeline(Protocol):
    """A way to find and embed subjects. Everything else is the same for things and for faces."""

    faces: bool
    photo_side: int
    """How large a photo needs to be, on its shorter side."""

    @property
    def embedder(self) -> Embedder: ...

    def in_photo(self, photo: Photo) -> list[Subject]:
        """The most central first."""

    def finder(self) -> Finder: ...


class Knowledge(NamedTuple):
    """A gallery, with the pipeline whose vectors it holds."""

    pipeline: Pipeline
    gallery: Gallery
