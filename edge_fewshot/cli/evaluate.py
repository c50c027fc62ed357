"""The evaluate command."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import needs_extra
from ..labels import counted
from . import options
from .printing import note, progress, say, say_json, table

if TYPE_CHECKING:
    from ..evaluation.data import Dataset
    from ..evaluation.episodes import Episode
    from ..evaluation.report import Report

_DEFAULT_WAYS = 5
_DEFAULT_SHOTS = 5
_PLOTTED_SHOTS = (1, 2, 3, 5, 10)
# The plot's other numbers of shots get fewer episodes than the report, to save time.
_PLOTTED_EPISODES = 100
_METHODS = {
    "ours": "edge-fewshot",
    "cosine": "plain cosine",
    "protonet": "Prototypical Networks",
    "logistic": "logistic probe",
}
_RATES = {
    "named_right": "named right",
    "named_wrong": "named wrong",
    "unknown": "called unknown",
    "right_or_offered": "named right, or among the candidates",
    "lookalikes_named": "of classes left out, named",
    "strangers_named": "of strangers, named",
}


@click.command()
@click.argument("root", required=False, type=options.FOLDER)
@click.option(
    "--ways", type=click.IntRange(2), help="Classes in an episode.  [default: 5, or all if fewer]"
)
@click.option(
    "--shots",
    type=click.IntRange(1),
    help="Photos enrolled of each.  [default: 5, or fewer if need be]",
)
@click.option("--episodes", type=click.IntRange(1, 100_000), default=600, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "--fixed-split",
    is_flag=True,
    help="One episode: of every class, enrol the first photos and ask about the last five.",
)
@click.option("--strangers", type=options.FOLDER, help="Photos that belong to no class.")
@click.option(
    "--plot",
    type=options.FILE,
    is_flag=False,
    flag_value="evaluation.png",
    help="Draw the results into this picture.",
)
@options.as_json
@options.store
@options.model
@options.strictness
@options.threads
def evaluate(root: Path | None, ways: int | None, shots: int | None, **given: Any) -> None:
    """Tell how well it will work on your photos.

    ROOT has one subfolder of photos for each class. Without ROOT, the store's snaps are used.
    """
    from ..evaluation.episodes import eligible, fixed_episode, random_episodes
    from ..evaluation.methods import available_rules
    from ..evaluation.report import summarise
    from ..model.cpu import default_threads

    if given["plot"]:
        with needs_extra("plot", "--plot"):
            from ..evaluation.plot import plot
    data = _dataset(root, given)
    sizes = sorted((len(known.views) for known in data.classes), reverse=True)
    fewest = min(sizes[: ways or _DEFAULT_WAYS], default=0)
    shots = shots or max(1, min(_DEFAULT_SHOTS, fewest - 1))
    usable = len(eligible(data, shots + 1, ways))
    if usable < len(sizes):
        note(f"{counted(len(sizes) - usable, 'class')} with too few photos will not be enrolled.")
    chosen_ways, rules = ways or min(_DEFAULT_WAYS, usable), available_rules()

    def drawn(shots: int, count: int) -> Iterator["Episode"]:
        if given["fixed_split"]:
            yield fixed_episode(data, shots)
            return
        for done, episode in enumerate(
            random_episodes(data, chosen_ways, shots, count, given["seed"]), 1
        ):
            yield episode
            progress(f"Episodes of {counted(shots, 'shot')}", done, count)

    threads = given["threads"] or default_threads()
    scored = partial(summarise, rules=rules, strictness=given["strictness"], threads=threads)
    report = scored(drawn(shots, given["episodes"]))
    if given["as_json"]:
        say_json({"shots": shots, **asdict(report)})
    else:
        _print(report, shots)
    if given["plot"]:
        spare = 5 if given["fixed_split"] else 1
        count, most = min(given["episodes"], _PLOTTED_EPISODES), sizes[report.ways - 1] - spare
        others = (k for k in _PLOTTED_SHOTS if k <= most and k != shots)
        by_shots = {k: scored(drawn(k, count)) for k in others}
        episode = next(drawn(shots, 1))
        its = scored([episode], rules={})
        plot(given["plot"], by_shots | {shots: report}, episode, its)
        note(f"Wrote {given['plot']}.")


def _dataset(root: Path | None, given: dict[str, Any]) -> "Dataset":
    from ..evaluation.data import from_folders, from_store, unrelated_vectors
    from ..finders.pipelines import load_pipeline
    from ..model.cards import DEFAULT_MODEL
    from ..model.supply import canonical
    from ..photos import expand

    if root:
        pipeline = load_pipeline(
            canonical(given["model"] or DEFAULT_MODEL), given["threads"], progress
        )
        data = from_folders(root, pipeline, progress, given["fixed_split"])
    else:
        with options.open_recognizer(given) as recognizer:
            pipeline = recognizer.cache.pipeline()
            data = from_store(recognizer.store, pipeline)
        note("Snaps that were taken together are more alike than later sightings will be.")
    if not given["strangers"]:
        return data
    return replace(
        data, unrelated=unrelated_vectors(expand([given["strangers"]]), pipeline, progress)
    )


def _print(report: "Report", shots: int) -> None:
    say(f"{report.ways}-way {shots}-shot, {counted(report.episodes, 'episode')}\n")
    rows = [["Nearest class is right", "mean", "95% interval", "2.5th to 97.5th percentile"]]
    for name, found in report.methods.items():
        spread = f"{found.low:.1%} to {found.high:.1%}"
        rows.append([_METHODS[name], f"{found.mean:.1%}", f"± {found.interval:.1%}", spread])
    table([*rows, ["chance", f"{report.chance:.1%}", "", ""]])
    say("\nWhen it may answer unknown")
    table([[f"{rate:6.1%}", _RATES[name]] for name, rate in report.rates.items()])
    if report.confused:
        say("\nMost confused")
        table(
            [[f"{count:5}×", f"{own} taken for {other}"] for own, other, count in report.confused]
        )
    if "logistic" not in report.methods:
        note("\nInstall scikit-learn to compare with a logistic probe as well.")
