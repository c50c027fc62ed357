"""The tables on things that lie anywhere on a plain surface."""

from collections import defaultdict
from statistics import fmean

import cv2
import numpy as np

from edge_fewshot.images import Box, Picture

from .episodes import Episode, draws, enrolled, rates
from .photos import packs, report, shares

_SIZE = (800, 600)
_COLOURS = [(238, 240, 240), (150, 152, 150), (105, 150, 190), (45, 48, 52), (170, 140, 95)]


def surface(rng):
    """Of one of a few colours, unevenly lit, with a grain."""
    light = cv2.resize(rng.uniform(0.85, 1.05, (2, 3)), _SIZE, interpolation=cv2.INTER_CUBIC)
    grain = cv2.blur(rng.normal(0, 8, _SIZE[::-1]), (7, 2))
    lit = light[..., None] * _COLOURS[rng.integers(len(_COLOURS))] + grain[..., None]
    return lit.clip(0, 255).astype(np.uint8)


def lay(photo, thing, centre, side):
    """A BGRA thing with its shadow. Returns the new photo, and the thing's box."""
    scale = side / max(thing.shape[:2])
    thing = cv2.resize(thing, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    move = np.c_[np.eye(2), np.rint(centre - np.array(thing.shape[1::-1]) / 2)]
    layer = cv2.warpAffine(thing, move, photo.shape[1::-1])
    shadow = cv2.blur(np.roll(layer[..., 3], (8, 6), (0, 1)), (15, 15)) / 255
    shaded = (photo * (1 - 0.3 * shadow[..., None])).astype(np.uint8)
    box = Box(*cv2.boundingRect(cv2.inRange(layer[..., 3], 128, 255)))
    return Picture(layer[..., :3].copy(), layer[..., 3].copy()).on(shaded), box


def _read(path):
    return cv2.cvtColor(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), cv2.COLOR_BGR2BGRA)


def _alone(path, rng):
    return lay(surface(rng), _read(path), rng.uniform(0.4, 0.6, 2) * _SIZE, rng.uniform(250, 450))[
        0
    ]


def _threes(recognizer, episode, rng):
    counted = defaultdict(list)
    for _ in range(25):
        photo, boxes = surface(rng), []
        for place, index in enumerate(rng.choice(len(episode.asked), 3, replace=False)):
            path, label = episode.asked[index]
            centre = np.array([140 + 260 * place, rng.uniform(130, 470)])
            photo, box = lay(photo, _read(path), centre, rng.uniform(130, 220))
            boxes.append((label, box))
        matches = recognizer.classify(photo)
        for label, box in boxes:
            names = [match.label for match in matches if match.box.overlap(box) > 0.5]
            counted["Found"].append(bool(names))
            counted["Found and named"].append(names == [label])
            counted["Named wrong"].append(bool({*names} - {label, None}))
        counted["Extra matches a photo"].append(max(0, len(matches) - 3))
    return {name: fmean(hits) for name, hits in counted.items()}


def three_things(given):
    results = defaultdict(list)
    for ways in (8, 18):
        for seed, episode in enumerate(draws(given.data / "cutouts", ways, 5, given.draws)):
            rng = np.random.default_rng(seed)
            photographed = {
                k: [_alone(p, rng) for p in paths] for k, paths in episode.shown.items()
            }
            for name, shown in (("cut-outs", episode.shown), ("photos", photographed)):
                with enrolled(shown, given.model) as recognizer:
                    results[f"{ways} × 5, from {name}"].append(_threes(recognizer, episode, rng))
    report("Three things on one surface", results)


def placed_packs(given):
    places = {
        "Small, in the middle": ((0.5, 0.5), 220),
        "To one side": ((0.25, 0.55), 360),
        "Small, in a corner": ((0.82, 0.25), 220),
    }
    results, rng = defaultdict(list), np.random.default_rng(0)
    for episode in packs(given):
        with enrolled(episode.shown, given.model) as recognizer:
            results["Filling the photo"].append(rates(recognizer, Episode({}, episode.asked, [])))
            for name, (centre, side) in places.items():
                asked = [
                    (lay(surface(rng), _read(path), np.multiply(centre, _SIZE), side)[0], label)
                    for path, label in episode.asked
                ]
                results[name].append(rates(recognizer, Episode({}, asked, [])))
    shares("Eight packs on a plain surface", results)
