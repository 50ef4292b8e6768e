"""Telling whether a sentence is English, and if it is not, glossing and reordering its words."""

from itertools import groupby
from typing import Any

from stages.kinds import senses
from stages.language.foreign.alignment import aligned
from stages.language.foreign.glossary import OF, Gloss, glossaries, glossed
from stages.language.lexicon.dictionary import entry
from stages.language.lexicon.unknown_words import corrected, in_vocabulary, is_word
from stages.language.lexicon.words import Word

_UNTRANSLATED = "rmot cannot put it into English. Say it in English."
_SURELY_ENGLISH, _MAYBE_ENGLISH, _MAYBE_GLOSSED = 0.8, 0.4, 0.3
"""Shares of a sentence's letters: in English words, to skip the glossaries, and to stay English
when none fits; and in one glossary's words, to count as its language."""
_SIDES = {"on the left": "left of", "on the right": "right of"}
_BEFORE_THEIR_NOUN = ("a", "the", "all", "and", "or", "not", "two", "three")


def in_english(typed: list[str], names: set[str]) -> list[Word] | None:
    """The English words, or None if they are English already. `names` stay as they are."""
    own = [word for word in typed if word not in names and word[0].isalpha()]
    letters = sum(map(len, own))
    english = sum(len(word) * _englishness(word) for word in own)
    if english >= _SURELY_ENGLISH * letters:
        return None
    options = [(glossed(typed, glossary, names), glossary.order) for glossary in glossaries()]
    glosses, order = min(options, key=lambda option: _unknown_letters(option[0]))
    known = letters - _unknown_letters(glosses)
    if known <= english or (known < _MAYBE_GLOSSED * letters and order != "noun last"):
        if english > _MAYBE_ENGLISH * letters or _is_english_anyway(own):
            return None
        glosses = [Gloss(word, "unknown" if word in own else "name") for word in typed]
        order = "noun first"
        if len(typed[0]) <= 2 < len(typed) and typed[0].isascii():  # An article, as in Swedish.
            glosses[0] = Gloss("a", "grammar")
    reorder: dict[str, Any] = {
        "noun first": _from_noun_first,
        "noun last": _from_noun_last,
        "as English": list,
    }
    return [
        Word(word, _UNTRANSLATED if gloss.word_class == "unknown" else "")
        for gloss in reorder[order](_with_rare_words(glosses, " ".join(typed)))
        for word in gloss.text.split()
    ]


def _englishness(word: str) -> float:
    """From 0 to 1. Not 1 for all in the dictionary, which also lists "la" and "rouge"."""
    if in_vocabulary(word) or ("-" in word and word.isascii()):
        return 1
    if not word.isascii():
        return 0
    found = entry(word)
    return 0.8 if found and found.lemmas else 0.4 * is_word(word)


def _is_english_anyway(words: list[str]) -> bool:
    """Whether they are mostly typos, one rare noun, a kind's name, or a brand before a kind."""
    if not all(word.isascii() for word in words):
        return False
    is_branded = len(words[0]) > 2 and senses(" ".join(words[1:]))
    if len(words) == 1 or is_branded or senses(" ".join(words)):
        return True
    return 2 * sum(in_vocabulary(corrected(word)) for word in words) > len(words)


def _unknown_letters(glosses: list[Gloss]) -> int:
    return sum(len(gloss.text) for gloss in glosses if gloss.word_class == "unknown")


def _with_rare_words(glosses: list[Gloss], sentence: str) -> list[Gloss]:
    english = aligned(sentence, [gloss.text for gloss in glosses if gloss.word_class == "unknown"])
    return [
        Gloss(*english[gloss.text])
        if gloss.word_class == "unknown" and gloss.text in english
        else gloss
        for gloss in glosses
    ]


def _from_noun_first(glosses: list[Gloss]) -> list[Gloss]:
    """From "hat black and white" to "black and white hat"."""
    ordered: list[Gloss] = []
    for at, gloss in enumerate(glosses):
        if gloss.text == "not" and gloss in glosses[max(at - 3, 0) : at]:  # "Ne bouge pas".
            continue
        sides = [each.word_class for each in glosses[max(at - 1, 0) : at + 2 : 2]]
        joins = gloss.text in ("and", "or") and sides == ["adjectives"] * 2
        follows = (
            ordered
            and ordered[-1].word_class == "nouns"
            and (gloss.word_class == "adjectives" or joins)
        )
        ordered.insert(len(ordered) - bool(follows), gloss)
    return ordered


def _from_noun_last(glosses: list[Gloss]) -> list[Gloss]:
    """From "table beside 的 red chair" to "red chair, beside table"."""
    ordered: list[Gloss] = []
    start = 0
    for at, gloss in enumerate(glosses):
        if at and gloss.text in ("and", "or") and glosses[at - 1].word_class == "nouns":
            ordered += [*_noun_to_front(glosses[start:at]), gloss]
            start = at + 1
    return ordered + _noun_to_front(glosses[start:])


def _noun_to_front(glosses: list[Gloss]) -> list[Gloss]:
    kept = [
        gloss
        for before, gloss in zip([Gloss("", ""), *glosses], glosses, strict=False)
        if gloss.text not in ("is", "find")
        and not (gloss.text in OF and before.word_class == "adjectives")
    ]
    parts = [list(part) for of, part in groupby(kept, lambda gloss: gloss.text in OF) if not of]
    *said, head = parts or [[]]
    unmarked = [
        at + 1
        for at, gloss in enumerate(head[:-1])
        if gloss.word_class == "grammar" and gloss.text not in _BEFORE_THEIR_NOUN
    ]
    if unmarked:  # There was no 的.
        said, head = [*said, head[: unmarked[-1]]], head[unmarked[-1] :]
    return [*head, *(gloss for part in said for gloss in _link_first(part))]


def _link_first(part: list[Gloss]) -> list[Gloss]:
    *rest, last = part
    if rest and rest[-1].word_class == "nouns" and last.word_class == "grammar":
        return [Gloss(_SIDES.get(last.text, last.text), "grammar"), *rest]
    if part == [Gloss("in front of", "grammar")]:
        return [Gloss("ahead", "grammar")]
    owns = last.word_class == "nouns" and all(gloss.word_class != "grammar" for gloss in part)
    return [Gloss("of", "grammar"), *part] if owns else part
