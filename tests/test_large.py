"""The large backbones, and classes from words. Run with `make test-large`."""

import numpy as np
import pytest

from edge_fewshot import Recognizer
from edge_fewshot.errors import ModelError
from edge_fewshot.images import Picture, centre_square
from edge_fewshot.photos import read_photo
from support import PRODUCTS, cli

pytestmark = [pytest.mark.large, pytest.mark.timeout(900)]


@pytest.mark.parametrize("model", ["dinov2-small", "siglip"])
def test_switching_to_a_large_model(shop, photos, data, model):
    cli("switch", model, "--store", shop)
    with Recognizer.open(shop) as recognizer:
        known = PRODUCTS[:3]
        assert [recognizer.classify(photos / k / "5.jpg")[0].label for k in known] == known
        assert not any(
            recognizer.classify(photo)[0].label for photo in sorted((data / "rooms").iterdir())[:8]
        )


def test_words_snaps_and_both_share_a_gallery(data, tmp_path):
    enrol, query = data / "grocery" / "enrol", data / "grocery" / "query"
    with Recognizer.open(tmp_path / "store.db", model="siglip") as recognizer:
        recognizer.enrol("Oatly-Oat-Milk", words="a carton of Oatly oat milk")
        recognizer.enrol("Banana", sorted((enrol / "Banana").iterdir())[:3])
        recognizer.enrol("Pineapple", min((enrol / "Pineapple").iterdir()), words="pineapples")
        for known in recognizer.classes():
            found = [
                recognizer.classify(photo)[0].label for photo in (query / known.label).iterdir()
            ]
            assert {*found} <= {known.label, None}
            assert found.count(known.label) >= 0.7 * len(found)
        strangers = sorted((data / "unrelated").iterdir())[:40]
        assert sum(bool(recognizer.classify(photo)[0].label) for photo in strangers) <= 1
        with pytest.raises(ModelError, match="words but no snaps"):
            recognizer.switch("resnet18")


@pytest.mark.export
def test_words_agree_with_transformers(data, tmp_path):
    import torch
    from transformers import AutoModel, AutoProcessor

    name, texts = (
        "google/siglip-base-patch16-224",
        ["A carton of Oat-Milk!", "äpplen, gröna", "a kitchen"],
    )
    pixels = read_photo(min((data / "rooms").iterdir()), 320).pixels
    square = pixels[centre_square(pixels).slices]
    inputs = AutoProcessor.from_pretrained(name)(
        text=texts, images=square[..., ::-1].copy(), padding="max_length", return_tensors="pt"
    )
    with torch.inference_mode():
        expected = AutoModel.from_pretrained(name)(**inputs)
    with Recognizer.open(tmp_path / "store.db", model="siglip") as recognizer:
        pipeline = recognizer.cache.pipeline()
        assert (
            recognizer.cache.embed_words(texts, pipeline) * np.asarray(expected.text_embeds)
        ).sum(1).min() > 0.9999
        assert (
            pipeline.embedder.embed(Picture(square)) @ np.asarray(expected.image_embeds[0]) > 0.98
        )
