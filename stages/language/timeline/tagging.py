"""Cutting a sentence into the idioms of `timeline.toml`, and the words between them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stages.language.grammar.cursor import Cursor, conditions_for, is_a, is_adjective_verb, is_mover
from stages.language.grammar.heads import name_end
from stages.language.grammar.nominals import POSSESSIVES
from stages.language.grammar.quantities import quantity, seconds_in
from stages.language.lexicon.patterns import is_someone
from stages.language.lexicon.words import Word
from stages.language.tree import Bearing, For, Rank

_WAYS = ("leftward", "rightward", "upward", "downward", "towards")
_ADVERBS = ("Motion", "Bearing", "Place", "During", "Rank")
"""The general grammar's idioms that say how, where or when."""
_ALSO_VERBS = ("drop", "skip", "ignore", "bar")
"""These make an exception only where they open a clause."""
_NOMINALS = {"crossing": True, "exit": False, "entrance": False, "entry": False}
"""Names that may say what is done at the place before them, and whether that is a line."""


@dataclass(frozen=True)
class Place:
    name: str
    words: list[str]
    is_line: bool


@dataclass(frozen=True)
class Token:
    tag: str
    """The first word of a key of `[timeline]`; or "place", "condition", "duration", "repeats",
    "within", or "words" for what no idiom covers. Words that describe have the value True."""
    value: Any
    words: tuple[Word, ...]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


def tagged(words: Sequence[Word], places: Sequence[Place]) -> list[Token]:
    marked, named = _with_places(words, places)
    cursor, tokens = Cursor(marked), list[Token]()
    while not cursor.done:
        start = cursor.at
        tag, value = ("place", named[start]) if start in named else _idiom(cursor, tokens)
        cursor.at = max(cursor.at, start + 1)
        tokens.append(Token(tag, value, tuple(marked[start : cursor.at])))
    return _with_ordinals(_without_loose_prepositions(tokens))


def _with_places(
    words: Sequence[Word], places: Sequence[Place]
) -> tuple[list[Word], dict[int, Place]]:
    """With each name made one word. A name such as "exit" may be a verb beside another place."""
    texts, marked, named, at = [word.text for word in words], list[Word](), dict[int, Place](), 0

    cursor = Cursor(words)

    def place_at(start: int) -> Place | None:
        found = (p for p in places if p.words and texts[start : start + len(p.words)] == p.words)
        return max(found, key=lambda place: len(place.words), default=None)

    def is_nominal(place: Place | None, after: Place | None) -> bool:
        return bool(place and after and _NOMINALS.get(" ".join(place.words)) == after.is_line)

    while at < len(words):
        place, rest = place_at(at), texts[at + 1 : at + 3]
        if place and place.words[0] in _NOMINALS and len(place.words) == 1:
            beyond = at + 1 + (rest[:1] in (["from"], ["of"], ["by"]))
            taken = place_at(beyond + (texts[beyond : beyond + 1] == ["the"]))
            is_done = (
                texts[at] == "crossing"
                and at
                and is_mover(words[at - 1].kind)
                and any(map(place_at, range(at + 1, at + 7)))
            )
            is_verb = (
                rest[:1] == ["it"]
                or is_done
                or (taken and (texts[at] == "crossing" or not is_nominal(place_at(at + 1), place)))
            )
            is_verb = is_verb and (texts[at - 1 : at] != ["the"] or beyond > at + 1)
            if is_verb or is_nominal(place, named.get(len(marked) - 1)):
                place = None
        elif place and len(place.words) == 1 and not _is_meant_as_a_name(cursor, at, bool(named)):
            place = None
        if place:
            named[len(marked)] = place
        marked.append(Word("@line" if place.is_line else "@zone") if place else words[at])
        at += len(place.words) if place else 1
    return marked, named


