"""What a model file says of itself: all that the runtime needs besides the graph."""

import base64
import json
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from ..errors import ModelError
from ..images import Floats
from .cpu import Cpu

KEY = "edge_fewshot"
FORMAT = 1

Precision = Literal["float", "int8"]


@dataclass(frozen=True)
class Metadata:
    name: str
    identity: str
    licence: str
    size: int
    colour: float
    views: int
    apart: float
    precision: Precision
    cpu: Cpu
    parity: float
    """The mean cosine to the reference implementation when the file was made."""
    test_picture: str
    """A PNG in base 64."""
    test_vector: str
    """What the network must make of that picture, packed."""
    strangers: str
    """The vectors of drawn pictures, packed."""

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | None, file: str) -> "Metadata":
        try:
            fields = json.loads(text or "")
            if fields.pop("format") > FORMAT:
                raise ModelError(f"{file} was made by a newer edge-fewshot. Upgrade this one.")
            return cls(**fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ModelError(
                f"{file} lacks edge-fewshot's metadata. Make the file with 'edge-fewshot export'."
            ) from error


def pack(vectors: Floats) -> str:
    return base64.b64encode(vectors.astype("<f2").tobytes()).decode()


def unpack(text: str) -> Floats:
    """A flat array: the caller knows the shape."""
    return np.frombuffer(base64.b64decode(text), "<f2").astype(np.float32)
