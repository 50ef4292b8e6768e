"""From what a user typed to plain words."""

import re
import unicodedata

from stages.common.sentences import is_emoji
from stages.kinds import senses
from stages.language.lexicon.dictionary import entry
from stages.language.lexicon.patterns import longest, vocabulary
from stages.language.lexicon.rewrites import rewrite
from stages.language.lexicon.words import Word

_TOKEN = re.compile(
    r"\d+(?::\d\d)+|\d+\.\d+|(?<= )'(?:s|re|m|d|ll|ve)\b|o'clock|[,;&]"
    r"|[^\W_][\w\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e]*(?:-\w+)*"
)
_NOT_OF_THE_THING = re.compile(r"\b(face|symbol|sign|emoji|large|medium|heavy)\b")


def tokens(sentence: str) -> list[str]:
    """Words in lower case. Of the punctuation, only commas, semicolons and "&" are left.

    >>> tokens("Where's the light-blue 🚗?!")
    ['where', "'s", 'the', 'light', 'blue', 'automobile']
    """
    text = unicodedata.normalize("NFKC", "".join(map(_named, sentence))).lower()
    text = rewrite(text.replace("i\u0307", "i"))
    return [part for token in _TOKEN.findall(text) for part in _unhyphenated(token)]


def _named(character: str) -> str:
    """A character itself or, for an emoji, its name."""
    if not is_emoji(character):
        return character
    name = unicodedata.name(character, "").lower()
    if name.endswith((" circle", " square")):  # These stand for their colours.
        name = name.rpartition(" ")[0]
    return f" {name if senses(name) else _NOT_OF_THE_THING.sub('', name)} "


def _unhyphenated(token: str) -> list[str]:
    """Split "light-blue" and "slow-moving" into words, but not "hi-vis" or "long-sleeved"."""
    parts = token.split("-")
    if len(parts) == 1 or senses(token) or token in vocabulary():
        return [token]
    if longest("words.part", [Word(parts[-1])], 0):  # "Cross-legged".
        return [token]
    known = [part in vocabulary() or _verb(part) in vocabulary() for part in parts]
    if parts[0] == "non" or all(known) or (all(known[:-1]) and senses(parts[-1])):
        return parts
    return [token]


def _verb(word: str) -> str:
    found = entry(word)
    return found.lemmas.get("VBG", "") if found else ""
