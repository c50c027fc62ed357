"""Recording visits in the store as they happen."""

import time
from contextlib import suppress
from datetime import datetime

from ..errors import StoreError
from ..live.loop import Live
from ..store import visits
from ..times import moment
from ..tracking.events import Event
from .outbox import NotDeliveredError, Outbox


class History:
    """A recording's visits are timed by its own clock, from when it was `started`, or else from
    now. A camera's totals go on from those in the history.
    """

    def __init__(self, live: Live, started: float | None = None) -> None:
        self._store, self._camera = live.recognizer.store, live.watch.name
        self._start: float | None = None
        if live.camera and live.camera.recorded:
            self._start = started or time.time()
        elif live.camera:
            self._resume(live)
        self._pictures, live.pictures.recorded = live.pictures, True
        self.outbox = Outbox("The history", self._record)
        live.news.on_visit.append(self.outbox.put)

    def close(self) -> None:
        self.outbox.close()

    def _resume(self, live: Live) -> None:
        setting, tally = f"totals since {self._camera}", live.news.tally

        def save(since: datetime) -> None:
            with suppress(StoreError):  # the totals then go on from the reset before
                self._store.set(setting, str(since.timestamp()))

        if since := self._store.setting(setting):
            found = visits.totals(self._store, visits.Selection(float(since), camera=self._camera))
            tally.resume(moment(float(since)), {total.class_id: total.count for total in found})
        else:
            save(tally.totals.since)
        tally.on_reset = lambda since: live.defer(lambda: save(since))

    def _record(self, event: Event) -> None:
        if event.visit is None:
            return
        at = event.at.timestamp() if self._start is None else self._start + event.time_s
        store, visit, class_id = self._store, event.visit, event.class_id
        try:
            if event.kind == "arrived":
                visits.begin(store, visit, class_id, event.similarity or 0, at, self._camera)
            else:
                left = at if event.kind == "left" else None
                visits.amend(store, visit, class_id, event.similarity, left, event.direction)
                if left:
                    self._pictures.save(visit)
        except StoreError as error:
            raise NotDeliveredError(str(error)) from error
