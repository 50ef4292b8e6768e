"""Joining tagged words into the runs that name or describe an object."""

from collections.abc import Iterator, Sequence

from stages.language.grammar.cursor import Cursor
from stages.language.grammar.subjects import subjects
from stages.language.lexicon.words import Word
from stages.language.timeline.tagging import Token
from stages.language.tree import Colour, Count, Size, Subject, walk

_ARTICLES = ("the", "a", "an", "our", "my", "this", "all", "every", "each", "any")


def with_runs(tokens: list[Token]) -> Iterator[Token]:
    """Make one run of "the cars and a red van that is dirty". Most other fillers are dropped."""
    at, lead = 0, tuple[Word, ...]()
    while at < len(tokens):
        token, end = tokens[at], at + 1
        if token.tag == "words" and not token.value:
            is_prefixed = at and tokens[at - 1].text == "non"
            end = end if is_prefixed else _end_of_run(tokens, at)
            token = Token("words", None, lead + tuple(w for t in tokens[at:end] for w in t.words))
        lead, at = token.words * (token.text in _ARTICLES), end
        if token.tag != "filler" or token.text in ("is", "are", "'s", "the"):
            yield token


def _end_of_run(tokens: list[Token], start: int) -> int:
    """A comma is inside a run only if that is a list, which has an "and" or an "or" after it."""
    end, has_comma, is_new = start + 1, False, False
    for at, token in enumerate(tokens[end:], end):
        if token.tag == "words" and not (is_new or token.value):
            end = end if has_comma else at + 1
        elif token.text in ("and", "or", "&"):
            has_comma = False
        elif token.text == ",":
            has_comma |= tokens[at - 1].words[-1].is_noun and not tokens[at - 1].words[-1].can_be(
                "JJ"
            )
        elif token.tag == "filler" or token.value == "person":
            is_new |= tokens[at - 1].tag == "joint" and token.text not in _ARTICLES
        else:
            break
    return end


def nouns_in(words: Sequence[Word]) -> list[Subject]:
    """The objects that some words name. There are none if they only say something about one."""
    cursor, first = Cursor(words), words[0]
    leads_on = len(words) == 1 or cursor.has("words.article", "words.preposition", at=1)
    is_verb = first.is_verb and leads_on and not (first.senses and not first.can_be("VBG", "VBZ"))
    is_verb = is_verb and not ((first.kind and first.kind.coco) or cursor.has("pronouns"))
    is_verb = is_verb or (first.text == "who" and len(words) > 1)
    if is_verb or cursor.has("words.preposition", "verbs.wearing", "verbs.carrying"):
        return []
    named = any(word.senses or cursor.has("pronouns", at=at) for at, word in enumerate(words))
    return subjects(cursor) if named or cursor.has("words.article") else []


def only_names(subject: Subject) -> bool:
    """Whether it says no more of an object than its colour, size and number."""
    return all(isinstance(node, Subject | Colour | Size | Count) for node in walk(subject))
