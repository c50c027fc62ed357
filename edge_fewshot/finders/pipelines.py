"""From a model's name to a way of seeing."""

from ..model.cards import FACES, YUNET
from ..model.faces import FaceDetector, FaceEmbedder
from ..model.hub import fetch
from ..model.supply import load_backbone
from ..progress import Progress
from .base import Pipeline
from .faces.finder import FacePipeline
from .things.pipeline import ThingPipeline


def load_pipeline(model: str, threads: int | None, progress: Progress) -> Pipeline:
    """`model` is a canonical name."""
    if model == FACES:
        return FacePipeline(FaceDetector(fetch(YUNET, progress)), FaceEmbedder(progress))
    return ThingPipeline(load_backbone(model, threads, progress), progress)
