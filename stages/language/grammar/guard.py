"""Words that must be read exactly or named as not judged, and never go to a picture model."""

from dataclasses import replace
from typing import Any

from stages.kinds import senses
from stages.language.grammar.cursor import Cursor
from stages.language.lexicon.dictionary import entry
from stages.language.lexicon.words import Word
from stages.language.lexicon.writing import WRITTEN
from stages.language.tree import Action, Look, Setting, Subject, Unjudged

NOT_EXACT = "A picture does not show time, order or negation. Say it another way."
_NO_NOUN = 'Say what to follow, as in "the red car".'
_COMMON = 20_000
"""The count in the dictionary's corpus above which a word that is no listed noun is no name."""


def guarded(node: Any) -> Any:
    """A node of a reading, or what stands in its place."""
    if isinstance(node, Unjudged) and node.reason == WRITTEN:
        return Setting(node.words)
    if isinstance(node, Look | Action | Setting) and _has_exact_word(node.words):
        return Unjudged(node.words, NOT_EXACT)
    if isinstance(node, Subject) and _is_scrap(node.noun):
        return Subject("thing", (Unjudged(node.noun, _NO_NOUN), *node.conditions), caption="thing")
    if isinstance(node, Subject) and _has_exact_word(node.caption):
        return replace(node, caption=node.noun)
    return node


def _has_exact_word(text: str) -> bool:
    cursor = Cursor([Word(word) for word in text.split()])
    return not senses(text) and any(
        cursor.has("words.exact", at=n) for n in range(len(cursor.words))
    )


def _is_scrap(noun: str) -> bool:
    if noun == "thing" or senses(noun):
        return False
    found = entry(noun)
    is_no_noun = (
        found
        and found.frequency > _COMMON
        and ("RB" in found.lemmas or not {"NN", "NNS"} & {*found.lemmas})
    )
    return len(noun) < 3 or bool(is_no_noun) or _has_exact_word(noun)
