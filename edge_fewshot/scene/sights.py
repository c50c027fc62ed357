"""From a model's name to a way of seeing."""

from ..model.cards import FACES, YUNET
from ..model.faces import FaceDetector, FaceEmbedder
from ..model.hub import fetch
from ..model.supply import load_backbone
from ..progress import Progress
from .faces import FaceSight
from .subject import Sight
from .things import ThingSight


def load_sight(model: str, threads: int | None, progress: Progress) -> Sight:
    """`model` is a canonical name."""
    if model == FACES:
        return FaceSight(FaceDetector(fetch(YUNET, progress)), FaceEmbedder(progress))
    return ThingSight(load_backbone(model, threads, progress))
