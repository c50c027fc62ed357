"""The views of a subject that are put to the model, for as long as it has no name."""

from collections.abc import Iterator

from ..finders.subject import Subject
from ..gallery.gallery import Gallery
from ..gallery.verdict import Observation, judge
from ..model.embedder import Embedder

# A second chance must be this many steps clearer.
_SECOND_CHANCE = 2
# It is given to what would be named in a photo at this strictness.
_LIKELY = 2


def observations(
    subject: Subject, embedder: Embedder, gallery: Gallery, strictness: float, passing: bool = False
) -> Iterator[Observation]:
    yield (first := subject.observe(embedder))
    if passing or not (first.cut_out and gallery.listed):
        return
    # A class from photos matches best with a background, but that alone must never earn a name.
    if likely := judge(gallery, [first], _LIKELY).class_id:
        in_place = subject.observe_in_place(embedder)
        if judge(gallery, [in_place], strictness + _SECOND_CHANCE, live=True).class_id == likely:
            yield in_place
