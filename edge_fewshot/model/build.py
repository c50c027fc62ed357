"""From a graph with its weights to a checked model file.

This is both the second half of an export and all of a device's first run.
"""

import base64
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import onnx

from ..errors import ModelError
from ..files import replacing
from ..images import Floats, Pixels, resized, to_png
from ..progress import Progress, silent, tracked
from .backbone import run_network, with_colour
from .cards import Card
from .cpu import Cpu, this_cpu
from .graphs import accept_pixels
from .metadata import KEY, Metadata, Precision, pack
from .quantise import quantise
from .session import open_session
from .synthetic import synthetic_picture

# The least cosine to the reference, on average and for the worst picture.
PARITY: dict[Precision, tuple[float, float]] = {"float": (0.9999, 0.999), "int8": (0.995, 0.98)}

_CHECK_SEEDS = range(48)
_CALIBRATION_SEEDS = range(1000, 1064)


@dataclass(frozen=True)
class Options:
    precision: Precision | Literal["auto"] = "auto"
    cpu: Cpu | None = None
    """By default, this one."""
    photos: Sequence[Pixels] = ()
    """Square photos like those that the device will see, to calibrate and check on."""


@dataclass(frozen=True)
class _Trial:
    precision: Precision
    path: Path
    vectors: Floats
    seconds: float


def build(
    model: onnx.ModelProto,
    card: Card,
    output: Path,
    options: Options,
    reference: Callable[[Pixels], Floats] | None = None,
    progress: Progress = silent,
) -> Metadata:
    """Write the fastest form of the model that agrees with the reference.

    `model` takes normalised RGB, and is emptied. Without a reference, its float form is one.
    """
    size, cpu = card.recipe.size, options.cpu or this_cpu()
    photos = [resized(photo, size) for photo in options.photos]
    drawn = [synthetic_picture(seed, size) for seed in _CHECK_SEEDS]
    checks = drawn + photos[1::4]
    output.parent.mkdir(parents=True, exist_ok=True)
    # Not the system's scratch folder, which on a Pi may be a small disk in memory.
    with tempfile.TemporaryDirectory(prefix=".build-", dir=output.parent) as scratch:
        accept_pixels(model, card.recipe)
        folded = fold(model, Path(scratch))
        trials = [_try("float", folded, checks, progress)]
        truth = np.array([reference(p) for p in checks]) if reference else trials[0].vectors
        if options.precision != "float":
            calibration = photos + [
                synthetic_picture(s, size) for s in _CALIBRATION_SEEDS[len(photos) :]
            ]
            quantised = Path(scratch, "int8.onnx")
            quantise(folded, quantised, card.quantisation, cpu, calibration)
            # This CPU may overflow on a file that is sound on the one where it will run.
            trials.append(_try("int8", quantised, checks, progress, exact=cpu != this_cpu()))
        chosen = _choose(trials, truth, options.precision, timed=cpu == this_cpu())
        cosines = (chosen.vectors * truth).sum(1)
        # A typical picture leaves room for another CPU's rounding, but not for overflow.
        typical = int(np.argsort(cosines[: len(drawn)])[len(drawn) // 2])
        colour = card.recipe.colour
        strangers = [with_colour(v, p, colour) for v, p in zip(truth, drawn, strict=False)]
        metadata = Metadata(
            name=card.name,
            identity=card.identity,
            licence=card.licence,
            size=size,
            colour=colour,
            apart=card.recipe.apart,
            views=card.recipe.views,
            precision=chosen.precision,
            cpu=cpu,
            parity=round(float(cosines.mean()), 6),
            test_picture=base64.b64encode(to_png(drawn[typical])).decode(),
            test_vector=pack(truth[typical]),
            strangers=pack(np.array(strangers)),
        )
        finished = onnx.load(chosen.path)
    onnx.helper.set_model_props(finished, {KEY: metadata.to_json()})
    with replacing(output) as part:
        part.write_bytes(finished.SerializeToString())
    return metadata


def fold(model: onnx.ModelProto, scratch: Path) -> Path:
    """Move the model to a file with constants folded. Unfolded BatchNorm halves INT8's speed."""
    raw, folded = scratch / "raw.onnx", scratch / "float.onnx"
    onnx.save(model, raw)
    model.Clear()
    # The first pass works out each convolution's bias, and only then can the second fuse it.
    open_session(raw, fold_to=folded)
    open_session(folded.replace(raw), fold_to=folded)
    raw.unlink()
    return folded


def _try(
    precision: Precision,
    path: Path,
    pictures: Sequence[Pixels],
    progress: Progress,
    exact: bool = False,
) -> _Trial:
    # By one thread's CPU time. By the clock, a busy moment would choose the slow one for good.
    session = open_session(path, 1, exact=exact)
    vectors, seconds = [], []
    for picture in tracked(pictures, f"Checking the {precision} model", progress):
        start = time.thread_time()
        vectors.append(run_network(session, picture))
        seconds.append(time.thread_time() - start)
    return _Trial(precision, path, np.array(vectors), sum(seconds[1:]))


def _choose(trials: list[_Trial], truth: Floats, wanted: str, timed: bool) -> _Trial:
    sound = []
    for trial in trials:
        cosines = (trial.vectors * truth).sum(1)
        least_mean, least = PARITY[trial.precision]
        if cosines.mean() >= least_mean and cosines.min() >= least:
            sound.append(trial)
        elif trial.precision in ("float", wanted):
            remedy = {
                "float": "Check that the weights are sound and belong to this backbone.",
                "int8": "Use --precision float, or calibrate on your own photos.",
            }
            raise ModelError(
                f"The {trial.precision} model differs from the original, so nothing was written: "
                f"mean cosine {cosines.mean():.4f} (needs {least_mean}), worst "
                f"{cosines.min():.4f} (needs {least}). {remedy[trial.precision]}"
            )
    # Timings say nothing of another CPU, where INT8 is the better guess.
    return min(sound, key=lambda t: t.seconds) if timed and wanted == "auto" else sound[-1]
