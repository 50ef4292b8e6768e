"""Phrases that place a thing: in a zone, beside another object, or in its surroundings."""

from dataclasses import replace
from typing import Any

from stages.common.kinds import senses
from stages.refer.language.cursor import Cursor
from stages.refer.language.having import having
from stages.refer.language.noun_phrases import ANY_ONE, NounPhrase, noun_phrase, peek
from stages.refer.language.phrases import Host, Phrase
from stages.refer.language.tree import (
    Condition,
    Count,
    InZone,
    Motion,
    Not,
    Relation,
    Setting,
    Subject,
    Then,
    Unjudged,
)
from stages.refer.language.word_classes import is_a, is_mover

_NEEDS_A_TRACK = {
    "nearest", "farthest", "larger", "smaller", "faster", "slower", "following", "overtaking",
    "same way", "other way",
}  # fmt: skip


def zone_at(cursor: Cursor, at: int) -> tuple[str, int] | None:
    """The name and end of the longest zone that is named here, after any article."""
    found = [
        (start + len(words), name)
        for start in {at, cursor.end("words.article", at) or at, at + (cursor[at].text == "zone")}
        for name, words in cursor.zones
        if words and [word.text for word in cursor.words[start : start + len(words)]] == words
    ]
    if not found:
        return None
    end, name = max(found)
    return name, end + (cursor[end].text in ("zone", "area", "line"))


def is_zoned(cursor: Cursor) -> bool:
    end = cursor.zones and cursor.end("crossings")
    return bool(end and zone_at(cursor, end))


def zoned(cursor: Cursor) -> Phrase:
    """Read "in the yard", "leaves the yard" or "from the yard through the gate to the road"."""
    steps: list[Condition] = []
    hows: list[str] = []
    while is_zoned(cursor) and (not hows or not cursor.word.is_verb or cursor.word.can_be("VBG")):
        hows.append(cursor.take("crossings") or "")
        name, cursor.at = zone_at(cursor, cursor.at) or ("", 0)
        steps.append(InZone(name))
    if len(steps) > 1:
        return Phrase([Then(tuple(steps))], is_verb=True)
    (inside,) = steps
    ways: dict[str, Condition] = {
        "in": inside,
        "outside": Not(inside),
        "entering": Then((Not(inside), inside)),
        "leaving": Then((inside, Not(inside))),
    }
    either = [inside]
    while hows == ["in"] and cursor.word.text == "or" and (zone := zone_at(cursor, cursor.at + 1)):
        either.append(InZone(zone[0]))
        cursor.at = zone[1]
    from stages.refer.language.adjectives import any_of

    return Phrase([any_of(either) if len(either) > 1 else ways[hows[0]]])


def is_scenery(phrase: NounPhrase, link: str = "in") -> bool:
    """Whether it is a place, which has no track. After "on" or "in", an unknown noun is one."""
    if link in ("on", "in", "") and not is_mover(phrase.kind):
        return (
            phrase.noun not in ("", ANY_ONE)
            and any(k.role == "scenery" for k in phrase.senses)
            or (phrase.noun not in ("", ANY_ONE) and not phrase.senses)
        )
    return phrase.role == "scenery" and link not in _NEEDS_A_TRACK


def related(cursor: Cursor, host: Host, table: str = "links") -> Phrase | None:
    """Read a link and what follows it."""
    start = cursor.at
    link: Any = cursor.take(table)
    plain = cursor[start].text if cursor.at == start + 1 else ""
    ahead = peek(cursor, cursor.at) if link else None
    if not ahead or (cursor.end("words.us") and not cursor[cursor.end("words.us")].is_noun):
        cursor.at = start
        return None
    dressed = (
        is_a(host.phrase.kind, "person", "animal")
        or host.phrase.role != "garment"
        and ahead.role == "garment"
    )
    if plain == "in" and dressed and any(kind.role == "garment" for kind in ahead.senses):
        return having(cursor, host, "wearing", start)
    if (
        is_scenery(ahead, "" if plain == "at" else link)
        or ahead.role == "part"
        and not ahead.owner
        and link in ("on", "in")
    ):
        cursor.at = start
        return setting(cursor, table)
    others = [_landmark(cursor, host, link)]
    joints = ("and",) if link == "between" else ("or",)
    while cursor.word.text in joints and _is_bare_noun(cursor, cursor.at + 1):
        cursor.at += 1
        others.append(_landmark(cursor, host, link))
    if link == "between" and len(others) == 1:
        conditions = tuple(c for c in others[0].conditions if not isinstance(c, Count))
        others = [replace(others[0], conditions=conditions)] * 2
    return Phrase([Relation(link, tuple(others))], is_verb=cursor[start].can_be("VBG", "VBZ"))


def _is_bare_noun(cursor: Cursor, at: int) -> bool:
    return not cursor[at].can_be("VBG") and not cursor.end("links", at) and bool(peek(cursor, at))


def _landmark(cursor: Cursor, host: Host, link: str) -> Subject:
    phrase = noun_phrase(cursor)
    assert phrase
    if phrase.noun in ("", ANY_ONE):  # "The silver one" is of the host's own kind.
        own = host.phrase
        phrase = replace(
            phrase, noun=own.noun, text=own.noun, senses=own.senses or senses(own.noun)
        )
    return host.other(cursor, phrase, link)


def setting(cursor: Cursor, table: str = "words.preposition") -> Phrase | None:
    """Read a preposition and its noun, for pixels."""
    start = cursor.at
    moves = cursor.take(table) in ("towards", "away", "passing")
    if cursor.at == start or not (doubts := noun_words(cursor)) and doubts is None:
        cursor.at = start
        return None
    words = cursor.since(start)
    moving: list[Condition] = [Motion("moving")] if moves and table != "words.preposition" else []
    return Phrase([*moving, Setting(words), *doubts], words)


def noun_words(cursor: Cursor) -> list[Unjudged] | None:
    """Step over a noun phrase whose words go to pixels. Give those of them that cannot."""
    start = cursor.at
    if cursor.end("words.object") and not peek(cursor, start):
        cursor.take("words.object")
    elif not noun_phrase(cursor):
        return None
    while cursor.word.text == "of" and peek(cursor, cursor.at + 1):
        cursor.at += 1
        noun_phrase(cursor)
    return [Unjudged(w.text, w.reason) for w in cursor.words[start : cursor.at] if w.reason]
