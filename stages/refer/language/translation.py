"""Putting another language's sentence into English, word by word, and then into English order.

A file in `glossaries/` maps English to a language's words and phrases, which "|" parts. "*" stands
for an ending of up to three letters. Accents are ignored.
"""

import re
import tomllib
import unicodedata
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from stages.refer.language.alignment import aligned
from stages.refer.language.dictionary import entry
from stages.refer.language.typos import corrected, is_ours, is_word
from stages.refer.language.words import Word

FOLDER = Path(__file__).with_name("glossaries")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_OF = ("的", "の")
"""These end what is said of the noun that follows."""
_SIDES = {"on the left": "left of", "on the right": "right of"}
_UNTRANSLATED = "rmot cannot put it into English. Say it in English."
_ENDING, _LONGEST_PHRASE = 3, 6


class Gloss(NamedTuple):
    text: str
    sort: str
    """A table of the glossary, or "unknown" for a word that is still as it was written."""


class Glossary(NamedTuple):
    order: str
    phrases: dict[str, list[tuple[list[str], Gloss]]]
    """By their first letter."""


def in_english(typed: list[str], names: set[str]) -> list[Word] | None:
    """The English words, or None if they are English already. `names` stay as they are."""
    foreign = [word for word in typed if word not in names and not word[0].isdigit()]
    english = sum(map(_englishness, foreign))
    if english >= 0.8 * len(foreign):
        return None
    scored = [(_glossed(typed, glossary, names), glossary.order) for glossary in _glossaries()]
    glosses, order = max(scored, key=lambda each: -_unknown_letters(each[0]))
    covered = 1 - _unknown_letters(glosses) / sum(map(len, typed))
    letters = sum(len(word) * _englishness(word) for word in typed) / sum(map(len, typed))
    if covered <= max(letters, 0.15):
        plain = all(word.isascii() for word in typed)
        if letters > 0.4 or (
            plain and (len(foreign) == 1 or all(is_word(corrected(w)) for w in foreign))
        ):
            return None
        glosses, order = (
            [Gloss(w, "name" if w in names else "unknown") for w in typed],
            "noun first",
        )
    glosses = _with_rare_words(glosses, typed)
    glosses = _noun_last(glosses) if order == "noun last" else glosses
    glosses = _noun_first(glosses) if order == "noun first" else glosses
    return [
        Word(word, _UNTRANSLATED * (gloss.sort == "unknown"))
        for gloss in glosses
        for word in gloss.text.split()
    ]


def _englishness(word: str) -> float:
    """The dictionary also lists words such as "la" and "rouge"."""
    if is_ours(word) or not word[0].isalpha() or ("-" in word and word.isascii()):
        return 1
    found = entry(word)
    return 0.8 if found and found.lemmas else 0.4 * is_word(word)


def _unknown_letters(glosses: list[Gloss]) -> int:
    return sum(len(gloss.text) for gloss in glosses if gloss.sort == "unknown")


@cache
def _folded(text: str) -> str:
    if _UNSPACED.match(text):
        return text
    return "".join(
        c for c in unicodedata.normalize("NFD", text.casefold()) if not unicodedata.combining(c)
    )


def _units(words: list[str]) -> list[str]:
    """Words; but in Chinese and Japanese, which have no spaces, characters."""
    return [unit for word in words for unit in (word if _UNSPACED.search(word) else [word])]


@cache
def _glossaries() -> list[Glossary]:
    found = []
    for file in sorted(FOLDER.glob("*.toml")):
        tables = tomllib.loads(file.read_text("utf-8"))
        glossary = Glossary(tables.pop("order"), {})
        for sort, table in tables.items():
            for english, phrases in table.items():
                for phrase in phrases.split("|"):
                    units = _units(phrase.split())
                    glossary.phrases.setdefault(_folded(units[0][0]), []).append(
                        (units, Gloss(english, sort))
                    )
        found.append(glossary)
    return found


