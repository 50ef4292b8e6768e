"""Embeddings: SigLIP for pictures and the words that describe them, MiniLM for what words mean.

Every function returns float32 rows of unit length.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from stages.common.boxes import Array
from stages.common.cache import Cache
from stages.common.models.hub import (
    MINILM,
    PINNED,
    SIGLIP,
    load_pretrained,
    model_folder,
    models_cache,
)
from stages.common.models.network import Network, load_network, wrapped
from stages.common.progress import progress

SIGLIP_WIDTH = 768
SIGLIP_SCALE = 117.33
"""SigLIP's learned factor from cosines to logits."""
MINILM_WIDTH = 384
_TOKENS = 64
"""SigLIP was trained on text padded to this length, and pools its last position."""


def embed_images(images: Array) -> Array:
    """SigLIP's embeddings of (n, side, side, 3) RGB bytes. The side is a multiple of 16."""
    return unit(_image_network(images.shape[1])(images)[0])


def embed_captions(texts: Sequence[str]) -> Array:
    """SigLIP's embeddings of texts, to compare with `embed_images`. Kept on disk for each user."""
    return _remembered(SIGLIP, texts, SIGLIP_WIDTH, _embed_captions, at_once=16)


def embed_meanings(texts: Sequence[str]) -> Array:
    """MiniLM's embeddings of texts in any of 50 languages: paraphrases lie close together."""
    return _remembered(MINILM, texts, MINILM_WIDTH, _embed_meanings, at_once=1024)


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _remembered(
    model: str, texts: Sequence[str], width: int, embed: Callable[[list[str]], Array], at_once: int
) -> Array:
    store = Cache(models_cache(), "texts", PINNED[model])
    known = dict(zip(texts, store.get(texts), strict=True))
    missing = [text for text, value in known.items() if value is None]
    starts = range(0, len(missing), at_once)
    for start in progress(starts, "Reading words", len(starts)) if missing else ():
        batch = missing[start : start + at_once]
        fresh = dict(zip(batch, (row.tobytes() for row in unit(embed(batch))), strict=True))
        store.put(fresh)
        known.update(fresh)
    joined = bytearray().join(known[text] or b"" for text in texts)
    return np.frombuffer(joined, np.float32).reshape(len(texts), width)


@cache
def _tokenizer() -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(model_folder(SIGLIP) / "tokenizer.json"))
    tokenizer.enable_truncation(_TOKENS)
    tokenizer.enable_padding(length=_TOKENS, pad_id=tokenizer.token_to_id("</s>"), pad_token="</s>")
    return tokenizer


def _embed_captions(texts: list[str]) -> Array:
    tokens = np.array([encoding.ids for encoding in _tokenizer().encode_batch(texts)])
    return _caption_network()(tokens)[0]


def _embed_meanings(texts: list[str]) -> Array:
    from stages.common.models.minilm import encode

    return np.stack([tokens.states[:, 0].mean(0) for tokens in encode(texts)])


@cache
def _image_network(side: int) -> Network:
    def build() -> Any:
        from transformers import SiglipVisionModel

        model = load_pretrained(SiglipVisionModel, SIGLIP)

        def forward(images: Any) -> tuple[Any]:
            pixels = images.permute(0, 3, 1, 2).float() / 127.5 - 1
            return (model(pixels, interpolate_pos_encoding=True).pooler_output,)

        return wrapped(model, forward)

    example = [np.zeros((2, side, side, 3), np.uint8)]
    return load_network("siglip-images", PINNED[SIGLIP], build, example, gpu=True)


@cache
def _caption_network() -> Network:
    def build() -> Any:
        from transformers import SiglipTextModel

        model = load_pretrained(SiglipTextModel, SIGLIP)
        return wrapped(model, lambda tokens: (model(tokens).pooler_output,))

    example = [np.ones((2, _TOKENS), np.int64)]
    return load_network("siglip-text", PINNED[SIGLIP], build, example, gpu=False)
