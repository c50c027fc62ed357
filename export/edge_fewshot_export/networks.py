"""Loading a frozen PyTorch network, and pooling its layers as a recipe says."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from edge_fewshot.errors import ModelError
from edge_fewshot.images import Floats, Pixels
from edge_fewshot.model.cards import Card, Recipe


class Pooled(torch.nn.Module):
    """Maps normalised RGB (1, 3, S, S) to the unit vector (1, D) of the recipe's taps."""

    def __init__(self, network: torch.nn.Module, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        parts = []

        def tap(name: str, length: float) -> Any:
            def keep(_module: object, _inputs: object, output: torch.Tensor) -> None:
                parts.append(length * _unit(self._pool(output)))

            return self.network.get_submodule(name).register_forward_hook(keep)

        hooks = [tap(name, length) for name, length in self.recipe.taps.items()]
        getattr(self.network, "vision_model", self.network)(pixels)
        for hook in hooks:
            hook.remove()
        return _unit(torch.cat(parts, 1))

    def _pool(self, output: torch.Tensor) -> torch.Tensor:
        """A vector (1, C) from a vector, a map (1, C, H, W), or tokens (1, 1 + H·W, C)."""
        if output.ndim == 2:
            return output
        if output.ndim == 4:
            cells, focus = output.permute(0, 2, 3, 1).flatten(0, 2), self._focus(output.shape[-1])
            return (
                (focus @ (cells * cells)).sqrt() if self.recipe.pooling == "rms" else focus @ cells
            )
        side = math.isqrt(output.shape[1])
        return _unit(output[:, 0]) + _unit(self._focus(side) @ output[0, -side * side :])

    def _focus(self, side: int) -> torch.Tensor:
        """A weight for each cell of a square map: (1, side²)."""
        offsets = (np.arange(side) + 0.5) / side - 0.5
        profile = np.exp(-0.5 * (offsets / (self.recipe.focus or math.inf)) ** 2)
        return torch.tensor(np.outer(profile, profile).reshape(1, -1), dtype=torch.float32)

    def embed(self, pixels: Pixels) -> Floats:
        """PyTorch's answer for a BGR picture of the recipe's size."""
        rgb = (pixels[..., ::-1] / 255 - self.recipe.mean) / self.recipe.deviation
        with torch.inference_mode():
            batch = torch.from_numpy(rgb.astype(np.float32)).permute(2, 0, 1)[None]
            return np.asarray(self(batch)[0])


class Worded(torch.nn.Module):
    """Maps token ids (1, T) to the unit vector (1, D) of a text."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return _unit(self.network.text_model(tokens).pooler_output)


def _unit(vectors: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.normalize(vectors, dim=-1)


def load_network(card: Card, weights: Path) -> torch.nn.Module:
    """The card's architecture, frozen, with the weights of a safetensors or PyTorch file."""
    state = _read_weights(weights)
    if card.library == "transformers":
        network, missing = _transformer(card.architecture, state)
    else:
        network = _without_classifier(card)
        own = network.state_dict()
        fitting = {k: v for k, v in state.items() if k in own and v.shape == own[k].shape}
        missing = network.load_state_dict(fitting, strict=False).missing_keys
    if missing := [key for key in missing if "num_batches_tracked" not in key]:
        raise ModelError(
            f"{weights} does not fit {card.architecture}: {len(missing)} tensors are missing or "
            f"have another shape, such as '{missing[0]}'. Choose its backbone with --backbone."
        )
    return network.eval().requires_grad_(False)


def _without_classifier(card: Card) -> torch.nn.Module:
    """The classifier is never run, and a fine-tuned file has one of another size."""
    if card.library == "timm":
        import timm

        return timm.create_model(card.architecture, num_classes=0)
    import torchvision

    network = torchvision.models.get_model(card.architecture)
    network.fc = torch.nn.Identity()
    return network


def _transformer(name: str, state: dict[str, torch.Tensor]) -> tuple[torch.nn.Module, list[str]]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(name)
    network, report = transformers.MODEL_MAPPING[type(config)].from_pretrained(
        None,
        config=config,
        state_dict=state,
        attn_implementation="eager",
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    return network, [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]


def _read_weights(path: Path) -> dict[str, torch.Tensor]:
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        saved = torch.load(path, map_location="cpu", weights_only=True)
        state = saved.get("state_dict", saved.get("model", saved))
        return {key.removeprefix("module."): value for key, value in state.items()}
    except Exception as error:  # unpickling fails in many ways
        raise ModelError(
            f"{path} is not a file of weights. Give a .safetensors file, or one written by "
            "torch.save(model.state_dict(), ...)."
        ) from error
