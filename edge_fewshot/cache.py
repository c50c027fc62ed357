"""A store together with its model, kept in step with what other processes do to it."""

import math
import threading
import time
from collections.abc import Sequence
from functools import partial

from .errors import EdgeFewshotError, ModelError, StoreError
from .finders.base import Knowledge, Pipeline
from .finders.pipelines import load_pipeline
from .gallery.roster import Roster
from .images import Floats
from .model.backbone import Backbone
from .model.cards import DEFAULT_MODEL, FACES, Card, cards
from .model.embedder import same_network
from .progress import Progress
from .store import visit_pictures, visits
from .store.editing import erase_expired, has_expired
from .store.loading import Revision, load_gallery, revision_of
from .store.merged import Merged
from .store.merging import merge_stores
from .store.store import Store
from .store.switching import switch_model

REFRESH_S = 0.2
"""How often a running camera looks for changes to its store."""


class GalleryCache:
    """The model is loaded when first needed, so listing and forgetting need none."""

    def __init__(
        self, store: Store, wanted: str | None, threads: int | None, progress: Progress
    ) -> None:
        self.store, self._wanted, self._threads, self._progress = store, wanted, threads, progress
        self._lock = threading.RLock()
        self._pipeline: Pipeline | None = None
        self._knowledge: Knowledge | None = None
        self._refreshed_at = -math.inf
        self.revision = Revision(None, None)
        self.erased: set[str] = set()
        """The ids of the classes that it has known, and that were then forgotten or expired."""
        self._present: set[str] = set()
        self.keeps_pictures = False
        """Whether the store keeps those of visits."""
        self.problem = ""
        """Why the last `catch_up` failed."""

    @property
    def model(self) -> str:
        return self._wanted or self.store.setting("model") or DEFAULT_MODEL

    def knowledge(self) -> Knowledge:
        """As of the last refresh. This never waits for the disk, except the first time."""
        return self._knowledge or self.refresh()

    def roster(self) -> Roster:
        """As of now. This never waits for the model or a fit."""
        idle = self._lock.acquire(blocking=False)
        try:
            with self.store.reading():
                same = revision_of(self.store) == self.revision and not has_expired(self.store)
                known = self._knowledge if idle and same else None
                return known.gallery.roster if known else self.store.roster()
        finally:
            if idle:
                self._lock.release()

    def claim_refresh(self) -> bool:
        """Whether a running camera should now have `catch_up` called. It says so once."""
        due = time.monotonic() - self._refreshed_at >= REFRESH_S
        self._refreshed_at = math.inf if due else self._refreshed_at
        return due

    def catch_up(self) -> None:
        """A store that fails for a while does not stop recognition."""
        try:
            self.refresh()
            self.problem = ""
        except EdgeFewshotError as error:
            self.problem = str(error)

    def refresh(self) -> Knowledge:
        """Catch up with the store, and erase what has expired."""
        with self._lock:
            store, self._refreshed_at = self.store, time.monotonic()
            # Each classified photo comes through here, so the usual case is one transaction.
            with store.reading():
                now = time.time()
                due = has_expired(store) or visits.has_old(store, now)
                self.keeps_pictures = bool(visit_pictures.kept_for(store))
                due = due or (self.keeps_pictures and visit_pictures.has_old(store, now))
                revision = revision_of(store)
            if due:
                self.erase_expired()
                revision = revision_of(store)
            if not self._knowledge or revision.vectors != self.revision.vectors:
                self._knowledge = self._loaded()
            elif revision != self.revision:
                self._knowledge = self._relabelled(self._knowledge)
            return self._knowledge

    def _loaded(self) -> Knowledge:
        pipeline = self.pipeline()
        gallery, self.revision = load_gallery(self.store, pipeline.embedder)
        self._note_erased(gallery.roster)
        return Knowledge(pipeline, gallery)

    def _relabelled(self, known: Knowledge) -> Knowledge:
        with self.store.reading():
            revision, roster = revision_of(self.store), self.store.roster()
        if revision.vectors != self.revision.vectors:
            return self._loaded()
        self.revision = revision
        self._note_erased(roster)
        return known._replace(gallery=known.gallery.relabelled(roster))

    def _note_erased(self, roster: Roster) -> None:
        with self.store.reading():
            present = {c.id for c in (*roster.classes, self.store.find(None)) if c}
            self.erased = self.erased.union(self.store.erased_among(self._present - present))
        self.erased -= present  # a restore or a merge has brought them back
        self._present = present

    def erase_expired(self) -> None:
        erase_expired(self.store)
        visits.prune(self.store, time.time())
        visit_pictures.prune(self.store, time.time())

    def pipeline(self) -> Pipeline:
        """The model that made the store's vectors."""
        with self._lock:
            stored = self.store.setting("identity")
            if self._pipeline and self.store.reads_with(self._pipeline.embedder.identity):
                return self._pipeline
            model, own = self.model, self.store.setting("model")
            changing = own not in (None, model) and bool(self.store.classes())
            if changing and own in (*cards(), FACES) and model in (*cards(), FACES):
                raise self._other_model(model)
            pipeline = load_pipeline(model, self._threads, self._progress)
            identity = pipeline.embedder.identity
            if self.store.reads_with(identity):
                if own != model:
                    self.store.set("model", model)
            elif changing:
                raise self._other_model(model)
            elif (
                self._pipeline
                and self._pipeline.embedder.identity == identity
                and not same_network(stored, identity)  # as after restoring an older backup
            ):
                # Two programs would otherwise take turns to embed everything again.
                raise StoreError(
                    f"Another program has embedded {self.store.path} with another build of "
                    f"{model}. Stop one of the two, and start the other again."
                )
            else:
                self._switch(model, pipeline)
            self._pipeline, self._wanted = pipeline, None
            return pipeline

    def switch(self, model: str, cause: str) -> None:
        own = self.store.setting("model")
        if own and (own == FACES) != (model == FACES) and self.store.classes():
            raise self._other_model(model)
        pipeline = load_pipeline(model, self._threads, self._progress)
        self._switch(model, pipeline, cause)
        with self._lock:
            self._pipeline, self._wanted = pipeline, None

    def merge(self, other: Store, cause: str) -> Merged:
        """A new store takes on the other's model. Snaps from another model are embedded again."""
        theirs = other.setting("model")
        if theirs and not self.store.setting("model"):
            self._wanted = self._wanted or theirs
        if theirs and (theirs == FACES) != (self.model == FACES):
            raise ModelError(
                f"One of {other.path} and {self.store.path} holds people and the other things, "
                "which cannot share a store."
            )
        pipeline = self.pipeline()
        embed_words = partial(self.embed_words, pipeline=pipeline)
        return merge_stores(
            self.store, other, pipeline.embedder, embed_words, self._progress, cause
        )

    def _switch(self, model: str, pipeline: Pipeline, cause: str = "model") -> None:
        wordy = [known.label for known in self.store.classes() if known.words and not known.snaps]
        if wordy and not worded_card(pipeline):
            raise ModelError(
                f"'{wordy[0]}' has words but no snaps, and {model} cannot read words. Add snaps "
                f"to each such class ({len(wordy)} in all), or forget it, and switch again."
            )
        embed_words = partial(self.embed_words, pipeline=pipeline)
        switch_model(self.store, model, pipeline.embedder, embed_words, self._progress, cause)

    def embed_words(self, texts: Sequence[str], pipeline: Pipeline) -> Floats | None:
        from .model.text import embed_texts

        card = worded_card(pipeline)
        return embed_texts(card, texts, self._threads, self._progress) if card else None

    def _other_model(self, model: str) -> ModelError:
        own, path = self.store.setting("model"), self.store.path
        if FACES in (own, model):
            return ModelError(
                f"{path} holds {'people' if own == FACES else 'things'}, and people and things "
                "cannot share a store. Choose another one with --store."
            )
        return ModelError(
            f"{path} uses {own}, not {model}. Leave out --model, or change it with "
            f"'edge-fewshot switch {model}'."
        )


def worded_card(pipeline: Pipeline) -> Card | None:
    """The card whose text model goes with this pipeline, if there is one."""
    if not isinstance(pipeline.embedder, Backbone):
        return None
    identity = pipeline.embedder.metadata.identity
    return next((c for c in cards().values() if c.tokenizer and c.identity == identity), None)
