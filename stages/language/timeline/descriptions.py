"""Keeping a description whole in a sentence that names a place.

"Top", "takes" and "behind" are idioms of places and times, but not in "a girl in a purple top takes
a parcel from behind the bins". Such words go to the general grammar together, so that they mean
what they would without the place.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from stages.language.grammar.cursor import Cursor
from stages.language.timeline.runs import nouns_in, only_names, with_runs
from stages.language.timeline.tagging import Token
from stages.language.tree import Bearing, During, Motion, Place, Rank, Speed

_EXACT = "place", "duration", "repeats", "within", "except"
_ORDERS = "then", "before", "after", "while", "until", "behind"
_PASSING = "entering", "leaving", "crossing"
_WHERE = "in", "at", "near"
_SLIGHT = "filler", "adverb"


def with_descriptions(tokens: Sequence[Token]) -> Iterator[Token]:
    """Between the words of place and time, make one token of all that describes an object."""
    tokens, is_named = _with_the_place_behind(tokens), False
    end = 0
    for is_exact, marks in groupby(_exact(tokens)):
        start, end = end, end + len([*marks])
        own = tokens[start:end]
        may_name = not is_named or tokens[start - 1].tag in ("joint", "except")
        if is_exact or not _describes(own, is_named, may_name):
            yield from own
        else:
            first, stop = _start(own, may_name), _stop(own, tokens[end:])
            words = tuple(word for token in own[first:stop] for word in token.words)
            yield from (*own[:first], Token("words", True, words), *own[stop:])
        is_named |= any(map(_names, own))


def _with_the_place_behind(tokens: Sequence[Token]) -> Sequence[Token]:
    """Turn "in the yard, who sits for a minute" into "who sits in the yard for a minute"."""
    places = [at for at, token in enumerate(tokens) if token.tag == "place"]
    is_fronted = tokens[0].value in _WHERE and _lead(tokens, places[0]) == 0
    place, rest = tokens[: places[0] + 1], tokens[places[0] + 1 :]
    rest = rest[1:] if rest and rest[0].text == "," else rest
    if not is_fronted or len(places) > 1 or any(t.tag in ("deny", "except") for t in rest):
        return tokens
    at = next((at for at, token in enumerate(rest) if _is_exact(token, False)), len(rest))
    return [*rest[:at], *place, *rest[at:]] if any(map(_names, rest[:at])) else tokens


def _exact(tokens: Sequence[Token]) -> list[bool]:
    """Whether each token is about a place, a time or an order."""
    passes = any(_passes(tokens, at) for at, token in enumerate(tokens) if token.tag == "place")
    marks = [_is_exact(token, passes) for token in tokens]
    for at in (at for at, token in enumerate(tokens) if token.tag == "place"):
        lead = _lead(tokens, at)
        first = lead if lead >= 0 and tokens[lead].tag == "prep" else lead + 1
        marks[first:at] = [True] * (at - first)
        if first == lead and _passes(tokens, at) and (denial := _denial_of_a_verb(tokens[:lead])):
            marks[denial] = True  # Whoever "never runs through the gate" need not go through it.
    for at in (at for at, token in enumerate(tokens) if at and token.tag == "repeats"):
        is_noun = at > 1 and Cursor(tokens[at - 2].words).has("words.article")
        is_action = tokens[at - 1].tag == "words" and tokens[at - 1].words[-1].is_verb
        marks[at] = is_noun or at == 1 or not is_action  # "Waves twice in the yard" is there once.
    return _with_parting_commas(tokens, marks)


def _with_parting_commas(tokens: Sequence[Token], marks: list[bool]) -> list[bool]:
    """Also mark those of "except buses, cars" and of "the bus leaves, which cars"."""
    opener = ""
    for at, token in enumerate(tokens):
        if token.text == ",":
            asks = tokens[at + 1 : at + 2] and tokens[at + 1].tag in _SLIGHT
            marks[at] = opener in ("joint", "except") or bool(asks and _asks_anew(tokens[at + 1 :]))
        opener = token.tag if marks[at] and token.text != "," else opener * (not marks[at])
    return marks


def _denial_of_a_verb(tokens: Sequence[Token]) -> int | None:
    """The position of the "never" in tokens that end as "never throws a ball"."""
    at = max(
        (n for n, token in enumerate(tokens) if token.tag not in ("words", *_SLIGHT)), default=0
    )
    cursor = Cursor([word for token in tokens[at + 1 :] for word in token.words])
    is_done = cursor.word.is_verb and not cursor.has(
        "verbs.wearing", "verbs.carrying", "verbs.with"
    )
    return at if is_done and tokens[at].tag == "deny" else None


def _asks_anew(tokens: Sequence[Token]) -> bool:
    """Whether they open with a request or a question, and name an object next."""
    named = next((token for token in tokens if token.tag not in _SLIGHT), tokens[0])
    is_article = Cursor(tokens[0].words).has("words.article") and tokens[0].text[:2] != "wh"
    return named.tag == "words" and not is_article and bool(nouns_in(named.words))


def _is_exact(token: Token, passes: bool) -> bool:
    """One thing is "behind" another in time only if they pass a place."""
    if token.tag == "condition":
        return isinstance(token.value[0], During | Speed | Bearing)
    if token.tag == "joint" and token.value in _ORDERS:
        return passes or Cursor(token.words).end("in_space") < len(token.words)
    return token.tag in _EXACT


def _lead(tokens: Sequence[Token], at: int) -> int:
    """The position of the preposition, verb or other word that leads to a token, or -1."""
    return next((n for n in reversed(range(at)) if tokens[n].tag not in _SLIGHT), -1)


def _passes(tokens: Sequence[Token], at: int) -> bool:
    """Whether something goes to, from or through the place at a position."""
    lead = tokens[_lead(tokens, at)]
    return lead.tag != "prep" or lead.value in ("to", "from", "via")


def _describes(tokens: Sequence[Token], is_named: bool, may_name: bool) -> bool:
    """Whether they hold more than idioms and plain names, or a name that is a verb's object."""
    runs = list(with_runs([*tokens]))
    if not is_named and runs and runs[0].text.startswith("with the "):
        return False  # "With the bus in the yard, who crosses?"
    said = {type(token.value[0]) for token in runs if token.tag == "condition"}
    if said >= {Rank, Motion} and not any(token.tag == "verb" for token in runs):
        return any(map(_names, runs[:-1]))  # "The second car from the left".
    for at, run in ((at, run) for at, run in enumerate(runs) if run.tag == "words"):
        if not ((nouns := nouns_in(run.words)) and all(map(only_names, nouns))):
            return True
        follows_a_name = any(map(_names, runs[:at])) or not may_name
        follows_a_name |= is_named and Cursor(run.words).has("words.article")
        if any(token.tag == "joint" and token.value in _ORDERS for token in runs[:at]):
            return True
        if follows_a_name and (lead := _lead(runs, at)) >= 0 and _may_govern(runs[lead]):
            is_adjective = lead and runs[lead - 1].text == "the" and runs[lead].tag == "verb"
            if not is_adjective:  # "The remaining people".
                return True
    return False


