"""Finding a model's files on this device, or else downloading them. The only use of the hub."""

import hashlib
import os
from functools import partial
from pathlib import Path

from ..errors import ModelError
from ..files import cache_folder
from ..progress import Progress
from .cards import HubFile

_TIMEOUTS_S = (10, 60)
_CHUNK = 1 << 18


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def own_files(name: str) -> list[Path]:
    """Files of that name anywhere in the folder that EDGE_FEWSHOT_MODELS names."""
    folder = os.environ.get("EDGE_FEWSHOT_MODELS")
    return sorted(Path(folder).expanduser().rglob(name)) if folder else []


def _cached(file: HubFile) -> Path:
    return cache_folder() / file.repository / file.name


def at_hand(file: HubFile) -> Path | None:
    """A copy with the right checksum, from the user's folder or the cache."""
    for path in (*own_files(file.name), _cached(file)):
        if path.is_file() and path.stat().st_size == file.size and sha256_of(path) == file.sha256:
            return path
    return None


def fetch(file: HubFile, progress: Progress) -> Path:
    """The file's path on this device, after downloading it if need be."""
    if found := at_hand(file):
        return found
    from filelock import FileLock

    path = _cached(file)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        # Another process may have fetched it while this one waited for the lock.
        if not at_hand(file):
            _download(file, path, progress)
    return path


def _why_not_own(file: HubFile) -> str:
    if others := own_files(file.name):
        return f" {others[0]} has that name, but another checksum."
    if folder := os.environ.get("EDGE_FEWSHOT_MODELS"):
        lack = "has no such file" if Path(folder).expanduser().is_dir() else "is no folder"
        return f" It now names {folder}, which {lack}."
    return ""


def _address(file: HubFile, revision: str) -> str:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    return f"{hub}/{file.repository}/resolve/{revision}/{file.name}"


def _download(file: HubFile, path: Path, progress: Progress) -> None:
    import requests

    address = _address(file, file.revision)
    part = path.with_name(f"{path.name}.part")
    kept = part.stat().st_size if part.exists() else 0
    resume = {"Range": f"bytes={kept}-"} if 0 < kept < file.size else {}
    get = partial(requests.get, headers=resume, stream=True, timeout=_TIMEOUTS_S)
    try:
        response = get(address)
        if not response.ok:
            # A mirror may lack the revision, or the repository may have dropped its history.
            response.close()
            response = get(address := _address(file, "main"))
        with response:
            response.raise_for_status()
            with part.open("ab" if response.status_code == 206 else "wb") as out:
                for chunk in response.iter_content(_CHUNK):
                    out.write(chunk)
                    progress(f"Downloading {file.repository}", out.tell(), file.size)
                    if out.tell() > file.size:
                        break
    except requests.RequestException as error:
        answer = error.response
        cause = "no connection" if answer is None else f"the server said {answer.status_code}"
        raise ModelError(
            f"Cannot download {file.repository} ({cause}). Try again when online. Or, on another "
            f"computer, download {address} and copy it to {path}, or into a folder that "
            f"EDGE_FEWSHOT_MODELS names.{_why_not_own(file)}"
        ) from error
    if sha256_of(part) != file.sha256:
        part.unlink()
        raise ModelError(
            f"What {address} sent does not have the expected checksum, so it was thrown away. "
            "Try again; a proxy or a network's sign-in page can cause this."
        )
    part.replace(path)