def _is_meant_as_a_name(cursor: Cursor, at: int, follows_a_place: bool) -> bool:
    """A name such as "A" or "north" is also an ordinary word, unless it is led in as a place."""
    if not cursor.has("words.article", "words.preposition", "ways", "adjectives", at=at):
        return True
    before = at - 1 - (cursor[at - 1].text == "the")
    lead = cursor.meaning("timeline", before)
    is_led = lead.startswith("prep") or lead in (
        "verb entering",
        "verb leaving",
        "verb crossing",
        "verb in",
    )
    is_led |= follows_a_place and cursor[before].text in ("and", "or")
    describes = cursor[at + 1].senses or cursor.has("adjectives", at=at + 1)
    is_called_one = {cursor[at - 1].text, cursor[at + 1].text} & {"zone", "area", "line"}
    return bool(is_called_one or (is_led and not describes))


def _idiom(cursor: Cursor, before: Sequence[Token]) -> tuple[str, Any]:
    """Step over the longest idiom here."""
    start = cursor.at
    if _is_bodily(cursor):
        cursor.take("bodily")
        return "words", None
    if _is_on_the_spot(cursor):
        cursor.take("on_the_spot")
        return "words", None
    if _is_done_to_a_thing(cursor):
        return "words", None
    table = max(_tables(cursor, before), key=cursor.end)
    end, name = cursor.end(table), name_end(cursor, start)
    if cursor.meaning("phrases").startswith("Count") and cursor.end("phrases") > end:
        name = cursor.end("phrases")  # "On their own".
    is_animal = end == start + 1 and is_mover(cursor.word.kind) and not cursor.has("words.idle")
    is_part = cursor[start - 1].text in POSSESSIVES and is_a(cursor.word.kind, "head")
    is_name = name > max(end, start + 1) or (is_animal and "visit" not in cursor.word.text)
    is_done = cursor.word.text in _ALSO_VERBS and before and before[-1].tag != "joint"
    if (
        not end
        or is_name
        or is_part
        or is_done
        or _is_a_side(cursor)
        or is_adjective_verb(cursor, end - 1)
    ):
        cursor.at = max(name, start + 1)
        return "words", None
    if table == "quantities":
        measure = quantity(cursor)
        if isinstance(measure, For):
            return "duration", measure
        return ("condition", [measure]) if measure else ("adverb", "always")
    meaning, words = cursor.take(table), cursor.words[start:end]
    if table == "gaps":
        return "within", seconds_in(words)
    if table in ("repeats", "tallies"):
        n = int(next((word.number for word in words if word.number), 0))
        bounds = (re.fullmatch(r"(n?)([-+]?\d*)", bound) for bound in meaning.split(", "))
        return "repeats", [b and n * bool(b[1]) + int(b[2] or 0) for b in bounds]
    if table.startswith("words."):
        return "filler", None
    if meaning[0].isupper():
        return "condition", conditions_for(meaning)
    if words[-1].text == "behind" and _is_place(cursor, end):
        return "prep", "other"
    tag, _, value = meaning.partition(" ")
    return tag, value


def _is_bodily(cursor: Cursor) -> bool:
    """Whether a verb of `[bodily]` is said of a person or an animal. A car "sits" in a bay."""
    end = cursor.end("bodily")
    if (
        not end
        or _is_place(cursor, end)
        or (cursor[end - 1].text, cursor[end].text) == ("up", "to")
    ):
        return False
    for word in reversed(cursor.words[: cursor.at]):
        if is_mover(word.kind) or is_someone(word):
            return not is_a(word.kind, "vehicle") and any(w.text[0] == "@" for w in cursor.words)
    return False


def _is_on_the_spot(cursor: Cursor) -> bool:
    end = cursor.end("on_the_spot")
    return (
        bool(end) and cursor[end].text in ("in", "on", "at", "near") and _is_place(cursor, end + 1)
    )


def _is_done_to_a_thing(cursor: Cursor) -> bool:
    """Whether it is the "taken" of "a parcel taken from the porch"."""
    nouns = [word.kind for word in cursor.words[: cursor.at] if word.kind]
    return cursor.word.text == "taken" and bool(nouns) and not is_mover(nouns[-1])


