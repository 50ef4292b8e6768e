"""Words that must be read exactly or named as not judged, and never go to a picture model."""

from dataclasses import replace
from typing import Any

from stages.kinds import kind_of, senses
from stages.language.grammar.cursor import Cursor
from stages.language.lexicon.dictionary import entry
from stages.language.lexicon.words import Word
from stages.language.lexicon.writing import WRITTEN
from stages.language.tree import Action, Has, Look, Not, Or, Setting, Subject, Unjudged, own_nodes

NOT_EXACT = "A picture does not show time, order or negation. Say it another way."
CHANGED_LOOKS = (
    'What a track has is judged once, for its whole life. Ask who "leaves" or "takes" it.'
)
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
    if isinstance(node, Subject) and (thing := _had_and_not(node)):
        doubt = Unjudged(f"with and without a {thing}", CHANGED_LOOKS)
        node = replace(node, conditions=(*node.conditions, doubt))
    if isinstance(node, Subject) and _has_exact_word(node.caption):
        return replace(node, caption=node.noun)
    return node


def _had_and_not(subject: Subject) -> str | None:
    """The thing of "enters empty-handed and leaves with a box"."""
    nodes = [node for each in subject.conditions for node in own_nodes(each)]
    if any(isinstance(node, Or) for node in nodes):
        return None
    denied = [n for each in nodes if isinstance(each, Not) for n in own_nodes(each.condition)]
    lacked = {
        node.thing.noun for node in denied if isinstance(node, Has) and not node.thing.conditions
    }
    for had in (n for n in nodes if isinstance(n, Has) and not any(n is each for each in denied)):
        is_carried = had.how != "wearing" and kind_of(had.thing.noun).role == "thing"
        if had.thing.noun in lacked or (is_carried and "thing" in lacked):
            return had.thing.noun
    return None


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
