"""The picture that `evaluate --plot` writes."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from ..errors import InputError
from .episodes import Episode
from .projection import Projection
from .report import Report

_RIGHT, _WRONG = "#1a9850", "#d7301f"
_EXTENT = 1.45


def plot(path: Path, by_shots: Mapping[int, Report], episode: Episode, its: Report) -> None:
    """`its` is the report on the one episode that is mapped."""
    # Labels are text, even with dollar signs in them.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(16, max(7, 0.19 * len(episode.classes))), layout="constrained")
        axes = figure.subplot_mosaic("smad", width_ratios=(3, 5, 1.4, 1.4))
        colours = colormaps["tab10" if len(episode.classes) <= 10 else "tab20"]
        tints = np.array([colours(number % colours.N) for number in range(len(episode.classes))])
        _curves(axes["s"], by_shots)
        _map(axes["m"], episode, tints)
        for axis, field in ((axes["a"], "accuracy"), (axes["d"], "distance")):
            values = [getattr(score, field) or 0 for score in its.classes]
            labels = [score.label[:28] if field == "accuracy" else "" for score in its.classes]
            axis.barh(range(len(values)), values, color=tints, tick_label=labels)
            axis.set(xlim=(0, 1), ylim=(len(values) - 0.5, -0.5))
        axes["a"].set_title("Accuracy")
        axes["d"].set_title("Distance")
        try:
            figure.savefig(path, dpi=100)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot write {path}: {error}. Name a .png, .svg or .pdf file."
            ) from error


def _curves(axis: Axes, by_shots: Mapping[int, Report]) -> None:
    shots = sorted(by_shots)
    first = by_shots[shots[0]]
    for method in first.methods:
        found = [by_shots[count].methods[method] for count in shots]
        axis.errorbar(
            shots, [a.mean for a in found], [a.interval for a in found], marker="o", label=method
        )
    axis.axhline(first.chance, color="grey", linestyle=":", label="chance")
    axis.set(title=f"{first.ways}-way accuracy, with 95% intervals", xlabel="shots")
    axis.set(xticks=shots, ylim=(0, 1.02))
    axis.yaxis.set_major_formatter(PercentFormatter(1))
    axis.legend()


def _map(
    axis: Axes, episode: Episode, tints: np.ndarray[tuple[int, ...], np.dtype[np.float64]]
) -> None:
    projection = Projection(episode)
    anchors, steps = projection.anchors, np.linspace(-_EXTENT, _EXTENT, 400)
    grid = steps + 1j * steps[:, None]
    nearest = np.abs(grid[..., None] - (anchors[:, 0] + 1j * anchors[:, 1])).argmin(2)
    axis.imshow(tints[nearest], alpha=0.16, origin="lower", extent=(-_EXTENT, _EXTENT) * 2)
    dots, rings = projection.support(), projection.queries()
    axis.scatter([d.x for d in dots], [d.y for d in dots], 22, tints[[d.owner for d in dots]])
    edges = [_RIGHT if ring.right else _WRONG for ring in rings]
    axis.scatter([r.x for r in rings], [r.y for r in rings], 55, "none", edgecolors=edges)
    axis.scatter(anchors[:, 0], anchors[:, 1], 110, tints, marker="D", edgecolors="black")
    for known, (x, y) in zip(episode.classes, anchors, strict=True):
        axis.annotate(
            known.label[:20], (x, y), (0, 12), textcoords="offset points", ha="center", size=8
        )
    marks = {
        "support": ("o", "grey", "grey"),
        "prototype": ("D", "grey", "black"),
        "query, right": ("o", "none", _RIGHT),
        "query, wrong": ("o", "none", _WRONG),
    }
    keys = [Line2D([], [], ls="", marker=m, mfc=face, mec=edge) for m, face, edge in marks.values()]
    axis.legend(keys, list(marks), loc="lower center", ncols=4)
    axis.set(title="One episode", xticks=[], yticks=[])
    axis.set_xlabel("A 2-D projection: its distances and regions only approximate the real ones.")
