"""The words that describe a noun, and the conditions that a row of them makes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stages.refer.language.cursor import Cursor, meant
from stages.refer.language.tree import (
    Action,
    And,
    Colour,
    Condition,
    Count,
    Look,
    Not,
    Or,
    Rank,
    Size,
    Unjudged,
)


@dataclass(frozen=True)
class Adjective:
    text: str
    conditions: tuple[Condition, ...]
    is_colour: bool = False
    joint: str = ""
    """What joins it to the one before: "and", "or", "," or nothing."""

    @property
    def is_pictured(self) -> bool:
        """Whether one picture of the thing shows it."""
        return any(isinstance(c, Colour | Look | Size | Action) for c in self.conditions)


def look(text: str) -> Adjective:
    return Adjective(text, (Look(text),))


def known_adjective(cursor: Cursor) -> Adjective | None:
    """Read a colour, a size, a place, a motion or a rank, or what cannot be judged."""
    start, word = cursor.at, cursor.word
    if word.reason and not cursor.done:
        return Adjective(cursor.step().text, (Unjudged(word.text, word.reason),))
    if word.text in ("non", "not"):
        cursor.at += 1
        if inner := known_adjective(cursor) if cursor.word.text not in ("non", "not") else None:
            return Adjective(cursor.since(start), (Not(all_of(inner.conditions)),))
        cursor.at = start
        return None
    if colour := _colour(cursor):
        return colour
    meaning = cursor.take("adjectives")
    return None if meaning is None else Adjective(cursor.since(start), tuple(meant(meaning)))


def _colour(cursor: Cursor) -> Adjective | None:
    start = cursor.at
    toned = cursor.end("words.tone") and _hue(cursor, start + 1) not in (None, "light", "dark")
    cursor.at += bool(toned)
    hue = _hue(cursor, cursor.at)
    if hue is None:
        return None
    cursor.take("adjectives" if hue else "words.shade")
    conditions = meant(f"Colour: {hue}") if hue else []
    if toned or not hue:
        conditions.append(Look(cursor.since(start)))
    text = cursor.since(start)
    cursor.skip("words.tint")
    return Adjective(
        cursor.since(start) if hue in ("light", "dark") else text, tuple(conditions), True
    )


def _hue(cursor: Cursor, at: int) -> str | None:
    """The hue that is named here. It is "" for a colour that is left to pixels."""
    meaning, end = cursor.find("adjectives", at) or ("", 0)
    if cursor.end("words.shade", at) > end:
        return ""
    return meaning.removeprefix("Colour: ") if meaning.startswith("Colour") else None


def all_of(conditions: Sequence[Condition]) -> Condition:
    return conditions[0] if len(conditions) == 1 else And(tuple(conditions))


def any_of(conditions: Sequence[Condition]) -> Condition:
    parts = [
        part for each in conditions for part in (each.parts if isinstance(each, Or) else (each,))
    ]
    return parts[0] if len(parts) == 1 else Or(tuple(parts))


def conditions_of(adjectives: Sequence[Adjective], several: bool) -> list[Condition]:
    """Several things that are "red and white" are red or white, but one thing is both."""
    groups: list[list[Adjective]] = []
    adjectives = _merged(adjectives)
    for at, adjective in enumerate(adjectives):
        # A comma means what the word that closes its list does.
        joint = next((later.joint for later in adjectives[at:] if later.joint != ","), "")
        alike = at > 0 and _are_rivals(adjectives[at - 1], adjective)
        if groups and (
            adjective.joint == "or" or (alike and joint in ("or", "and" * several or "or"))
        ):
            groups[-1].append(adjective)
        else:
            groups.append([adjective])
    conditions: list[Condition] = []
    for group in groups:
        choices = [all_of(each.conditions) for each in group if each.conditions]
        conditions += (
            [any_of(choices)] if len(choices) > 1 else [c for a in group for c in a.conditions]
        )
    return conditions


def _are_rivals(a: Adjective, b: Adjective) -> bool:
    sorts = {type(condition) for condition in (*a.conditions, *b.conditions)}
    return (a.is_colour and b.is_colour) or (len(sorts) == 1 and Look not in sorts)


def _merged(adjectives: Sequence[Adjective]) -> list[Adjective]:
    """Join "long" with "blonde", "second" with "largest", and "three" with "nearest"."""
    merged: list[Adjective] = []
    for adjective in adjectives:
        both: Condition | None = None
        match (*(merged[-1].conditions if merged else ()), "then", *adjective.conditions):
            case Look(first), "then", Look(second):
                both = Look(f"{first} {second}")
            case Rank("first", first, last), "then", Rank(by, 1, 1):
                both = Rank(by, first, last)
            case (Count(n, _, False), "then", Rank(by, 1, 1)) | (
                Rank(by, 1, 1),
                "then",
                Count(n, _, False),
            ):
                both = Rank(by, 1, n)
        if both and not adjective.joint:
            text = f"{merged[-1].text} {adjective.text}"
            merged[-1] = replace(merged[-1], text=text, conditions=(both,))
        else:
            merged.append(adjective)
    return merged


def text_of(adjectives: Sequence[Adjective]) -> str:
    words = [f"{a.joint if at else ''} {a.text}".strip() for at, a in enumerate(adjectives)]
    return " ".join(words).replace(" ,", ",")
