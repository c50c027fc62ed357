"""The exporter, against PyTorch. Run with `make test-export`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from edge_fewshot.errors import ModelError
from edge_fewshot.evaluation.data import from_folders
from edge_fewshot.evaluation.episodes import fixed_episode
from edge_fewshot.evaluation.methods import cosine
from edge_fewshot.finders.things.pipeline import ThingPipeline
from edge_fewshot.images import centre_square, resized
from edge_fewshot.model import build
from edge_fewshot.model.backbone import Backbone, run_network
from edge_fewshot.model.cards import cards, graph_file
from edge_fewshot.model.hub import fetch
from edge_fewshot.model.session import open_session
from edge_fewshot.photos import read_photo
from edge_fewshot.progress import silent
from support import MUG, cli

pytestmark = pytest.mark.export
LARGE = ("dinov2-small", "siglip")


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.large] * (n in LARGE)) for n in cards()]
)
def test_the_packaged_graphs_are_the_exporters(name):
    from edge_fewshot_export.exporter import weight_free_graphs

    def content(model):
        tensors = sorted((t.doc_string, list(t.dims), t.raw_data) for t in model.graph.initializer)
        return sorted(node.op_type for node in model.graph.node), tensors, model.graph.input[0].type

    for graph_name, made in weight_free_graphs(cards()[name]).items():
        packaged = graph_file(graph_name).read_bytes()
        assert len(packaged) < 200_000
        assert content(onnx.load_from_string(packaged)) == content(made)


@pytest.mark.slow
def test_the_reference_table(data, tmp_path):
    cli(
        "export",
        "--backbone",
        "resnet18-plain",
        "--size",
        112,
        "--precision",
        "float",
        "--output",
        tmp_path / "m.onnx",
    )
    backbone = Backbone(tmp_path / "m.onnx")
    backbone.metadata = replace(backbone.metadata, views=2)  # the table uses no altered view
    faces = from_folders(data / "olivetti", ThingPipeline(backbone, silent), silent, True)
    for shots, expected in {1: 0.650, 2: 0.665, 5: 0.780}.items():
        episode = fixed_episode(faces, shots)
        queries, truth = episode.vectors(episode.queries)
        found = (cosine(*episode.vectors(episode.support), queries).argmax(1) == truth).mean()
        assert found == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(
    ("options", "least"),
    [
        pytest.param("--precision float", 0.9999, marks=pytest.mark.slow),
        pytest.param("--precision int8", 0.995, marks=pytest.mark.slow),
        ("--cpu arm --calibration {}", 0.995),
        pytest.param("--cpu x86-vnni", 0.995, marks=pytest.mark.slow),
    ],
)
def test_agreement_with_pytorch_on_real_photos(data, tmp_path, options, least):
    from edge_fewshot_export.networks import Pooled, load_network

    done = cli("export", *(word.format(data / "rooms") for word in options.split()), cwd=tmp_path)
    assert ("int8" in done.stdout) == (least < 0.9999)
    assert [path.name for path in tmp_path.iterdir()] == ["resnet18.onnx"]
    assert str(Path.home()).encode() + b"/" not in (tmp_path / "resnet18.onnx").read_bytes()
    card = cards()["resnet18"]
    reference = Pooled(load_network(card, fetch(card.weights, silent)), card.recipe)
    session = open_session(tmp_path / "resnet18.onnx", exact="--cpu" in options)
    photos = [read_photo(path, 320).pixels for path in sorted((data / "unrelated").iterdir())]
    squares = [resized(pixels[centre_square(pixels).slices], card.recipe.size) for pixels in photos]
    found = np.mean([run_network(session, pixels) @ reference.embed(pixels) for pixels in squares])
    print(f"{options}: {found:.6f}")
    assert found >= least


@pytest.mark.slow
def test_own_weights_and_any_timm_name(tmp_path, photos):
    import torch
    import torchvision
    from safetensors.torch import load_file

    state = load_file(fetch(cards()["resnet18"].weights, silent))
    state["fc.weight"], state["conv1.weight"] = torch.zeros(3, 512), state["conv1.weight"].flip(3)
    torch.save(
        {"state_dict": {f"module.{key}": value for key, value in state.items()}},
        tmp_path / "own.pth",
    )
    cli("export", "--weights", tmp_path / "own.pth", "--output", tmp_path / "own.onnx")
    assert Backbone(tmp_path / "own.onnx").metadata.identity != cards()["resnet18"].identity
    cli("export", "--backbone", "resnet18.a1_in1k", "--size", 96, cwd=tmp_path)
    store = ("--store", tmp_path / "store.db")
    cli("enrol", "--folders", photos, "--model", tmp_path / "resnet18.a1_in1k.onnx", *store)
    assert f": {MUG} (" in cli("classify", photos / MUG / "0.jpg", *store).stdout
    torch.save(torchvision.models.squeezenet1_1().state_dict(), tmp_path / "other.pth")
    assert "does not fit" in cli("export", "--weights", tmp_path / "other.pth", code=1).stderr


def test_a_bad_model_is_not_written(tmp_path):
    from edge_fewshot_export.exporter import export

    with pytest.raises(ModelError, match="nothing was written"):
        export("mobilenetv3", tmp_path / "bad.onnx", build.Options("int8"))
    assert not any(tmp_path.iterdir())
