"""Which subject of a new frame is which track's, by their motion and their appearance."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ..finders.subject import Presence, Subject
from ..images import Box
from .motion import Motion, corners
from .track import Track

# A visit passes to something doubtful, which may be a hand, only if that differs less than this,
_UNLIKE = 0.5
# and has this share of its area.
_OF_ITS_AREA = 1 / 3
# A subject may be a mere guess for this long, and still be the same.
_FLICKER_S = 0.2
# An outline that is this many times its subject's last holds another as well.
_SWOLLEN = 1.2
# Subjects may share an outline for this long,
_CROSSING_S = 3.0
# and for longer while their boxes together overlap its box by this much.
_FILLED = 0.75


def associate(
    tracks: Sequence[Track], subjects: Sequence[Subject], time_s: float, leaving: Sequence[Motion]
) -> list[Subject]:
    """Move the tracks on, and return the subjects that are new."""
    pairs = [(_cost(t, subject, time_s), t, subject) for t in tracks for subject in subjects]
    owners: dict[Subject, Track] = {}
    for cost, track, subject in sorted(pairs, key=lambda pair: pair[0]):
        if cost < math.inf and subject not in owners and track not in owners.values():
            owners[subject] = track
    lost = [track for track in tracks if track.number and track not in owners.values()]
    for subject, owner in owners.items():
        swollen = not owner.number or subject.box.area > _SWOLLEN * owner.subject.box.area
        hidden = [t for t in lost if _inside(t.motion.predicted(time_s), subject.box)]
        if hidden and time_s - min(track.followed_s for track in hidden) > _CROSSING_S:
            swollen &= _filled_by(subject.box, [owner, *hidden])
        if not (hidden and swollen and subject.presence > Presence.GUESS):
            owner.follow(subject, time_s)
            continue
        lost = [track for track in lost if track not in hidden]
        sharing = [track for track in (owner, *hidden) if track.number]
        if len(sharing) == 1:  # a hand has taken hold of it
            sharing[0].follow(subject, time_s)
        else:
            for track in sharing:
                track.coast(subject.box, time_s)
    visits = [track.motion.box for track in tracks if track.number and track.seen_s == time_s]
    # A thing may fall into pieces as the picture's edge cuts it off.
    passed = [t.motion for t in tracks if t.number and t.passed and t.motion.passing]
    visits += [m.predicted(time_s) for m in (*passed, *leaving) if m.at_edge(time_s)]
    new = (subject for subject in subjects if subject not in owners)
    return [subject for subject in new if not any(_inside(subject.box, box) for box in visits)]


def _filled_by(box: Box, tracks: Sequence[Track]) -> bool:
    """Whether things that have come to touch all still stand there."""
    boxes = [track.motion.box for track in tracks]
    together = Box(*cv2.boundingRect(np.concatenate([*map(corners, boxes)]).astype(np.int32)))
    return together.overlap(box) > _FILLED and box.area > _SWOLLEN * max(b.area for b in boxes)


def _inside(part: Box, whole: Box) -> bool:
    return 2 * part.within(whole).area > part.area


def _cost(track: Track, subject: Subject, time_s: float) -> float:
    distance = track.motion.distance(subject.box, time_s)
    # What a mere guess has shown says nothing of a subject that comes to the same place.
    guessed = not track.number and track.seen_s - track.found_s > _FLICKER_S
    if distance >= 1 or (guessed and subject.presence > Presence.GUESS):
        return math.inf
    if track.appearance is None or subject.appearance is None:
        return distance
    unlike = 1 - float(track.appearance @ subject.appearance)
    doubtful = subject.presence < Presence.SURE or (subject.peripheral and track.evidence.given)
    shrunken = subject.box.area < _OF_ITS_AREA * track.subject.box.area
    if track.number and doubtful and (unlike > _UNLIKE or shrunken):
        return math.inf
    # A visit goes before a track that is none yet, and a subject before a guess.
    return distance + unlike + (not track.number) / 2 + (subject.presence == Presence.GUESS)