def _names(token: Token) -> bool:
    return token.tag == "words" or token.value == "person"


def _may_govern(token: Token) -> bool:
    is_how = token.tag == "condition" and isinstance(token.value[0], Place | Motion)
    return is_how or token.tag in ("verb", "prep") or token.value in (*_ORDERS, "without")


def _start(tokens: Sequence[Token], may_name: bool) -> int:
    """After the joints, and after a verb that takes its place from another clause."""
    first = next(at for at, token in enumerate(tokens) if token.tag == "words")
    for at in reversed(range(first)):
        token = tokens[at]
        borrows = token.tag == "verb" and token.value in (*_PASSING, "in", "same")
        has_no_object = Cursor(tokens[at + 1].words).has("words.preposition", "verbs.without")
        borrows &= has_no_object and not may_name
        borrows |= token.tag == "verb" and tokens[at + 1].text == "by"  # "Yard entries by people".
        if borrows or (
            token.tag == "joint" and token.value != "without" and token.value not in _ORDERS
        ):
            return at + 1
    return int(tokens[0].text in ("zone", "area", "line") and not may_name)


def _stop(tokens: Sequence[Token], later: Sequence[Token]) -> int:
    """Before the verb or the denial that belongs to the next place or time."""
    last = max(at for at, token in enumerate(tokens) if token.tag == "words")
    is_where = bool(later) and later[0].tag == "prep" and later[0].value in _WHERE
    for at, token in enumerate(tokens[last + 1 :], last + 1):
        is_rank = token.tag == "condition" and isinstance(token.value[0], Rank)
        is_last = at == len(tokens) - 1
        goes = token.value in (*_PASSING, "going") and is_where
        goes &= not (is_last and Cursor(token.words).has("plain"))
        if is_rank or token.tag in ("deny", "joint") or (token.tag == "verb" and not goes):
            return _lead(tokens, at) + 1 if token.tag != "joint" else at
    return len(tokens)
