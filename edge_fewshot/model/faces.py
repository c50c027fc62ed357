"""The two networks for faces: YuNet finds them, and SFace tells them apart."""

import threading
from pathlib import Path

import cv2
import numpy as np

from ..errors import ModelError
from ..files import cache_folder
from ..images import Floats, Picture, Pixels, resized, unit
from ..progress import Progress
from .cards import FACES, SFACE
from .embedder import KnownStrangers
from .supply import built

FACE_SIDE = 112
MARGIN = 24
"""A face's picture has this much more on each side than SFace takes, for people to look at."""
_SILENT = 0


class FaceDetector:
    def __init__(self, path: Path) -> None:
        # It warns of its own defaults, if it was imported before this package.
        getattr(cv2.utils, "logging", cv2).setLogLevel(_SILENT)  # in `cv2` itself until 4.12
        try:
            # From bytes, because OpenCV cannot open every path on Windows.
            weights, none = np.fromfile(path, np.uint8), np.zeros(0, np.uint8)
            self._network = cv2.FaceDetectorYN.create("onnx", weights, none, (320, 320), 0.5, 0.3)
        except cv2.error as error:
            raise ModelError(
                f"OpenCV cannot load {path}. Upgrade opencv-python-headless."
            ) from error
        self._lock = threading.Lock()

    def detect(self, pixels: Pixels) -> Floats:
        """(N, 15): x, y, width, height; the eyes, nose and mouth corners as x, y; the score.

        It finds faces of about 10 to 300 pixels.
        """
        with self._lock:
            self._network.setInputSize(pixels.shape[1::-1])
            found = self._network.detect(np.ascontiguousarray(pixels))[1]
        return np.zeros((0, 15), np.float32) if found is None else found


def sface_path() -> Path:
    return cache_folder() / f"{FACES}-{SFACE.sha256[:16]}.onnx"


class FaceEmbedder:
    identity = f"{SFACE.sha256[:16]}.1"
    # SFace's cosine between two people follows a normal curve closely, far into its tail.
    # Among people of one age and origin at one camera, the curve is a quarter wider.
    strangers = KnownStrangers(mean=0.085, deviation=0.086, alike=0.49, width=128, apart=0.2)

    def __init__(self, progress: Progress) -> None:
        path = built("faces", FACES, SFACE, sface_path(), progress)
        try:
            # OpenCV runs this network twice as fast as ONNX Runtime does.
            self._network = cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8))
        except cv2.error as error:
            raise ModelError(f"{path} is damaged. Delete it, and it is made again.") from error
        self._lock = threading.Lock()

    def embed(self, picture: Picture, hurry: bool = False) -> Floats:
        face = resized(picture.pixels, FACE_SIDE + 2 * MARGIN)[MARGIN:-MARGIN, MARGIN:-MARGIN]
        with self._lock:
            self._network.setInput(cv2.dnn.blobFromImage(face, swapRB=True))
            return unit(self._network.forward()[0])

    def embed_closer(self, picture: Picture) -> Floats:
        return self.embed(Picture(cv2.flip(picture.pixels, 1)))

    def embed_views(self, picture: Picture) -> Floats:
        return np.array([self.embed(picture), self.embed_closer(picture)])
