"""What a thing wears, carries or has, and its colour."""

from dataclasses import replace
from typing import Literal

from stages.refer.language.adjectives import (
    Adjective,
    all_of,
    any_of,
    conditions_of,
    known_adjective,
    look,
)
from stages.refer.language.cursor import Cursor
from stages.refer.language.noun_phrases import NounPhrase, noun_phrase, peek
from stages.refer.language.phrases import Host, Phrase
from stages.refer.language.tree import (
    Action,
    Colour,
    Condition,
    Has,
    Look,
    Not,
    Relation,
    Setting,
    Subject,
    Unjudged,
)
from stages.refer.language.word_classes import is_a, is_mover, is_open

How = Literal["wearing", "carrying", "with"]


def painted(cursor: Cursor, host: Host) -> Phrase | None:
    """Read "in red", "of a light hue" or "with a white exterior"."""
    start = cursor.at
    if (cursor.take("verbs.wearing") or cursor.take("words.paint")) and (
        found := colours(cursor, host)
    ):
        return replace(found, caption=cursor.since(start))
    cursor.at = start
    return None


def colours(cursor: Cursor, host: Host) -> Phrase | None:
    """Read a list of colours that describes no noun."""
    start = end = cursor.at
    found: list[Adjective] = []
    joint = ""
    while True:
        cursor.skip("words.idle")
        ahead = peek(cursor, cursor.at)
        if not (adjective := known_adjective(cursor)) or not adjective.is_colour:
            break
        tinted = cursor.end("words.tint", cursor.at - 1)
        if ahead and ahead.noun and not tinted and not _is_clause(cursor):
            break
        found.append(replace(adjective, joint=joint))
        end, joint = cursor.at, cursor.take("joints") or ""
        if joint not in ("", ",", "and", "or"):
            break
    cursor.at = end
    several = host.phrase.number == "many"
    return Phrase(conditions_of(found, several), cursor.since(start)) if found else None


def _is_clause(cursor: Cursor) -> bool:
    """Whether the word after a colour is a verb: "in red riding bikes", "in blue walks"."""
    word = cursor.word
    compound = (
        (ahead := peek(cursor, cursor.at))
        and ahead.role == "garment"
        and not cursor.end("verbs.wearing")
        and not cursor.end("verbs.carrying")
    )
    return (
        word.is_verb
        and not word.senses
        and not compound
        and (word.can_be("VBG") or cursor.end("verbs") > 0)
    )


def having(cursor: Cursor, host: Host, how: How, start: int) -> Phrase | None:
    """Read the things that follow "wearing", "carrying" or "with", which began at `start`."""
    if not (phrase := noun_phrase(cursor)):
        return None
    listed = [_had(cursor, host, phrase, how)]
    if _is_placed(cursor, phrase):  # "With white spots on its back" is for pixels, as a whole.
        words = cursor.since(start)
        as_written = Action(words) if cursor[start].can_be("VBG") else Setting(words)
        worn = listed if phrase.role == "garment" or how == "carrying" else []
        return Phrase([*worn, as_written], words)
    either = False
    while True:
        before = cursor.at
        joint = cursor.take("joints")
        joint = (joint == "," and cursor.take("joints")) or joint
        phrase = noun_phrase(cursor) if joint in (",", "and", "or") else None
        if (
            not phrase
            or not phrase.noun
            or is_mover(phrase.kind)
            or cursor[before + 1].can_be("VBG")
            or (
                cursor[before + 1].is_verb
                and cursor.end("verbs", before + 1)
                and not cursor[before + 1].senses
            )
        ):
            cursor.at = before
            break
        listed.append(_had(cursor, host, phrase, how))
        either |= joint == "or"
    pictured = all(isinstance(each, Has) for each in listed)
    return Phrase([any_of(listed)] if either else listed, cursor.since(start) * pictured)


def lacking(cursor: Cursor, host: Host) -> Phrase | None:
    """Read the things that follow "without". It has none of them."""
    if not (phrase := having(cursor, host, "with", cursor.at)):
        return None
    return Phrase([Not(each) for each in phrase.conditions])


def _had(cursor: Cursor, host: Host, phrase: NounPhrase, how: How) -> Condition:
    if (
        how == "with"
        and is_mover(phrase.kind)
        and not any(k.role != "thing" for k in phrase.senses)
    ):
        return Relation("near", (host.other(cursor, phrase, "with"),))
    if how != "carrying":
        phrase = (
            phrase.preferring("garment", "part") if how == "with" else phrase.preferring("garment")
        )
    if phrase.adjectives and cursor.word.text == "on" and not peek(cursor, cursor.at + 1):
        cursor.at += not cursor.end("phrases") and not cursor.end(
            "words.own"
        )  # "With a red hat on".
    return has(phrase, how)


def has(phrase: NounPhrase, how: How) -> Condition:
    """All that describes it is for pixels: "a big hat", "her left hand"."""
    doubts = [c for each in phrase.adjectives for c in each.conditions if isinstance(c, Unjudged)]
    adjectives = [
        each
        if all(isinstance(c, Colour | Look) for c in each.conditions)
        else replace(look(each.text), joint=each.joint)
        for each in phrase.adjectives
        if each.text and not any(isinstance(c, Unjudged) for c in each.conditions)
    ]
    owner = [look(f"{phrase.owner.text}'s")] if phrase.owner else []
    plain = replace(phrase, adjectives=(*owner, *adjectives), owner=None, number="any")
    return all_of([Has(replace(plain.subject(), number=phrase.number), how), *doubts])


def _is_placed(cursor: Cursor, phrase: NounPhrase) -> bool:
    """Step over "on its back", "in her hand" or the "open" of "with its mouth open"."""
    start = cursor.at
    owned = phrase.article in ("his", "her", "its", "their") or phrase.role == "part"
    word = cursor.word
    if word.number is not None and not cursor.end("quantities"):  # "The number 10".
        cursor.at += 1
    elif len(word.text) == 1 and phrase.text == "letter":
        cursor.at += 1
    elif (
        owned
        and is_open(cursor, start)
        and word.can_be("JJ", "VBN")
        and not (
            cursor.end("phrases")
            or cursor.end("verbs")
            or cursor.end("adjectives")
            or cursor.end("links")
        )
    ):
        cursor.at += 1
    elif owned and word.text in ("up", "down", "out") and not cursor.end("phrases"):
        cursor.at += 1
    if (end := cursor.end("words.own")) > cursor.end("phrases"):
        cursor.at = end - 1
        if cursor.word.text in ("it", "them", "him") or not noun_phrase(cursor):
            cursor.at = end + (
                cursor[end].text in ("back", "front", "top") and cursor[end - 1].text != "it"
            )
    return cursor.at > start


def wearer(phrase: NounPhrase) -> Subject | None:
    """The person that a bare "red shirt" or "blonde hair" means."""
    kind = phrase.kind
    covers = kind and (kind.worn_on in ("upper", "lower", "whole") or is_a(kind, "hair"))
    if not covers or phrase.owner or phrase.article in ("his", "her", "their", "my"):
        return None
    how: How = "wearing" if phrase.role == "garment" else "with"
    worn = tuple(each for each in phrase.adjectives if each.is_pictured)
    rest = conditions_of([each for each in phrase.adjectives if not each.is_pictured], False)
    phrase = replace(phrase, adjectives=worn)
    return Subject("person", (*rest, has(phrase, how)), "any", f"a person {how} {phrase.caption}")
