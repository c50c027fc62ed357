"""Finding things: what is new in a steady picture, or else the middle of it."""

from dataclasses import replace

import cv2
import numpy as np

from ...gallery.records import SNAP_SIDE
from ...images import Floats, Picture, Pixels, resized
from ...model.backbone import Backbone
from ...photos import Photo
from ..subject import Subject, middle_of, outlined
from . import change
from .background import Background, Thing
from .masks import both
from .shapes import standing_out

_CELLS = 160 * 120
# Shaking for this long is a hand-held camera, and rest for this long a fixed one again.
_HAND_HELD_S, _PUT_DOWN_S = 0.9, 2.0
# After a bump or a change of light, the picture must rest this long before it is trusted.
_RESTED_S = 0.2
# A guess at the first frame's subject is gone once this share of it has changed.
_GUESS_GONE = 0.25
# Subjects are shown to the network as under the light that the scene has lately had, so that a
# lamp or the camera's exposure does not change them. A scene darker than this is no such guide.
_USUAL_LIGHT_S, _TOO_DARK = 600.0, 60


class ThingPipeline:
    faces = False
    photo_side = SNAP_SIDE

    def __init__(self, embedder: Backbone) -> None:
        self.embedder = embedder

    def in_photo(self, photo: Photo) -> list[Subject]:
        if photo.alpha is None or not photo.alpha.any():
            return [middle_of(photo.pixels)]
        # Transparent pixels hide arbitrary colours.
        on_white = Picture(photo.pixels, photo.alpha).on(np.full_like(photo.pixels, 255))
        return [outlined(on_white, cv2.threshold(photo.alpha, 31, 0, cv2.THRESH_TOZERO)[1])]

    def finder(self) -> "ThingFinder":
        return ThingFinder()


class ThingFinder:
    patience_s = 0.45

    def __init__(self) -> None:
        self._background: Background | None = None
        self._hand_held = self._told_empty = False
        self._shaking_s = self._resting_s = self._time_s = 0.0
        self._small = np.zeros((0, 0, 3), np.float32)
        self._things: list[Thing] = []
        self._guesses: list[Pixels] = []
        self._middle: Pixels | None = None
        self._analysed: Floats | None = None
        self._usual_light = self._light = np.ones(3)

    def relearn(self) -> None:
        self._background, self._told_empty = None, True

    def absorb(self, subject: Subject) -> bool:
        if subject.outline is None or self._background is None:
            return False
        if not any(subject.outline is thing.mask for thing in self._things):
            return False  # a guess at the first frame, which is in the scene already
        self._background.absorb(self._small, subject.outline, furniture=not subject.guessed)
        self._analysed = None
        return True

    def find(self, pixels: Pixels, time_s: float) -> list[Subject]:
        elapsed_s, self._time_s = min(time_s - self._time_s, 0.5), time_s
        previous, small = self._small, _small(pixels)
        self._small = small
        background = self._background
        if background is None or previous.shape != small.shape:
            return self._learn(pixels)

        changed = background.compare(small)
        upset = self._hand_held or change.upset(changed, background.edges, background.free)
        self._feel(previous, background, elapsed_s if upset else None)
        if self._hand_held:
            return self._learn(pixels) if self._resting_s > _PUT_DOWN_S else [middle_of(pixels)]
        if upset:
            if self._resting_s < _RESTED_S:
                return [replace(s, flaw="the camera is moving") for s in self._subjects(pixels)]
            if not background.recover(small):
                return self._learn(pixels)
            changed, self._analysed = background.compare(small), None
        if self._stirred(background):
            self._analyse(background, changed)
        background.follow(small, elapsed_s)
        self._light = np.array(cv2.mean(background.expected)[:3]) + 1
        rate = 1 if self._usual_light.mean() < _TOO_DARK else elapsed_s / _USUAL_LIGHT_S
        self._usual_light = self._usual_light + rate * (self._light - self._usual_light)
        return self._subjects(pixels)

    def _learn(self, pixels: Pixels) -> list[Subject]:
        self._hand_held, self._shaking_s = False, 0.0
        self._background, self._things, self._analysed = Background(self._small), [], None
        self._usual_light = self._light = np.ones(3)
        if self._told_empty:
            self._guesses, self._middle, self._told_empty = [], None, False
            return []
        # Whatever is in view now becomes part of the scene, so it has to be guessed at.
        self._guesses = standing_out(self._small)[:3]
        height, width = self._small.shape[:2]
        self._middle = np.zeros((height, width), np.uint8)
        cv2.circle(self._middle, (width // 2, height // 2), min(height, width) // 4, 255, -1)
        return self._subjects(pixels)

    def _feel(self, previous: Floats, background: Background, upset_s: float | None) -> None:
        """Keep count of how long the camera has been shaking, or resting after an upset."""
        if upset_s is None:
            self._shaking_s, self._resting_s = 0.9 * self._shaking_s, 0.0
            return
        everywhere = np.full_like(background.free, 255)
        free = everywhere if self._hand_held else background.free
        expected = change.exposed(previous, change.exposure(self._small, previous, free))
        # From one frame to the next a hand moves little, so less is allowed.
        moved = change.differing(self._small, expected, 0.5 * change.tolerance(expected))
        if change.upset(moved, change.edges(expected), free):
            self._shaking_s, self._resting_s = self._shaking_s + upset_s, 0.0
            self._hand_held |= self._shaking_s > _HAND_HELD_S
        else:
            self._resting_s += upset_s

    def _stirred(self, background: Background) -> bool:
        """Whether the picture differs from the last one that was analysed."""
        if self._analysed is None or background.haunted:
            return True
        return (
            cv2.countNonZero(change.differing(self._small, self._analysed, background.allowed)) > 20
        )

    def _analyse(self, background: Background, changed: Pixels) -> None:
        self._analysed = self._small
        self._things, changed = background.new_things(self._small, changed, self._time_s)

        def remains(guess: Pixels) -> bool:
            return cv2.countNonZero(both(changed, guess)) < _GUESS_GONE * cv2.countNonZero(guess)

        self._guesses = list(filter(remains, self._guesses))
        if self._middle is not None and not remains(self._middle):
            self._middle = None

    def _subjects(self, pixels: Pixels) -> list[Subject]:
        gains = np.clip(self._usual_light / self._light, 0.6, 2.5)
        found = [outlined(pixels, thing.mask, thing.uncovered, gains) for thing in self._things]
        found += [outlined(pixels, guess, guessed=True) for guess in self._guesses]
        return found + ([] if self._middle is None else [middle_of(pixels, guessed=True)])


def _small(pixels: Pixels) -> Floats:
    height, width = pixels.shape[:2]
    scale = (_CELLS / (height * width)) ** 0.5
    return resized(pixels, max(32, round(width * scale)), max(32, round(height * scale))).astype(
        np.float32
    )
