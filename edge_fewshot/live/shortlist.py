"""The classes that are offered for the unnamed subject in view, each under a key of its own."""

from ..gallery.gallery import Gallery
from ..gallery.records import Candidate
from ..gallery.verdict import MOST_CANDIDATES
from ..tracking.track import Track


class Shortlist:
    """A class keeps its place for the visit, so that a key picks what the user has just read."""

    def __init__(self) -> None:
        self.offer: tuple[Track | None, tuple[Candidate, ...]] = None, ()

    def follow(self, track: Track | None, gallery: Gallery) -> None:
        if (
            not (track and track.number and track.observed)
            or track.evidence.answered
            or track.evidence.doubts
        ):
            self.offer = None, ()
            return
        kept = [*gallery.as_named_now(self.offer[1] if track is self.offer[0] else ())]
        latest = gallery.as_named_now(track.evidence.verdict.candidates)
        if not {each.class_id for each in kept} & {each.class_id for each in latest}:
            kept = []  # it may be another thing
        for candidate in latest:
            ids = [each.class_id for each in kept]
            if candidate.class_id in ids:
                continue
            if len(kept) < MOST_CANDIDATES:
                kept.append(candidate)
            elif candidate is latest[0]:
                # Only a new favourite is worth the risk of changing what a key means.
                still = {each.class_id for each in latest}
                kept[max(n for n, id_ in enumerate(ids) if id_ not in still)] = candidate
        self.offer = track, (*kept,)
