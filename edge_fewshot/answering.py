"""The answer for one subject of a photo."""

from dataclasses import asdict, dataclass, field
from functools import partial

from .details import Details
from .finders.base import Knowledge
from .finders.subject import Subject
from .gallery.gallery import Gallery
from .gallery.records import Candidate
from .gallery.verdict import Verdict, judge_photo
from .images import Box, Picture


@dataclass(frozen=True)
class Match:
    """The answer for one subject of a photo."""

    label: str | None
    """None if it is unknown."""
    nearest: str | None
    """The closest class, however far."""
    similarity: float
    """To that class, from 0 to 1. A name needs 0.5, and a clear lead over the next class."""
    box: Box
    class_id: str | None = None
    """That of the class with the label. It outlives a rename."""
    candidates: tuple[Candidate, ...] = ()
    """Up to three classes that it could well be, best first. None are given for a person."""
    details: Details = field(default_factory=dict, hash=False)
    """Those of the class with the label."""

    def to_json(self) -> dict[str, object]:
        return {**vars(self), "box": list(self.box), "candidates": [*map(asdict, self.candidates)]}


def match(subject: Subject, knowledge: Knowledge, strictness: float, scale: float) -> Match:
    """`scale` is the photo's size over that of the picture in which the subject was found."""
    verdict = _judged(subject, knowledge, strictness)
    named = verdict.nearest if verdict.named and not subject.flaw else None
    return Match(
        named.label if named else None,
        verdict.nearest.label if verdict.nearest else None,
        verdict.similarity,
        subject.box.scaled(scale),
        named.id if named else None,
        () if knowledge.pipeline.faces else verdict.candidates,
        dict(named.details) if named else {},
    )


def _judged(subject: Subject, knowledge: Knowledge, strictness: float) -> Verdict:
    """A further picture of it is tried only while none has reached the threshold. Otherwise each
    would be one more chance for a look-alike.
    """
    (pipeline, gallery), tries = knowledge, []
    for picture in _pictures(subject, gallery):
        vector = pipeline.embedder.embed(picture, hurry=True)
        first = gallery.compare(vector, picture.mask is not None)
        tries.append((first.scores.max(initial=0), picture, first))
        if tries[-1][0] >= 1:
            break
    _, picture, first = max(tries, key=lambda tried: tried[0])
    return judge_photo(gallery, first, partial(pipeline.embedder.embed_closer, picture), strictness)


def _pictures(subject: Subject, gallery: Gallery) -> list[Picture]:
    """As the gallery's snaps would show it: cut out, or with a background."""
    framed = [*filter(None, (subject.middle, subject.closely))] if gallery.from_photos else []
    if framed and not gallery.has_outlines:
        return framed
    return [subject.picture, *framed[:1]]
