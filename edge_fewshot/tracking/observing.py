"""The views of a subject that are put to the model, for as long as it has no name."""

from collections.abc import Iterator

from ..finders.subject import Subject
from ..gallery.gallery import Gallery
from ..gallery.verdict import Observation, judge
from ..model.embedder import Embedder

# A second chance is given if the cut-out has this similarity to its nearest class.
_LIKELY = 0.25
# Much of what a finder only guesses at is background. That needs this similarity,
_LIKELY_GUESS = 0.4
# and must be this many steps clearer.
_GUESS_STRICTER = 2


def observations(
    subject: Subject, embedder: Embedder, gallery: Gallery, strictness: float, passing: bool = False
) -> Iterator[Observation]:
    yield (first := subject.observe(embedder))
    if passing or not (first.cut_out and gallery.from_photos):
        return
    # A class from photos matches best with a background, but that alone must never earn a name.
    alone = judge(gallery, [first])
    guess = subject.standing or not subject.prominent
    least, strictness = _LIKELY_GUESS if guess else _LIKELY, strictness + _GUESS_STRICTER * guess
    if alone.nearest and alone.nearest.id in gallery.from_photos and alone.similarity >= least:
        in_place = subject.observe_in_place(embedder)
        if judge(gallery, [in_place], strictness, live=True).class_id == alone.nearest.id:
            yield in_place
