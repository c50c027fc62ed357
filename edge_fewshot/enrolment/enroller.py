"""Enrolling and correcting: each class is embedded first, and then saved all at once."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..cache import GalleryCache
from ..errors import InputError
from ..finders.base import Pipeline
from ..gallery.loading import views_of
from ..gallery.records import NewSnap
from ..gallery.store import MOST_SNAPS, Store
from ..images import Floats, Picture
from ..labels import NONE_LABEL, clean_label, label_key
from ..photos import Upload, expand
from ..progress import Progress
from ..times import When, check_future
from .advice import PersonCheck, lookalike, odd_snaps
from .sources import Caution, Source, gather, new_snap

Sources = Source | Iterable[Source]

LONGEST_WORDS = 300


@dataclass(frozen=True)
class Enrolment:
    """What came of enrolling one class."""

    label: str | None
    """As the store has it; None for "none of mine"."""
    snap_ids: tuple[str, ...] = ()
    """Those that were added. A picture that the class already has is not added again."""
    saved: bool = True
    """False if nothing that was given could be used."""
    skipped: tuple[str, ...] = ()
    """Why each input that was left out could not be used."""
    warnings: tuple[str, ...] = ()


@dataclass
class _Embedded:
    snaps: list[NewSnap] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Enroller:
    def __init__(self, store: Store, cache: GalleryCache, progress: Progress) -> None:
        self._store, self._cache, self._progress = store, cache, progress

    def enrol_all(
        self,
        classes: Mapping[str, Sources],
        words: Mapping[str, str],
        expires: When | None,
        create: bool = True,
    ) -> list[Enrolment]:
        check_future(expires)
        listed = {label: _listed(sources) for label, sources in classes.items()}
        for label in listed:
            clean_label(label)  # before anything is saved
        pipeline = self._cache.pipeline()
        described = self._describe(words, pipeline)
        total, done = sum(map(len, listed.values())), 0
        results = []
        person_check = None if pipeline.faces else PersonCheck()
        means: dict[int, tuple[str, Floats, bool]] = {}
        for index, (label, sources) in enumerate(listed.items()):
            made = self._embed(pipeline, label, sources, (done, total))
            done += len(sources)
            if not made.snaps and (sources or label not in described):
                reasons = made.skipped or [f"There are no photos or videos of '{label}'."]
                results.append(Enrolment(label, saved=False, skipped=tuple(reasons)))
                continue
            made.warnings += person_check.warnings(made.snaps) if person_check else []
            with self._store.changing(pipeline.embedder.identity):
                class_id = self._store.class_for(label, create)
                if label in described:
                    self._store.set_words(class_id, words[label], described[label])
                if expires:
                    self._store.set_expiry(class_id, expires)
                added = self._store.add(class_id, made.snaps, pipeline.embedder.identity)
                stored = self._store.get(label).label
            results.append(Enrolment(stored, (*added,), True, (*made.skipped,), (*made.warnings,)))
            if added:
                cut_out = made.snaps[0].picture.mask is not None
                mean = np.array([s.views[int(cut_out)] for s in made.snaps], np.float32).mean(0)
                means[index] = class_id, mean, cut_out
        self._progress("Enrolling", total, total)
        del person_check  # its memory goes to the fit
        gallery = self._cache.refresh().gallery
        for index, seen in means.items():
            alike = lookalike(*seen, gallery, pipeline.faces)
            results[index] = replace(results[index], warnings=(*results[index].warnings, *alike))
        return results

    def correct(self, sources: Sources, label: str | None, expires: When | None) -> Enrolment:
        """Each picture becomes a prototype by itself, so that it outweighs its class's mean."""
        check_future(expires)
        label = None if label is None or label_key(label) == NONE_LABEL else clean_label(label)
        pipeline, listed = self._cache.pipeline(), _listed(sources)
        made = self._embed(pipeline, label, listed, (0, len(listed)))
        self._progress("Enrolling", len(listed), len(listed))
        if not made.snaps:
            return Enrolment(
                label, saved=False, skipped=(*made.skipped,) or ("No photo was given.",)
            )
        with self._store.changing(pipeline.embedder.identity):
            # The same picture under any name would contradict the correction.
            digests = [snap.picture.digest for snap in made.snaps]
            class_id = self._store.class_for(label)
            if expires:
                # Strangers share one class, and a later one must not keep the earlier longer.
                self._store.set_expiry(class_id, expires, only_sooner=label is None)
            owners = {s: c for digest in digests for s, c in self._store.owners_of(digest).items()}
            added = self._store.add(
                class_id, made.snaps, pipeline.embedder.identity, correction=True
            )
            self._store.erase_snaps(snap for snap, owner in owners.items() if owner != class_id)
            label = label and self._store.get(label).label
        self._cache.refresh()
        return Enrolment(label, (*added,), skipped=(*made.skipped,))

    def _describe(self, words: Mapping[str, str], pipeline: Pipeline) -> dict[str, Floats]:
        if not words:
            return {}
        if not all(text.strip() and len(text) <= LONGEST_WORDS for text in words.values()):
            raise InputError(f"Describe a class in 1 to {LONGEST_WORDS} characters.")
        vectors = self._cache.embed_words(list(words.values()), pipeline)
        if vectors is None:
            raise InputError(
                "Only the siglip model can enrol from words. Start a store with '--model siglip', "
                "or change this one with 'edge-fewshot switch siglip'."
            )
        return dict(zip(words, vectors, strict=True))

    def _embed(
        self,
        pipeline: Pipeline,
        label: str | None,
        sources: Sequence[Source],
        steps: tuple[int, int],
    ) -> _Embedded:
        made, names, known = _Embedded(), [], self._known(label)
        if len(sources) > MOST_SNAPS:
            made.skipped.append(
                f"A class holds {MOST_SNAPS:,} snaps, and {len(sources):,} photos were given for "
                f"'{label}'. Ten varied ones are plenty."
            )
            return made
        for count, found in enumerate(
            gather(pipeline, sources, [views[0] for views in known], self._store)
        ):
            self._progress("Enrolling", steps[0] + min(count, len(sources) - 1), steps[1])
            if isinstance(found, str):
                made.skipped.append(found)
            elif isinstance(found, Caution):
                made.warnings.append(found.text)
            else:
                names.append(found[0])
                made.snaps.append(new_snap(pipeline, found[1]))
        views = np.array([*(snap.views for snap in made.snaps), *known])
        made.warnings += odd_snaps(names, views, pipeline.faces)
        return made

    def _known(self, label: str | None) -> list[Floats]:
        with self._store.reading() as db:
            found = label and self._store.find(label)
            snap_ids = self._store.snap_ids(found.id) if found else []
            return [views_of(db, snap) for snap in snap_ids]


def _listed(sources: Sources) -> list[Source]:
    single = isinstance(sources, str | os.PathLike | Upload | Picture)
    one_array = isinstance(sources, np.ndarray) and sources.ndim < 4
    given: list[Source] = [sources] if single or one_array else [*sources]  # type: ignore[list-item, misc]
    return [f for s in given for f in ([s] if isinstance(s, Picture) else expand([s], videos=True))]
