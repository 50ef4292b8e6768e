"""Verbs between two objects that boxes can show: "leaves a bag", "gets into the van"."""

from dataclasses import replace
from typing import Any

from stages.language.grammar.cursor import Cursor, is_a, is_mover
from stages.language.grammar.logic import any_of
from stages.language.grammar.nominals import NounPhrase, named, same_kind
from stages.language.grammar.noun_phrases import noun_phrase, peek
from stages.language.grammar.phrases import Host, Phrase
from stages.language.grammar.prepositions import related
from stages.language.tree import Motion, Relation

_PORTABLE = 1.0
"""Metres: the tallest thing that is put down or taken away."""
PASSIVES = {"leaving behind": "left by", "taking": "taken by"}


def encounter(cursor: Cursor, host: Host) -> Phrase | None:
    if (
        cursor.has("mutual")
        and is_mover(host.kind)
        and not peek(cursor, cursor.end("links") or cursor.end("mutual"))
    ):
        link: Any = cursor.take("mutual")
        return Phrase([Relation(link, (same_kind(host.phrase),))], is_verb=True)
    if host.phrase.noun and is_portable(host.phrase) and host.phrase.noun != "thing":
        return _passive(cursor, host)
    is_other_kind = host.kind and host.kind.name != "thing" and not is_a(host.kind, "person")
    if is_other_kind or cursor.has("words.event"):
        return None
    start = cursor.at
    ahead = peek(cursor, cursor.end("rides"))
    if (ahead and is_a(ahead.kind, "car", "bus", "truck", "train", "van")) or (
        ahead and ahead.noun == "vehicle"
    ):
        links: list[Any] = cursor.take("rides").split(" or ")
        vehicle = host.other(cursor, noun_phrase(cursor) or ahead, "object")
        return Phrase([any_of([Relation(each, (vehicle,)) for each in links])], is_verb=True)
    if (ahead := peek(cursor, cursor.end("handling"))) and is_portable(ahead):
        is_taking = "take~" in cursor.word.keys and cursor.end("handling") == start + 1
        phrase = _related(cursor, host, cursor.take("handling"))
        if not (
            is_taking and cursor.word.text in ("off", "out", "from") and ahead.role == "garment"
        ):
            cursor.at += cursor.word.text in ("behind", "away", "unattended")
            return phrase
    elif cursor.word.keys & {"put~", "set~", "pick~", "drop~"}:
        if (ahead := peek(cursor, start + 1)) and is_portable(ahead):
            cursor.at += 1
            phrase = _related(
                cursor, host, "taking" if "pick~" in cursor[start].keys else "leaving behind"
            )
            if cursor.step().text in ("down", "up", "off"):
                return phrase
    elif (
        "walk~" in cursor.word.keys
        and (ahead := peek(cursor, start + 1))
        and is_a(ahead.kind, "animal")
    ):
        cursor.at += 1
        walked = _related(cursor, host, "near").conditions
        return Phrase([Motion("moving"), *walked], f"walking {ahead.caption}", is_verb=True)
    cursor.at = start
    return None


def is_portable(phrase: NounPhrase) -> bool:
    kind = phrase.kind
    if kind is None or kind.name == "thing":
        return phrase.noun == "thing"
    return (
        kind.role in ("thing", "garment")
        and not is_mover(kind)
        and not kind.abstract
        and not is_a(kind, "table", "bed", "couch", "bench")
        and kind.height <= _PORTABLE
    )


def _related(cursor: Cursor, host: Host, link: Any) -> Phrase:
    phrase = noun_phrase(cursor)
    assert phrase
    other = host.other(cursor, phrase, "object")
    if link == "leaving behind" and cursor.word.text == "on" and not cursor.has("phrases"):
        where = related(cursor, Host(phrase, host.complete, host, "object"))  # Not the person's.
        other = replace(other, conditions=(*other.conditions, *(where.conditions if where else ())))
    return Phrase([Relation(link, (other,))], is_verb=True)


def _passive(cursor: Cursor, host: Host) -> Phrase | None:
    """Read "(the bag) left by the man" or "(a parcel that is) taken away"."""
    start, end = cursor.at, cursor.end("handling")
    if not (end and cursor.word.can_be("VBN")) or cursor.end("phrases") > end:
        return None
    link = PASSIVES[cursor.take("handling")]
    agent = peek(cursor, end + 1) if cursor.word.text == "by" else None
    if agent and is_a(agent.kind, "person"):
        cursor.at += 1
        return _related(cursor, host, link)
    if cursor[start].text == "left" and end == start + 1:  # "Left on the bench" says only where.
        cursor.at = start
        return None
    return Phrase([Relation(link, (named("person").subject(),))], is_verb=True)  # type: ignore[arg-type]
