"""The process in which a device builds a model: `python -m ...builder PART NAME WEIGHTS OUTPUT`.

Building takes several times the memory of running, and a process of its own gives all of it
back. It writes one JSON line for each step of progress, or one for the error.
"""

import json
import sys
from pathlib import Path

import onnx

from ..errors import EdgeFewshotError
from ..files import replacing
from .build import Options, build
from .cards import cards, graph_file
from .cell_build import cell_model
from .graphs import fill_weights


def _say(**message: object) -> None:
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


def _image(name: str, weights: Path, output: Path) -> None:
    model = _filled(name, weights)
    build(model, cards()[name], output, Options(), progress=lambda *step: _say(progress=step))


def _cells(_name: str, source: Path, output: Path) -> None:
    _save(cell_model(source, output.parent), output)


def _text(name: str, weights: Path, output: Path) -> None:
    """Left in float: it runs once for each class, and its errors would stay in the store."""
    _save(_filled(f"{name}-text", weights), output)


def _faces(_name: str, weights: Path, output: Path) -> None:
    """The published SFace file lists its weights as inputs, and so cannot be run."""
    model = onnx.load(weights)
    for declared in [given for given in model.graph.input if given.name != "data"]:
        model.graph.input.remove(declared)
    _save(model, output)


def _filled(graph: str, weights: Path) -> onnx.ModelProto:
    model = onnx.load_from_string(graph_file(graph).read_bytes())
    fill_weights(model, weights)
    return model


def _save(model: onnx.ModelProto, output: Path) -> None:
    with replacing(output) as part:
        part.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    try:
        step = {"image": _image, "cells": _cells, "text": _text, "faces": _faces}[sys.argv[1]]
        step(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
    except (EdgeFewshotError, OSError) as error:
        _say(error=str(error))
