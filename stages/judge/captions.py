"""The captions that the embedder is given for each condition, and for its rivals."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from stages.description.colours import COLOURS
from stages.kinds import Kind, kinds, senses
from stages.models.vocabulary import COCO

RIVALS = Path(__file__).with_name("rivals.toml")
FACING = {
    "vehicle": (
        "car seen from behind, with tail lights",
        "car seen from the front, with headlights",
    ),
    "person": ("person seen from behind", "person facing the camera"),
    "object": ("animal seen from behind", "animal facing the camera"),
}
_COLOURED_GARMENTS = (
    *("shirt", "t-shirt", "jacket", "coat", "dress", "suit", "trousers", "shorts", "skirt"),
    *("hat", "helmet", "shoe", "clothing"),
)
POSTURES = "running", "walking", "standing", "sitting", "lying down", "jumping", "falling"
NUMBERS = tuple(map(str, range(1, 100)))
_OTHER_WRITING = "lorem", "market", "blue", "service", "global", "united"
_USUAL_GARMENT = {"head": "hat", "upper": "shirt", "lower": "trousers", "feet": "shoe"}


@dataclass(frozen=True)
class Bearer:
    """What an adjective is said of: a thing, or something that it wears, carries or has."""

    noun: str
    """As a caption says it: "golden retriever"."""
    part: str = ""
    """"Wearing", "carrying" or "with", and then `thing`."""
    thing: str = ""
    worn: Kind | None = None

    def caption(self, adjective: str = "") -> str:
        if not self.part:
            return f"{adjective} {self.noun}".strip()
        return f"{self.noun} {self.part} {with_article(f'{adjective} {self.thing}'.strip())}"

    @property
    def zone(self) -> str:
        """Where its colour is to be found in the box."""
        place = self.worn.worn_on if self.worn else None
        return place if place in _USUAL_GARMENT else "upper" if self.noun_is_person else "whole"

    @property
    def noun_is_person(self) -> bool:
        return self.noun == "person"

    @property
    def is_garment(self) -> bool:
        worn = self.worn if self.noun_is_person else None
        return worn is not None and worn.role == "garment" and worn.worn_on != "other"

    def colour_captions(self) -> list[str]:
        """A caption for each colour, in words whose embeddings ship: new ones take a second."""
        if self.worn and self.is_garment:
            names = [name for name in _COLOURED_GARMENTS if name in self.worn.ancestors]
            usual = _USUAL_GARMENT.get(self.worn.worn_on or "", "clothing")
            name = names[0] if names and names[0] != "clothing" else usual
            return [wearing(name).caption(colour) for colour in COLOURS]
        if not self.noun_is_person:
            return [Bearer(self.noun).caption(colour) for colour in COLOURS]
        return [wearing("clothing").caption(colour) for colour in COLOURS]


def wearing(garment: str) -> Bearer:
    kind = kinds()[garment]
    word = "clothes" if garment == "clothing" else kind.caption.removeprefix("pair of ")
    paired = kind.worn_on == "feet" and not word.endswith("s")
    return Bearer("person", "wearing", word + "s" * paired, kind)


def plain_noun(kind: Kind) -> str:
    """The word for a kind in the captions that ship: its COCO class, "animal" or "object"."""
    return kinds()[kind.coco].caption if kind.coco else actor(kind)


def actor(kind: Kind) -> str:
    return next((name for name in _listed("actors") if name in kind.ancestors), "object")


def other_actions(actor: str) -> list[str]:
    sort = actor if actor == "person" else "object" if actor in ("vehicle", "object") else "animal"
    return [f"{actor} {action}" for action in _split(_rivals()["actions"][sort])]


def is_change(words: str) -> bool:
    """Whether an action is the passing from one posture to another."""
    return f"{words} ".startswith(tuple(f"{change} " for change in _listed("changes")))


def is_brief(caption: str) -> bool:
    """Whether one of `other_actions` is over in a second or two."""
    return any(words in caption for words in _listed("brief"))


def other_settings(actor: str) -> list[str]:
    return [f"{actor} {setting}" for setting in _listed("settings")]


def is_scenery(setting: str) -> bool:
    """Whether it names a place that a whole frame shows.

    >>> [is_scenery(words) for words in ("in a car park", "on his back", "at the side")]
    [True, False, False]
    """
    if setting in _listed("everywhere"):
        return True
    first, *rest = setting.split()
    found = senses(" ".join(rest[-2:])) or senses(" ".join(rest[-1:]))
    return first != "with" and any(k.role == "scenery" and not k.abstract for k in found)


def other_garments(garment: Kind) -> list[str]:
    """Captions of what may be worn in place of a garment."""
    return [
        wearing(kind.name).caption()
        for kind in _garments()
        if kind.worn_on == garment.worn_on
        and garment.name not in kind.ancestors
        and kind.name not in garment.ancestors
    ]


def standard_captions() -> Iterator[str]:
    """Every caption that does not depend on a sentence's own words."""
    yield from (kind.caption for kind in kinds().values())
    yield from (wearing(kind.name).caption() for kind in _garments())
    yield from (caption for pair in FACING.values() for caption in pair)
    for name in _listed("actors"):
        yield from (
            name,
            *other_actions(name),
            *other_settings(name),
            *postures(name),
            *Bearer(name).colour_captions(),
        )
    yield from map(numbered, NUMBERS)
    yield from (text for name in ("person", "vehicle", "object") for text in other_writing(name))
    for name in COCO:
        yield from Bearer(kinds()[name].caption).colour_captions()
    for name in _COLOURED_GARMENTS:
        yield from wearing(name).colour_captions()


def postures(actor: str) -> list[str]:
    return [f"{actor} {posture}" for posture in POSTURES]


def numbered(number: str) -> str:
    return f"shirt with the number {number}"


def written(actor: str, text: str) -> str:
    return f"{actor} with the word {text} written on it"


def other_writing(actor: str) -> list[str]:
    return [written(actor, word) for word in _OTHER_WRITING]


def gaits(actor: str) -> tuple[list[str], list[str]]:
    """Captions of a person or animal on the move, and at rest."""
    going, resting = ("walking", "running"), ("standing", "sitting", "lying down")
    return [f"{actor} {gait}" for gait in going], [f"{actor} {gait}" for gait in resting]


def bare(caption: str) -> str:
    return re.sub(r"^(an?|the) ", "", caption)


def with_article(phrase: str) -> str:
    if phrase.endswith(("s", "hair", "people")) and not phrase.endswith(("ss", "us")):
        return phrase
    return f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase}"


@cache
def _garments() -> list[Kind]:
    return [kind for kind in kinds().values() if kind.role == "garment" and not kind.abstract]


@cache
def _rivals() -> dict:
    return tomllib.loads(RIVALS.read_text("utf-8"))


@cache
def _listed(key: str) -> list[str]:
    return _split(_rivals()[key])


def _split(text: str) -> list[str]:
    return [" ".join(part.split()) for part in text.split(",")]
