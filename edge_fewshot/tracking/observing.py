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
    if not first.cut_out or not gallery.listed:
        return
    if passing:
        # What passes on a belt shows no other side, but may lie at any angle.
        yield from (subject.observe(embedder, quarter_turns) for quarter_turns in (1, 2, 3))
    # A class from photos matches best with a background, but that alone must never earn a name.
    elif likely := judge(gallery, [first], _LIKELY).class_id:
        in_place = subject.observe_in_place(embedder)
        if judge(gallery, [in_place], strictness + _SECOND_CHANCE, live=True).class_id == likely:
            yield in_place
