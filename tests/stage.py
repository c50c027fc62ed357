"""Scenes that are less kind than a product that floats before a still room."""

from functools import cache

import cv2
import numpy as np

from edge_fewshot.camera import Frame, demo
from edge_fewshot.enrolment.video import snaps_from_video
from edge_fewshot.images import Picture

SIZE, FPS = (640, 480), 15
SKINS = {"light": (150, 175, 225), "dark": (55, 80, 125)}
DRAWN = {label: demo._product(index) for index, label in enumerate(demo.PRODUCTS)}
COUNTER = demo._counter()


def load_views(data, name):
    return [
        cv2.imread(str(p), cv2.IMREAD_UNCHANGED)
        for p in sorted((data / "cutouts" / name).iterdir())
    ]


def load_room(data, number):
    path = sorted((data / "rooms").glob("*.jpg"))[number]
    return cv2.resize(cv2.imread(str(path)), SIZE, interpolation=cv2.INTER_AREA)


def blank():
    return np.zeros((*SIZE[::-1], 4), np.uint8)


def placed(view, x=320, y=240, side=230, turn=0):
    centre = np.array(view.shape[1::-1]) / 2
    move = cv2.getRotationMatrix2D(centre.tolist(), turn, side / max(view.shape[:2]))
    move[:, 2] += (x, y) - centre
    return cv2.warpAffine(view, move, SIZE)


def over(frame, *layers):
    for layer in layers:
        frame = Picture(cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR), layer[..., 3]).on(frame)
    return frame


def held(label, x=320):
    """A drawn product that sways before the demo's counter."""
    return lambda t: over(
        COUNTER, placed(DRAWN[label], x + 9 * np.sin(3 * t), 250, 280, 9 * np.sin(2 * t))
    )


def _blurred(alpha, sigma):
    """At a quarter of the size, which is much quicker."""
    small = cv2.resize(alpha, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / 4), SIZE).astype(np.float32)


def _shaded(layer):
    shade = _blurred(layer[..., 3], 14) / 255 * 0.45 + 0.55
    layer[..., :3] = layer[..., :3] * shade[..., None]
    return layer


def arm(x, y, skin, sleeve=(110, 60, 40)):
    """Reaches in from the lower right: the part behind what it holds, and the fingers in front."""
    behind, fingers, x, y = blank(), blank(), round(x), round(y)
    cv2.line(behind, (x + 70, y + 60), (x + 400, y + 330), (*skin, 255), 58)
    cv2.line(behind, (x + 190, y + 158), (x + 400, y + 330), (*sleeve, 255), 70)
    cv2.circle(behind, (x + 75, y + 60), 42, (*skin, 255), -1)
    for step in range(3):
        cv2.line(
            fingers, (x + 85, y + 35 + 19 * step), (x + 40, y + 22 + 21 * step), (*skin, 255), 16
        )
    return _shaded(behind), fingers


def shadowed(frame, *layers):
    alpha = np.maximum.reduce([layer[..., 3] for layer in layers])
    shadow = _blurred(np.roll(alpha, (35, -70), (0, 1)), 12) / 255
    return (frame * (1 - 0.4 * shadow[..., None])).astype(np.uint8)


def sitter(portrait):
    """A person from the chest up, whose head is cut from a real portrait."""
    body = blank()
    cv2.ellipse(body, (320, 500), (200, 190), 0, 0, 360, (70, 90, 60, 255), -1)
    cloth = cv2.GaussianBlur(np.random.default_rng(1).normal(0, 130, SIZE[::-1]), (0, 0), 6)
    body[..., :3] = np.clip(body[..., :3] + cloth[..., None], 0, 255)
    head = cv2.cvtColor(portrait, cv2.COLOR_BGR2BGRA)
    height, width = head.shape[:2]
    oval = ((width / 2, height / 2), (0.52 * width, 0.76 * height), 0)
    head[..., 3] = cv2.ellipse(np.zeros((height, width), np.uint8), oval, 255, -1)
    head = placed(head, 320, 205, 330)
    return np.where(head[..., 3:] > 127, head, _shaded(body))


def shifted(picture, x, y, turn=0, border=cv2.BORDER_REFLECT):
    move = cv2.getRotationMatrix2D((320, 480), turn, 1)
    move[:, 2] += (x, y)
    return cv2.warpAffine(picture, move, SIZE, borderMode=border)


def lamp_off(frame):
    """Darker, bluer, and more so on one side."""
    light = np.linspace((0.8, 0.72, 0.62), (0.5, 0.42, 0.33), SIZE[0], dtype=np.float32)
    return (frame * light).astype(np.uint8)


@cache
def _grain():
    grain = np.random.default_rng(0).normal(0, 3, (5, *SIZE[::-1], 3)).astype(np.int16)
    return [[(sign * each).clip(0).astype(np.uint8) for sign in (1, -1)] for each in grain]


def film(*acts, fps=FPS):
    """Each act is a number of seconds, and a picture or a function of the time within the act."""
    count = 0
    for seconds, act in acts:
        for step in range(round(seconds * fps)):
            picture = act(step / fps) if callable(act) else act
            lighter, darker = _grain()[count % 5]
            yield Frame(cv2.subtract(cv2.add(picture, lighter), darker), count / fps)
            count += 1


def teach(recognizer, name, frames):
    """As `enrol` does with a video, without the time that encoding one takes."""
    snaps = snaps_from_video(frames, recognizer.cache.pipeline(), {})
    assert snaps.scene is not None, "nothing came into view"
    return recognizer.enrol(name, snaps.pictures)


def visits(recognizer, frames, region=None):
    """For each visit, the names that it was given, and when it arrived and left."""
    found = {}
    for event in recognizer.watch(frames, region):
        visit = found.setdefault(event.track, {"names": [], "box": event.box})
        assert event.kind == "identified" or event.kind not in visit
        visit[event.kind] = event.time_s
        if event.label and event.kind != "left":
            visit["names"].append(event.label)
    assert all(visit["arrived"] <= visit["left"] for visit in found.values())
    return list(found.values())


def names(recognizer, frames, region=None):
    return [visit["names"] for visit in visits(recognizer, frames, region)]
