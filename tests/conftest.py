import hashlib
import os
import shutil
import time
from pathlib import Path

# Tests run side by side, and threads that wait for a busy core are very slow.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from edge_fewshot import Recognizer
from edge_fewshot.files import cache_folder
from edge_fewshot.images import to_jpeg
from edge_fewshot.model.backbone import Backbone
from support import MUG, PRODUCTS, TWIN, product_photo, showing, write_video

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

DATA = os.environ.get("EDGE_FEWSHOT_TEST_DATA")


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """The user's models are shared; their store, settings and display are not touched."""
    home, cache = tmp_path_factory.mktemp("home"), cache_folder()
    with pytest.MonkeyPatch.context() as patch:
        for name in [n for n in os.environ if n.startswith("EDGE_FEWSHOT_") or n == "DISPLAY"]:
            patch.delenv(name)
        patch.setenv("EDGE_FEWSHOT_CACHE", str(cache))
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        patch.setenv("EDGE_FEWSHOT_THREADS", "1")
        patch.setattr("edge_fewshot.model.cpu._MOST_THREADS", 1)
        # Or each of some hundred commands compiles the package again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        if DATA:
            patch.setenv("EDGE_FEWSHOT_MODELS", str(Path(DATA, "face_models").absolute()))
        yield


@pytest.fixture(scope="session", autouse=True)
def views_made_once():
    """Many tests enrol the same few photos."""
    embed, made = Backbone.embed_views, {}

    def once(backbone, picture):
        digest = hashlib.sha1(picture.pixels.tobytes() + picture.on().tobytes()).digest()
        if (key := (backbone.path, backbone.identity, digest)) not in made:
            made[key] = embed(backbone, picture)
        return made[key].copy()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Backbone, "embed_views", once)
        yield


@pytest.fixture(scope="session")
def minute_of(tmp_path_factory):
    """Gives a minute's video of a product that never leaves. Workers share them."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if os.environ.get("PYTEST_XDIST_WORKER") else shared

    def clip(label):
        with FileLock(shared / f"{label}.lock"):
            path = shared / f"{label}.mp4"
            return path if path.exists() else write_video(path, showing(label, 60))

    return clip


@pytest.fixture(scope="session")
def data():
    if not DATA:
        pytest.skip("set EDGE_FEWSHOT_TEST_DATA to the evaluation data; see docs/code.md")
    return Path(DATA).absolute()


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Six photos of each of the demo's four products, one folder a product."""
    root = tmp_path_factory.mktemp("photos")
    for label in PRODUCTS:
        (root / label).mkdir()
        for number in range(6):
            (root / label / f"{number}.jpg").write_bytes(to_jpeg(product_photo(label, number)))
    return root


@pytest.fixture(scope="session")
def shop_template(tmp_path_factory, photos):
    path = tmp_path_factory.mktemp("shop") / "shop.db"
    with Recognizer.open(path) as recognizer:
        recognizer.enrol_all({k: sorted((photos / k).iterdir())[:4] for k in PRODUCTS[:3]})
    return path


@pytest.fixture
def shop(shop_template, tmp_path):
    """A store with the first three products, from photos 0 to 3. The fourth is a stranger."""
    return Path(shutil.copy(shop_template, tmp_path / "shop.db"))


@pytest.fixture(scope="session")
def twins_template(tmp_path_factory, shop_template):
    path = shutil.copy(shop_template, tmp_path_factory.mktemp("twins"))
    with Recognizer.open(path) as recognizer:
        recognizer.enrol(TWIN, [product_photo(MUG, number + 0.3) for number in range(4)])
    return path


@pytest.fixture
def twins(twins_template, tmp_path):
    """The shop, with a second class that cannot be told from its mug."""
    return Path(shutil.copy(twins_template, tmp_path / "twins.db"))


@pytest.fixture
def recognizer(shop):
    with Recognizer.open(shop) as opened:
        yield opened


@pytest.fixture
def later(monkeypatch):
    """Moves this process's clock on by some hours."""

    def move(hours):
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 3600 * hours)

    return move
