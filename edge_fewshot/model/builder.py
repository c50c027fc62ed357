"""The process in which a device builds a model: `python -m ...builder PART NAME WEIGHTS OUTPUT`.

Building takes several times the memory of running, and a process of its own gives all of it
back. It writes one JSON line for each step of progress, or one for the error.
"""

import json
import sys
from pathlib import Path

import onnx

from ..errors import EdgeFewshotError
from .build import Options, build
from .cards import cards, graph_file
from .graphs import fill_weights


def _say(**message: object) -> None:
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


def _build(part: str, name: str, weights: Path, output: Path) -> None:
    model = onnx.load_from_string(graph_file(name).read_bytes())
    fill_weights(model, weights)
    build(model, cards()[name], output, Options(), progress=lambda *step: _say(progress=step))


if __name__ == "__main__":
    try:
        _build(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
    except (EdgeFewshotError, OSError) as error:
        _say(error=str(error))
