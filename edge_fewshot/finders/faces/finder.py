"""Finding faces: detecting, judging and aligning them."""

import math

import cv2
import numpy as np

from ...gallery.records import Scene
from ...images import Box, Floats, Picture, Pixels, bounds, grey, resized, sharpness, shrunk
from ...model.faces import FACE_SIDE, MARGIN, FaceDetector, FaceEmbedder
from ...photos import Photo
from ..base import Attention, Finder
from ..subject import Presence, Subject

# Where SFace expects the eyes, the nose and the corners of the mouth, as x + yj.
_TEMPLATE = np.array(
    [
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    ]
) + MARGIN * (1 + 1j)

SMALLEST_FACE = 32
"""Its width in pixels. Narrower faces are too often taken for someone else."""

# A face with a lower score from the detector counts as partly hidden.
_SURE = 0.8
# How far the nose is from between the eyes, in eye distances. At 0.5 it is under one of them.
_SIDE_ON = 0.75
# Blurred is below this sharpness, in the middle of the aligned face.
_BLURRED = 0.13
# Points further than this from the template, in its pixels, are those of another face.
_SAME_POINTS = 15
# A face with less than this share of its box in the picture is not judged.
_IN_PICTURE = 0.6

# The detector finds faces of 10 to 300 pixels, so a photo is searched at a few sizes.
_PHOTO_SIZES = (256, 800, 2048)
_LARGEST_DETECTED = 240
# In a frame, the smallest face of use is shrunk to 16 pixels, but a large frame to this width.
_WIDEST_FRAME = 640
# Faces that stay where they were need be found only this often,
_CALM_S = 0.19
# which they do while each box overlaps an earlier one by this much.
_SAME_PLACE = 0.7
# An unchanged picture is searched only this often.
_STILL_S = 1.0
# It has changed once this many pixels of its thumbnail differ,
_CHANGED_PIXELS = 4
# each by more than this many levels.
_NOISE = 12
# People move too slowly for more than 15 frames a second to tell anything, and half of that is
# enough while no verdict is due.
_BETWEEN_S = {"idle": 0.12, "following": 0.12, "deciding": 0.06}


class FacePipeline:
    faces = True
    photo_side = 1400

    def __init__(self, detector: FaceDetector, embedder: FaceEmbedder) -> None:
        self.embedder = embedder
        self._detector = detector

    def in_photo(self, photo: Photo) -> list[Subject]:
        faces = [
            face
            for face in faces_in(photo.pixels, self._detector)
            if face.presence == Presence.SURE
        ]
        centre = bounds(photo.pixels).centre
        return sorted(faces, key=lambda face: math.dist(face.box.centre, centre))

    def finder(self, scene: Scene) -> "FaceFinder":
        return FaceFinder(self._detector)

    def middle(self, pixels: Pixels, scene: Scene) -> None:
        """Only a face that was found can be enrolled."""


def faces_in(pixels: Pixels, detector: FaceDetector) -> list[Subject]:
    longest = max(pixels.shape[:2])
    rows: list[Floats] = []
    for size in _PHOTO_SIZES:
        found = _detect(detector, pixels, size)
        # A size that shows a face larger places it better, up to what the detector can take.
        fitting = found[:, 3] * min(size / longest, 1) < _LARGEST_DETECTED
        rows = [*(found if size == _PHOTO_SIZES[0] else found[fitting]), *rows]
        if longest <= 1.3 * size:
            break
    faces: list[Subject] = []
    for face in sorted(
        (_face(pixels, row, detector) for row in rows), key=lambda face: -face.presence
    ):
        if all(
            face.box.within(kept.box).area < 0.5 * min(face.box.area, kept.box.area)
            for kept in faces
        ):
            faces.append(face)
    if (
        not any(face.presence == Presence.SURE for face in faces)
        and longest < 4 * SMALLEST_FACE + FACE_SIDE
    ):
        return _in_tight_crop(pixels, detector)
    return faces


def _in_tight_crop(pixels: Pixels, detector: FaceDetector) -> list[Subject]:
    """The detector misses a face that fills its picture, as one on a badge does."""
    rim = max(pixels.shape[:2]) // 3
    rows = _detect(
        detector, cv2.copyMakeBorder(pixels, rim, rim, rim, rim, cv2.BORDER_CONSTANT), 160
    )
    rows[:, :2] -= rim
    rows[:, 4:14] -= rim
    return [_face(pixels, row, detector) for row in rows]


