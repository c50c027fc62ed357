"""Making a model file for a device, and the weight-free graphs in `models/`."""

from dataclasses import replace
from pathlib import Path

import onnx
import torch

from edge_fewshot.errors import ModelError
from edge_fewshot.model.build import Options, build
from edge_fewshot.model.cards import Card, HubFile, Recipe, cards
from edge_fewshot.model.graphs import drop_weights
from edge_fewshot.model.hub import fetch, sha256_of
from edge_fewshot.model.metadata import Metadata
from edge_fewshot.model.text import TOKENS
from edge_fewshot.progress import Progress, silent

from .networks import Pooled, Worded, load_network
from .trace import trace

# A transformer has few convolutions, for its patches. A network with more is convolutional.
_MOST_IN_A_TRANSFORMER = 4


def export(
    backbone: str,
    output: Path,
    options: Options,
    *,
    size: int | None = None,
    weights: Path | None = None,
    progress: Progress = silent,
) -> Metadata:
    """Write one self-contained ONNX file, if it agrees with PyTorch."""
    if backbone in cards():
        card = cards()[backbone]
    else:
        card, weights = _timm_card(backbone, weights)
    if weights:
        own = HubFile("", weights.name, sha256_of(weights), weights.stat().st_size)
        card = replace(card, weights=own)
    if size:
        card = replace(card, recipe=replace(card.recipe, size=size))
    pooled = Pooled(load_network(card, weights or fetch(card.weights, progress)), card.recipe)
    return build(_trace_image(pooled), card, output, options, pooled.embed, progress)


def weight_free_graphs(card: Card) -> dict[str, onnx.ModelProto]:
    """The card's graphs by name, as `models/` holds them."""
    weights = fetch(card.weights, silent)
    network = load_network(card, weights)
    graphs = {card.name: _trace_image(Pooled(network, card.recipe))}
    if card.tokenizer:
        graphs[f"{card.name}-text"] = trace(
            Worded(network), torch.ones(1, TOKENS, dtype=torch.int64)
        )
    for graph in graphs.values():
        drop_weights(graph, weights)
    return graphs


def _trace_image(pooled: Pooled) -> onnx.ModelProto:
    side = pooled.recipe.size
    example = torch.zeros(1, 3, side, side)
    try:
        pooled(example)
    except (RuntimeError, ValueError, AssertionError) as error:
        raise ModelError(
            f"This backbone cannot take {side}-pixel pictures ({error}). Leave out --size."
        ) from error
    return trace(pooled, example)


def _timm_card(name: str, weights: Path | None) -> tuple[Card, Path]:
    """A card for any timm model, which pools what the model's own classifier is given."""
    import timm
    from huggingface_hub import hf_hub_download

    name = name.removeprefix("timm/")
    try:
        network = timm.create_model(name)
    except (RuntimeError, AssertionError) as error:
        raise ModelError(
            f"There is no backbone called '{name}'. Choose {', '.join(cards())}, or a timm name."
        ) from error
    config = network.pretrained_cfg
    try:
        weights = weights or Path(hf_hub_download(config["hf_hub_id"], "model.safetensors"))
    except Exception as error:  # the hub's client has no common base class for its errors
        raise ModelError(
            f"Cannot download the weights of {name}. Check the connection, or give --weights."
        ) from error
    recipe = Recipe(config["input_size"][-1], [*config["mean"]], [*config["std"]], {"": 1.0})
    convolutions = sum(isinstance(module, torch.nn.Conv2d) for module in network.modules())
    card = Card(
        name=name,
        summary="A timm model",
        licence=config.get("license") or "see its page on the hub",
        library="timm",
        architecture=name,
        quantisation="static" if convolutions > _MOST_IN_A_TRANSFORMER else "dynamic",
        weights=HubFile("", weights.name, "", 0),
        recipe=recipe,
    )
    return card, weights
