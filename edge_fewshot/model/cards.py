"""Cards: what each backbone is, where its weights come from, and how it is used."""

import hashlib
import json
import tomllib
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Literal

DEFAULT_MODEL = "resnet18"
FACES = "faces"

_FOLDER = files("edge_fewshot_models")
# Released stores know these recipes by other identities. A new one would embed every snap again.
_IN_STORES = {
    "b6fc8486ac595523": "653814096355906d",  # dinov2-small
    "d8ef782c8ba89e53": "8bcf0b16d0357e15",  # mobilenetv3
    "a1199aa065d13a25": "da45aa4140500ba4",  # resnet18-plain
    "46f0847126f4ced7": "bb6d9125fa9c4826",  # resnet18
    "44106f46a6f4b66f": "b645707fd51faefc",  # siglip
}


@dataclass(frozen=True)
class HubFile:
    """One file of a repository on huggingface.co."""

    repository: str
    name: str
    sha256: str
    size: int
    revision: str = "main"


YUNET = HubFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    122_489,
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
)
SFACE = HubFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    10_667_852,
    "3d7082438a6e4551e840c9b2bb60b71e8da4b524",
)


@dataclass(frozen=True)
class Recipe:
    """How a picture becomes a vector."""

    size: int
    """The side of the network's square input, in pixels."""
    mean: list[float]
    deviation: list[float]
    """Both in R, G, B order, for levels from 0 to 1."""
    taps: dict[str, float]
    """The modules whose outputs are pooled, and the length that each gets in the vector."""
    focus: float = 0.0
    """The width of the Gaussian that favours the middle, as a share of the side; 0 for none."""
    pooling: Literal["mean", "rms"] = "mean"
    colour: float = 0.0
    """The length that the colour histogram gets beside the network's unit vector."""
    apart: float = 0.6
    """Two sides of one thing are nearly always more alike than this; see `Strangers.likeness`."""
    views: int = 12
    """How many altered views of a snap are embedded. A slow network that needs few gets few."""

    def identity(self, weights_sha256: str) -> str:
        """Equal for models whose vectors can be compared, whatever their precision."""
        shaping = {name: value for name, value in asdict(self).items() if name != "apart"}
        digest = _digest(weights_sha256, shaping)
        return _IN_STORES.get(digest, digest)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Card:
    """A backbone that a device can build for itself."""

    name: str
    summary: str
    licence: str
    library: Literal["torchvision", "timm", "transformers"]
    architecture: str
    quantisation: Literal["static", "dynamic"]
    weights: HubFile
    recipe: Recipe
    tokenizer: HubFile | None = None
    """Set for a backbone that also embeds words."""

    @property
    def identity(self) -> str:
        return self.recipe.identity(self.weights.sha256)

    @property
    def edition(self) -> str:
        """Changes with anything that a built file holds, even if its vectors stay the same."""
        return _digest(self.weights.sha256, asdict(self.recipe))


def graph_file(name: str) -> Traversable:
    """The packaged ONNX graph of that name, whose weights are left out."""
    return _FOLDER / f"{name}.graph"


@cache
def cards() -> dict[str, Card]:
    found = {}
    for file in sorted(_FOLDER.iterdir(), key=lambda file: file.name):
        if file.name.endswith(".toml"):
            fields = tomllib.loads(file.read_text(encoding="utf-8"))
            parts = {"weights": HubFile, "tokenizer": HubFile, "recipe": Recipe}
            fields |= {key: kind(**fields[key]) for key, kind in parts.items() if key in fields}
            name = file.name.removesuffix(".toml")
            found[name] = Card(name, **fields)
    return found
