"""The library's facade: enrol, classify, watch, and look after a store."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .cache import GalleryCache
from .camera import Camera
from .enrolment import Enroller, Enrolment, Sources
from .errors import InputError
from .files import store_path
from .gallery import scenes
from .gallery.backups import back_up
from .gallery.records import NONE_OF_MINE, ClassInfo, Merged
from .gallery.store import Store
from .gallery.verdict import USUAL_STRICTNESS, check_strictness, judge
from .images import Box
from .model.supply import canonical
from .photos import PhotoSource, read_photo
from .progress import Progress, silent
from .times import When
from .tracking.events import Event
from .watch import Watch

StrPath = str | os.PathLike[str]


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

    def to_json(self) -> dict[str, object]:
        return {**vars(self), "box": list(self.box)}


class Recognizer:
    """One store and its model. Threads may share it, and processes may share the store."""

    def __init__(
        self, store: Store, cache: GalleryCache, strictness: float, progress: Progress
    ) -> None:
        self.store, self.cache, self.strictness = store, cache, strictness
        self._enroller = Enroller(store, cache, progress)

    @classmethod
    def open(
        cls,
        store: StrPath | None = None,
        *,
        model: StrPath | None = None,
        strictness: float = USUAL_STRICTNESS,
        create: bool = True,
        threads: int | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Open a store, by default the user's own. It remembers the model it was created with."""
        check_strictness(strictness)
        wanted = None if model is None else canonical(model)
        opened = Store(store_path(store), create)
        cache = GalleryCache(opened, wanted, threads, progress)
        opened.finish_erasing()
        cache.erase_expired()
        return cls(opened, cache, strictness, progress)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def enrol(
        self,
        label: str,
        sources: Sources = (),
        *,
        words: str | None = None,
        expires: When | None = None,
        create: bool = True,
    ) -> Enrolment:
        """Create a class, or add to it, from photos, folders, videos or BGR arrays.

        Sources that cannot be used are listed in the result; if none can, that is an error.
        Without `create`, so is a class that is not there when its snaps are saved.
        """
        texts = {label: words} if words is not None else {}
        return _saved(self._enroller.enrol_all({label: sources}, texts, expires, create)[0])

    def enrol_all(
        self,
        classes: Mapping[str, Sources],
        *,
        words: Mapping[str, str] | None = None,
        expires: When | None = None,
    ) -> list[Enrolment]:
        """Enrol many classes, each all or nothing, much faster than one by one."""
        return self._enroller.enrol_all(classes, words or {}, expires)

    def correct(
        self, sources: Sources, label: str | None, *, expires: When | None = None
    ) -> Enrolment:
        """Give these photos this answer from now on. None means "none of mine"."""
        return _saved(self._enroller.correct(sources, label, expires))

    def classify(self, photo: PhotoSource) -> list[Match]:
        """One match for a thing; for people, one for each face, the most central first."""
        pipeline, gallery = self.cache.refresh()
        read = read_photo(photo, pipeline.photo_side)
        matches = []
        for subject in pipeline.in_photo(read):
            verdict = judge(gallery, [subject.observe(pipeline.embedder)], self.strictness)
            label = None if subject.flaw else verdict.label
            nearest = verdict.nearest.label if verdict.nearest else None
            box = subject.box.scaled(read.scale)
            matches.append(Match(label, nearest, verdict.similarity, box))
        return matches

    def watch(self, camera: Camera, region: Iterable[int] | None = None) -> Iterator[Event]:
        """Report each visit. `region` is x, y, width and height in the source's pixels."""
        watch = Watch(self.cache, self.strictness, Box(*region) if region else None)
        try:
            for _, events in watch.run(camera):
                yield from events
        finally:
            last = watch.close()
        yield from last

    def classes(self) -> list[ClassInfo]:
        """In the order of enrolment."""
        self.cache.erase_expired()
        return self.store.classes()

    def rename(self, old: str, new: str) -> None:
        with self.store.writing():
            self.store.rename(self.store.get(old).id, new)

    def join(self, label: str, into: str) -> None:
        """Make two classes one, under the second name and with its expiry."""
        with self.store.writing():
            absorbed, kept = self.store.get(label), self.store.get(into)
            if absorbed.id == kept.id:
                raise InputError(f"'{kept.label}' cannot be joined to itself. Name two classes.")
            self.store.join(absorbed.id, kept.id)
            self.store.check_size(kept.id)

    def expire(self, label: str, when: When | None) -> None:
        """Have a class erase itself after that span or at that time; or, with None, never."""
        with self.store.writing():
            self.store.set_expiry(self.store.get(label).id, when)

    def forget(self, label: str | None) -> None:
        """Erase a class with its snaps and visits, leaving no trace.

        None erases the "none of mine" pictures and the usual scene.
        """
        with self.store.writing():
            if label is None:
                scenes.erase(self.store)
            self.store.erase_class(NONE_OF_MINE if label is None else self.store.get(label).id)

    def backup(self, path: StrPath) -> None:
        """Copy the store, even while it is in use. It replaces no file but an older backup."""
        self.cache.erase_expired()
        back_up(self.store, Path(path).expanduser())

    def merge(self, path: StrPath) -> Merged:
        """Bring in another store's classes, snaps, renames and deletions."""
        with closing(Store(Path(path).expanduser(), create=False)) as other:
            return self.cache.merge(other)

    def switch(self, model: StrPath) -> None:
        """Embed every snap again with another model. Interrupted, this changes nothing."""
        self.cache.switch(canonical(model))
        self.cache.refresh()


def _saved(done: Enrolment) -> Enrolment:
    if not done.saved:
        raise InputError(" ".join(("Nothing was enrolled.", *done.skipped[:3])))
    return done
