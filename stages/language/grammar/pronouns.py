"""Putting a noun for the "it" of a later clause, where that is not the clause's own subject."""

from stages.language.grammar.cursor import is_a
from stages.language.lexicon.patterns import is_someone
from stages.language.lexicon.words import Word

_OPENERS = "before", "after", "while", "when", "until", "once", "as"
_PLACING = "near", "behind", "beside", "to", "of", "by", "under", "on", "in"


def with_it_named(words: list[Word]) -> list[Word]:
    """The subject's "it" is left, as in "a car that stops before it turns".

    >>> said = [*map(Word, "who gets on the bus before it leaves".split())]
    >>> " ".join(word.text for word in with_it_named(said))
    'who gets on the bus before the bus leaves'
    """
    texts = [word.text for word in words]
    at = texts.index("it") if "it" in texts else 0
    opener = max((n for n in range(at) if texts[n] in _OPENERS), default=0)
    earlier, own = _movers(words[:opener]), _movers(words[opener:at])
    if not earlier:
        return words
    if opener == at - 1 and _is_person(earlier[0]) and not _is_person(earlier[-1]):
        return [*words[:at], Word("the"), earlier[-1], *words[at + 1 :]]
    if own and texts[at - 1] in _PLACING and len(earlier) == 1 and not _is_person(earlier[0]):
        return [*words[:at], Word("a"), earlier[0], *words[at + 1 :]]
    return words


def _movers(words: list[Word]) -> list[Word]:
    return [w for w in words if _is_person(w) or is_a(w.kind, "animal", "vehicle")]


def _is_person(word: Word) -> bool:
    return is_someone(word) or is_a(word.kind, "person")
