"""Recording visits in the store as they happen."""

from ..errors import StoreError
from ..store import visits
from ..store.database import new_id
from ..store.store import Store
from ..tracking.events import Event
from .outbox import NotDeliveredError, Outbox


class History:
    def __init__(self, store: Store) -> None:
        self._store, self._run = store, new_id()
        self.outbox = Outbox("The history", self._record)

    def close(self) -> None:
        self.outbox.close()

    def _record(self, event: Event) -> None:
        if event.track is None:
            return
        visit, at = f"{self._run}.{event.track}", event.at.timestamp()
        try:
            with self._store.writing():
                if event.kind == "arrived":
                    visits.begin(self._store, visit, event.label, event.similarity or 0, at)
                else:
                    left = at if event.kind == "left" else None
                    visits.amend(self._store, visit, event.label, event.similarity or 0, left)
        except StoreError as error:
            raise NotDeliveredError(str(error)) from error
