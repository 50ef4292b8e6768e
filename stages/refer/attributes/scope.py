"""Which sentences a product of attributes can answer."""

from collections.abc import Collection, Sequence

import numpy as np

from stages.common.boxes import Array
from stages.common.models.encoders import embed_meanings
from stages.refer.attributes.words import words_of
from stages.refer.language import read
from stages.refer.language.phrases import Item, Phrase

_FAMILIAR = 0.7
"""The cosine with a training word from which a new word is taken for its synonym."""
_COMPARISONS = {"nearest", "farthest", "largest", "smallest"}


def in_scope(sentences: Sequence[str], taught: Collection[str]) -> Array:
    """Whether each sentence was taught, or only lists attributes in words like those taught."""
    new = [sentence for sentence in sentences if sentence not in taught]
    known = set(words_of(" ".join(taught)))
    strange = set()
    if unknown := sorted(set(words_of(" ".join(new))) - known):
        likeness = (embed_meanings(unknown) @ embed_meanings(sorted(known)).T).max(1, initial=0)
        strange = {word for word, near in zip(unknown, likeness, strict=True) if near < _FAMILIAR}
    readings = dict(zip(new, read(new), strict=True)) if new else {}
    return np.array([s in taught or _is_list(readings[s], strange) for s in sentences])


def _is_list(phrases: Sequence[Phrase], strange: set[str]) -> bool:
    if len(phrases) > 1 or any(len(choices) > 1 for choices in phrases[0].demands):
        return False
    return all(_is_attribute(item, strange) for (item,) in phrases[0].demands)


def _is_attribute(item: Item, strange: set[str]) -> bool:
    if item.negated or item.tag in _COMPARISONS or strange & set(words_of(item.words)):
        return False
    # "With a bag" and "who are men" describe the object itself. Other landmarks make a relation.
    return not item.other or (item.tag in ("with", "is") and _is_list([item.other], strange))
