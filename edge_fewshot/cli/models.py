"""Commands about models: listing, switching and exporting."""

from pathlib import Path
from typing import Any

import click

from ..errors import InputError, needs_extra
from ..model.cards import DEFAULT_MODEL, FACES, SFACE, YUNET, cards
from . import options
from .printing import progress, say, say_json, table

_MOST_CALIBRATION_PHOTOS = 200


@click.command()
@options.as_json
def models(as_json: bool) -> None:
    """List the models, and whether each is on this device."""
    from ..model.hub import at_hand, own_files
    from ..model.supply import built_path

    def row(name: str, size: int, licence: str, ready: bool, summary: str) -> dict[str, Any]:
        megabytes = round(size / 1e6)
        return {
            "name": name,
            "megabytes": megabytes,
            "licence": licence,
            "at_hand": ready,
            "summary": summary,
        }

    rows = []
    for card in sorted(cards().values(), key=lambda card: card.name != DEFAULT_MODEL):
        ready = built_path(card).exists() or own_files(f"{card.name}.onnx") or at_hand(card.weights)
        rows.append(row(card.name, card.weights.size, card.licence, bool(ready), card.summary))
    ready = at_hand(YUNET) and at_hand(SFACE)
    rows.append(
        row(
            FACES, YUNET.size + SFACE.size, "MIT, Apache-2.0", bool(ready), "People, by their faces"
        )
    )
    if as_json:
        for found in rows:
            say_json(found)
        return
    shown = [
        [
            r["name"],
            f"{r['megabytes']:5} MB",
            r["licence"],
            "yes" if r["at_hand"] else "no",
            r["summary"],
        ]
        for r in rows
    ]
    table([["Model", "Download", "Licence", "At hand", "For"], *shown])


@click.command()
@click.argument("to", metavar="MODEL")
@options.store
@options.threads
def switch(to: str, **shared: Any) -> None:
    """Change a store's model, without enrolling anything again."""
    with options.open_recognizer(shared) as recognizer:
        recognizer.switch(to)
        say(f"{recognizer.store.path} now uses {recognizer.cache.model}.")


@click.command()
@click.option(
    "--backbone",
    default=DEFAULT_MODEL,
    show_default=True,
    metavar="NAME",
    help="One from 'edge-fewshot models', or any timm name.",
)
@click.option("--output", type=options.FILE, help="By default, NAME.onnx.")
@click.option("--weights", type=options.EXISTING_FILE, help="Your own .safetensors or .pth file.")
@click.option("--size", type=click.IntRange(32, 640), help="The input's side, in pixels.")
@click.option(
    "--precision",
    type=click.Choice(["auto", "float", "int8"]),
    default="auto",
    show_default=True,
    help="auto takes the faster of those that agree with PyTorch.",
)
@click.option(
    "--cpu",
    type=click.Choice(["x86", "x86-vnni", "arm"]),
    help="Where it will run; by default, here.",
)
@click.option("--calibration", type=options.FOLDER, help="Photos like those the device will see.")
def export(backbone: str, output: Path | None, calibration: Path | None, **given: Any) -> None:
    """Make one ONNX file to copy to a device. Needs PyTorch."""
    if backbone == FACES:
        raise InputError("The face models need no export. Copy their two files to the device.")
    from ..images import centre_square
    from ..model.build import Options
    from ..photos import expand, read_photo

    paths = expand([calibration]) if calibration else []
    if calibration and not paths:
        raise InputError(f"There are no photos in {calibration}. Check the path.")
    every = len(paths) // _MOST_CALIBRATION_PHOTOS + 1
    photos = [read_photo(path, 320).pixels for path in paths[::every]]
    chosen = Options(given["precision"], given["cpu"], [p[centre_square(p).slices] for p in photos])
    output = output or Path(f"{backbone.rpartition('/')[2]}.onnx")
    with needs_extra("export", "Exporting"):
        from edge_fewshot_export.exporter import export as write

        made = write(
            backbone,
            output,
            chosen,
            size=given["size"],
            weights=given["weights"],
            progress=progress,
        )
    say(
        f"Wrote {output}: {made.name}, {made.size} px, {made.precision} for {made.cpu}, "
        f"{output.stat().st_size / 1e6:.0f} MB. Mean cosine to PyTorch: {made.parity:.5f}."
    )
