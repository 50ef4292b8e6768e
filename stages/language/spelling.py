"""A reading as one short line. Words in quotes go to pixels as they stand."""

from stages.kinds import senses
from stages.language import tree
from stages.language.grammar.nominals import homonyms
from stages.language.tree import Condition, Query, Subject

_PLACES = {
    "left": "on the left", "right": "on the right", "centre": "in the centre", "ahead": "ahead",
    "near": "near us", "far": "far away", "corner": "in a corner",
}  # fmt: skip
_MOTIONS = {
    "faster": "faster than us", "slower": "slower than us", "passed": "passed by us",
    "leftward": "going left",
    "rightward": "going right", "upward": "going up", "downward": "going down",
    "across": "going across", "towards": "coming towards us", "away": "going away",
    "same way": "same way as us", "other way": "opposite way to us",
}  # fmt: skip
_LINKS = {
    "near": "next to", "far": "far from", "left": "left of", "right": "right of",
    "ahead": "in front of", "nearest": "nearest to", "farthest": "farthest from",
    "larger": "larger than", "smaller": "smaller than", "faster": "faster than",
    "slower": "slower than", "towards": "going towards", "away": "going away from",
    "same way": "same way as", "other way": "opposite way to",
}  # fmt: skip
_AT_A_PLACE = {"in": "in zone", "towards": "going towards", "away": "going away from"}
_COMPASS = "north northeast east southeast south southwest west northwest"
_NUMBERS = {"one": "the ", "many": "every ", "any": ""}


def spell(node: Query | Subject | Condition) -> str:
    """Another object is in round brackets, and a group of conditions in square ones.

    >>> spell(Subject("dog", (tree.Colour("red"), tree.Relation("near", (Subject("car"),)))))
    'dog: red, next to (car)'
    """
    match node:
        case Query(_, subjects, corrections):
            slips = "".join(f'; "{slip}" taken for "{word}"' for slip, word in corrections)
            return " | ".join(_NUMBERS[each.number] + spell(each) for each in subjects) + slips
        case Subject(noun, conditions):
            noun = senses(noun)[0].name if homonyms(noun) else noun
            return f"{noun}: {', '.join(map(spell, conditions))}" if conditions else noun
        case tree.Is(subject):
            return f"is ({spell(subject)})"
        case tree.Has(thing, how):
            return f"{how} ({spell(thing)})"
        case tree.Relation(link, others, within):
            joint = " and " if link == "between" else " or "
            named = dict.fromkeys(f"({spell(other)})" for other in others)
            return f"{_within(within)}{_LINKS.get(link, link)} {joint.join(named)}"
        case tree.Not(condition):
            return f"not {spell(condition)}"
        case tree.Always(tree.Not(condition)):
            return f"never {spell(condition)}"
        case tree.Times(condition, least, most):
            return f"[{spell(condition)}] {_how_many(least, most)} times"
        case tree.Then(steps, within):
            return f"[{f' then {_within(within)}'.join(map(spell, steps))}]"
        case tree.Each(parts):
            return f"[{' and at some time '.join(map(spell, parts))}]"
        case tree.Always(condition):
            return f"always {spell(condition)}"
        case tree.And(parts) | tree.Or(parts):
            return f"[{f' {type(node).__name__.lower()} '.join(map(spell, parts))}]"
        case tree.For(condition, least, most, total):
            held = "in view" if condition is None else spell(condition)
            held = held if condition is None or isinstance(condition, tree.And) else f"[{held}]"
            held += " in all" * total
            if least is not None and most is not None:
                return f"{held} for {least:g} to {most:g} s"
            return f"{held} for " + (
                f"{least:g} s or more" if most is None else f"{most:g} s or less"
            )
    return _leaf(node)


def _leaf(node: Condition) -> str:
    match node:
        case tree.Colour(word) | tree.Size(word):
            return word
        case tree.Look(words) | tree.Action(words) | tree.Setting(words):
            return f'"{words}"'
        case tree.Place(where):
            return _PLACES.get(where, f"at the {where}")
        case tree.Motion(how):
            return _MOTIONS.get(how, how)
        case tree.Bearing(degrees):
            return f"heading {_COMPASS.split()[round(degrees / 45) % 8]}"
        case tree.Speed(least, most):
            if least is not None and most is not None:
                return f"{least:.0f} to {most:.0f} km/h"
            return f"over {least:.0f} km/h" if most is None else f"under {most:.0f} km/h"
        case tree.InZone(name, how):
            return f"{_AT_A_PLACE.get(how, how)} {name}"
        case tree.Rank(by, first, last):
            merit = {"first": "earliest", "last": "latest"}.get(by, by)
            if first == last:
                return merit if first == 1 else f"{_ordinal(first)} {merit}"
            return (
                f"{last} {merit}"
                if first == 1
                else f"{_ordinal(first)} to {_ordinal(last)} {merit}"
            )
        case tree.Count(least, most, together):
            size = _how_many(least, most)
            return (
                "alone"
                if most == 1 and together
                else f"{size} {'together' if together else 'in view'}"
            )
        case tree.During(start, None, "remaining"):
            return f"in the last {start:g} s"
        case tree.During(0 | 1 as start, end, "share") if start == end:
            return "at the very end" if end else "at the very start"
        case tree.During(start, end, unit):
            if start is not None and end is not None:
                whole = " of the video" * (unit == "share")
                return f"from {_time(start, unit)} to {_time(end, unit)}{whole}"
            return (
                f"after {_time(start or 0, unit)}" if end is None else f"before {_time(end, unit)}"
            )
        case tree.Unjudged(words):
            return f'cannot judge "{words}"'
    raise TypeError(node)


def _within(seconds: float | None) -> str:
    return "" if seconds is None else f"within {seconds:g} s "


def _how_many(least: int, most: int | None) -> str:
    return f"{least}+" if most is None else f"{least}" if least == most else f"{least} to {most}"


def _ordinal(n: int) -> str:
    return f"{n}{({1: 'st', 2: 'nd', 3: 'rd'}).get(n, 'th')}"


def _time(value: float, unit: str) -> str:
    if unit == "dial":
        return f"{_time(value, 'clock')} am or pm"
    if unit != "clock":
        return (
            f"{value:.0%}"
            if unit == "share"
            else f"{value:g} s" + " from the end" * (unit == "remaining")
        )
    minutes, seconds = divmod(round(value), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)
