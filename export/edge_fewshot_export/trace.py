"""From a PyTorch module to an ONNX graph."""

import logging
import warnings
from typing import Any

import onnx
import onnxscript.optimizer
import torch

_OPSET = 18


def trace(module: torch.nn.Module, example: torch.Tensor) -> onnx.ModelProto:
    """Nothing is folded, so that each weight stays as its file has it."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module.eval(),
            (example,),
            input_names=["input"],
            output_names=["vector"],
            opset_version=_OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    onnxscript.optimizer.inline(program.model)
    onnxscript.optimizer.remove_unused_nodes(program.model)
    model: onnx.ModelProto = program.model_proto
    # The exporter's notes hold the workstation's paths, and are most of the graph's size.
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    return model
