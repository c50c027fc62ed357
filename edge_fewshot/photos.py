"""Reading photos as people have them, and finding them in folders."""

import io
import logging
import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import cv2
import numpy as np

from .errors import InputError
from .images import Pixels

if TYPE_CHECKING:
    from PIL.Image import Image

log = logging.getLogger(__name__)

MOST_MEGAPIXELS = 110
MOST_MEGABYTES = 400

_FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "PPM"]
_PHOTO_SUFFIXES = ".jpg .jpeg .jpe .jfif .png .webp .tif .tiff .bmp .gif .avif .heic .heif .hif"
_VIDEO_SUFFIXES = ".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg .wmv .3gp .mjpeg .h264 .ts .mts .m2ts"
# The video that a phone saves beside a photo is no longer than this.
_LIVE_PHOTO_S = 4
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}

# Pillow warns of large photos, which we limit ourselves, and of odd EXIF, which it gets past.
warnings.filterwarnings("ignore", module=r"PIL\.")


@dataclass(frozen=True)
class Upload:
    """A photo's bytes, with the name by which messages call it."""

    name: str
    data: bytes

    def __str__(self) -> str:
        return self.name


PhotoSource = str | os.PathLike[str] | Upload | Pixels


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright photo. `scale` turns its pixels into those of the file, which may be larger."""

    pixels: Pixels
    alpha: Pixels | None = None
    scale: float = 1.0


def name_of(source: PhotoSource) -> str:
    return "the array" if isinstance(source, np.ndarray) else str(source)


def is_video(source: PhotoSource) -> bool:
    named = isinstance(source, str | os.PathLike)
    return named and Path(name_of(source)).suffix.lower() in _VIDEO_SUFFIXES.split()


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in (*_PHOTO_SUFFIXES.split(), ".pgm", ".ppm")


def entries(folder: Path) -> list[Path]:
    """What a person sees in the folder: no hidden files, and none that systems leave about."""
    try:
        found = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(
            f"Cannot list the folder {folder}: {error.strerror}. Check the path and its rights."
        ) from error
    return [p for p in found if not p.name.startswith(".") and p.name.lower() not in _CLUTTER]


def expand(sources: Iterable[PhotoSource], *, videos: bool = False) -> list[PhotoSource]:
    """Replace each folder by the photos, and perhaps the videos, anywhere below it."""
    found: list[PhotoSource] = []
    for source in sources:
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
            files = _below(Path(source), set())
            wanted = [p for p in files if is_photo(p) or (videos and is_video(p))]
            if others := sorted({*files} - {*wanted}):
                log.warning(
                    "Passed over %d that are not photos, such as %s", len(others), others[0]
                )
            found += wanted
        else:
            found.append(source)
    return _without_live_photos(found) if videos else found


def _without_live_photos(sources: list[PhotoSource]) -> list[PhotoSource]:
    """A phone may save a moment of video beside a photo, under its name. That adds nothing."""
    paths = [Path(s) if isinstance(s, str | os.PathLike) else None for s in sources]
    photos = {path.with_suffix("") for path in paths if path and is_photo(path)}
    return [
        source
        for source, path in zip(sources, paths, strict=True)
        if not (path and is_video(path) and path.with_suffix("") in photos and _is_brief(path))
    ]


def _is_brief(video: Path) -> bool:
    return 0 < length_of(video) <= _LIVE_PHOTO_S


def length_of(video: Path) -> float:
    """In seconds, as the file states it; or 0."""
    capture = cv2.VideoCapture(str(video.absolute()), cv2.CAP_FFMPEG)
    frames, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    capture.release()
    return frames / rate if frames > 0 and rate > 0 else 0


def class_folders(root: Path) -> dict[str, list[Path]]:
    """The subfolders and videos in a folder, by the label that each one's name gives."""
    found: dict[str, list[Path]] = {}
    for path in entries(root):
        if path.is_dir() or is_video(path):
            found.setdefault(path.name if path.is_dir() else path.stem, []).append(path)
        elif is_photo(path):
            log.warning("Passed over %s, which is in no class's folder.", path)
    if not found:
        raise InputError(
            f"{root} has no subfolders or videos. Put each class's photos in a subfolder."
        )
    return found


