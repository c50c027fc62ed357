"""The views of a subject that are put to the model, for as long as it has no name."""

from collections.abc import Iterator

from ..finders.subject import Subject
from ..gallery.gallery import Gallery
from ..gallery.verdict import Observation, judge
from ..model.embedder import Embedder


def observations(
    subject: Subject, embedder: Embedder, gallery: Gallery, passing: bool = False
) -> Iterator[Observation]:
    yield (first := subject.observe(embedder))
    if subject.standing:
        # Its outline is only a guess. But the background alone must never earn it a name.
        in_place = judge(gallery, [first]).named and subject.observe_in_place(embedder)
        yield from [in_place] if in_place else []
    elif passing and gallery.listed and subject.outline is not None:
        # What passes on a belt shows no other side, but may lie at any angle.
        yield from (subject.observe(embedder, quarter_turns) for quarter_turns in (1, 2, 3))
