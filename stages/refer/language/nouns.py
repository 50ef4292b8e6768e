"""What a noun or a label means: the nearest anchor in nouns.toml, by MiniLM's embeddings."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from stages.common.boxes import Array
from stages.common.models.encoders import embed_meanings

ANCHORS = Path(__file__).with_name("nouns.toml")
GARMENTS = ("shirt", "trousers", "hat", "clothes", "accessory")
_SAME, _AKIN = 0.88, 0.65
"""Cosines between a word and its nearest anchor: another word for it, or a sort of it."""


@dataclass(frozen=True)
class Noun:
    name: str
    """In English, where it is known."""
    role: str
    """`kind`, `sort` (of a kind), `group` (of kinds), or a key of nouns.toml's [words]."""
    kinds: frozenset[str] = frozenset()

    def covers(self, label: "Noun") -> bool:
        """Whether everything with this label is surely one, whatever it looks like."""
        if self.role in ("kind", "group") and self.kinds & label.kinds:
            return True
        same_sex = self.role in ("man", "woman") and self.role == label.role
        return (
            self.role == "anything"
            or same_sex
            or self.name.removesuffix("s") == label.name.removesuffix("s")
        )

    @property
    def height(self) -> float:
        """Metres."""
        return max((_file()["kinds"][kind][0] for kind in self.kinds), default=1.0)

    @property
    def margin(self) -> float:
        """By how much SigLIP must prefer this word to a track's label, in logits."""
        if not self.kinds:
            return 2.0
        if self.name in listed(_file()["usual"]):
            return -1.2
        return -0.5 if "person" in self.kinds else 1.0

    @property
    def moves(self) -> bool:
        """Whether it may well move by itself."""
        able = {"person", "bicycle", "airplane", "boat", "sports ball", "frisbee", "kite"}
        able |= anchors()["vehicle"].kinds | anchors()["animal"].kinds
        return not self.kinds or bool(self.kinds & able)


@cache
def noun(words: str) -> Noun:
    """Read a noun, or a detector's or dataset's label.

    >>> noun("Pedestrians").kinds
    frozenset({'person'})
    """
    words = words.casefold().replace("_", " ")
    if known := _listed(words):
        return known
    if head := _listed(words.rpartition(" ")[2]):  # As in "delivery truck".
        return replace(
            head, name=words, role="sort" if head.role in ("kind", "group") else head.role
        )
    cosines = anchor_embeddings() @ embed_meanings([words])[0]
    known_nouns = list(anchors().values())
    nearest = known_nouns[cosines.argmax()]
    if cosines.max() < _AKIN or nearest.role in ("untaught", "anything"):
        return Noun(words, "untaught")
    if cosines.max() >= _SAME:
        return nearest
    rivals = [known_nouns[index].kinds for index in np.flatnonzero(cosines > cosines.max() - 0.05)]
    return (
        Noun(words, "sort", frozenset().union(*rivals))
        if nearest.kinds
        else Noun(words, nearest.role)
    )


def nouns(names: Sequence[str]) -> list[Noun]:
    """Read many names at once: a detector may know a thousand."""
    plain = [name.casefold().replace("_", " ") for name in names]
    embed_meanings([name for name in plain if not _listed(name)])  # One batch fills the cache.
    return [noun(name) for name in plain]


def nouns_in(words: str) -> list[tuple[str, Noun]]:
    """Read a run of nouns: one in "traffic light", two in "female pedestrian"."""
    parts = words.split()
    apart = [named for part in parts if (named := _listed(part))]
    person = all("person" in named.kinds or named.role in GARMENTS for named in apart)
    if len(apart) == len(parts) and person and not _listed(words):
        return list(zip(parts, apart, strict=True))
    return [(words, noun(words))]


def _listed(words: str) -> Noun | None:
    endings = [("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("'s", "")]
    forms = (words.removesuffix(old) + new for old, new in endings if words.endswith(old))
    return next((anchors()[form] for form in forms if form in anchors()), None)


@cache
def _file() -> dict:
    return tomllib.loads(ANCHORS.read_text("utf-8"))


def listed(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


@cache
def anchors() -> dict[str, Noun]:
    found: dict[str, Noun] = {}
    for kind, (_, others, sorts) in _file()["kinds"].items():
        found |= dict.fromkeys([kind, *listed(others)], Noun(kind, "kind", frozenset([kind])))
        for word in listed(sorts):
            also = found[word].kinds if word in found else frozenset()
            found[word] = Noun(word, "sort", also | {kind})
    for words, kinds in _file()["groups"].items():
        group = Noun(listed(words)[0], "group", frozenset(listed(kinds)))
        found |= dict.fromkeys(listed(words), group)
    for role, words in _file()["words"].items():
        people = frozenset(["person"] if role in ("man", "woman") else [])
        found |= {word: Noun(word, role, people) for word in listed(words)}
    return found


@cache
def anchor_embeddings() -> Array:
    return embed_meanings(list(anchors()))
