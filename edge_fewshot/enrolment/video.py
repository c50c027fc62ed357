"""The snaps of a video's subject."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..camera import Frame, NoFrame
from ..finders.base import Pipeline
from ..gallery.records import Scene
from ..images import Picture
from ..tracking.track import Track
from ..watch import Watch
from .snaps import SnapPicker

# A visit shows the video's subject if it got this share of the main visit's prominence over time.
_OF_MAIN_VISIT = 0.3
# Until something enters, the middle of the picture is tried this often.
_MIDDLE_EVERY_S = 0.3


class VideoSnaps(NamedTuple):
    pictures: list[Picture]
    scene: Scene | None
    """The usual scene before the subject came. None if none came, so that they show the middle."""
    times_s: Sequence[float] = ()
    """When each visit that gave snaps arrived."""


def snaps_from_video(
    frames: Iterable[Frame | NoFrame], pipeline: Pipeline, scene: Scene
) -> VideoSnaps:
    """`scene` is what is already known of the usual scene."""
    watch, middle, middle_s, previous_s = Watch((pipeline, scene)), SnapPicker(), 0.0, 0.0
    tracker = watch.tracker
    tracker.hold = True
    pickers: dict[Track, SnapPicker] = defaultdict(SnapPicker)
    arrivals: dict[int | None, float] = {}
    weights: dict[Track, float] = defaultdict(float)
    for frame, events in watch.run(frames):
        arrivals |= {event.track: event.time_s for event in events if event.kind == "arrived"}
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
