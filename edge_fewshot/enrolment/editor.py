"""Carrying out commands."""

from dataclasses import dataclass

from ..cache import GalleryCache
from ..errors import AnotherPersonError, InputError
from ..progress import Progress
from ..store import scenes
from ..store.changes import Kind
from ..store.editing import editing
from ..times import expiry_text
from .commands import Amend, Command, DeleteSnap, Forget, Join, Teach, Undo, resolve
from .enroller import Enroller, Enrolment
from .undo import UndoStack


@dataclass(frozen=True)
class Done:
    text: str
    """What to tell the user."""
    enrolment: Enrolment | None = None


class Editor:
    def __init__(self, cache: GalleryCache, progress: Progress) -> None:
        self._cache, self._store = cache, cache.store
        self.undo = UndoStack(cache.store)
        self.enroller = Enroller(cache, self.undo, progress)

    def run(self, command: Command, cause: str) -> Done:
        """`cause` is the interface that it came through, for the record."""
        if isinstance(command, Teach):
            return self._teach(command, cause)
        with self.undo.lock:
            match command:
                case Amend():
                    return self._amend(command, cause)
                case Join():
                    return self._join(command, cause)
                case Forget():
                    return self._forget(command, cause)
                case DeleteSnap():
                    with editing(self._store, "delete", cause) as edit:
                        edit.delete_snap(command.snap_id)
                    self.undo.push("deleting a snap")
                    return Done("Deleted that snap.")
                case Undo():
                    text = self.undo.take(command.redo, cause)
                    self._cache.refresh()
                    return Done(text)

    def _teach(self, command: Teach, cause: str) -> Done:
        (done,) = self.enroller.teach([command], cause)
        if not done.saved:
            refusal = AnotherPersonError if done.another_person else InputError
            raise refusal(" ".join(("Nothing was enrolled.", *done.skipped[:3])))
        return Done(done.text, done)

    def _amend(self, command: Amend, cause: str) -> Done:
        unnamed: Kind = "expiry" if command.details is None else "details"
        with editing(self._store, unnamed if command.label is None else "rename", cause) as edit:
            known = resolve(self._store, command.target)
            if command.details is not None and command.details != known.details:
                edit.detail(known.id, command.details)
            if command.label is not None:
                edit.rename(known.id, command.label)
            if command.expires is not None:
                edit.expire(known.id, None if command.expires == "never" else command.expires)
        now = self._store.by_id(known.id) or known
        if command.label is None:
            self.undo.push(f"the change to the {unnamed} of '{known.label}'", edit.change)
            saved = f"Saved the details of '{now.label}'."
            return Done(saved if unnamed == "details" else expiry_text(now.label, now.expires))
        self.undo.push(f"renaming '{known.label}' to '{now.label}'", edit.change)
        return Done(f"Renamed '{known.label}' to '{now.label}'.")

    def _join(self, command: Join, cause: str) -> Done:
        with editing(self._store, "join", cause) as edit:
            absorbed, kept = (resolve(self._store, c) for c in (command.absorbed, command.into))
            if absorbed.details and kept.details:
                edit.detail(kept.id, kept.details, after=absorbed.id)
            edit.join(absorbed.id, kept.id)
        self.undo.push(f"joining '{absorbed.label}' to '{kept.label}'", edit.change)
        text = f"'{absorbed.label}' is now part of '{kept.label}'."
        if (absorbed.expires or kept.expires) and (now := self._store.by_id(kept.id)):
            text += f" {expiry_text(now.label, now.expires)}"
        return Done(text)

    def _forget(self, command: Forget, cause: str) -> Done:
        with editing(self._store, "forget", cause) as edit:
            if command.target is None:
                scenes.erase(self._store)
                known = self._store.find(None)
            else:
                known = resolve(self._store, command.target)
            if known:
                edit.forget(known.id)
        self.undo.prune({*edit.facts.erased})
        self.undo.push("a forget")
        return Done("Forgot it.")
