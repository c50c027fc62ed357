"""Pictures as arrays: their types, and the few operations that every layer needs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
"""uint8, (height, width, 3) in B, G, R order; or (height, width) for grey pictures and masks."""

Floats = NDArray[Any]
"""float32 unless a docstring says otherwise."""

# Near the mean of natural photos, so that a network sees it as nothing.
BACKDROP = (110, 116, 120)
# When to stop aligning: after 20 steps, or once a step gains less than 0.001.
_ALIGNING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-3)


class Box(NamedTuple):
    """A rectangle in pixels."""

    x: int
    y: int
    width: int
    height: int

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """Indexes a picture: `pixels[box.slices]`."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def scaled(self, factor: float) -> "Box":
        return Box(*(round(value * factor) for value in self))

    def shifted(self, x: int, y: int) -> "Box":
        return self._replace(x=self.x + x, y=self.y + y)

    def within(self, other: "Box") -> "Box":
        """The part of this box that lies in the other."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, max(0, right - x), max(0, bottom - y))

    def contains(self, point: tuple[float, float]) -> bool:
        return 0 <= point[0] - self.x < self.width and 0 <= point[1] - self.y < self.height

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        shared = self.within(other).area
        return shared / max(1, self.area + other.area - shared)


@dataclass(frozen=True, eq=False)
class Picture:
    """A square picture of one subject. The mask, if known, is 255 on the subject."""

    pixels: Pixels
    mask: Pixels | None = None

    def on(self, background: Pixels | None = None) -> Pixels:
        """The subject on a background of the same shape; by default on plain grey."""
        if self.mask is None:
            return self.pixels
        if background is None:
            background = cv2.merge([np.full_like(self.mask, level) for level in BACKDROP])
        weight = self.mask.astype(np.float32) / 255
        return cv2.blendLinear(self.pixels, background, weight, 1 - weight)


def bounds(pixels: Pixels) -> Box:
    return Box(0, 0, pixels.shape[1], pixels.shape[0])


def centre_square(pixels: Pixels) -> Box:
    height, width = pixels.shape[:2]
    side = min(height, width)
    return Box((width - side) // 2, (height - side) // 2, side, side)


def resized(pixels: Pixels, width: int, height: int | None = None) -> Pixels:
    """Resize without aliasing; square unless a height is given.

    OpenCV averages areas quickly only when it halves, so this interpolates to a power of two
    times the size and halves from there. Four by four samples a pixel are enough.
    """
    height = height or width
    ratio = pixels.shape[1] / width
    steps = 0 if ratio < 1.3 else 1 if ratio < 4 else 2
    if pixels.shape[:2] != (height << steps, width << steps):
        pixels = cv2.resize(pixels, (width << steps, height << steps))
    for step in reversed(range(steps)):
        pixels = cv2.resize(pixels, (width << step, height << step), interpolation=cv2.INTER_AREA)
    return pixels


def shrunk(pixels: Pixels, longest: int) -> Pixels:
    """The picture with no side above `longest`."""
    height, width = pixels.shape[:2]
    factor = longest / max(height, width)
    if factor >= 1:
        return pixels
    return resized(pixels, max(1, round(width * factor)), max(1, round(height * factor)))


def grey(pixels: Pixels) -> Pixels:
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)


def sharpness(pixels: Pixels, mask: Pixels | None = None) -> float:
    """From 0 to about 1: how much of the detail a slight blur removes, in the worse direction.

    Being a ratio, it depends little on exposure or on how patterned the subject is.
    """
    levels = grey(pixels).astype(np.float32)
    ratios = []
    for across, down in ((1, 0), (0, 1)):
        slope = cv2.Sobel(levels, cv2.CV_32F, across, down)
        smooth = cv2.blur(slope, (1 + 6 * across, 1 + 6 * down))
        detail, left = cv2.norm(slope, mask=mask), cv2.norm(smooth, mask=mask)
        ratios.append((detail - left) / (detail + 1))
    return min(ratios)


def aligned(first: Pixels, second: Pixels, rim: int) -> tuple[float, Floats] | None:
    """For two grey pictures of one size: how well they correlate, and the affine warp (2, 3) that
    finds the first, less its rim, in the second. None if they cannot be aligned.
    """
    warp = np.array([[1, 0, rim], [0, 1, rim]], np.float32)
    try:
        middle = first[rim:-rim, rim:-rim]
        return cv2.findTransformECC(middle, second, warp, cv2.MOTION_AFFINE, _ALIGNING)[0], warp
    except cv2.error:
        return None


def to_jpeg(pixels: Pixels, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def to_png(pixels: Pixels) -> bytes:
    return cv2.imencode(".png", pixels)[1].tobytes()


def decoded(data: bytes) -> Pixels | None:
    """Decode a picture that a program wrote; people's files go through `photos.read_photo`."""
    try:
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        return None


def unit(vectors: Floats) -> Floats:
    """Scale each vector along the last axis to length 1."""
    lengths = np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    scaled: Floats = vectors / np.maximum(lengths, 1e-12)
    return scaled
