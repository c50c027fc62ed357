"""A frozen network that turns a square picture of a thing into a vector."""

import base64
import math
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from ..errors import ModelError
from ..images import Floats, Picture, Pixels, decoded, resized, unit
from .cpu import default_threads, this_cpu
from .embedder import SyntheticStrangers
from .metadata import KEY, Metadata, unpack
from .session import RuntimeMissingError, Session, open_session
from .views import VIEWS_VERSION, altered_views, brightened, closer_view

# Sound INT8 stays well above this; overflow or a damaged weight falls well below.
SELF_TEST_COSINE = 0.99

# A larger network is not worth holding twice, and always runs on all threads.
_SMALL_BYTES = 20_000_000
# Loading it again takes as long as all threads save on this many pictures.
_WORTH_LOADING = 10

_COLOUR_BINS = [18, 4, 2]  # hue, saturation, value: exposure changes most, so it counts least


def run_network(session: Session, pixels: Pixels) -> Floats:
    """The unit vector (D,) of a picture that already has the network's size."""
    vector: Floats = session.run(None, {"picture": np.ascontiguousarray(pixels)[None]})[0][0]
    return vector


def with_colour(vector: Floats, pixels: Pixels, weight: float) -> Floats:
    """Append the colours of the picture's middle.

    A network trained to ignore colour casts confuses things that differ in colour alone.
    """
    if not weight:
        return vector
    rim = len(pixels) // 5
    hsv = cv2.cvtColor(pixels[rim:-rim, rim:-rim], cv2.COLOR_BGR2HSV)
    counts = cv2.calcHist([hsv], [0, 1, 2], None, _COLOUR_BINS, [0, 180, 0, 256, 0, 256])
    return unit(np.concatenate([vector, weight * unit(np.sqrt(counts.ravel()))]))


class Backbone:
    """A model file, loaded and tested. Several threads may embed at once.

    A small network takes the least CPU on one thread, so a camera's frames get one, and a snap's
    views one each. Only a photo, whose answer someone waits for, gets them all.
    """

    def __init__(self, path: Path, threads: int | None = None) -> None:
        self.path, self._threads, self._hurried = path, threads or default_threads(), 0
        try:
            self._parallel = self._threads if path.stat().st_size < _SMALL_BYTES else 1
            self._session = open_session(path, self._threads // self._parallel)
        except (MemoryError, RuntimeMissingError):
            raise  # no fault of the file's
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(
                f"{path} is damaged, or is not an ONNX model. Copy or export it again."
            ) from error
        described = self._session.get_modelmeta().custom_metadata_map.get(KEY)
        self.metadata = Metadata.from_json(described, str(path))
        self.identity = f"{self.metadata.identity}.{VIEWS_VERSION}"
        width = len(self._self_test())
        drawn = unpack(self.metadata.strangers).reshape(-1, width)
        bins = math.prod(_COLOUR_BINS) if self.metadata.colour else 0
        self.strangers = SyntheticStrangers(drawn, self.metadata.apart, bins)

    def embed(self, picture: Picture, hurry: bool = False) -> Floats:
        """The unit vector (D,) of a square picture of any size."""
        if picture.mask is None:  # quicker to brighten once it is small
            picture = Picture(resized(picture.pixels, self.metadata.size))
        return self._vector(resized(brightened(picture).on(), self.metadata.size), hurry)

    def embed_closer(self, picture: Picture) -> Floats:
        return self._vector(closer_view(picture, self.metadata.size), hurry=True)

    def embed_views(self, picture: Picture) -> Floats:
        """The vectors (V, D) of a snap's altered views."""
        from concurrent.futures import ThreadPoolExecutor

        views = altered_views(picture, self.metadata.size, self.metadata.views)
        with ThreadPoolExecutor(self._parallel) as pool:
            return np.array([*pool.map(self._vector, views)])

    def _vector(self, pixels: Pixels, hurry: bool = False) -> Floats:
        self._hurried += hurry
        spread = hurry and self._parallel > 1 and self._hurried > _WORTH_LOADING
        vector = run_network(self._spread if spread else self._session, pixels)
        return with_colour(vector, pixels, self.metadata.colour)

    @cached_property
    def _spread(self) -> Session:
        try:
            return open_session(self.path, self._threads)
        except Exception:  # the file has gone since, or memory is short
            return self._session

    def _self_test(self) -> Floats:
        """Check the network on its own test picture, and return that picture's vector."""
        picture = decoded(base64.b64decode(self.metadata.test_picture))
        if picture is None:
            raise ModelError(f"{self.path} is damaged. Copy or export it again.")
        vector = run_network(self._session, picture)
        cosine = float(vector @ unpack(self.metadata.test_vector))
        if not cosine >= SELF_TEST_COSINE:
            raise ModelError(
                f"{self.path} fails its self-test here (cosine {cosine:.3f}, expected "
                f"{SELF_TEST_COSINE} or more). It is damaged, or was made for another CPU "
                f"({self.metadata.cpu}). Export it again with --cpu {this_cpu()}."
            )
        return with_colour(vector, picture, self.metadata.colour)