def _below(folder: Path, seen: set[Path]) -> list[Path]:
    if folder.resolve() in seen:
        return []
    seen.add(folder.resolve())
    return [f for p in entries(folder) for f in (_below(p, seen) if p.is_dir() else [p])]


def read_photo(source: PhotoSource, shortest: int) -> Photo:
    """Decode a photo, as small as is cheap but with no side reduced below `shortest`."""
    if isinstance(source, np.ndarray):
        return _from_array(source)
    try:
        if isinstance(source, Upload):
            return _decode(io.BytesIO(source.data), len(source.data), shortest)
        with Path(source).open("rb") as file:
            return _decode(file, os.fstat(file.fileno()).st_size, shortest)
    except InputError as error:
        raise InputError(f"{source} {error}") from error
    except OSError as error:
        raise InputError(
            f"{source} cannot be read: {error.strerror}. Check the path and its rights."
        ) from error


def _from_array(pixels: Pixels) -> Photo:
    if pixels.dtype == np.uint8 and pixels.size:
        if pixels.ndim == 2:
            return Photo(cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR))
        if pixels.shape[2:] == (3,):
            return Photo(pixels)
    raise InputError(
        "Expected a uint8 array of shape (height, width, 3) in B, G, R order, or a grey one, "
        f"but got {pixels.dtype} of shape {pixels.shape}."
    )


@cache
def _register_heif() -> None:
    try:
        from pillow_heif import register_heif_opener
    except ImportError as error:
        raise InputError("needs a HEIC decoder. Run 'pip install pillow-heif'.") from error
    register_heif_opener(thumbnails=False)


def _decode(file: BinaryIO, size: int, shortest: int) -> Photo:
    from PIL import Image, ImageOps, UnidentifiedImageError

    if size == 0:
        raise InputError("is empty. Copy or save the photo again.")
    if size > MOST_MEGABYTES * 10**6:
        raise InputError(f"is larger than {MOST_MEGABYTES} MB. Save a smaller copy.")
    formats = [name for name in _FORMATS if name != "HEIF"]
    if file.read(8)[4:] == b"ftyp":
        _register_heif()
        formats = _FORMATS
    try:
        image: Image.Image = Image.open(file, formats=formats)
        longest = max(image.size)
        if image.width * image.height > MOST_MEGAPIXELS * 10**6:
            raise Image.DecompressionBombError
        image.draft(None, (shortest, shortest))
        ImageOps.exif_transpose(image, in_place=True)
        image = _as_srgb(image, shortest)
    except Image.DecompressionBombError as error:
        raise InputError(
            f"has more than {MOST_MEGAPIXELS} megapixels. Save a smaller copy."
        ) from error
    except UnidentifiedImageError as error:
        raise InputError(
            "is not a photo. Use JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF."
        ) from error
    except Exception as error:  # each decoder has its own ways to fail on damaged bytes
        raise InputError(f"is cut short or damaged ({error}). Copy or save it again.") from error
    array = np.asarray(image)
    alpha = array[..., 3].copy() if image.mode == "RGBA" and array[..., 3].min() < 128 else None
    return Photo(cv2.cvtColor(array, cv2.COLOR_RGB2BGR), alpha, longest / max(image.size))


def _as_srgb(image: "Image", shortest: int) -> "Image":
    """8-bit sRGB, with alpha if the photo has any, reduced by a whole factor."""
    from PIL import Image

    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    if (factor := min(image.size) // shortest) > 1:
        image = image.reduce(factor)
    if profile and b"sRGB" not in profile:
        from PIL import ImageCms

        # A broken profile is ignored, as viewers ignore it.
        with suppress(ImageCms.PyCMSError, OSError):
            mode = "RGBA" if image.mode == "RGBA" else "RGB"
            own, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, own, srgb, outputMode=mode) or image
    return image.convert("RGB") if image.mode == "CMYK" else image
