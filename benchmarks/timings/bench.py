"""The inputs that the parts share, made once in a scratch folder."""

from functools import cached_property

import cv2

import baselines
from edge_fewshot.camera.demo import demo_frame
from edge_fewshot.images import to_jpeg
from edge_fewshot.model.synthetic import synthetic_picture
from rig import make_store, snaps_of


class Bench:
    def __init__(self, folder, threads, classes, scenes):
        self.folder, self.threads, self.classes, self.scenes = folder, threads, classes, scenes
        self.plain, self.frame = baselines.plain_model(folder), demo_frame(3)
        self.store = folder / "100.db"
        self.ours = make_store(self.store, 100, threads)
        self.small, self.large = folder / "small.jpg", folder / "12mp.jpg"
        self.small.write_bytes(to_jpeg(self.frame, 90))
        self.large.write_bytes(to_jpeg(cv2.resize(synthetic_picture(1, 1500), (4000, 3000)), 90))
        self.photos = {"640×480": self.small, "12 megapixels": self.large}

    def options(self, store=None):
        return ["--store", store or self.store, "--threads", self.threads]

    @cached_property
    def class_folders(self):
        """A folder with 40 folders of 10 photos."""
        root = self.folder / "classes"
        for number in range(40):
            (root / f"class {number}").mkdir(parents=True)
            for index, snap in enumerate(snaps_of(number, 10)):
                (root / f"class {number}" / f"{index}.jpg").write_bytes(to_jpeg(snap))
        return root
