"""A simulated camera, which looks at a counter where drawn products come and go."""

import itertools
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from ..images import Picture, Pixels
from .feed import Feed

FPS = 15
EMPTY_S, SHOWN_S = 1.4, 5.6
_WIDTH, _HEIGHT, _SIDE = 640, 480, 300

Colour = tuple[int, int, int]


def _block(canvas: Pixels, colour: Colour, left: int, top: int, right: int, bottom: int) -> None:
    cv2.rectangle(canvas, (left, top), (right, bottom), (*colour, 255), cv2.FILLED)


def _oval(canvas: Pixels, colour: Colour, x: int, y: int, a: int, b: int, line: int = -1) -> None:
    cv2.ellipse(canvas, (x, y), (a, b), 0, 0, 360, (*colour, 255), line, cv2.LINE_AA)


def _shape(canvas: Pixels, colour: Colour, *corners: tuple[int, int]) -> None:
    cv2.fillPoly(canvas, [np.array(corners)], (*colour, 255), cv2.LINE_AA)


def _print(canvas: Pixels, colour: Colour, text: str, x: int, y: int) -> None:
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_DUPLEX, 0.9, (*colour, 255), 2, cv2.LINE_AA)


def _mug(canvas: Pixels) -> None:
    red = (50, 55, 205)
    _oval(canvas, red, 215, 155, 45, 48, 20)
    _block(canvas, red, 55, 75, 210, 230)
    _oval(canvas, red, 132, 230, 77, 20)
    _oval(canvas, (235, 238, 240), 132, 75, 77, 20)
    _oval(canvas, (25, 45, 75), 132, 77, 66, 13)
    for x, y in itertools.product((82, 132, 182), (130, 170, 210)):
        _oval(canvas, (240, 240, 245), x, y, 10, 10)


def _carton(canvas: Pixels) -> None:
    blue = (175, 105, 30)
    _shape(canvas, (200, 135, 60), (85, 75), (110, 30), (190, 30), (215, 75))
    _block(canvas, blue, 108, 16, 192, 32)
    _block(canvas, blue, 85, 75, 215, 285)
    _block(canvas, (240, 243, 245), 92, 115, 208, 170)
    _print(canvas, blue, "MILK", 117, 153)
    _oval(canvas, (245, 245, 245), 150, 235, 26, 26)
    _shape(canvas, (245, 245, 245), (128, 222), (150, 183), (172, 222))


def _tin(canvas: Pixels) -> None:
    _oval(canvas, (60, 125, 45), 150, 240, 95, 22)
    _block(canvas, (60, 125, 45), 55, 70, 245, 240)
    _oval(canvas, (110, 112, 115), 150, 70, 95, 22)
    _oval(canvas, (165, 168, 170), 150, 70, 78, 14)
    for x in range(66, 240, 20):
        _block(canvas, (70, 190, 215), x, 105, x + 6, 235)
    _oval(canvas, (30, 60, 25), 150, 168, 58, 38)
    _print(canvas, (120, 225, 245), "TEA", 123, 178)


def _bottle(canvas: Pixels) -> None:
    orange = (20, 140, 245)
    _shape(canvas, orange, (132, 40), (168, 40), (170, 80), (200, 125), (100, 125), (130, 80))
    _block(canvas, orange, 100, 125, 200, 288)
    _block(canvas, (95, 40, 80), 128, 14, 172, 42)
    _block(canvas, (95, 40, 80), 100, 160, 200, 245)
    _oval(canvas, (70, 210, 255), 150, 202, 28, 28, 7)


PRODUCTS: dict[str, Callable[[Pixels], None]] = {
    "red mug": _mug,
    "oat milk": _carton,
    "green tea": _tin,
    "juice": _bottle,
}


@cache
def _product(index: int) -> Pixels:
    """BGRA, shaded as if round."""
    canvas = np.zeros((_SIDE, _SIDE, 4), np.uint8)
    list(PRODUCTS.values())[index](canvas)
    light = 1 - 1.6 * (np.linspace(-0.42, 0.58, _SIDE) ** 2)
    canvas[..., :3] = canvas[..., :3] * light[:, None]
    return canvas


@cache
def _counter() -> Pixels:
    room = np.empty((_HEIGHT, _WIDTH, 4), np.uint8)
    room[:] = np.linspace((200, 214, 220, 255), (165, 182, 192, 255), _HEIGHT)[:, None]
    for x in range(0, _WIDTH, 80):
        _block(room, (165, 178, 186), x, 130, x + 1, 370)
    for y in range(130, 370, 60):
        _block(room, (165, 178, 186), 0, y, _WIDTH, y + 1)
    _block(room, (80, 115, 150), 0, 104, _WIDTH, 118)
    rng = np.random.default_rng(3)
    for x in range(14, _WIDTH - 30, 52):
        blue, green, red = rng.integers(110, 190, 3).tolist()
        _block(room, (blue, green, red), x, int(rng.integers(25, 70)), x + 34, 103)
    _block(room, (105, 145, 180), 0, 370, _WIDTH, _HEIGHT)
    for y in range(384, _HEIGHT, 24):
        _block(room, (92, 130, 165), 0, y, _WIDTH, y + 1)
    return np.ascontiguousarray(room[..., :3])


def showing(time_s: float) -> tuple[int, float]:
    """How many products came before the present one, and for how long it has been in view."""
    turn, within_s = divmod(time_s, EMPTY_S + SHOWN_S)
    return int(turn), within_s - EMPTY_S


def demo_frame(time_s: float) -> Pixels:
    turn, shown_s = showing(time_s)
    frame = _counter()
    if shown_s > 0:
        away = max(0, 1 - min(shown_s, SHOWN_S - shown_s) / 0.3)
        swing = np.sin(1.5 * shown_s + 2.1 * turn)
        place = cv2.getRotationMatrix2D((_SIDE / 2, _SIDE / 2), 14 * swing, 1 + 0.05 * swing)
        place[0] *= 0.9 + 0.1 * np.cos(2.3 * shown_s + turn)
        place[:, 2] += np.array([185 + 45 * np.sin(turn) + 12 * swing, 105 + 380 * away])
        layer = cv2.warpAffine(_product(turn % len(PRODUCTS)), place, (_WIDTH, _HEIGHT))
        frame = Picture(cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR), layer[..., 3]).on(frame)
    return cv2.add(frame, _grain(round(time_s * FPS) % 3))


@cache
def _grain(seed: int) -> Pixels:
    return np.random.default_rng(seed).integers(0, 6, (_HEIGHT, _WIDTH, 3), np.uint8)


def demo_feed() -> Feed:
    for count in itertools.count():
        yield demo_frame(count / FPS), count / FPS
