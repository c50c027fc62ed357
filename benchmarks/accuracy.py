"""How often answers are right, on public data. docs/measurements.md describes the folders."""

import argparse
import logging
from pathlib import Path

from scoring import episodes, photos, scenes, surfaces, tuning

PARTS = {
    "photos": photos.sets,
    "few": photos.few_classes,
    "conditions": photos.conditions,
    "copies": photos.copies,
    "things": surfaces.three_things,
    "places": surfaces.placed_packs,
    "picks": photos.picks,
    "strictness": photos.strictness,
    "faces": photos.faces,
    "tuning": tuning.left_out,
    "scenes": scenes.watched,
    "totals": scenes.totals,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=[*PARTS])
    parser.add_argument("--model", default="resnet18", help="for things")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--scenes", type=Path, nargs="+", default=[], help="folders of videos")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    episodes.remember_vectors()
    for part in given.only:
        PARTS[part](given)


if __name__ == "__main__":
    main()
