"""What the rest of the program needs of a finder, whether it is one of things or of faces."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from ..gallery.gallery import Gallery
from ..gallery.records import Scene
from ..images import Box, Picture, Pixels
from ..model.embedder import Embedder
from ..photos import Photo, PhotoSource, read_photo
from .subject import Subject

Attention = Literal["idle", "following", "deciding"]
"""Nothing is boxed; what is boxed is settled; or a verdict waits for the next frames."""

# A photo is read again, larger, so that each thing spans this many pixels,
_ENOUGH_PIXELS = 100
# but with its shorter side no longer than this.
_LARGEST = 1400


class Finder(ABC):
    """Finds the subjects in each frame of one source. One that needs no scene only has `find`."""

    patience_s: float
    """How long a subject may go unseen before it has left."""
    has_sides: bool
    """Whether a subject may look like another when it is turned."""

    @abstractmethod
    def find(self, pixels: Pixels, time_s: float, attention: Attention) -> list[Subject] | None:
        """None for a frame that it passes over."""

    def view(self, region: Box, frame: Box) -> Box:
        """The part of the frame that it needs to see, to find the subjects in a region."""
        return region

    def search(self) -> None:
        """Start guessing again at what stands in the scene: something new may be enrolled."""
        return

    def guess(self) -> Subject | None:
        """The next such guess, while there is one."""
        return None

    def keep(self, subject: Subject) -> None:
        """A guess has been recognised, and is no part of the scene."""
        return

    def absorb(self, subject: Subject, moves: bool) -> bool:
        """Make a subject part of the scene, if it can be."""
        return False

    def ignore(self, pictures: Sequence[Picture]) -> None:
        """Take what these show for part of the usual scene, in place of those given before."""
        return

    def relearn(self) -> None:
        """Forget the scene, and take the next frame for it."""
        return

    def usual(self) -> list[Picture]:
        """New pictures of the usual scene that a model might take for an enrolled subject."""
        return []

    def scene(self) -> Scene:
        """What it has learnt of the usual scene."""
        return {}


class Pipeline(Protocol):
    """A way to find and embed subjects. Everything else is the same for things and for faces."""

    faces: bool
    photo_side: int
    """How large a photo needs to be, on its shorter side."""

    @property
    def embedder(self) -> Embedder: ...

    def in_photo(self, photo: Photo) -> list[Subject]:
        """The most central first."""

    def finder(self, scene: Scene) -> Finder:
        """`scene` is what an earlier finder learnt."""

    def middle(self, pixels: Pixels, scene: Scene) -> Subject | None:
        """The middle of a frame in which nothing was found, if that may show a subject."""


def subjects_in(source: PhotoSource, pipeline: Pipeline) -> tuple[list[Subject], Photo]:
    """With the photo as it was read: small, and then again larger if its things are small."""
    photo = read_photo(source, pipeline.photo_side)
    found = pipeline.in_photo(photo)
    least = min((max(s.box[2:]) for s in found if s.closely), default=_ENOUGH_PIXELS)
    if least < _ENOUGH_PIXELS and photo.scale >= 2:
        wanted = min(photo.pixels.shape[:2]) * _ENOUGH_PIXELS // least
        photo = read_photo(source, min(wanted, _LARGEST))
        found = pipeline.in_photo(photo)
    return found, photo


class Knowledge(NamedTuple):
    """A gallery, with the pipeline whose vectors it holds."""

    pipeline: Pipeline
    gallery: Gallery
