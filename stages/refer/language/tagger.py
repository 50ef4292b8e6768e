"""Tagging each word of a sentence with what it asks for, in any language that MiniLM knows.

A small convolutional network reads MiniLM's states. `training.py` makes its weights.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
from safetensors import safe_open

from stages.common.boxes import Array
from stages.common.models.minilm import encode

WEIGHTS = Path(__file__).with_name("tagger.safetensors")
LAYERS = (3, 8, 12)
DILATIONS = (1, 2, 1)
FILLER = ""
UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
"""Thai, Lao, Japanese and Chinese put no spaces between words."""


@dataclass(frozen=True)
class Span:
    tag: str
    words: str


@dataclass(frozen=True)
class Tagged:
    text: str
    spans: list[Span]
    """Runs of words with one tag, in order."""
    foreign: bool
    """Whether the sentence is in another language than English."""

    @property
    def head_final(self) -> bool:
        """Whether its language names a landmark before the subject, as Chinese and Japanese do."""
        return bool(re.search("[\u3040-\u9fff\uac00-\ud7af]", self.text))


def tag(sentences: Sequence[str]) -> list[Tagged]:
    tags, _ = _weights()
    tagged = []
    texts = [plain(sentence) for sentence in sentences]
    for text, tokens in zip(texts, encode(texts, LAYERS), strict=True):
        logits = _network(tokens.states.reshape(len(tokens.states), -1))[1:-1]
        words = []
        for rows in _words(tokens.pieces):
            word = "".join(tokens.pieces[rows])
            if (
                word[0] in "的の"
            ):  # This particle parts two words, though it shares a piece with one.
                words.append(Span(FILLER, word[0]))
            if word := word.lstrip("的の"):
                words.append(Span(tags[logits[rows, :-1].mean(0).argmax()], word))
        spans = [
            Span(name, "".join(word.words for word in run).replace("▁", " ").strip())
            for name, run in groupby(words, lambda word: word.tag)
        ]
        tagged.append(Tagged(text, spans, bool(logits[:, -1].sum() > 0)))
    return tagged


def plain(sentence: str) -> str:
    """Lower case, with no quotes, brackets or control characters, and marks set apart."""
    text = (
        unicodedata.normalize("NFKC", sentence)
        .lower()
        .replace("\u2019", "'")
        .replace("-and-", " and ")
    )
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)  # A terminal's colour codes.
    text = re.sub(r"""(?<!\w)'|'(?!\w)|["“”\u2018«»„()\[\]{}<>*_`\\\x00-\x1f]""", " ", text)
    return " ".join(re.sub(r"([,;/&])", r" \1 ", text).split())


def _words(pieces: list[str]) -> list[slice]:
    """Pieces join the word before them, unless a space or a mark comes between."""
    starts = [
        index
        for index, piece in enumerate(pieces)
        if not index
        or piece[0] == "▁"
        or UNSPACED.match(piece)
        or piece in ".?!:"
        or pieces[index - 1] == "'"
        or "".join(pieces[max(index - 2, 0) : index]) == "▁non-"
    ]
    return [slice(*ends) for ends in zip(starts, [*starts[1:], len(pieces)], strict=False)]


def _network(states: Array) -> Array:
    """A logit for each piece and tag, and last one for "this is not English"."""
    _, weights = _weights()
    x = states @ weights["enter.weight"].T + weights["enter.bias"]
    for index, step in enumerate(DILATIONS):
        padded = np.pad(np.maximum(x, 0), ((step, step), (0, 0)))
        kernel = weights[f"mix.{index}.weight"]
        taps = (padded[tap * step :][: len(x)] @ kernel[..., tap].T for tap in range(3))
        x = x + sum(taps) + weights[f"mix.{index}.bias"]
    return np.maximum(x, 0) @ weights["leave.weight"].T + weights["leave.bias"]


@cache
def _weights() -> tuple[list[str], dict[str, Array]]:
    with safe_open(WEIGHTS, "np") as file:
        names = file.keys()
        weights = {name: file.get_tensor(name).astype(np.float32) for name in names}
        return file.metadata()["tags"].split(","), weights
