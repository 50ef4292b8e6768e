"""The words that describe a noun, and the conditions that a row of them makes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stages.kinds import Kind
from stages.language.grammar.cursor import (
    Cursor,
    conditions_for,
    is_a,
    is_adjective_verb,
    is_content_word,
    is_mover,
)
from stages.language.grammar.logic import all_of, any_of
from stages.language.tree import (
    Action,
    Colour,
    Condition,
    Count,
    Is,
    Look,
    Not,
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

    def has(self, *types: type) -> bool:
        return any(isinstance(condition, types) for condition in self.conditions)

    @property
    def is_visual(self) -> bool:
        """Whether one picture of the thing shows what the adjective says."""
        return self.has(Colour, Look, Size, Action, Is)


def look(text: str) -> Adjective:
    return Adjective(text, (Look(text),))


def adjective(cursor: Cursor) -> Adjective | None:
    """Read whatever may describe a noun that follows."""
    word, start = cursor.word, cursor.at
    if known := _count(cursor) or known_adjective(cursor):
        return known
    if cursor.take("words.portion"):
        return look(cursor.since(start))
    is_led = cursor[start - 1].text in ("", "the", "a", "an")
    if is_filed(cursor) or (is_led and word.text == "next" and is_mover(cursor.next.kind)):
        return look(cursor.step().text)
    particle = cursor.next.text in ("down", "up", "out", "over")
    noun = cursor[start + 2].kind
    if word.can_be("VBN") and particle and noun and (is_led or noun.role in ("garment", "part")):
        cursor.at += 2  # "A broken down car".
        return look(cursor.since(start))
    leads = cursor.has("links", "verbs.wearing", "verbs.carrying", "verbs.with", "verbs.without")
    if leads or not is_content_word(cursor, start) or cursor.end("phrases") > start + 1:
        return None
    describes = word.can_be("JJ", "JJR", "JJS", "VBG", "VBN") or cursor.has("words.material")
    modifies = word.can_be("RB") and cursor.next.can_be("JJ", "VBN")
    return look(cursor.step().text) if describes or modifies else None


def is_filed(cursor: Cursor) -> bool:
    """Whether the word is as in "the lead car"."""
    is_first = cursor[cursor.at - 1].text in ("", "the", "a", "an")
    return is_first and goes_in_file(cursor.next.kind) and cursor.has("filed")


def goes_in_file(kind: Kind | None) -> bool:
    """Whether "lead" and "rear" say where one is among others. A lead singer may stand anywhere."""
    return is_mover(kind) and not is_a(kind, "performer")


def known_adjective(cursor: Cursor) -> Adjective | None:
    """Read a colour, a size, a place, a motion or a rank, or what cannot be judged."""
    start, word = cursor.at, cursor.word
    if word.reason and not cursor.done:
        return Adjective(cursor.step().text, (Unjudged(word.text, word.reason),))
    if is_adjective_verb(cursor, start):
        return None
    negated = word.text in ("non", "not")
    cursor.at += negated
    found = _colour(cursor)
    if not found and (meaning := cursor.take("adjectives")):
        found = Adjective(cursor.since(start), tuple(conditions_for(meaning)))
    if found and negated and found.conditions:
        return Adjective(cursor.since(start), (Not(all_of(found.conditions)),))
    if negated:
        cursor.at = start
        return None
    return found


def _count(cursor: Cursor) -> Adjective | None:
    start, end = cursor.at, cursor.end("counts")
    number = next((word.number for word in cursor.words[start:end] if word.number), 0)
    if not number or number % 1 or cursor.has("quantities") or cursor.word.text == "one":
        return None
    n = int(number)
    bounds = {"more": (n + 1, None), "fewer": (1, n - 1), "exactly": (n, n), "least": (n, None)}
    count = Count(*bounds[cursor.take("counts")], together=False)
    return Adjective(cursor.since(start), (count,))


def is_colour(cursor: Cursor, at: int) -> bool:
    return _hue(cursor, at) is not None or _is_toned(cursor, at)


def _colour(cursor: Cursor) -> Adjective | None:
    start = cursor.at
    toned = _is_toned(cursor, start)
    cursor.at += toned
    if (hue := _hue(cursor, cursor.at)) is None:
        return None
    cursor.take("adjectives" if hue else "words.shade")
    if cursor.take("words.part"):
        return look(cursor.since(start))
    text = cursor.since(start)
    conditions = [
        *conditions_for(f"Colour: {hue}" if hue else "nothing"),
        *[Look(text)] * (toned or not hue),
    ]
    cursor.skip("words.tint")
    return Adjective(cursor.since(start), tuple(conditions), is_colour=True)


def _is_toned(cursor: Cursor, at: int) -> bool:
    return cursor.has("words.tone", at=at) and _hue(cursor, at + 1) not in (None, "light", "dark")


def _hue(cursor: Cursor, at: int) -> str | None:
    """The hue that is named here; "" for a shade such as "teal", which an image model judges."""
    if cursor.end("words.shade", at) > cursor.end("adjectives", at):
        return ""
    node, _, hue = cursor.meaning("adjectives", at).partition(": ")
    return hue if node == "Colour" else None


def conditions_of(adjectives: Sequence[Adjective], several: bool) -> list[Condition]:
    """Several things that are "red and white" are red or white, but one thing is both."""
    groups: list[list[Adjective]] = []
    row = _merged([each for each in adjectives if each.conditions])
    for at, each in enumerate(row):
        # A comma means what the word that closes its list does.
        joint = next((later.joint for later in row[at:] if later.joint != ","), "")
        parts = joint == "or" or (joint == "and" and (several or each.has(Rank)))
        if at and (each.joint == "or" or (parts and _are_exclusive(row[at - 1], each))):
            groups[-1].append(each)
        else:
            groups.append([each])
    conditions: list[Condition] = []
    for group in groups:
        choices = [all_of(each.conditions) for each in group]
        conditions += [any_of(choices)] if len(group) > 1 else group[0].conditions
    return conditions


def _are_exclusive(a: Adjective, b: Adjective) -> bool:
    types = {type(condition) for condition in (*a.conditions, *b.conditions)}
    return (a.is_colour and b.is_colour) or (len(types) == 1 and types.isdisjoint({Look, Not}))


def _merged(adjectives: Sequence[Adjective]) -> list[Adjective]:
    merged: list[Adjective] = []
    for each in adjectives:
        if (
            merged
            and not each.joint
            and (both := _compound(merged[-1].conditions, each.conditions))
        ):
            text = f"{merged[-1].text} {each.text}"
            merged[-1] = replace(merged[-1], text=text, conditions=(both,))
        else:
            merged.append(each)
    return merged


def _compound(first: Sequence[Condition], second: Sequence[Condition]) -> Condition | None:
    """Two adjectives as one condition: "long blonde", "second largest", "three nearest"."""
    match first, second:
        case [Look(a)], [Look(b)]:
            return Look(f"{a} {b}")
        case [Rank("first", start, end)], [Rank(by, 1, 1)]:
            return Rank(by, start, end)
        case ([Count(n, _, False)], [Rank(by, 1, 1)]) | ([Rank(by, 1, 1)], [Count(n, _, False)]):
            return Rank(by, 1, n)
    return None


def text_of(adjectives: Sequence[Adjective]) -> str:
    words = [f"{each.joint if at else ''} {each.text}" for at, each in enumerate(adjectives)]
    return " ".join(" ".join(words).split()).replace(" ,", ",")
