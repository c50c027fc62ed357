"""Words to vectors, for a backbone that has a text model. Loaded only to enrol."""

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
        from tokenizers import Tokenizer
    assert card.tokenizer
    tokenizer = Tokenizer.from_file(str(fetch(card.tokenizer, progress)))
    tokenizer.enable_truncation(TOKENS)
    tokenizer.enable_padding(length=TOKENS, pad_id=tokenizer.token_to_id("</s>"), pad_token="</s>")
    path = cache_folder() / f"{card.name}-text-{card.weights.sha256[:16]}.onnx"
    session = open_session(built("text", card.name, card.weights, path, progress), threads)
    feeds = [{"input": np.array([tokenizer.encode(text).ids], np.int64)} for text in texts]
    return np.array([session.run(None, f)[0][0] for f in tracked(feeds, "Reading words", progress)])
