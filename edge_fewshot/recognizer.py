"""The library's facade: enrol, classify, watch, and look after a store."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from .answering import Match, match
from .cache import GalleryCache
from .camera import Camera
from .details import Details
from .enrolment.commands import Amend, ById, Expiry, Forget, Join, Sources, Teach, Undo
from .enrolment.editor import Editor
from .enrolment.enroller import Enrolment
from .enrolment.sources import Source
from .errors import InputError
from .files import store_path
from .finders.base import subjects_in
from .gallery.records import ClassInfo
from .gallery.verdict import USUAL_STRICTNESS, check_strictness
from .images import Box
from .labels import unless_none
from .model.supply import canonical
from .photos import PhotoSource
from .progress import Progress, silent
from .store.backups import Restored, back_up, restore
from .store.merged import Merged
from .store.store import Store
from .times import When
from .tracking.events import Event
from .watch import Watch

if TYPE_CHECKING:
    from .catalogue.importing import Imported
    from .catalogue.table import Table

StrPath = str | os.PathLike[str]


class Recognizer:
    """One store and its model. Threads may share it, and processes may share the store."""

    def __init__(
        self, store: Store, cache: GalleryCache, strictness: float, progress: Progress
    ) -> None:
        self.store, self.cache, self.strictness = store, cache, strictness
        self.editor = Editor(cache, progress)
        self.cause = "library"
        """What the record of changes says that this one's came through."""

    @classmethod
    def open(
        cls,
        store: StrPath | None = None,
        *,
        model: StrPath | None = None,
        strictness: float = USUAL_STRICTNESS,
        create: bool = True,
        upgrade: bool = True,
        threads: int | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Open a store, by default the user's own. It remembers the model it was created with.

        Without `upgrade`, a store of an older format is left as it is, and can only be read.
        """
        check_strictness(strictness)
        wanted = None if model is None else canonical(model)
        opened = Store(store_path(store), create, upgrade)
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
        same_person: bool = False,
    ) -> Enrolment:
        """Create a class, or add to it, from photos, folders, videos or BGR arrays.

        Sources that cannot be used are listed in the result; if none can, that is an error.
        Without `create`, so is a class that is not there when its snaps are saved. So is a face
        that is not the class's, unless it is said to be the `same_person`.
        """
        return self._teach(
            Teach(
                label, sources, words=words, expires=expires, create=create, same_person=same_person
            )
        )

    def enrol_all(
        self,
        classes: Mapping[str, Sources],
        *,
        words: Mapping[str, str] | None = None,
        expires: Expiry | None = None,
        same_person: bool = False,
    ) -> list[Enrolment]:
        """Enrol many classes, each all or nothing, much faster than one by one."""
        common = Teach(None, expires=expires, same_person=same_person)
        commands = [
            replace(common, target=label, sources=sources, words=(words or {}).get(label))
            for label, sources in classes.items()
        ]
        return self.editor.enroller.teach(commands, self.cause)

    def correct(
        self,
        sources: Sources,
        label: str | None,
        *,
        expires: When | None = None,
        same_person: bool = False,
    ) -> Enrolment:
        """Give these photos this answer from now on. None means "none of mine"."""
        target = unless_none(label)
        return self._teach(Teach(target, sources, True, expires=expires, same_person=same_person))

    def classify(self, photo: PhotoSource) -> list[Match]:
        """One match for each thing on a plain surface, or else for the middle; or for each face.

        The most prominent comes first.
        """
        known = self.cache.refresh()
        subjects, read = subjects_in(photo, known.pipeline)
        return [match(subject, known, self.strictness, read.scale) for subject in subjects]

    def pick(self, photo: PhotoSource, class_id: str, match: Match | None = None) -> Enrolment:
        """Say which of a match's candidates the photo shows. A class keeps its latest ten picks.

        Without `match`, that is the first.
        """
        source: Source = photo
        if match:
            subjects, read = subjects_in(photo, self.cache.pipeline())
            if not (same := [s for s in subjects if s.box.scaled(read.scale) == match.box]):
                raise InputError("That match is not of this photo. Give one that classify gave.")
            source = same[0].picture
        return self._teach(Teach(ById(class_id), [source], picked=True))

    def watch(
        self, camera: Camera, region: Iterable[int] | None = None, name: str | None = None
    ) -> Iterator[Event]:
        """Report each visit. `region` is x, y, width and height in the source's pixels.

        `name` is each event's `camera`; by default, the host name.
        """
        watch = Watch(self.cache, self.strictness, Box(*region) if region else None, name=name)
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
        self.editor.run(Amend(old, label=new), self.cause)

    def set_details(self, label: str, details: Details) -> None:
        """In place of all that the class had. Headings and values are text."""
        self.editor.run(Amend(label, details=details), self.cause)

    def import_catalogue(self, path: StrPath, name_column: str | None = None) -> "Imported":
        """Add and update classes from a CSV or XLSX file. A bad row is skipped, and listed."""
        from .catalogue.table import read_table

        file = Path(path).expanduser()
        return self.import_table(read_table(file, name_column), file.parent, self.cause)

    def import_table(self, table: "Table", photos: Path | None, cause: str) -> "Imported":
        """Import rows that are read. Photos' paths start at `photos`; None leaves them out."""
        from .catalogue.importing import import_table

        self.cache.pipeline()  # a new store gets its model
        return import_table(table, photos, self.store, self.editor, cause)

    def join(self, label: str, into: str) -> None:
        """Make two classes one, under the second name and with the later of their expiries."""
        self.editor.run(Join(label, into), self.cause)

    def expire(self, label: str, when: When | None) -> None:
        """Have a class erase itself after that span or at that time; or, with None, never."""
        self.editor.run(Amend(label, expires="never" if when is None else when), self.cause)

    def forget(self, label: str | None) -> None:
        """Erase a class with its snaps and visits, leaving no trace.

        None erases the "none of mine" pictures and the usual scene.
        """
        self.editor.run(Forget(label), self.cause)

    def undo(self) -> str:
        """Take back the last change that was made through this object, and say what it was."""
        return self.editor.run(Undo(), self.cause).text

    def redo(self) -> str:
        return self.editor.run(Undo(redo=True), self.cause).text

    def backup(self, path: StrPath) -> None:
        """Copy the store, even while it is in use. It replaces no file but an older backup."""
        self.cache.erase_expired()
        back_up(self.store, Path(path).expanduser())

    def restore(self, path: StrPath) -> Restored:
        """Go back to a backup, dropping all later changes."""
        done = restore(self.store.path, Path(path).expanduser(), self.cause)
        self.editor.undo.push("a restore")
        return done

    def merge(self, path: StrPath) -> Merged:
        """Bring in another store's classes, snaps, renames and deletions. It is left as it is."""
        with closing(Store(Path(path).expanduser(), create=False, upgrade=False)) as other:
            merged = self.cache.merge(other, self.cause)
        if merged != Merged():
            self.editor.undo.push("a merge")
        return merged

    def switch(self, model: StrPath) -> None:
        """Embed every snap again with another model. Interrupted, this changes nothing."""
        self.cache.switch(canonical(model), self.cause)
        self.cache.refresh()

    def _teach(self, command: Teach) -> Enrolment:
        done = self.editor.run(command, self.cause).enrolment
        assert done
        return done
