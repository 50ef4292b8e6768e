"""From one clause's tagged words to what it demands of an object."""

from dataclasses import dataclass, replace

from stages.refer.language.nouns import GARMENTS, Noun, noun

COLOURS = (
    "black",
    "white",
    "grey",
    "silver",
    "red",
    "orange",
    "yellow",
    "green",
    "blue",
    "purple",
    "pink",
    "brown",
)
SHADES = ("light", "dark")
CONJUNCTIONS = ("and", "or")
PREPOSITIONS = {"with", "behind", "above", "below", "between"}
"""These mean nothing without a landmark."""
RELATIONS = PREPOSITIONS | {
    *("near", "far", "left", "right", "ahead", "nearest", "farthest", "largest", "smallest"),
    *("faster", "slower", "towards", "away", "same way", "other way"),
}
"""Before another noun these relate to it, and otherwise to the camera."""
_EXCLUSIVE = [
    {*COLOURS, *SHADES},
    {"left", "right", "centre", "ahead"},
    {"moving", "still"},
    {"leftward", "rightward"},
    {"turning left", "turning right"},
]
"""Nothing is two of a set at once, so "red and white cars" are red or white."""


@dataclass(frozen=True)
class Item:
    """A run of words with one tag."""

    tag: str
    words: str
    noun: Noun | None = None
    apart: bool = False
    """Whether words that mean nothing follow it, such as "of the"."""
    negated: bool = False
    other: "Phrase | None" = None
    """A relation's landmark."""

    def __str__(self) -> str:
        name = (
            self.noun.name if self.noun else f'"{self.words}"' if self.tag == "look" else self.tag
        )
        return "not " * self.negated + (f"{name} ({self.other})" if self.other else name)

    @property
    def is_colour(self) -> bool:
        return self.tag in COLOURS or self.tag in SHADES

    @property
    def is_subject(self) -> bool:
        """Whether a clause can be about it."""
        return self.noun is not None and self.noun.role not in (*GARMENTS, "scenery")


@dataclass(frozen=True)
class Phrase:
    demands: tuple[tuple[Item, ...], ...]
    """Every demand must be met, by any one of its items."""

    def __str__(self) -> str:
        return ", ".join(map(spelled, self.demands))

    @property
    def noun(self) -> Noun:
        named = (item.noun for demand in self.demands for item in demand if not item.negated)
        return next(filter(None, named), noun("object"))


def spelled(demand: tuple[Item, ...]) -> str:
    return " or ".join(map(str, demand))


def phrase(items: list[Item]) -> Phrase:
    """The first thing named is the subject. Every other noun becomes a relation to it."""
    items = _with_subject(_ego_last(items))
    nouns = [index for index, item in enumerate(items) if item.noun]
    subject = next((index for index in nouns if items[index].is_subject), None)
    if subject is None and nouns and all(i.is_colour or i.tag == "look" for i in items[: nouns[0]]):
        subject = nouns[0]  # Scenery, as in "the blue sky".
    head = items[subject].noun if subject is not None else None
    folded, start = [], 0
    for index in nouns:
        if index != subject:
            first, stop = _extent(items, start, index)
            folded += items[start:first]
            folded += _relation(folded, head or noun("object"), items[first:stop])
            start = stop
        else:
            folded, start = folded + items[start : index + 1], index + 1
    return _demands(folded + items[start:])


def _ego_last(items: list[Item]) -> list[Item]:
    """From "we are faster than the bus" to "the bus that is slower"."""
    opposite = {"faster": "slower", "slower": "faster", "behind": "ahead"}
    if len(items) > 2 and items[0].tag == "ego" and items[1].tag in opposite:
        return [*items[2:], Item(opposite[items[1].tag], items[1].words)]
    return items


def _with_subject(items: list[Item]) -> list[Item]:
    """Supply the subject of "a red shirt", and of "those carrying a bag"."""
    nouns = [item for item in items if item.noun]
    if nouns and not any(item.is_subject for item in nouns):
        worn = any(item.noun and item.noun.role in GARMENTS for item in nouns)
        return [Item("noun", "", noun("person"), apart=True), *items] if worn else items
    if nouns and nouns[0].is_subject and items[0].tag in PREPOSITIONS:
        return [Item("noun", "", noun("object"), apart=True), *items]
    return items


def _extent(items: list[Item], start: int, index: int) -> tuple[int, int]:
    """Where the words about the noun at `index` begin, its relation included, and end."""
    first = index
    while first > start:
        item = items[first - 1]
        if item.tag in RELATIONS and (item.apart or item.tag in (*PREPOSITIONS, "near")):
            first -= 1
            break
        joins_colours = first - 1 > start and items[first - 2].is_colour and items[first].is_colour
        if item.apart or (item.tag in (*CONJUNCTIONS, "not", "ego") and not joins_colours):
            break
        first -= 1
    stop = index + 1
    while stop < len(items) and items[stop].is_colour and not _leads_to_noun(items, stop):
        stop += 1
    return first, stop


def _leads_to_noun(items: list[Item], index: int) -> bool:
    return not items[index].apart and index + 1 < len(items) and items[index + 1].tag == "noun"


def _relation(before: list[Item], subject: Noun, items: list[Item]) -> list[Item]:
    marker, rest = (items[0], items[1:]) if items[0].tag in RELATIONS else (None, items)
    other = _demands(rest)
    # "On the left of the road" is on the left, and "the screen" here is the picture.
    if other.noun.role == "scenery" or any(item.words == "screen" for item in rest):
        return [marker] if marker and marker.tag not in ("near", "far") else []
    if marker and marker.tag != "with" and other.noun.role in GARMENTS:
        return [marker, Item("with", "", other=other)]
    if marker:
        return [replace(marker, other=other)]
    if len(before) > 1 and before[-1].tag in CONJUNCTIONS and before[-2].other:
        return [replace(before[-2], other=other)]  # As in "with a hat and a bag".
    same = subject.kinds & other.noun.kinds or "anything" in (subject.role, other.noun.role)
    if same and other.noun.role not in GARMENTS:
        return [Item("is", "", other=other)]  # As in "vehicles that are not cars".
    return [Item("with", "", other=other)]


def _demands(items: list[Item]) -> Phrase:
    demands: list[tuple[Item, ...]] = []
    negated, conjunction = False, ""
    for item, following in zip(items, [*items[1:], None], strict=False):
        if item.tag == "not":
            negated = True
        elif item.tag in CONJUNCTIONS:
            conjunction = item.tag
        elif not _is_idle(item, following):
            last = demands[-1][-1] if demands else None
            negated |= bool(last and last.negated and conjunction == "or")  # Neither, nor.
            item = replace(item, negated=negated, apart=False)
            if last and conjunction and _is_alternative(last, conjunction, item):
                demands[-1] += (item,)
            else:
                demands.append((item,))
            negated, conjunction = False, ""
    return Phrase(tuple(demands))


def _is_idle(item: Item, following: Item | None) -> bool:
    if item.tag in SHADES:  # "Dark blue" is blue.
        return not item.apart and following is not None and following.tag in COLOURS
    return item.tag == "ego" or (item.tag in PREPOSITIONS and not item.other)


def _is_alternative(last: Item, conjunction: str, item: Item) -> bool:
    if last.negated or (last.tag == "noun") != (item.tag == "noun"):
        return False
    exclusive = any({last.tag, item.tag} <= tags for tags in _EXCLUSIVE)
    return conjunction == "or" or (exclusive and not (item.negated or item.other))
