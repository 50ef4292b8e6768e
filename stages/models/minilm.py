"""The multilingual MiniLM, which embeds what words mean.

A sentence is 5 ms of arithmetic, where loading a vocabulary of 250,000 pieces takes seconds. So the
tokenizer is given only the pieces that the texts can hold.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from schemas.user_cache import user_cache
from stages.common.boxes import Array
from stages.common.cache import Cache
from stages.models.encoders import remembered
from stages.models.hub import MINILM, PINNED, load_pretrained, model_folder
from stages.models.mapped import mapped_weights
from stages.models.network import Network, on_cpu, wrapped

WIDTH, _LAYERS, _POSITIONS = 384, 12, 512
_START, _END, _UNKNOWN = 0, 2, 3
"""Token ids."""
_LONGEST_PIECE = 16
"""Characters."""


@dataclass(frozen=True)
class Tokens:
    pieces: list[str]
    """Without the start and end marks. A piece that begins a word begins with "▁"."""
    states: Array
    """(pieces + 2, layers asked for, WIDTH), with the marks."""


def embed_meanings(texts: Sequence[str]) -> Array:
    """Unit embeddings of texts in any of 50 languages: paraphrases lie close together."""

    def embed(batch: list[str]) -> Array:
        return np.stack([tokens.states[:, 0].mean(0) for tokens in encode(batch)])

    return remembered(MINILM, texts, WIDTH, embed, at_once=1024)


def encode(texts: Sequence[str], layers: Sequence[int] = (_LAYERS,)) -> list[Tokens]:
    """Each text's pieces, and their states after the given layers. Pieces past 510 are dropped."""
    table = mapped_weights(MINILM)["embeddings.word_embeddings.weight"]
    return [
        Tokens(pieces, _network()(table[ids])[0][:, list(layers)])
        for pieces, ids in zip(*_tokenize(texts), strict=True)
    ]


def _tokenize(texts: Sequence[str]) -> tuple[list[list[str]], list[list[int]]]:
    normal = [" ".join(normalizers.NFKC().normalize_str(text).split()) for text in texts]
    words = {f"▁{word}" for text in normal for word in text.split()}
    spans = {w[i : i + n + 1] for w in words for i in range(len(w)) for n in range(_LONGEST_PIECE)}
    vocabulary = _vocabulary()
    held = np.flatnonzero(pc.is_in(vocabulary["piece"], pa.array(spans, pa.string())))
    held = np.concatenate([[_UNKNOWN], held[held > _UNKNOWN]])
    scored = zip(*vocabulary.take(held).to_pydict().values(), strict=True)
    tokenizer = Tokenizer(models.Unigram(list(scored), unk_id=0, byte_fallback=False))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.enable_truncation(_POSITIONS - 2)
    encodings = [tokenizer.encode(text) for text in normal]
    return [e.tokens for e in encodings], [[_START, *held[e.ids], _END] for e in encodings]


@cache
def _vocabulary() -> pa.Table:
    store = Cache(user_cache(), "pieces", PINNED[MINILM])
    if (table := store.get_table("pieces")) is None:
        model = json.loads((model_folder(MINILM) / "tokenizer.json").read_bytes())["model"]
        pieces, scores = zip(*model["vocab"], strict=True)
        table = pa.table({"piece": pieces, "score": scores})
        store.put_table("pieces", table)
    return table


@cache
def _network() -> Network:
    """From one text's (tokens, WIDTH) word vectors to its (tokens, 1 + layers, WIDTH) states."""

    def build() -> Any:
        import torch
        from transformers import BertModel

        model = load_pretrained(BertModel, MINILM)
        model.set_input_embeddings(None)  # Four times the size of the rest, so it is read in place.

        def forward(words: Any) -> tuple[Any]:
            output = model(inputs_embeds=words[None], output_hidden_states=True)
            return (torch.stack(output.hidden_states, 2)[0],)

        return wrapped(model, forward)

    return on_cpu("minilm", PINNED[MINILM], build, [np.ones((5, WIDTH), "f4")])
