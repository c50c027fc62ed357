"""What the rest of the program needs of a model, whether it is one of things or of faces."""

from dataclasses import dataclass
from typing import Protocol

from ..images import Floats, Picture, unit


@dataclass(frozen=True, eq=False)
class SyntheticStrangers:
    """For a general network: examples of nothing, against which a metric is fitted."""

    vectors: Floats
    """(R, D)"""
    apart: float
    """Below this likeness, two pictures show different subjects."""
    colour_bins: int = 0
    """This many numbers at the end of a vector are a histogram of its colours."""

    def likeness(self, first: Floats, second: Floats) -> Floats:
        """(N, M): cosines from the centre of all pictures, whatever is enrolled."""
        centre = self.vectors.mean(0)
        cosines: Floats = unit(first - centre) @ unit(second - centre).T
        return cosines

    @property
    def width(self) -> int:
        return int(self.vectors.shape[1])


@dataclass(frozen=True)
class KnownStrangers:
    """For a network trained to tell individuals apart: the cosine between two different ones."""

    mean: float
    deviation: float
    alike: float
    """What hardly any two reach, even if they resemble each other."""
    width: int
    """The length of its vectors."""
    apart: float

    def likeness(self, first: Floats, second: Floats) -> Floats:
        cosines: Floats = first @ second.T
        return cosines


Strangers = SyntheticStrangers | KnownStrangers


def same_network(identity: str | None, other: str) -> bool:
    """Whether two identities differ at most in the views that are taken of a snap."""
    return identity is not None and identity.rpartition(".")[0] == other.rpartition(".")[0] != ""


class Embedder(Protocol):
    @property
    def identity(self) -> str:
        """Equal for embedders whose vectors can be mixed: the network's, a dot, and the views'."""

    @property
    def strangers(self) -> Strangers: ...

    def embed(self, picture: Picture, hurry: bool = False) -> Floats:
        """The unit vector (D,) of a subject; on plain grey, if its outline is known.

        In a `hurry`, it may spend more CPU to answer sooner.
        """

    def embed_closer(self, picture: Picture) -> Floats:
        """The same from another view, as a second opinion."""

    def embed_views(self, picture: Picture) -> Floats:
        """The vectors (V, D) of a snap: with a background, cut out, and then altered."""
