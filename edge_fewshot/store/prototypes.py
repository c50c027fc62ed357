"""Keeping each class's clusters and their prototypes."""

import hashlib
import json

import numpy as np

from ..gallery.clusters import find_clusters, prototype_rows
from ..gallery.duplicates import distinct
from ..model.cards import FACES
from .blobs import from_blob
from .store import Store


def regroup(store: Store, class_id: str) -> None:
    """After its snaps or their vectors have changed."""
    with store.writing() as db:
        rows = db.execute(
            "SELECT id, digest, correction, views, length(jpeg)"
            " FROM vectors JOIN pictures USING (snap) JOIN"
            " (SELECT min(snaps.id) AS id, digest, max(correction) AS correction FROM snaps"
            "  JOIN classes ON classes.id = class WHERE home=? AND digest NOTNULL GROUP BY digest)"
            " ON snap = id ORDER BY digest",
            (class_id,),
        ).fetchall()
        db.execute("DELETE FROM clusters WHERE class=?", (class_id,))
        if not rows:
            return
        ids, digests, alone, blobs, sizes = zip(*rows, strict=True)
        views = np.array([from_blob(blob) for blob in blobs], np.float32)
        # A network for faces gives one person one cluster, and its threshold needs no snaps.
        things, kept = store.setting("model") != FACES, [*range(len(ids))]
        if things:
            # A correction joins no cluster, so it must not take the place of a snap that does.
            usual = [index for index in kept if not alone[index]]
            places = distinct(
                views[usual], lambda at: store.picture(ids[usual[at]]), [sizes[n] for n in usual]
            )
            different = {usual[at] for at in places}
            kept = [index for index in kept if alone[index] or index in different]
        found = find_clusters(views[kept], [alone[index] for index in kept], split=things)
        groups = [[kept[place] for place in group] for group in found]
        members = json.dumps([[ids[index] for index in group] for group in groups])
        prototypes = np.array([prototype_rows(views[group]) for group in groups], "<f2")
        digest = hashlib.sha256("".join(digests).encode()).hexdigest()[:32]
        row = (class_id, digest, members, prototypes.tobytes())
        db.execute(
            "INSERT INTO clusters (class, digest, members, prototypes) VALUES (?, ?, ?, ?)", row
        )
