"""Putting idioms into plainer words, before the grammar sees them."""

from collections.abc import Collection

from stages.language.lexicon.patterns import longest
from stages.language.lexicon.words import Word

_LEADS = "words.asking", "words.article"


def paraphrased(words: list[Word], zone_words: Collection[str]) -> list[Word]:
    """A site's names stay as they are.

    >>> [word.text for word in paraphrased([*map(Word, "was there a fight".split())], ())]
    ['was', 'there', 'a', 'people', 'fighting']
    """
    opening = 0
    while lead := next(filter(None, (longest(table, words, opening) for table in _LEADS)), None):
        opening = lead[1]
    plain, at = list[Word](), 0
    while at < len(words):
        found = longest("paraphrases", words, at) or (at == opening and _event(words, at))
        if not found or any(word.text in zone_words for word in words[at : found[1]]):
            plain.append(words[at])
            at += 1
        else:
            plain += map(Word, found[0].split())
            at = found[1]
    return plain


def _event(words: list[Word], at: int) -> tuple[str, int] | None:
    """Only as the last word, or before a preposition: a "crash barrier" is no crash."""
    found = longest("events", words, at)
    stands_alone = found and (found[1] == len(words) or longest("words.placing", words, found[1]))
    return found if stands_alone else None
