"""The first stages of ResNet-18, which describe each small cell of a picture.

Things are found with these, whichever model names them.
"""

import hashlib
from pathlib import Path

import numpy as np

from ..errors import ModelError
from ..images import Floats, Pixels, unit
from .metadata import KEY, unpack
from .session import RuntimeMissingError, open_session

CELL = 8
"""A cell's side in pixels."""

CELLS_VERSION = 1
"""Raise this with any change to how the network is cut or its projection fitted."""


def joined(stages: list[Floats]) -> Floats:
    """(H, W, C) from each stage's map (1, H, W, c), so that the stages count alike."""
    return np.concatenate([unit(stage[0]) for stage in stages], -1)


class CellNetwork:
    def __init__(self, path: Path) -> None:
        try:
            # More threads save little time on a network this small, and cost more CPU.
            self._session = open_session(path, threads=1)
            packed = self._session.get_modelmeta().custom_metadata_map[KEY]
        except (MemoryError, RuntimeMissingError):
            raise
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(f"{path} is damaged. Delete it, and it is made again.") from error
        self.identity = hashlib.sha256(packed.encode()).hexdigest()[:16]
        """Equal for networks whose vectors can be compared."""
        channels = sum(output.shape[-1] for output in self._session.get_outputs())
        columns = unpack(packed).reshape(channels, -1)
        self._centre, self._projection = columns[:, 0], columns[:, 1:].copy()
        self.width = self._projection.shape[1]

    def describe(self, pixels: Pixels) -> Floats:
        """Unit vectors (H / CELL, W / CELL, D) of a picture whose sides are multiples of CELL."""
        stages = self._session.run(None, {"picture": np.ascontiguousarray(pixels)[None]})
        return unit((joined(stages) - self._centre) @ self._projection)
