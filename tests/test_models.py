"""A device's first run, against a stand-in for the hub on loopback; and changing models."""

import os
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import onnx
import pytest

from edge_fewshot import Recognizer
from edge_fewshot.errors import ModelError
from edge_fewshot.images import Picture, centre_square
from edge_fewshot.model.backbone import Backbone, run_network
from edge_fewshot.model.build import Options, _try, build
from edge_fewshot.model.cards import SFACE, YUNET, cards, graph_file
from edge_fewshot.model.graphs import fill_weights
from edge_fewshot.model.hub import fetch
from edge_fewshot.model.supply import built_path, load_backbone
from edge_fewshot.model.synthetic import synthetic_picture
from edge_fewshot.photos import read_photo
from edge_fewshot.progress import silent
from stand_in_hub import stand_in_hub
from support import COMMAND, JUICE, MILK, MUG, PRODUCTS, TEA, cli, free_port, lines

CARD = cards()["resnet18"]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with stand_in_hub({CARD.weights.repository: fetch(CARD.weights, silent).read_bytes()}) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.address)
        monkeypatch.setenv("EDGE_FEWSHOT_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("EDGE_FEWSHOT_MODELS", raising=False)
        yield hub


def test_two_first_runs_at_once_and_then_no_network(hub, tmp_path, photos):
    store = ["--store", tmp_path / "store.db"]
    runs = [
        subprocess.Popen([*COMMAND, "enrol", label, photos / label, *store]) for label in (MUG, TEA)
    ]
    assert [run.wait() for run in runs] == [0, 0]
    assert sum("resnet18" in path for path, _ in hub.asked) == 1
    script = f"""
import os, sys
sys.addaudithook(lambda event, _: os._exit(9) if event.startswith("socket.") else None)
from edge_fewshot import Recognizer
with Recognizer.open({str(store[1])!r}) as recognizer:
    recognizer.enrol("juice", {str(photos / JUICE)!r})
    assert recognizer.classify({str(photos / MUG / "0.jpg")!r})[0].label == {MUG!r}
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and not {{"torch", "onnx"}} & {{*sys.modules}}
"""
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    )


def test_only_what_changes_a_vector_changes_the_identity():
    def changed(**fields):
        return replace(CARD, recipe=replace(CARD.recipe, **fields))

    assert changed(apart=0.5).identity == CARD.identity == "bb6d9125fa9c4826"
    assert changed(apart=0.5).edition != CARD.edition
    assert changed(focus=0.5).identity != CARD.identity


def test_an_interrupted_download_resumes(hub):
    hub.cut = 5_000_000
    with pytest.raises(ModelError, match="Try again"):
        fetch(CARD.weights, silent)
    hub.cut = None
    assert fetch(CARD.weights, silent).stat().st_size == CARD.weights.size
    assert hub.asked[1][1] > 4_000_000


@pytest.mark.parametrize("lacking", ["main", CARD.weights.revision])
def test_the_pinned_revision_comes_first_and_then_main(hub, lacking):
    hub.lacks = [lacking]
    assert fetch(CARD.weights, silent).stat().st_size == CARD.weights.size
    assert "/resolve/bbd144b3" in hub.asked[0][0]


def test_the_face_models_download_and_are_checked(hub, data, tmp_path):
    hub.files = {
        file.repository: (data / "face_models" / file.name).read_bytes() for file in (YUNET, SFACE)
    }
    real, hub.files[SFACE.repository] = hub.files[SFACE.repository], bytes(SFACE.size)
    photo = min((data / "people" / "strangers").iterdir())
    enrol = ("enrol", "guest", photo, "--model", "faces", "--store", tmp_path / "store.db")
    assert "checksum" in cli(*enrol, code=1).stderr
    hub.files[SFACE.repository] = real
    assert "1 new snap" in cli(*enrol).stdout
    assert [
        row["at_hand"]
        for row in lines(cli("models", "--json"))
        if row["name"] in ("faces", "siglip")
    ] == [False, True]


