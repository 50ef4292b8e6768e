"""Words that the parser cannot use: typos to correct, gibberish, names, and what cannot be seen."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from string import ascii_lowercase

from stages.kinds import senses
from stages.language.lexicon.dictionary import entry, is_pronounceable
from stages.language.lexicon.patterns import FOLDER, longest, vocabulary
from stages.language.lexicon.words import Word

_LIKELY_TYPO = 20
"""How much likelier a swap or a wrong doubling of letters is than any other typo."""
_KNOWN_WORD = 20
"""How much likelier a word of rmot's vocabulary is than another that is as frequent."""
_CLEAR_LEAD = 4  # The best correction must be this many times as likely as the next.
_LONGEST = 25  # Letters. A longer word is not corrected.
_COMMON = 5000
"""The least count in the corpus for a correction from outside rmot's vocabulary."""
_GIBBERISH = "It is not a word that rmot knows. Check its spelling, or say it in English."
_NAME = "rmot does not know who anyone is. Say how they look."
_BEFORE_A_NAME = (
    "is", "find", "show", "me", "follow", "track", "to", "with", "behind", "near", "and",
)  # fmt: skip


def is_word(word: str) -> bool:
    return bool(in_vocabulary(word) or entry(word) or word in _new_words())


def corrected(word: str) -> str:
    """The word that was clearly meant, or else the word itself.

    >>> corrected("rde"), corrected("ride"), corrected("hoodie")
    ('red', 'ride', 'hoodie')
    """
    if (
        len(word) not in range(3, _LONGEST)
        or not (word.isascii() and word.isalpha())
        or is_word(word)
        or (word.endswith("y") and len(word) > 4 and entry(word[:-1]))  # "Spikey".
    ):
        return word
    odds: dict[str, float] = defaultdict(float)
    for other, weight in _one_edit_away(word):
        found = entry(other)
        count = found.frequency if found else 0
        if len(word) == 3 and weight == 1:  # Nearly any three letters are one away from a word.
            continue
        if in_vocabulary(other):
            odds[other] = max(odds[other], weight * _KNOWN_WORD * max(count, _COMMON))
        elif count >= _COMMON:
            odds[other] = max(odds[other], weight * count)
    best, second, *_ = [*sorted(odds, key=odds.__getitem__, reverse=True), "", ""]
    return best if best and odds[best] >= _CLEAR_LEAD * odds[second] else word


def is_gibberish(word: str) -> bool:
    """Whether it cannot be English. Up to three letters may be initials, as on a van."""
    if not word.isalpha() or len(word) <= 3 or is_word(word) or is_pronounceable(word):
        return False
    cuts = range(4, min(len(word) - 3, _LONGEST))
    return not any(entry(word[:cut]) and entry(word[cut:]) for cut in cuts)  # "Waterskiing".


def in_vocabulary(word: str) -> bool:
    found = entry(word)
    forms = {word, *(found.lemmas.values() if found else ())}
    return bool(forms & vocabulary() or senses(word))


def _one_edit_away(word: str) -> list[tuple[str, int]]:
    """The words one typo away, each with its weight. Few people mistype a first letter."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    likely = [word[1] + word[0] + word[2:]]
    likely += [a + b[1] + b[0] + b[2:] for a, b in cuts if len(b) > 1]
    likely += [a + a[-1] + b for a, b in cuts] + [a + b[1:] for a, b in cuts if b[:1] == a[-1]]
    drops = (0, 1) if len(word) > 4 else (0,)  # A short word with a wrong letter is anyone's guess.
    other = [a + b[1:] for a, b in cuts if b]
    other += [a + c + b[drop:] for a, b in cuts for c in ascii_lowercase for drop in drops]
    typos = [(each, _LIKELY_TYPO) for each in likely] + [(each, 1) for each in other]
    return [(each, weight) for each, weight in typos if entry(each) or each in vocabulary()]


@cache
def _new_words() -> frozenset[str]:
    """Words that are newer than the dictionary."""
    words = (FOLDER / "new_words.txt").read_text("utf-8").split()
    return frozenset(word + ending for word in words for ending in ("", "s"))


def capitalised_names(sentence: str) -> set[str]:
    """The words of "Ada Lovelace" or "where is Priya", but not "the Porsche" or "a Dacia van"."""
    names: set[str] = set()
    for found in re.finditer(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)*\b", sentence):
        words = found[0].lower().split()
        before = re.findall(r"\w+", sentence[: found.start()].lower())[-1:]
        after = re.findall(r"\w+", sentence[found.end() :].lower())[:1]
        placed = before[0] in _BEFORE_A_NAME if before else len(words) > 1
        known = senses(found[0]) or any(map(senses, after))
        if placed and not known and not any(map(_is_ordinary, words)):
            names.update(words)
    return names


def brands(sentence: str) -> set[str]:
    """The "NYPD" of "an NYPD car" and the "Touran" of "a grey Touran", which are no typos."""
    is_styled = sentence.isupper() or sentence.istitle()
    found = [] if is_styled else re.findall(r"\b[A-Z]{2,5}\b|(?<=\w )[A-Z][a-z]+\b", sentence)
    return {word.lower() for word in found}


def _is_ordinary(word: str) -> bool:
    found = entry(word)
    return in_vocabulary(word) or bool(found and found.lemmas)


def checked_word(word: str, names: Collection[str]) -> Word:
    return Word(word, _NAME if word in names else _GIBBERISH if is_gibberish(word) else "")


def with_unjudged(words: list[Word], zone_words: Collection[str]) -> list[Word]:
    """The words, with each idiom of `[unjudged]` made into one word that carries its reason."""
    found: list[Word] = []
    at = 0
    while at < len(words):
        reason, end = longest("unjudged", words, at) or ("", at + 1)
        texts = [word.text for word in words[at:end]]
        named = end < len(words) and senses(" ".join([*texts, words[end].text]))  # "Tom cat".
        is_asking = texts[0] == "want" and at and words[at - 1].text in ("i", "we")
        if not reason or named or is_asking or texts[-1] in zone_words:
            word, end = words[at], at + 1
        else:
            word = Word(" ".join(texts), reason)
        if word.reason and found and found[-1].reason == word.reason:
            word = Word(f"{found.pop().text} {word.text}", word.reason)
        found.append(word)
        at = end
    return found