def _fits(pattern: str, word: str) -> bool:
    stem, word = _folded(pattern.removesuffix("*")), _folded(word)
    return word.startswith(stem) and len(word) - len(stem) <= _ENDING * pattern.endswith("*")


def _glossed(typed: list[str], glossary: Glossary, names: set[str]) -> list[Gloss]:
    units, at = _units(typed), 0
    glosses: list[Gloss] = []
    while at < len(units):
        unit, ahead = units[at], units[at : at + _LONGEST_PHRASE]
        found = [
            # The longest wins, then the one that is spelled just so, then the longest stem.
            (len(phrase), phrase[0] == unit, len(phrase[0].rstrip("*")), gloss)
            for phrase, gloss in glossary.phrases.get(_folded(unit[0]), ())
            if len(phrase) <= len(ahead) and all(map(_fits, phrase, ahead))
        ]
        if found and unit not in names:
            length, *_, gloss = max(found)
        else:
            plain = unit in names or unit in _OF or not unit[0].isalpha()
            length, gloss = 1, Gloss(unit, "name" if plain else "unknown")
        if glosses and gloss.sort == glosses[-1].sort == "unknown" and _UNSPACED.match(unit):
            gloss = Gloss(glosses.pop().text + unit, "unknown")
        glosses.append(gloss)
        at += length
    return glosses


def _with_rare_words(glosses: list[Gloss], typed: list[str]) -> list[Gloss]:
    unknown = [gloss.text for gloss in glosses if gloss.sort == "unknown"]
    english = aligned(" ".join(typed), unknown)
    return [
        Gloss(*english[g.text]) if g.sort == "unknown" and g.text in english else g for g in glosses
    ]


def _noun_first(glosses: list[Gloss]) -> list[Gloss]:
    """From "hat black and white" to "black and white hat"."""
    ordered: list[Gloss] = []
    for at, gloss in enumerate(glosses):
        sorts = [each.sort for each in glosses[at + 1 : at + 2]]
        joins = (
            gloss.text in ("and", "or")
            and sorts == ["adjectives"]
            and at
            and glosses[at - 1].sort == "adjectives"
        )
        follows = ordered and ordered[-1].sort == "nouns"
        ordered.insert(
            len(ordered) - bool(follows and (gloss.sort == "adjectives" or joins)), gloss
        )
    return ordered


def _noun_last(glosses: list[Gloss]) -> list[Gloss]:
    """From "table beside 的 red chair" to "red chair, beside table"."""
    for at, gloss in enumerate(glosses[1:-1], 1):
        if gloss.text in ("and", "or") and glosses[at - 1].sort == "nouns":
            return [*_noun_last(glosses[:at]), gloss, *_noun_last(glosses[at + 1 :])]
    kept = [
        gloss
        for at, gloss in enumerate(glosses)
        if gloss.text != "is"
        and not (gloss.text in _OF and at and glosses[at - 1].sort == "adjectives")
    ]
    asking = kept[:1] if kept and kept[0].text == "find" else []
    parts = [
        list(part) for of, part in groupby(kept[len(asking) :], lambda g: g.text in _OF) if not of
    ]
    if not parts:
        return []
    *said, head = parts
    grammar = [
        at
        for at, gloss in enumerate(head[:-1])
        if gloss.sort == "grammar"
        and gloss.text not in ("a", "the", "all", "and", "or", "not", "two", "three")
    ]
    if grammar:  # There was no 的.
        said, head = [*said, head[: grammar[-1] + 1]], head[grammar[-1] + 1 :]
    return [*head, *(gloss for part in said for gloss in _link_first(part))]


def _link_first(part: list[Gloss]) -> list[Gloss]:
    *rest, last = part
    if rest and rest[-1].sort == "nouns" and last.sort == "grammar":
        return [Gloss(_SIDES.get(last.text, last.text), "grammar"), *rest]
    if part == [Gloss("in front of", "grammar")]:
        return [Gloss("ahead", "grammar")]
    return (
        [Gloss("of", "grammar"), *part]
        if all(g.sort != "grammar" for g in part) and last.sort == "nouns"
        else part
    )
