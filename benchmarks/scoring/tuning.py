"""Each tuned number, chosen on all the data sets but one and reported on that one."""

from collections import defaultdict
from contextlib import ExitStack
from statistics import fmean
from unittest.mock import patch

from edge_fewshot.gallery import gallery, metric, threshold, verdict
from rig import table

from .episodes import draws, enrolled, mean_of, rates
from .photos import SETS, report

# The modules that hold each number, and the values that are tried beside the shipped one.
_NUMBERS = {
    "_RIDGE": ([metric], (0.4, 2.5)),
    "_BETWEEN": ([metric], (0.03, 0.3)),
    "_LEVELLING": ([metric], (0, 1)),
    "OF_RUNNER_UP": ([threshold, gallery], (0.3, 0.7)),
    "_REAL_OVER_DRAWN": ([threshold], (1.0, 1.3)),
    "_CLEAR_OF_LOOKALIKES": ([threshold], (1.3, 1.8)),
    "_OF_TRUE_MATCH": ([threshold], (0.5, 0.75)),
    "_OF_OWN_MATCH": ([threshold], (0, 1.2)),
    "_RELATED": ([threshold], (1.7, 2.6)),
    "_SWAYED_MARGIN": ([gallery], (0.2, 0.42)),
    "_BORDERLINE": ([verdict], (0, 0.2)),
}
_WORTH = {
    "Named right": 1,
    "Right or offered": 1,
    "Named wrong": -4,
    "Look-alikes named": -2,
    "Unrelated named": -4,
    "Unrelated offered": -0.2,
}


def _measured(given):
    """By number, value and data set, the mean rates."""
    unrelated, found = sorted((given.data / "unrelated").iterdir()), defaultdict(list)
    for name, ways, shots in SETS:
        for episode in draws(given.data / name, ways, shots, given.draws):
            with enrolled(episode.shown, given.model) as recognizer:
                shipped = rates(recognizer, episode, unrelated)
                for number, (modules, values) in _NUMBERS.items():
                    found[number, getattr(modules[0], number), name].append(shipped)
                    for value in values:
                        with ExitStack() as patches:
                            for module in modules:
                                patches.enter_context(patch.object(module, number, value))
                            recognizer.store.vectors_changed()
                            found[number, value, name].append(rates(recognizer, episode, unrelated))
    return {key: mean_of(results) for key, results in found.items()}


def left_out(given):
    found, names = _measured(given), [name for name, _, _ in SETS]

    def worth(number, value, among):
        return fmean(sum(w * found[number, value, n][r] for r, w in _WORTH.items()) for n in among)

    rows, results = [], {}
    for number, (modules, values) in _NUMBERS.items():
        shipped = getattr(modules[0], number)
        results.setdefault("As shipped", [found[number, shipped, name] for name in names])
        chosen = {
            name: max((worth(number, v, {*names} - {name}), v) for v in (shipped, *values))[1]
            for name in names
        }
        rows.append([f"`{number}`", shipped, *chosen.values()])
        results[f"`{number}`"] = [found[number, value, name] for name, value in chosen.items()]
    table("Each number, as the other sets choose it", ["", "Shipped", *names], rows)
    report("The mean over the sets, each with the value that the others chose", results)
