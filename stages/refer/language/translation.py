"""The English for a noun or a look in another language: SigLIP and the anchors know no other.

Alone, a word is too ambiguous ("chat", "pies"). So its state within its sentence is compared with
the states of English words.
"""

import tomllib
from functools import cache

import numpy as np

from stages.common.boxes import Array
from stages.common.cache import Cache
from stages.common.models.encoders import unit
from stages.common.models.hub import MINILM, PINNED, models_cache
from stages.common.models.minilm import encode
from stages.refer.language.nouns import ANCHORS, anchors
from stages.refer.language.tagger import Span, Tagged

_LAYERS = (8, 12)
_SURE = 0.47
"""A cosine. Among 50 trial nouns in several languages, it parted wrong readings from right."""


def in_english(sentence: Tagged, span: Span) -> str:
    """The nearest English word, or the span's own words if none is near."""
    before, words, after = sentence.text.partition(span.words)
    if not words:
        return span.words
    english, states = _english(span.tag)
    centre = states.mean(0)
    # German nouns are known with their capitals, and a Chinese one may share a piece.
    own = _states([(before, words, after), (before, words.title(), after), ("the ", words, "")])
    cosines = np.einsum("fld,eld->fe", unit(own - centre), unit(states - centre)).max(0) / len(
        _LAYERS
    )
    return english[cosines.argmax()] if cosines.max() >= _SURE else words


def _states(texts: list[tuple[str, str, str]]) -> Array:
    """The mean state of the middle part of each text."""
    states = []
    for (before, words, _), tokens in zip(
        texts, encode(["".join(t) for t in texts], _LAYERS), strict=True
    ):
        start, length = (len(part.replace(" ", "")) for part in (before, words))
        ends = np.cumsum([len(piece.lstrip("▁")) for piece in tokens.pieces])
        inside = (ends > start) & (ends <= start + length)
        states.append(tokens.states[1:-1][inside].sum(0) / max(inside.sum(), 1))
    return np.array(states, np.float32)


@cache
def _english(tag: str) -> tuple[list[str], Array]:
    words = list(anchors())
    if tag == "look":
        rules = tomllib.loads((ANCHORS.parent / "grammar" / "en.toml").read_text("utf-8"))
        words = [look.split()[0] for look in f"{rules['LOOK']}|{rules['LOOK.doing']}".split("|")]
    store = Cache(models_cache(), "english", [PINNED[MINILM], _LAYERS, words])
    if (value := store.get([tag])[0]) is None:
        value = _states([("the ", word, "") for word in words]).tobytes()
        store.put({tag: value})
    return words, np.frombuffer(value, np.float32).reshape(len(words), len(_LAYERS), -1)
