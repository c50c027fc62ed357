"""Pictures of nothing: overlapping shapes with the statistics of photos.

They stand in for photos wherever some are needed and the user has given none: to calibrate
INT8, to check parity, as backgrounds, and as examples of what was never enrolled.
"""

import cv2
import numpy as np

from ..images import Pixels, resized


def synthetic_picture(seed: int, side: int) -> Pixels:
    """Ever smaller shapes pile up on each other, like fallen leaves."""
    rng = np.random.default_rng(seed)
    canvas_side = 2 * side
    tint, saturation = rng.normal((45, 55, 65), 18), rng.uniform(5, 60)
    canvas = np.full((canvas_side, canvas_side, 3), rng.integers(256), np.uint8)
    for index in range(int(20 * 30 ** rng.random())):
        length = 1.2 * canvas_side * rng.uniform(0.3, 1) / (1 + index) ** 0.6
        centre = rng.uniform(0, canvas_side, 2).tolist()
        turn = rng.choice((0, 90, rng.uniform(0, 180)))
        shape = (centre, (length + 2, length * rng.uniform(0.05, 1) + 2), float(turn))
        colour = (tint + rng.uniform(-60, 190) + rng.normal(0, saturation, 3)).tolist()
        if rng.random() < 0.6:
            cv2.ellipse(canvas, shape, colour, cv2.FILLED)
        else:
            cv2.fillConvexPoly(canvas, cv2.boxPoints(shape).astype(np.int32), colour)
    picture = cv2.GaussianBlur(resized(canvas, side), (0, 0), rng.uniform(0.2, 1))
    light = cv2.resize(rng.uniform(0.6, 1.2, (4, 4)), (side, side), interpolation=cv2.INTER_CUBIC)
    grain = rng.normal(0, rng.uniform(0, 6), (side, side, 1))
    lit: Pixels = np.clip(picture * light[..., None] + grain, 0, 255).astype(np.uint8)
    return lit
