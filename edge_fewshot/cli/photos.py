"""Commands that take photos: enrol, classify and correct."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ..labels import NONE_LABEL, clean_label
from ..progress import tracked
from ..times import When
from . import options
from .printing import counted, note, progress, say, say_json

if TYPE_CHECKING:
    from ..enrolment import Enrolment


@click.command()
@click.argument("label", required=False)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option(
    "--folders",
    type=options.FOLDER,
    metavar="ROOT",
    help="Enrol each subfolder or video of ROOT under its name.",
)
@click.option(
    "--text", help="Describe it in words (model siglip). With --folders, {} stands for each name."
)
@click.option(
    "--expires", type=options.WHEN, help="Erase it after a span (8h) or on a date (2030-12-31)."
)
@options.store
@options.model
@options.threads
def enrol(
    label: str | None,
    paths: Sequence[str],
    folders: Path | None,
    text: str | None,
    expires: When | None,
    **shared: Any,
) -> None:
    """Teach it a class from photos, folders of photos, or a video.

    \b
    edge-fewshot enrol "red mug" mug1.jpg mug2.jpg
    edge-fewshot enrol --folders products/
    """
    if bool(folders) == (label is not None) or not (folders or paths or text or expires):
        raise click.UsageError("Give a LABEL and at least one PATH, or else --folders ROOT.")
    from ..photos import class_folders

    if label is not None:
        clean_label(label)
    if label and not paths and text is None:
        with options.open_recognizer(shared) as recognizer:
            recognizer.expire(label, expires)
        say(f"'{label}' now expires.")
        return
    classes: dict[str, Sequence[str | Path]] = (
        {**class_folders(folders)} if folders else {label or "": paths}
    )
    words = None if text is None else {name: text.replace("{}", name) for name in classes}
    with options.open_recognizer(shared, create=True) as recognizer:
        _report(recognizer.enrol_all(classes, words=words, expires=expires), bool(text))


def _report(results: Sequence["Enrolment"], worded: bool = False) -> None:
    for done in results:
        for problem in done.skipped:
            note(f"Skipped: {problem}")
        if done.saved:
            added = ("words and " if worded else "") + counted(len(done.snap_ids), "new snap")
            say(f"Enrolled '{done.label or NONE_LABEL}' with {added}.")
        else:
            note(f"Nothing was enrolled for '{done.label}'.")
        for warning in done.warnings:
            note(f"Warning: {warning}")
    if any(done.skipped for done in results):
        raise SystemExit(1)


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@options.as_json
@options.store
@options.model
@options.strictness
@options.threads
def classify(paths: Sequence[str], as_json: bool, **shared: Any) -> None:
    """Name what is in photos, or in folders of photos."""
    from ..photos import expand

    failed = False
    with options.open_recognizer(shared) as recognizer:
        if not (photos := expand(paths)):
            raise InputError(f"There are no photos in {paths[0]}. Check the path.")
        if not recognizer.memory.refresh().gallery.listed:
            note("Nothing is enrolled yet, so every answer is unknown. See 'edge-fewshot enrol'.")
        for photo in tracked(photos, "Classifying", progress):
            try:
                matches = recognizer.classify(photo)
            except InputError as error:
                failed = True
                note(f"Skipped: {error}")
                if as_json:
                    say_json({"path": str(photo), "matches": [], "error": str(error)})
                continue
            if as_json:
                say_json({"path": str(photo), "matches": [match.to_json() for match in matches]})
                continue
            answers = (
                f"{m.label} ({m.similarity:.2f})"
                if m.label
                else "unknown"
                + (f" (nearest: {m.nearest}, {m.similarity:.2f})" if m.nearest else "")
                for m in matches
            )
            say(f"{photo}: {', '.join(answers) or 'no face'}")
    if failed:
        raise SystemExit(1)


@click.command()
@click.argument("arguments", metavar="[LABEL] PATH...", nargs=-1, required=True)
@click.option("--none", is_flag=True, help="The photos show none of your classes. Give no LABEL.")
@options.store
def correct(arguments: Sequence[str], none: bool, **shared: Any) -> None:
    """Put a wrong answer right.

    \b
    edge-fewshot correct "red mug" photo.jpg
    edge-fewshot correct --none photo.jpg
    """
    label, paths = (None, arguments) if none else (arguments[0], arguments[1:])
    if not paths:
        raise click.UsageError("Give the right LABEL and a PATH, or --none and a PATH.")
    with options.open_recognizer(shared) as recognizer:
        _report([recognizer.correct(paths, label)])
