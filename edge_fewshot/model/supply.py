"""From a model's name to a file that runs here, building it on first use."""

import json
import logging
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ..errors import ModelError
from ..files import cache_folder
from ..progress import Progress, silent
from .backbone import Backbone
from .cards import DEFAULT_MODEL, FACES, YUNET, Card, HubFile, cards
from .cells import CELLS_VERSION, CellNetwork
from .cpu import this_cpu
from .hub import fetch, own_files

log = logging.getLogger(__name__)


def canonical(model: str | os.PathLike[str]) -> str:
    """A model's name, or the absolute path of its file: what a store remembers."""
    name = os.fspath(model)
    if name.lower() in (*cards(), FACES):
        return name.lower()
    if not Path(name).expanduser().is_file():
        raise ModelError(
            f"There is no model or file called '{name}'. Choose {', '.join(cards())} or {FACES}, "
            "or give a file that 'edge-fewshot export' made."
        )
    return str(Path(name).expanduser().resolve())


def built_path(card: Card) -> Path:
    return cache_folder() / f"{card.name}-{card.edition}-{this_cpu()}.onnx"


def load_backbone(model: str, threads: int | None, progress: Progress) -> Backbone:
    """Load a model by its canonical name."""
    if model not in cards():
        return Backbone(_moved(Path(model)), threads)
    card = cards()[model]
    if exported := own_files(f"{model}.onnx"):
        return Backbone(exported[0], threads)
    path = built_path(card)
    if path.exists():
        with suppress(ModelError):
            return Backbone(path, threads)
        log.warning("The cached %s no longer passes its self-test. Building it again.", model)
        path.unlink(missing_ok=True)
    built("image", model, card.weights, path, progress)
    # Only a first run may use the network, so the small detector that notices a person being
    # enrolled as a product comes now or never, and so do the weights that find things.
    if not own_files(card.weights.name):
        with suppress(ModelError, OSError):
            fetch(cards()[DEFAULT_MODEL].weights, progress)
        with suppress(ModelError, OSError):
            fetch(YUNET, silent)
    return Backbone(path, threads)


def load_cell_network(backbone: Backbone, progress: Progress) -> CellNetwork:
    """Cut from that backbone if it is the default one, and else from the default."""
    if backbone.metadata.name != DEFAULT_MODEL:
        backbone = load_backbone(DEFAULT_MODEL, 1, progress)
    made = backbone.metadata
    name = f"cells-{CELLS_VERSION}-{made.identity}-{made.precision}-{made.cpu}.onnx"
    path = built("cells", "the finder", backbone.path, cache_folder() / name, progress)
    try:
        return CellNetwork(path)
    except ModelError:
        log.warning("The cached finder no longer loads. Building it again.")
        path.unlink(missing_ok=True)
    return CellNetwork(built("cells", "the finder", backbone.path, path, progress))


def _moved(path: Path) -> Path:
    """A store that was carried to another device finds its model file by name."""
    for candidate in (path, *own_files(path.name)):
        if candidate.is_file():
            return candidate
    raise ModelError(
        f"This store uses the model file {path}, which is missing. Put it back, give its new "
        "place with --model, or change model with 'edge-fewshot switch'."
    )


def built(part: str, name: str, weights: HubFile | Path, path: Path, progress: Progress) -> Path:
    """Have the builder make `path`, unless it is there."""
    if path.exists():
        return path
    from filelock import FileLock

    try:
        source = weights if isinstance(weights, Path) else fetch(weights, progress)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent / "build.lock"):
            for leftover in path.parent.glob(".build-*"):
                shutil.rmtree(leftover, ignore_errors=True)
            if not path.exists():
                log.info("Preparing %s for this CPU. This happens once.", name)
                _run_builder([part, name, str(source), str(path)], progress)
    except OSError as error:
        raise ModelError(
            f"Cannot keep models in {cache_folder()}: {error.strerror}. Make room there, or set "
            "EDGE_FEWSHOT_CACHE to another folder."
        ) from error
    return path


def _run_builder(arguments: list[str], progress: Progress) -> None:
    # -P keeps files in the user's current folder from being imported.
    command = [sys.executable, "-P", "-m", f"{__package__}.builder", *arguments]
    cause = "it was stopped, perhaps for lack of memory"
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as builder:
        for line in builder.stdout or ():
            message = json.loads(line) if line.startswith('{"') else {"error": line.strip()}
            if "progress" in message:
                progress(*message["progress"])
            cause = message.get("error", cause)
    if not Path(arguments[-1]).exists():
        raise ModelError(
            f"Building {arguments[1]} failed: {cause}. Free some memory and disk space and try "
            "again, or make the file on another computer with 'edge-fewshot export'."
        )