def _detect(detector: FaceDetector, pixels: Pixels, longest: int) -> Floats:
    """Rows in the pixels of `pixels`."""
    small = shrunk(pixels, longest)
    rows = detector.detect(small)
    rows[:, :14] *= pixels.shape[1] / small.shape[1]
    return rows


def _points(rows: Floats) -> Floats:
    """(..., 5), as x + yj."""
    return rows[..., 4:14:2] + 1j * rows[..., 5:14:2]


def _face(pixels: Pixels, row: Floats, detector: FaceDetector) -> Subject:
    points = _points(row)
    box = Box(*(round(value) for value in row[:4].tolist())).within(bounds(pixels))
    picture = _aligned(pixels, points)
    eyes = points[1] - points[0]
    turn = abs(((points[2] - points[:2].mean()) / (eyes or 1)).real)
    inner = MARGIN + FACE_SIDE // 6
    flaws = {
        "too small": row[2] < SMALLEST_FACE,
        "turned too far to the side": turn > _SIDE_ON,
        "partly out of the picture": box.area < _IN_PICTURE * row[2] * row[3],
        "partly hidden": row[14] < _SURE,
        "blurred": sharpness(picture.pixels[inner:-inner, inner:-inner]) < _BLURRED,
    }
    flaw = next((name for name, holds in flaws.items() if holds), None)

    def cut(side: int) -> Picture:
        rough = flaw or side < FACE_SIDE
        return picture if rough else _realigned(pixels, points, picture, detector)

    presence = Presence.FAINT if row[14] < _SURE else Presence.SURE
    return Subject(box, cut, flaw and f"the face is {flaw}", presence)


def _onto_template(points: Floats) -> tuple[complex, complex]:
    """The factor and the shift that take the five points there, by least squares."""
    spread = points - points.mean()
    factor = np.vdot(spread, _TEMPLATE - _TEMPLATE.mean()) / max(np.vdot(spread, spread).real, 1e-6)
    return factor, _TEMPLATE.mean() - factor * points.mean()


def _realigned(pixels: Pixels, points: Floats, rough: Picture, detector: FaceDetector) -> Picture:
    """The detector's errors in a face's mirror image partly cancel those in the face itself."""
    found = _points(detector.detect(cv2.flip(rough.pixels, 1)))
    mirrored = (len(rough.pixels) - 1 - found.conj())[:, [1, 0, 2, 4, 3]]
    errors = np.abs(mirrored - _TEMPLATE).mean(1)
    if errors.min(initial=np.inf) > _SAME_POINTS:
        return rough
    factor, shift = _onto_template(points)
    return _aligned(pixels, (points + (mirrored[errors.argmin()] - shift) / factor) / 2)


def _aligned(pixels: Pixels, points: Floats) -> Picture:
    factor, shift = _onto_template(points)
    move = np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    )
    side = FACE_SIDE + 2 * MARGIN
    # A warp only interpolates, so a large face is warped to a larger size and then halved.
    times = 1 if abs(factor) > 0.6 else 2 if abs(factor) > 0.3 else 4
    return Picture(
        resized(cv2.warpAffine(pixels, times * move, (times * side, times * side)), side)
    )


class FaceFinder(Finder):
    patience_s = 0.8
    has_sides = False

    def __init__(self, detector: FaceDetector) -> None:
        self._detector = detector
        self._faces: list[Subject] = []
        self._searched: Pixels | None = None
        self._searched_s = self._answered_s = -math.inf
        self._calm = False

    def find(self, pixels: Pixels, time_s: float, attention: Attention) -> list[Subject] | None:
        if time_s - self._answered_s < _BETWEEN_S[attention]:
            return None
        self._answered_s = time_s
        glimpse, waited_s = grey(resized(pixels, 80, 60)), time_s - self._searched_s
        if self._searched is not None and waited_s < _STILL_S:
            changed = np.count_nonzero(cv2.absdiff(glimpse, self._searched) > _NOISE)
            if changed < _CHANGED_PIXELS or (self._calm and waited_s < _CALM_S):
                return self._faces
        longest = max(pixels.shape[:2])
        rows = _detect(self._detector, pixels, min(_WIDEST_FRAME, max(320, longest // 2)))
        if not len(rows) and longest > 2 * 320:
            rows = _detect(self._detector, pixels, _PHOTO_SIZES[0])  # a close-up
        faces = [_face(pixels, row, self._detector) for row in rows]
        self._calm = len(faces) == len(self._faces) and all(
            any(face.box.overlap(before.box) > _SAME_PLACE for before in self._faces)
            for face in faces
        )
        self._faces, self._searched, self._searched_s = faces, glimpse, time_s
        return faces
