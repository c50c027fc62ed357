"""Turning a float model into an INT8 one for a kind of CPU."""

import logging
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

from onnxruntime.quantization import QuantType, quantize_dynamic, quantize_static

from ..images import Pixels
from .cpu import Cpu

# Pooling and the normalisation of pixels stay in float: they are cheap, and lose most.
_STATIC_OPERATORS = ["Conv", "Add", "Relu", "MaxPool"]


def quantise(
    source: Path, target: Path, method: str, cpu: Cpu, calibration: Sequence[Pixels]
) -> None:
    """`static` suits convolutional networks; `dynamic`, transformers."""
    # Without VNNI, x86 adds pairs of products in 16 bits, which full-range weights overflow.
    weights = {"per_channel": True, "weight_type": QuantType.QInt8, "reduce_range": cpu == "x86"}
    # The quantiser gives advice through the root logger, and sets that logger up to do so.
    logging.disable(logging.WARNING)
    try:
        if method == "dynamic":
            quantize_dynamic(source, target, op_types_to_quantize=["MatMul"], **weights)
            return
        feeds = ({"picture": picture[None]} for picture in calibration)
        quantize_static(
            source,
            target,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            op_types_to_quantize=_STATIC_OPERATORS,
            activation_type=QuantType.QInt8 if cpu == "arm" else QuantType.QUInt8,
            **weights,
        )
    finally:
        logging.disable(logging.NOTSET)
