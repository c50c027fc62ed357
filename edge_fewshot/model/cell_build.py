"""Cutting the cell network out of a ResNet-18 model file, in float or INT8."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import onnx
from onnx import helper

from ..images import Floats, Pixels
from .cells import joined
from .metadata import KEY, pack
from .session import open_session
from .synthetic import synthetic_picture

# The residual blocks that end the first two stages, with the stride that brings each to cells.
# Later stages cost half as much again, and tell a held thing from its holder no better.
_STAGES = {1: (2, 64), 3: (1, 128)}
# A cell is averaged with its neighbours, so that a shift by less than one changes little.
_NEIGHBOURHOOD = 3
# The vectors' length: comparing them costs in proportion.
_WIDTH = 96
_FITTED_TO = range(3000, 3096)


def cell_model(source: Path, scratch: Path) -> onnx.ModelProto:
    model = _first_stages(onnx.load(source))
    with tempfile.TemporaryDirectory(prefix=".build-", dir=scratch) as folder:
        onnx.save(model, Path(folder, "stages.onnx"))
        session = open_session(Path(folder, "stages.onnx"))

    def cells(pictures: list[Pixels]) -> Floats:
        maps = np.array([joined(session.run(None, {"picture": p[None]})) for p in pictures])
        return maps.reshape(-1, maps.shape[-1])

    pictures = [synthetic_picture(seed, 128) for seed in _FITTED_TO]
    plain, disturbed = cells(pictures), cells([*map(_disturbed, pictures, _FITTED_TO)])
    helper.set_model_props(model, {KEY: pack(np.c_[plain.mean(0), _projection(plain, disturbed)])})
    return model


def _disturbed(pixels: Pixels, seed: int) -> Pixels:
    """As a camera may see the same thing a moment later: relit, shifted and blurred."""
    rng = np.random.default_rng(seed)
    relit = cv2.transform(pixels, np.diag(rng.uniform(0.55, 1.4) * rng.uniform(0.9, 1.1, 3)))
    shifted = np.roll(relit, rng.integers(-3, 4, 2), (0, 1))
    return cv2.blur(shifted, (int(rng.choice([1, 3, 7])), int(rng.choice([1, 3]))))


def _projection(plain: Floats, disturbed: Floats) -> Floats:
    """(C, _WIDTH): directions count for less the more that a disturbance moves cells along them."""
    spreads, axes = np.linalg.eigh(np.cov((plain - disturbed).T))
    whitening = axes / np.sqrt(1 + spreads / spreads.mean())
    principal = np.linalg.eigh(np.cov((plain @ whitening).T))[1]
    projection: Floats = whitening @ principal[:, -_WIDTH:]
    return projection


def _first_stages(model: onnx.ModelProto) -> onnx.ModelProto:
    graph = model.graph
    blocks = [node.output[0] for node in graph.node if node.op_type == "Add"]
    nodes, outputs = [*graph.node], []
    for block, (stride, channels) in _STAGES.items():
        name, stage = blocks[block], f"stage_{block}"
        for node in graph.node:
            finishing = node.op_type in ("Relu", "QuantizeLinear", "DequantizeLinear")
            name = node.output[0] if finishing and node.input[0] == name else name
        window, rim = [stride * _NEIGHBOURHOOD] * 2, [stride * (_NEIGHBOURHOOD // 2)] * 4
        nodes += [
            helper.make_node(
                "AveragePool",
                [name],
                [f"{stage}_pooled"],
                kernel_shape=window,
                pads=rim,
                strides=[stride] * 2,
            ),
            helper.make_node("Transpose", [f"{stage}_pooled"], [stage], perm=[0, 2, 3, 1]),
        ]
        shape = [1, None, None, channels]
        outputs.append(helper.make_tensor_value_info(stage, onnx.TensorProto.FLOAT, shape))
    needed, kept = {output.name for output in outputs}, list[onnx.NodeProto]()
    for node in reversed(nodes):
        if needed.intersection(node.output):
            kept.insert(0, node)
            needed.update(node.input)
    picture = helper.make_tensor_value_info("picture", onnx.TensorProto.UINT8, [1, None, None, 3])
    weights = [tensor for tensor in graph.initializer if tensor.name in needed]
    cut = helper.make_graph(kept, "cells", [picture], outputs, weights)
    return helper.make_model(cut, opset_imports=model.opset_import, ir_version=model.ir_version)
