"""The one way to enrol or correct: each class is embedded first, and then saved all at once."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from ..cache import GalleryCache
from ..errors import AnotherPersonError, InputError
from ..finders.base import Pipeline
from ..gallery.records import ClassInfo, NewSnap
from ..images import Floats, Picture
from ..labels import NONE_LABEL, clean_label, counted, numbered
from ..photos import Upload, expand
from ..progress import Progress
from ..store.editing import Edit, editing
from ..store.store import MOST_SNAPS
from ..times import check_future, expiry_text, timestamp
from .advice import unnamed_by
from .commands import ById, Sources, Teach, resolve
from .policies import Embedded, Policy, policy_for
from .sources import Caution, Source, gather, new_snap
from .undo import UndoStack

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
    text: str = ""
    """What was done, and to the class's expiry, in a sentence or two."""
    class_id: str | None = None
    change_id: str | None = None
    """None if the store had it all already."""
    another_person: bool = False
    """It was not saved because two people would have shared the name."""


class Enroller:
    def __init__(self, cache: GalleryCache, undo: UndoStack, progress: Progress) -> None:
        self._store, self._cache, self._undo, self._progress = cache.store, cache, undo, progress

    def teach(self, commands: Sequence[Teach], cause: str, whole: bool = False) -> list[Enrolment]:
        """With `whole`, a class is left as it is unless all of its sources can be used."""
        for command in commands:  # before anything is saved
            check_future(
                None if command.expires == "never" else command.expires or command.lifetime
            )
            if isinstance(command.target, str):
                clean_label(command.target)
        listed, pipeline = [_listed(c.sources) for c in commands], self._cache.pipeline()
        described = self._describe([c.words for c in commands if c.words is not None], pipeline)
        total, done, results = sum(map(len, listed)), 0, []
        policy = policy_for(pipeline)
        means: dict[int, tuple[str, Floats, bool]] = {}
        refused: dict[int, list[NewSnap]] = {}
        for index, (command, sources) in enumerate(zip(commands, listed, strict=True)):
            made = self._embed(pipeline, policy, command, sources, (done, total))
            made.snaps = [] if whole and made.skipped else made.snaps
            done, made.words = done + len(sources), described.get(command.words or "")
            results.append(saved := self._saved(pipeline, command, made, bool(sources), cause))
            if saved.snap_ids and command.target is None:
                refused[index] = made.snaps
            elif saved.snap_ids and saved.class_id:
                cut_out = made.snaps[0].picture.mask is not None
                mean = np.array([s.views[int(cut_out)] for s in made.snaps], np.float32).mean(0)
                means[index] = saved.class_id, mean, cut_out
        self._progress("Enrolling", total, total)
        lookalikes = policy.lookalikes
        del policy  # its memory goes to the fit
        gallery = self._cache.refresh().gallery
        advice = {i: lookalikes(commands[i], *seen, gallery) for i, seen in means.items()}
        advice |= {i: unnamed_by(snaps, gallery) for i, snaps in refused.items()}
        for index, more in advice.items():
            results[index] = replace(results[index], warnings=(*results[index].warnings, *more))
        return results

    def _saved(
        self, pipeline: Pipeline, command: Teach, made: Embedded, given: bool, cause: str
    ) -> Enrolment:
        label = command.target if isinstance(command.target, str) else None
        if not made.snaps and (given or made.words is None):
            reasons = made.skipped or [f"There are no photos or videos of '{label or 'it'}'."]
            return Enrolment(label, saved=False, skipped=(*reasons,))
        try:
            with self._undo.lock:
                return self._save(pipeline, command, made, cause)
        except AnotherPersonError as error:
            return Enrolment(label, saved=False, skipped=(str(error),), another_person=True)

    def _save(self, pipeline: Pipeline, command: Teach, made: Embedded, cause: str) -> Enrolment:
        store, correction = self._store, command.mistaken or command.target is None
        with editing(store, "correct" if correction else "enrol", cause) as edit:
            store.check_identity(pipeline.embedder.identity)
            known = self._known(command)
            class_id = known.id if known else edit.new_class(self._new_label(command, pipeline))
            part = edit.new_part(class_id) if known and command.target is None else class_id
            policy_for(pipeline).admit(store, command, made, known)
            if command.picked:
                added = edit.add_pick(part, made.snaps[0])
            else:
                # Each becomes a prototype by itself, so that it outweighs its class's mean.
                alone = correction and bool((known and known.snaps) or not command.target)
                added = edit.add(part, made.snaps, alone)
            # The same picture under any other name would contradict the correction.
            digests = [snap.picture.digest for snap in made.snaps if correction]
            donors = [*filter(None, map(store.by_id, edit.take_from_others(class_id, digests)))]
            if command.words is not None and made.words is not None:
                edit.describe(class_id, command.words, made.words)
            _set_expiry(edit, part, command, known, donors)
            if command.cancelled and command.cancelled.is_set():
                raise InputError("Cancelled. Nothing was enrolled.")
        # A span can be over by now.
        now = store.by_id(class_id) or known or ClassInfo(class_id, "", 0)
        name, gone = now.label or NONE_LABEL, [d for d in donors if not store.by_id(d.id)]
        brought = "words and " * (made.words is not None) + counted(len(added), "new snap")
        what = f"the correction to '{name}'" if correction else f"enrolling '{name}' with {brought}"
        said = [f"{'Corrected to' if correction else 'Enrolled'} '{name}' with {brought}."]
        if command.picked:
            what, said = f"picking '{name}'", [f"Picked '{name}'."]
        self._undo.push(what, change := edit.change)
        if not (added or command.words or command.picked):
            had = f"'{name}' has those pictures already."
            said = [
                f"Corrected to '{name}', with no new snap: it has those pictures."
                if correction
                else had
            ]
        said += [f"'{donor.label or NONE_LABEL}' has no snaps left, and is gone." for donor in gone]
        if now.label and (now.expires or command.expires or any(d.expires for d in donors)):
            said.append(expiry_text(name, now.expires))
        return Enrolment(
            now.label or None,
            (*added,),
            skipped=(*made.skipped,),
            warnings=(*made.warnings,),
            text=" ".join(said),
            class_id=class_id,
            change_id=change.id if change.happened else None,
        )

    def _known(self, command: Teach) -> ClassInfo | None:
        target = command.target
        if isinstance(target, ById) or (target is not None and not command.create):
            return resolve(self._store, target)
        if command.numbered:
            return None
        return self._store.find(None) if target is None else self._store.meant(target)

    def _new_label(self, command: Teach, pipeline: Pipeline) -> str | None:
        assert not isinstance(command.target, ById)
        if not (command.numbered and self._store.find(command.target)):
            return command.target
        numbers = itertools.count(len(self._store.classes()) + 1)
        labels = (numbered(number, pipeline.faces) for number in numbers)
        return next(label for label in labels if not self._store.find(label))

    def _describe(self, texts: Sequence[str], pipeline: Pipeline) -> dict[str, Floats]:
        if not texts:
            return {}
        if not all(text.strip() and len(text) <= LONGEST_WORDS for text in texts):
            raise InputError(f"Describe a class in 1 to {LONGEST_WORDS} characters.")
        vectors = self._cache.embed_words(texts, pipeline)
        if vectors is None:
            raise InputError(
                "Only the siglip model can enrol from words. Start a store with '--model siglip', "
                "or change this one with 'edge-fewshot switch siglip'."
            )
        return dict(zip(texts, vectors, strict=True))

    def _embed(
        self,
        pipeline: Pipeline,
        policy: Policy,
        command: Teach,
        sources: Sequence[Source],
        steps: tuple[int, int],
    ) -> Embedded:
        made = Embedded()
        with self._store.reading():
            own = self._known(command) if command.target is not None else None
            had = self._store.views_by_digest(own.id) if own else {}
        known = [*had.values()]
        if len(sources) > MOST_SNAPS:
            made.skipped.append(
                f"A class holds {MOST_SNAPS:,} snaps, and {len(sources):,} photos were given for "
                "one. Ten varied ones are plenty."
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
                made.names.append(found[0])
                made.snaps.append(new_snap(pipeline, found[1], had))
        policy.review(command, made, known)
        return made


def _set_expiry(
    edit: Edit, class_id: str, command: Teach, known: ClassInfo | None, donors: Sequence[ClassInfo]
) -> None:
    own: datetime | None = known.expires if known else None
    wanted = command.lifetime if command.expires is None else command.expires
    if wanted == "never":
        edit.expire(class_id, None)
    elif wanted is None:
        # Pictures that were to be erased still are, under their new name.
        if not known and donors and all(donor.expires for donor in donors):
            edit.expire(class_id, max(donor.expires for donor in donors if donor.expires))
    elif command.target is None:
        # Strangers' pictures all go with the first.
        edit.expire(class_id, own if own and own.timestamp() < timestamp(wanted) else wanted)
    elif command.expires or not known or (own and timestamp(wanted) > own.timestamp()):
        edit.expire(class_id, wanted)


def _listed(sources: Sources) -> list[Source]:
    single = isinstance(sources, str | os.PathLike | Upload | Picture)
    one_array = isinstance(sources, np.ndarray) and sources.ndim < 4
    given: list[Source] = [sources] if single or one_array else [*sources]  # type: ignore[list-item, misc]
    photos = [source for source in given if not isinstance(source, Picture)]
    return [*(s for s in given if isinstance(s, Picture)), *expand(photos, videos=True)]
