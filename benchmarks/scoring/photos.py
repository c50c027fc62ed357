"""The tables on photos."""

import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from edge_fewshot.images import Picture, centre_square, resized
from rig import table

from .episodes import Episode, draws, enrolled, mean_of, rates

SETS = [("grocery", 40, 5), ("parts", 15, 5), ("counter", 5, 5), ("notes", 6, 5), ("core50", 18, 1)]
_BRANDS = ("Alpro", "Arla", "Bravo", "Garant", "God", "Oatly", "Tropicana", "Valio", "Yoggi")
_CONDITIONS = {
    "Unaltered": lambda pixels: pixels,
    "On its side": lambda pixels: cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE),
    "In a warm light": lambda pixels: cv2.transform(pixels, np.diag([0.7, 0.9, 1.1])),
    "In a dim light": lambda pixels: cv2.convertScaleAbs(pixels, alpha=0.35),
}


def report(title, results):
    """`results` has, for each row, the rates of each draw."""
    means = {row: mean_of(each) for row, each in results.items()}
    names = [*dict.fromkeys(name for mean in means.values() for name in mean)]
    rows = [[row, *(f"{m[n]:.3f}" if n in m else "" for n in names)] for row, m in means.items()]
    table(title, ["", *names], rows)


def _scored(episodes, model, unrelated=()):
    for episode in episodes:
        with enrolled(episode.shown, model) as recognizer:
            yield rates(recognizer, episode, unrelated)


def _table_of(title, data, cases, model, unrelated):
    strangers = sorted((data / unrelated).iterdir())
    results = {
        f"`{name}` {ways} × {shots}": _scored(draws(data / name, ways, shots, n), model, strangers)
        for name, ways, shots, n in cases
        if (data / name).is_dir()
    }
    report(title, results)


def sets(given):
    cases = [(*case, given.draws) for case in SETS]
    _table_of("Photos", given.data, cases, given.model, "unrelated")


def faces(given):
    cases = [("webcam_faces", 1, 3, 10), ("webcam_faces", 5, 3, given.draws)]
    cases.append(("people/known", 100, 3, given.draws))
    _table_of("Faces", given.data, cases, "faces", "people/strangers")


def few_classes(given):
    """Cut-outs are enrolled in one room, and asked about in the others."""
    rooms = [cv2.imread(str(path)) for path in sorted((given.data / "rooms").iterdir())]

    def placed(path, number):
        thing, room = cv2.imread(str(path), cv2.IMREAD_UNCHANGED), rooms[number % len(rooms)]
        thing = resized(cv2.copyMakeBorder(thing, *[len(thing) // 8] * 4, cv2.BORDER_CONSTANT), 256)
        room = resized(room[centre_square(room).slices], 256)
        return Picture(thing[..., :3].copy(), thing[..., 3].copy()).on(room)

    def moved(episode, home):
        return Episode(
            {label: [placed(p, home) for p in paths] for label, paths in episode.shown.items()},
            [(placed(p, home + 1 + n), label) for n, (p, label) in enumerate(episode.asked)],
            [placed(p, home + 1 + n % 20) for n, p in enumerate(episode.lookalikes[:60])],
        )

    results = {}
    for ways in (1, 2):
        drawn = draws(given.data / "cutouts", ways, 5, 4 * given.draws)
        episodes = (moved(episode, home) for home, episode in enumerate(drawn))
        results[f"{ways} × 5"] = [*_scored(episodes, given.model)]
    report("In another room", results)


def packs(given):
    return draws(given.data / "grocery", 8, 5, given.draws, lambda n: n.startswith(_BRANDS))


def shares(title, results):
    named = {row: mean_of(each)["Named right"] for row, each in results.items()}
    plain = next(iter(named.values()))
    rows = [(row, f"{share:.3f}", f"{share / plain:.2f}") for row, share in named.items()]
    table(title, ["", "Named right", "As a share of the first"], rows)


def conditions(given):
    results = defaultdict(list)
    for episode in packs(given):
        with enrolled(episode.shown, given.model) as recognizer:
            for name, alter in _CONDITIONS.items():
                asked = [(alter(cv2.imread(str(p))), label) for p, label in episode.asked]
                results[name].append(rates(recognizer, Episode({}, asked, [])))
    shares("Eight packs in other conditions", results)


def _shaken(pixels, count):
    """The frames of a hand-held moment."""
    height, width = pixels.shape[:2]
    for step in np.linspace(-1, 1, count):
        move = cv2.getRotationMatrix2D((width / 2, height / 2), 2 * step, 1.08)
        move[:, 2] += 0.02 * width * step
        yield cv2.warpAffine(pixels, move, (width, height), borderMode=cv2.BORDER_REFLECT)


def _smaller_copy(path, pixels):
    cv2.imwrite(str(path.with_stem(f"{path.stem} small")), cv2.resize(pixels, None, fx=0.5, fy=0.5))


def _burst(path, pixels):
    for number, frame in enumerate(_shaken(pixels, 3)):
        cv2.imwrite(str(path.with_stem(f"{path.stem} {number}")), frame)


def _live_photo(path, pixels):
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    video = cv2.VideoWriter(str(path.with_suffix(".MOV")), codec, 15, pixels.shape[1::-1])
    for frame in _shaken(pixels, 45):
        video.write(frame)
    video.release()


def copies(given):
    beside = {
        "The photos alone": lambda *_: None,
        "With a smaller copy of each": _smaller_copy,
        "With a burst around each": _burst,
        "As Live Photos": _live_photo,
    }
    results = defaultdict(list)
    for episode in packs(given):
        for name, add in beside.items():
            with tempfile.TemporaryDirectory() as scratch:
                folders = {label: Path(scratch, label) for label in episode.shown}
                for label, folder in folders.items():
                    folder.mkdir()
                    for photo in episode.shown[label]:
                        add(Path(shutil.copy(photo, folder)), cv2.imread(str(photo)))
                results[name] += _scored([Episode(folders, episode.asked, [])], given.model)
    shares("Eight packs with near-duplicates", results)


def picks(given):
    """Each round shows one new photo of each product, and picks its class if that is offered."""
    results = defaultdict(list)
    for episode in draws(given.data / "grocery", 40, 2, given.draws):
        unused = {
            label: sorted({*shown[0].parent.iterdir()} - {*shown})
            for label, shown in episode.shown.items()
        }
        with enrolled(episode.shown, given.model) as recognizer:
            made = 0
            for rounds in range(9):
                if rounds in (0, 1, 2, 4, 8):
                    scored = {"Picks a class": made / len(unused), **rates(recognizer, episode)}
                    results[f"After {rounds} rounds"].append(scored)
                shown = [(label, left.pop()) for label, left in unused.items() if left]
                answers = [recognizer.classify(photo)[0] for _, photo in shown]
                for (label, photo), match in zip(shown, answers, strict=True):
                    offered = {each.label: each.class_id for each in match.candidates}
                    if not match.label and label in offered:
                        made += len(recognizer.pick(photo, offered[label]).snap_ids)
    report("Grocery 40 × 2, as picks are fed back", results)


def strictness(given):
    results = defaultdict(list)
    for name, ways, shots in SETS[:3]:
        for episode in draws(given.data / name, ways, shots, given.draws):
            with enrolled(episode.shown, given.model) as recognizer:
                for recognizer.strictness in (0, 1, 2, 3, 5, 8, 10):
                    results[str(recognizer.strictness)].append(rates(recognizer, episode))
    report("By strictness: the mean of grocery, parts and counter", results)
