"""Colours that follow their noun: "in red", "of a light hue", "is black and white"."""

from dataclasses import replace

from stages.language.grammar.adjectives import (
    Adjective,
    conditions_of,
    is_colour,
    known_adjective,
)
from stages.language.grammar.cursor import Cursor, is_a, is_known_verb
from stages.language.grammar.noun_phrases import peek
from stages.language.grammar.phrases import Host, Phrase
from stages.language.tree import Has, Look, Subject


def coloured(cursor: Cursor, host: Host) -> Phrase | None:
    start = cursor.at
    if team := _of_a_team(cursor):
        return team
    if not is_colour(cursor, start):
        cursor.take("verbs.wearing") or cursor.take("words.paint")
    lead = cursor.since(start)
    ahead = peek(cursor, cursor.at)
    found = colours(cursor)
    tinted = cursor.has("words.tint", at=cursor.at - 1)
    if not found or (lead.startswith(("with", "ha")) and ahead and ahead.noun and not tinted):
        cursor.at = start
        return None
    caption = cursor.since(start) if lead else f"that is {cursor.since(start)}"
    conditions = conditions_of(found, host.phrase.number == "many")
    if lead and is_a(host.kind, "person") and all(isinstance(c, Look) for c in conditions):
        words = cursor.since(start).removeprefix(lead).strip()  # A man in tan is no tan man.
        clothes = Subject("clothing", tuple(conditions), caption=f"{words} clothing")
        conditions = [Has(clothes, "wearing")]
    return Phrase(conditions, caption)


def _of_a_team(cursor: Cursor) -> Phrase | None:
    """Read "on the white team" as "in white"."""
    start, cursor.at = cursor.at, cursor.end("words.membership") or cursor.at
    colour = cursor.at > start and is_colour(cursor, cursor.at) and known_adjective(cursor)
    if colour and cursor.step().text == "team":
        return Phrase(list(colour.conditions), f"in {colour.text}")
    cursor.at = start
    return None


def colours(cursor: Cursor) -> list[Adjective]:
    """Read a list of colours that describes no later noun."""
    end, joint = cursor.at, ""
    found: list[Adjective] = []
    while joint in ("", ",", "and", "or"):
        cursor.skip("words.idle")
        ahead = peek(cursor, cursor.at)
        colour = known_adjective(cursor) if is_colour(cursor, cursor.at) else None
        if not colour or not colour.is_colour:
            break
        tinted = cursor.has("words.tint", at=cursor.at - 1) and not cursor.word.senses
        described = ahead and ahead.noun and ahead.text != colour.text and not tinted
        if described and not _is_clause(cursor):
            break
        found.append(replace(colour, joint=joint))
        end, joint = cursor.at, cursor.take("joints")
    cursor.at = end
    return found


def _is_clause(cursor: Cursor) -> bool:
    """Whether no noun phrase goes on after a colour: "in red riding bikes", "in red, cars are"."""
    word, ahead = cursor.word, peek(cursor, cursor.at)
    if word.text == "," and not is_colour(cursor, cursor.at + 1):
        return True
    if ahead and ahead.role == "garment" and not cursor.has("verbs.wearing", "verbs.carrying"):
        return False  # "In white running shoes".
    acts = word.can_be("VBG", "VBZ") or is_known_verb(cursor, cursor.at)
    return acts and not word.senses
