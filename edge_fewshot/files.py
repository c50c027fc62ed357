"""Where files live, and how one is replaced without ever being half written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

APP = "edge-fewshot"


def store_path(chosen: str | os.PathLike[str] | None) -> Path:
    """By default, the user's own."""
    if chosen is None:
        return platformdirs.user_data_path(APP, appauthor=False) / "store.db"
    return Path(chosen).expanduser()


def cache_folder() -> Path:
    """Where downloaded and built models are kept."""
    chosen = os.environ.get("EDGE_FEWSHOT_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path(APP, appauthor=False)


@contextmanager
def replacing(path: Path, mode: int = 0o644) -> Iterator[Path]:
    """A scratch file beside `path`, which takes its place if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(prefix=f".{path.name}.", suffix=".part", dir=path.parent)
    os.close(handle)
    scratch = Path(name)
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.chmod(mode)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
