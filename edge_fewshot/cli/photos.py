"""Commands that take photos: enrol, classify and correct."""

import math
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from ..errors import AnotherPersonError, InputError
from ..labels import NONE_LABEL, clean_label
from ..progress import tracked
from ..times import When, expiry_text, parse_when
from . import options
from .printing import at_terminal, harmless, note, progress, say, say_json

if TYPE_CHECKING:
    from ..answering import Match
    from ..enrolment.enroller import Enrolment
    from ..enrolment.video import Clip

_SAME_PERSON = "If it is one person, add --same-person."
_NEVER: Literal["never"] = "never"
_EXPIRY = options.Parsed(
    "when", lambda text: _NEVER if text.lower() == _NEVER else parse_when(text)
)


@click.command()
@click.argument("label", required=False)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option(
    "--folders",
    type=options.FOLDER,
    metavar="ROOT",
    help="Enrol each subfolder or video of ROOT under its name.",
)
@click.option("--from", "start_s", type=options.SECONDS, help="Of a video, start here, like 1:20.")
@click.option("--to", "end_s", type=options.SECONDS, help="And end here.")
@click.option(
    "--text", help="Describe it in words (model siglip). With --folders, {} stands for each name."
)
@click.option(
    "--expires", type=_EXPIRY, help="Erase it after a span (8h), on a date (2030-12-31), or never."
)
@options.same_person
@options.store
@options.model
@options.threads
def enrol(
    label: str | None,
    paths: Sequence[str],
    folders: Path | None,
    start_s: float | None,
    end_s: float | None,
    text: str | None,
    expires: When | Literal["never"] | None,
    same_person: bool,
    **shared: Any,
) -> None:
    """Teach it a class from photos, folders of photos, or a video.

    \b
    edge-fewshot enrol "red mug" mug1.jpg mug2.jpg
    edge-fewshot enrol bolt belt.mp4 --from 1:20 --to 1:35
    edge-fewshot enrol --folders products/
    """
    if bool(folders) == (label is not None) or not (folders or paths or text or expires):
        raise click.UsageError("Give a LABEL and at least one PATH, or else --folders ROOT.")
    from ..photos import class_folders

    if label is not None:
        _check_label(label, paths)
    if label and not paths and text is None:
        with options.open_recognizer(shared) as recognizer:
            recognizer.expire(label, None if isinstance(expires, str) else expires)
            say(expiry_text(label, recognizer.store.get(label).expires))
        return
    sources = paths if start_s is None and end_s is None else _clip(paths, start_s, end_s)
    classes: dict[str, Sequence[str | os.PathLike[str]]] = (
        {**class_folders(folders)} if folders else {label or "": sources}
    )
    words = None if text is None else {name: text.replace("{}", name) for name in classes}
    with options.open_recognizer(shared, create=True) as recognizer:
        options.note_if_new(recognizer)
        try:
            teach = partial(recognizer.enrol_all, words=words, expires=expires)
            results = [
                teach({name: classes[name]}, same_person=True)[0] if _vouched_for(done) else done
                for name, done in zip(classes, teach(classes, same_person=same_person), strict=True)
            ]
        except KeyboardInterrupt:
            note("Each class is saved whole or not at all. The same command again adds the rest.")
            raise
        for done in results:
            _report(done)
    if any(done.skipped for done in results):
        raise SystemExit(1)


def _clip(paths: Sequence[str], start_s: float | None, end_s: float | None) -> list["Clip"]:
    from ..enrolment.video import Clip
    from ..photos import is_video

    if len(paths) != 1 or not is_video(paths[0]):
        raise click.UsageError(
            "--from and --to pick a part of a video. Give a LABEL and one video."
        )
    return [Clip(paths[0], start_s or 0, math.inf if end_s is None else end_s)]


def _check_label(label: str, paths: Sequence[str]) -> None:
    """A name that is left out, or lacks its quotes, would make a class of junk."""
    from ..photos import is_photo, is_video

    if (is_photo(Path(label)) or is_video(label)) and os.path.isfile(label):  # noqa: PTH113
        raise click.UsageError(f'{label} is a file. Give a name first: "red mug" PATH...')
    clean_label(label)
    if len(paths) > 1 and paths[0].isalnum() and not os.path.lexists(paths[0]):
        raise click.UsageError(
            f"There is no file or folder '{paths[0]}'. Put a name of several words in quotes: "
            f'"{label} {paths[0]}"'
        )


def _vouched_for(done: "Enrolment") -> bool:
    """Ask a person at a terminal whether faces that differ are of one person all the same."""
    if not (done.another_person and at_terminal()):
        return False
    return click.confirm(harmless(f"{done.skipped[0]} Or is it one person all the same?"), err=True)


def _report(done: "Enrolment") -> None:
    for problem in done.skipped:
        note(f"Skipped: {problem}")
    if done.saved:
        say(done.text)
    else:
        advice = f" {_SAME_PERSON}" * done.another_person
        note(f"Nothing was enrolled for '{done.label or NONE_LABEL}'.{advice}")
    for warning in done.warnings:
        note(f"Warning: {warning}")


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

    failed = doubted = False
    with options.open_recognizer(shared) as recognizer:
        if not (photos := expand(paths)):
            raise InputError(f"There are no photos in {paths[0]}. Check the path.")
        if not recognizer.cache.refresh().gallery.listed:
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
            doubted |= any(not match.label and match.similarity > 0.5 for match in matches)
            say(f"{photo}: {', '.join(map(_answer, matches)) or 'no face'}")
    if doubted:
        note(
            f"A name needs more than 0.5, a clear lead over the other classes and '{NONE_LABEL}', "
            "and for a person a sharp face from the front."
        )
    if failed:
        raise SystemExit(1)


def _answer(match: "Match") -> str:
    if match.label:
        return f"{match.label} ({match.similarity:.2f})"
    if match.candidates:
        guesses = "; ".join(f"{each.label}, {each.similarity:.2f}" for each in match.candidates)
        return f"unknown (could be: {guesses})"
    return "unknown" + (
        f" (nearest: {match.nearest}, {match.similarity:.2f})" * bool(match.nearest)
    )


@click.command()
@click.argument("arguments", metavar="[LABEL] PATH...", nargs=-1, required=True)
@click.option("--none", is_flag=True, help="The photos show none of your classes. Give no LABEL.")
@options.same_person
@options.store
def correct(arguments: Sequence[str], none: bool, same_person: bool, **shared: Any) -> None:
    """Put a wrong answer right.

    \b
    edge-fewshot correct "red mug" photo.jpg
    edge-fewshot correct --none photo.jpg
    """
    label, paths = (None, arguments) if none else (arguments[0], arguments[1:])
    if not paths:
        raise click.UsageError("Give the right LABEL and a PATH, or --none and a PATH.")
    with options.open_recognizer(shared) as recognizer:
        new = label and not recognizer.store.find(label)
        try:
            _report(done := recognizer.correct(paths, label, same_person=same_person))
        except AnotherPersonError as error:
            raise InputError(f"{error} {_SAME_PERSON}") from error
    if new and done.label:
        note(f"'{done.label}' is a new class. If that is a slip, 'edge-fewshot join' mends it.")
    if done.skipped:
        raise SystemExit(1)
