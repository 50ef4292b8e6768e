"""Dropping the words that only make a sentence a request: "scan the footage for", "if any"."""

from collections.abc import Collection

from stages.kinds import senses
from stages.language.lexicon.patterns import longest
from stages.language.lexicon.words import Word

_NEW_CLAUSE = {",", ";", "who", "which", "what"}


def without_request(words: list[Word], zone_words: Collection[str]) -> list[Word]:
    """A site's names stay, and so does a sentence that is nothing but a request.

    >>> typed = [*map(Word, "show me clips with dogs , if any".split())]
    >>> [word.text for word in without_request(typed, ())]
    ['dogs']
    """
    start = at = 0
    while at < len(words):
        end = _opening_end(words, at)
        lead = longest("words.asking", words, at) or longest("joints.,", words, at)
        if not (end or lead) or any(word.text in zone_words for word in words[at:end]):
            break
        if lead and lead[1] > end:
            at = lead[1]
        else:
            start = at = end
    closings = (
        at
        for at in range(start + 1, len(words))
        if longest("closings", words, at) == ("request", len(words))
        and not any(word.text in zone_words for word in words[at:])
    )
    return words[start : next(closings, None)] or words


def _opening_end(words: list[Word], at: int) -> int:
    """It is 0 if no request begins here."""
    opening, end = longest("openings", words, at) or ("", 0)
    if opening == "verb":
        asks = _is_asked_for(words, end)
    elif opening == "clause":
        asks = _NEW_CLAUSE.isdisjoint(word.text for word in words[end:])
    else:
        asks = not senses(" ".join(word.text for word in words[at : end + 1]))  # "Pull up bar".
    return end if asks else 0


def _is_asked_for(words: list[Word], at: int) -> bool:
    """Whether the rest is as in "flag the man waving", and not "flag the man is waving"."""
    if not longest("words.asked", words, at):
        return False
    copula = next((n for n in range(at, len(words)) if words[n].text in ("is", "are")), 0)
    if copula and not longest("words.relative", words, copula - 1):
        return False
    doer, verb, *_ = *words[at + 1 : at + 3], Word(""), Word("")
    acts = doer.kind and doer.kind.moves and verb.can_be("VBZ")  # "Flag a boy waves".
    return not acts or bool(senses(f"{doer.text} {verb.text}"))
