"""The tables on videos. That of names needs one subject at a time.

A scene is a folder with `enrol/`, `watch.mp4` and `truth.json`. That lists the visits, each with
`label`, `start_s`, `end_s` and a `role`: "known", "lookalike" or "stranger". Folders whose names
differ only in their last digits make one row.
"""

import json
from collections import Counter, defaultdict
from functools import partial
from statistics import fmean, median

from edge_fewshot import Camera
from edge_fewshot.photos import class_folders

from .episodes import enrolled
from .photos import report

_LATE_S = 0.6


def _seen(folder, model):
    """The events of a scene, and its true visits."""
    with (
        enrolled(class_folders(folder / "enrol"), model) as recognizer,
        Camera(folder / "watch.mp4") as camera,
    ):
        events = [*recognizer.watch(camera)]
    return events, json.loads((folder / "truth.json").read_text(encoding="utf-8"))


def _rates(events, truth):
    events, counted = [event for event in events if event.kind != "left"], defaultdict(list)
    delays = []
    for visit in truth:
        own = [e for e in events if visit["start_s"] <= e.time_s <= visit["end_s"] + _LATE_S]
        names = {event.label for event in own} - {None}
        if visit["role"] == "known":
            offered = {each.label for event in own[:1] for each in event.candidates}
            counted["Named right"].append(names == {visit["label"]})
            counted["Named wrong"].append(bool(names - {visit["label"]}))
            counted["Right or offered"].append(visit["label"] in (names or offered))
            if names == {visit["label"]}:
                delays.append(min(e.time_s for e in own if e.label) - visit["start_s"])
        else:
            kind = "Look-alikes" if visit["role"] == "lookalike" else "Strangers"
            counted[f"{kind} named"].append(bool(names))
        counted["One arrival"].append(sum(event.kind == "arrived" for event in own) == 1)
    rates = {name: fmean(hits) for name, hits in counted.items()}
    return rates | ({"Seconds to a name": median(delays)} if delays else {})


def _counts(events, truth):
    """Any number of subjects may be in view at once."""
    got = Counter(event.label for event in events if event.kind == "left")
    true = Counter(visit["label"] if visit["role"] == "known" else None for visit in truth)
    off = sum(abs(got[label] - true[label]) for label in {*got, *true} if label)
    return {"Visits counted": got.total() / len(truth), "Classes' totals off by": off / len(truth)}


def _table(title, measure, given):
    results = defaultdict(list)
    for folder in given.scenes:
        results[folder.name.rstrip("0123456789")].append(measure(*_seen(folder, given.model)))
    if results:
        report(title, results)


watched = partial(_table, "Videos", _rates)
totals = partial(_table, "Totals, as shares of the true number of visits", _counts)
