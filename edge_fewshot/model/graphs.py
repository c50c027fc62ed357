"""Edits to ONNX graphs: putting weights in, taking them out, and accepting camera pixels."""

from hashlib import sha256
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors import safe_open

from ..images import Floats
from .cards import Recipe


def drop_weights(model: onnx.ModelProto, weights: Path) -> None:
    """Empty each initialiser that a safetensors file holds, noting its key there.

    They are matched by content, because libraries rename their parameters between versions.
    """
    with safe_open(weights, "numpy") as file:
        keys = {sha256(_raw(file.get_tensor(key))).digest(): key for key in file.offset_keys()}
    for tensor in model.graph.initializer:
        if key := keys.get(sha256(tensor.raw_data).digest()):
            tensor.doc_string = key
            tensor.ClearField("raw_data")


def fill_weights(model: onnx.ModelProto, weights: Path) -> None:
    """Undo `drop_weights`."""
    with safe_open(weights, "numpy") as file:
        for tensor in model.graph.initializer:
            if tensor.doc_string:
                tensor.raw_data = _raw(file.get_tensor(tensor.doc_string))


def _raw(tensor: Floats) -> bytes:
    return tensor.astype("<f4").tobytes()


def accept_pixels(model: onnx.ModelProto, recipe: Recipe) -> None:
    """Replace the normalised (1, 3, S, S) RGB input by `picture`: uint8 (1, S, S, 3), BGR."""
    graph, side = model.graph, recipe.size
    mean, deviation = np.array(recipe.mean), np.array(recipe.deviation)
    constants = {
        "picture_order": np.array([2, 1, 0]),
        "picture_mean": np.float32(255 * mean).reshape(1, 3, 1, 1),
        "picture_deviation": np.float32(255 * deviation).reshape(1, 3, 1, 1),
    }
    graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in constants.items())
    # Channels move to the front first: arithmetic over an axis of three is many times slower.
    steps = [
        helper.make_node("Transpose", ["picture"], ["picture_planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Gather", ["picture_planes", "picture_order"], ["picture_rgb"], axis=1),
        helper.make_node("Cast", ["picture_rgb"], ["picture_float"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Sub", ["picture_float", "picture_mean"], ["picture_centred"]),
        helper.make_node("Div", ["picture_centred", "picture_deviation"], [graph.input[0].name]),
    ]
    for step in reversed(steps):
        graph.node.insert(0, step)
    pixels = helper.make_tensor_value_info("picture", onnx.TensorProto.UINT8, [1, side, side, 3])
    graph.input[0].CopyFrom(pixels)
