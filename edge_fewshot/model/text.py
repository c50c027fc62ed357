"""Words to vectors, for a backbone that has a text model. Loaded only to enrol."""

import string
from collections.abc import Sequence

import numpy as np

from ..errors import needs_extra
from ..files import cache_folder
from ..images import Floats
from ..progress import Progress, tracked
from .cards import Card
from .hub import fetch
from .session import open_session
from .supply import built

TOKENS = 64
"""SigLIP was trained on texts padded to this length, and reads its answer from the last place."""


def embed_texts(
    card: Card, texts: Sequence[str], threads: int | None, progress: Progress
) -> Floats:
    """Unit vectors (N, D). The model's memory is given back afterwards."""
    with needs_extra("words", "Enrolling from words"):
        from sentencepiece import SentencePieceProcessor
    assert card.tokenizer
    tokenizer = SentencePieceProcessor(model_proto=fetch(card.tokenizer, progress).read_bytes())
    path = cache_folder() / f"{card.name}-text-{card.weights.sha256[:16]}.onnx"
    session = open_session(built("text", card.name, card.weights, path, progress), threads)
    feeds = [
        {"input": _padded(tokenizer.encode(_plain(text)), tokenizer.eos_id())} for text in texts
    ]
    return np.array([session.run(None, f)[0][0] for f in tracked(feeds, "Reading words", progress)])


def _plain(text: str) -> str:
    """As SigLIP's texts were in training: lower case, and without punctuation."""
    return " ".join(text.lower().translate(str.maketrans("", "", string.punctuation)).split())


def _padded(ids: Sequence[int], end: int) -> Floats:
    """(1, TOKENS), int64"""
    return np.array([[*ids[: TOKENS - 1], *[end] * TOKENS][:TOKENS]], np.int64)