def _is_a_side(cursor: Cursor) -> bool:
    """Whether "left" is as in "the left parked car" or "parked left", and is no verb."""
    at, before = cursor.at, cursor[cursor.at - 1].text
    describes = cursor.next.senses or cursor.has("adjectives", at=at + 1)
    opens = before in ("", "the", "a", "any", "all") and not cursor.has("words.us", at=at + 1)
    closes = before in ("top", "bottom", "upper", "lower", "parked")
    return cursor.word.text == "left" and (closes or (opens and bool(describes)))


def _tables(cursor: Cursor, before: Sequence[Token]) -> Iterator[str]:
    """Those whose idioms may stand here. The earlier wins a tie."""
    last = before[-1] if before else None
    way = conditions_for(cursor.meaning("ways") or "nothing")
    if way and (isinstance(way[0], Bearing) or getattr(way[0], "how", "") in _WAYS):
        after_verb = last and last.tag == "verb" and last.value in ("going", "moving")
        is_plain = cursor.end("ways") > cursor.at + 1 and cursor.word.text != "at"
        if after_verb or is_plain or isinstance(way[0], Bearing):
            yield "ways"
    counted = cursor.end("tallies")
    if _is_place(cursor, counted) or (counted and cursor.has("words.occasion", at=counted)):
        yield "tallies"
    if cursor.word.text in ("within", "inside"):
        yield "gaps" if cursor.end("gaps") >= cursor.end("quantities") else "quantities"
    yield from ("repeats", "quantities", "timeline", "gaps")
    yield from ("words.auxiliary", "words.relative", "words.idle")
    if not last or last.tag != "deny":  # "Does not look at the camera" asks for nothing.
        yield "words.asking"
    end = cursor.end("phrases")
    leads_to_a_place = _is_place(cursor, end) or _is_place(
        cursor, cursor.end("words.preposition", end)
    )
    of_the_view = re.match("Motion: (enter|leav|return|mov|across)", cursor.meaning("phrases"))
    if cursor.meaning("phrases").startswith(_ADVERBS) and not (of_the_view and leads_to_a_place):
        yield "phrases"
    if cursor.meaning("adjectives").startswith(_ADVERBS):
        yield "adjectives"


def _is_place(cursor: Cursor, at: int) -> bool:
    return bool(at) and cursor[at + (cursor[at].text == "the")].text.startswith("@")


def _without_loose_prepositions(tokens: list[Token]) -> list[Token]:
    """One counts before a place, or as a verb's particle. "In a red coat" describes an object."""
    kept = list(tokens)
    for at, token in enumerate(tokens):
        if token.tag != "prep":
            continue
        later = (t for t in tokens[at + 1 :] if t.tag not in ("filler", "adverb", "deny", "prep"))
        following = next((t.tag for t in later), "")
        if following == "words":
            names_the_subject = not any(t.tag == "words" for t in tokens[:at])
            is_agent = names_the_subject and token.text in ("by", "for", "from", "out of")
            kept[at] = replace(token, tag="filler" if is_agent else "words")
        elif token.text in ("to", "for", "on") and following != "place":
            kept[at] = replace(token, tag="filler")
    return kept


def _with_ordinals(tokens: list[Token]) -> list[Token]:
    """Read "first two", "two earliest" and "second earliest" as one rank each."""
    kept: list[Token] = []
    for token in tokens:
        pair = [*kept[-1:], token]
        ranks = [t.value[0] for t in pair if t.tag == "condition" and isinstance(t.value[0], Rank)]
        counts = [int(t.words[0].number or 0) for t in pair if t.tag == "words"]
        if len(ranks) == 2 and ranks[0].by == "first":
            rank = replace(ranks[0], by=ranks[1].by)
        elif len(ranks) == 1 and counts and counts[0] > 1:
            rank = Rank(ranks[0].by, 1, counts[0])
        else:
            kept.append(token)
            continue
        kept[-1] = Token("condition", [rank], pair[0].words + token.words)
    return kept
