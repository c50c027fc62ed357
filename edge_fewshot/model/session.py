"""The one way in which ONNX Runtime is started."""

from pathlib import Path
from typing import Any

from ..errors import EdgeFewshotError
from .cpu import default_threads

Session = Any


class RuntimeMissingError(EdgeFewshotError):
    """Not a `ModelError`, after which a cached model is built again."""


def open_session(
    model: Path, threads: int | None = None, *, fold_to: Path | None = None, exact: bool = False
) -> Session:
    """Load a model on the CPU.

    With `fold_to`, also save it with its constants folded. With `exact`, work out INT8 layers
    in float, which is slow but gives what a CPU that does not overflow would give.
    """
    try:
        import onnxruntime as ort  # 17 MiB, which faces and the store's upkeep can do without
    except ImportError as error:
        raise RuntimeMissingError(
            f"ONNX Runtime does not load: {error}. Run 'pip install --force-reinstall onnxruntime'."
        ) from error
    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads or default_threads()
    options.log_severity_level = 4
    # Threads spin between the layers of one run, which is quick, but never between runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.disable_quant_qdq", str(int(exact)))
    if fold_to:
        # Higher levels write operators that only this kind of CPU can run.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(fold_to)
    return ort.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
