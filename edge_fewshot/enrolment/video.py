"""The snaps of a video's subject."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..camera import Frame, NoFrame
from ..camera.recording import recording_feed
from ..errors import InputError
from ..finders.base import Pipeline
from ..gallery.records import Scene
from ..images import Picture
from ..photos import length_of
from ..tracking.track import Track
from ..watch import Watch
from .snaps import SnapPicker

# A visit shows the video's subject if it got this share of the main visit's prominence over time.
_OF_MAIN_VISIT = 0.3
# Until something enters, the middle of the picture is tried this often.
_MIDDLE_EVERY_S = 0.3
# The usual scene is learnt from this much of a video before the part that is wanted.
_LEAD_IN_S = 20


@dataclass(frozen=True)
class Clip:
    """A part of a video file, in seconds from its start."""

    path: str | os.PathLike[str]
    start_s: float = 0
    end_s: float = math.inf

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__

    def frames(self) -> Iterator[Frame]:
        """They begin a little before it does."""
        if not os.path.isfile(self):  # noqa: PTH113
            raise InputError(f"There is no video file at {self}. Check the path.")
        if not 0 <= self.start_s < self.end_s:
            raise InputError(f"The part of {self} ends before it starts. Swap the two times.")
        if self.start_s and 0 < (length_s := length_of(Path(self))) <= self.start_s:
            raise InputError(f"{self} is only {length_s:.0f} seconds long. Give an earlier time.")
        with closing(recording_feed(Path(self), max(0, self.start_s - _LEAD_IN_S))) as feed:
            for pixels, time_s in feed:
                if time_s > self.end_s:
                    return
                yield Frame(pixels, time_s)


class VideoSnaps(NamedTuple):
    pictures: list[Picture]
    scene: Scene | None
    """The usual scene before the subject came. None if none came, so that they show the middle."""
    times_s: Sequence[float] = ()
    """When each visit that gave snaps arrived."""


def snaps_from_video(
    frames: Iterable[Frame | NoFrame], pipeline: Pipeline, scene: Scene, start_s: float = 0
) -> VideoSnaps:
    """`scene` is what is already known of the usual scene. No snap is from before `start_s`."""
    watch, middle, middle_s, previous_s = Watch((pipeline, scene)), SnapPicker(), 0.0, 0.0
    tracker = watch.tracker
    tracker.hold = not start_s
    pickers: dict[Track, SnapPicker] = defaultdict(SnapPicker)
    arrivals: dict[int | None, float] = {}
    weights: dict[Track, float] = defaultdict(float)
    for frame, events in watch.run(frames):
        arrivals |= {event.track: event.time_s for event in events if event.kind == "arrived"}
        tracker.hold = frame.time_s >= start_s
        if not tracker.hold:
            previous_s = frame.time_s
            continue
        main = next(iter(tracker.tracks), None)
        if main and not main.subject.flaw:
            weights[main] += main.subject.prominence(tracker.area) * (frame.time_s - previous_s)
            if main.seen_s == frame.time_s:
                pickers[main].offer_track(main)
        if (
            isinstance(frame, Frame)
            and frame.time_s >= middle_s
            and not any(t.number for t in weights)
        ):
            middle_s = frame.time_s + _MIDDLE_EVERY_S
            if subject := pipeline.middle(frame.pixels, scene):
                middle.offer(subject)
        previous_s = frame.time_s
    watch.close()
    visits = {track: weight for track, weight in weights.items() if track.number}
    if not visits:
        return VideoSnaps(middle.pictures, None)
    chosen, least = SnapPicker(), _OF_MAIN_VISIT * max(visits.values())
    main_visits = [track for track, weight in visits.items() if weight >= least]
    for track in main_visits:
        chosen.take_from(pickers[track])
    times_s = [arrivals.get(track.number, watch.time_s) for track in main_visits]
    return VideoSnaps(chosen.with_turns(), watch.scene(), times_s)
