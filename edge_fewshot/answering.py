"""The answer for one subject of a photo."""

from dataclasses import asdict, dataclass
from functools import partial

from .finders.base import Knowledge
from .finders.subject import Subject
from .gallery.records import Candidate
from .gallery.verdict import judge_photo
from .images import Box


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

    def to_json(self) -> dict[str, object]:
        return {**vars(self), "box": list(self.box), "candidates": [*map(asdict, self.candidates)]}


def match(subject: Subject, knowledge: Knowledge, strictness: float, scale: float) -> Match:
    """`scale` is the photo's size over that of the picture in which the subject was found."""
    pipeline, gallery = knowledge
    closer = partial(pipeline.embedder.embed_closer, subject.picture)
    seen = subject.observe(pipeline.embedder)
    first = gallery.compare(seen.vector, seen.cut_out)
    verdict = judge_photo(gallery, first, seen.cut_out, closer, strictness)
    label, class_id = (None, None) if subject.flaw else (verdict.label, verdict.class_id)
    return Match(
        label,
        verdict.nearest.label if verdict.nearest else None,
        verdict.similarity,
        subject.box.scaled(scale),
        class_id,
        () if pipeline.faces else verdict.candidates,
    )
