"""Enrolling some photos of a data set into a new store, and asking about the others."""

import hashlib
import random
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from edge_fewshot import Recognizer
from edge_fewshot.model.backbone import Backbone
from edge_fewshot.model.faces import FaceEmbedder

_MOST_LOOKALIKES = 200


class Episode(NamedTuple):
    shown: dict[str, list[Path]]
    asked: list[tuple[Path, str]]
    lookalikes: list[Path]
    """Photos of the classes that are left out."""


def remember_vectors():
    """Embed each picture once, however many episodes it is in."""

    def remembering(embed, known):
        def once(embedder, picture, **_):
            digest = hashlib.sha1(picture.pixels.tobytes() + picture.on().tobytes()).digest()
            key = embedder.identity, digest
            if key not in known:
                known[key] = embed(embedder, picture)
            return known[key]

        return once

    for kind in (Backbone, FaceEmbedder):
        for name in ("embed", "embed_closer", "embed_views"):
            setattr(kind, name, remembering(getattr(kind, name), {}))


def draws(folder, ways, shots, count, among=lambda label: True):
    """`folder` has a folder for each class, or has those under `enrol` and again under `query`."""
    split = (folder / "enrol").is_dir()
    to_show, to_ask = (
        {c.name: sorted(c.iterdir()) for c in sorted(root.iterdir()) if among(c.name)}
        for root in ((folder / "enrol", folder / "query") if split else (folder, folder))
    )
    for seed in range(count):
        rng = random.Random(seed)
        shown = {label: rng.sample(to_show[label], shots) for label in rng.sample([*to_show], ways)}
        asked = [(p, label) for label in shown for p in to_ask[label] if p not in shown[label]]
        rest = [p for label, paths in to_ask.items() if label not in shown for p in paths]
        yield Episode(shown, asked, rng.sample(rest, min(len(rest), _MOST_LOOKALIKES)))


@contextmanager
def enrolled(classes, model):
    with (
        tempfile.TemporaryDirectory() as scratch,
        Recognizer.open(Path(scratch, "store.db"), model=model) as recognizer,
    ):
        recognizer.enrol_all(classes)
        yield recognizer


def rates(recognizer, episode, unrelated=()):
    def answer(photo):
        """Its name, its nearest class, and what a user could have it called with one key."""
        match = next(iter(recognizer.classify(photo)), None)
        if not match:
            return None, None, []
        offered = [match.label] if match.label else [each.label for each in match.candidates]
        return match.label, match.nearest, offered

    known = [(label, *answer(photo)) for photo, label in episode.asked]
    strangers = [*map(answer, unrelated)]
    counted = {
        "Nearest is right": [nearest == label for label, _, nearest, _ in known],
        "Named right": [name == label for label, name, _, _ in known],
        "Named wrong": [name not in (None, label) for label, name, _, _ in known],
        "Right or offered": [label in offered for label, _, _, offered in known],
        "Look-alikes named": [bool(answer(photo)[0]) for photo in episode.lookalikes],
        "Unrelated named": [bool(name) for name, _, _ in strangers],
        "Unrelated offered": [bool(offered) for _, _, offered in strangers],
    }
    return {name: fmean(hits) for name, hits in counted.items() if hits}


def mean_of(results):
    results = [*results]
    names = dict.fromkeys(name for result in results for name in result)
    return {name: fmean(r[name] for r in results if name in r) for name in names}