@pytest.mark.slow
def test_offline_says_what_to_copy_where_and_that_works(hub, tmp_path, photos, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    enrol = ("enrol", MUG, photos / MUG, "--store", tmp_path / "store.db")
    said = cli(*enrol, code=1).stderr
    assert f"resnet18.tv_in1k/resolve/{CARD.weights.revision}/model.safetensors" in said
    assert "EDGE_FEWSHOT_MODELS" in said
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "model.safetensors").write_bytes(hub.files[CARD.weights.repository])
    monkeypatch.setenv("EDGE_FEWSHOT_MODELS", str(tmp_path / "mine"))
    cli(*enrol)
    built_path(CARD).write_bytes(b"damaged")
    assert (
        "Building it again"
        in cli("classify", photos / MUG, "--store", tmp_path / "store.db").stderr
    )


def test_a_broken_runtime_is_named_and_costs_no_model(shop, photos, tmp_path):
    (tmp_path / "onnxruntime.py").write_text("raise ImportError('a library is missing')")
    broken = os.environ | {"PYTHONPATH": str(tmp_path)}
    said = cli("classify", photos / MUG, "--store", shop, code=1, env=broken).stderr
    assert "reinstall onnxruntime" in said
    assert built_path(CARD).exists()


@pytest.fixture(scope="module")
def float_model(tmp_path_factory):
    model, path = (
        onnx.load_from_string(graph_file("resnet18").read_bytes()),
        tmp_path_factory.mktemp("float") / "float.onnx",
    )
    fill_weights(model, fetch(CARD.weights, silent))
    build(model, CARD, path, Options("float"))
    return path


def test_the_default_is_int8_and_agrees_with_float_on_real_photos(float_model, data):
    quick, exact = load_backbone("resnet18", 1, silent), Backbone(float_model)
    pictures = [
        read_photo(path, 320).pixels for path in sorted((data / "unrelated").iterdir())[:40]
    ]
    squares = [pixels[centre_square(pixels).slices] for pixels in pictures]
    assert (quick.metadata.precision, exact.metadata.precision) == ("int8", "float")
    assert np.mean([quick.embed(p) @ exact.embed(p) for p in map(Picture, squares)]) >= 0.995


def test_a_store_works_at_another_precision(shop, float_model, photos):
    with Recognizer.open(shop, model=float_model) as recognizer:
        assert [recognizer.classify(photos / k / "5.jpg")[0].label for k in PRODUCTS] == [
            MUG,
            MILK,
            TEA,
            None,
        ]


def test_bad_model_files_are_refused(float_model, tmp_path):
    model, path = onnx.load(float_model), tmp_path / "bad.onnx"
    weight = next(
        tensor for tensor in model.graph.initializer if list(tensor.dims) == [64, 3, 7, 7]
    )
    weight.raw_data = np.frombuffer(weight.raw_data, "f")[::-1].tobytes()
    spoilt = model.SerializeToString()
    del model.metadata_props[:]
    for content, cause in (
        (spoilt, "self-test"),
        (model.SerializeToString(), "export"),
        (b"junk", "damaged"),
    ):
        path.write_bytes(content)
        with pytest.raises(ModelError, match=cause):
            Backbone(path)


def test_switching_keeps_the_classes_and_an_interruption_changes_nothing(recognizer, shop, photos):
    def interrupt(task, done, _):
        if task.startswith("Embedding") and done == 7:
            raise KeyboardInterrupt

    before = shop.read_bytes()
    with pytest.raises(KeyboardInterrupt), Recognizer.open(shop, progress=interrupt) as other:
        other.switch("mobilenetv3")
    assert shop.read_bytes() == before
    recognizer.cache.refresh()
    recognizer.backup(shop.with_name("old.db"))
    cli("switch", "mobilenetv3", "--store", shop)
    assert [recognizer.classify(photos / k / "5.jpg")[0].label for k in PRODUCTS] == [
        MUG,
        MILK,
        TEA,
        None,
    ]
    assert recognizer.cache.pipeline().embedder.metadata.name == "mobilenetv3"
    cli("enrol", JUICE, photos / JUICE, "--store", shop.with_name("old.db"))
    assert recognizer.merge(shop.with_name("old.db")).snaps == 6
    assert recognizer.classify(photos / JUICE / "5.jpg")[0].label == JUICE


def test_a_busy_moment_does_not_count_against_a_precision(recognizer, monkeypatch):
    embedder, name = recognizer.cache.pipeline().embedder, "edge_fewshot.model.build.run_network"
    monkeypatch.setattr(name, lambda *given: time.sleep(0.3) or run_network(*given))
    pictures = [synthetic_picture(0, embedder.metadata.size)] * 2
    assert _try("int8", embedder.path, pictures, lambda *_: None).seconds < 0.3
