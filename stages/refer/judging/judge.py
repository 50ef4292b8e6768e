"""Scoring a phrase: "and" takes the least of the logits, "or" the most, "not" the opposite."""

from functools import cache

import numpy as np

from stages.common.boxes import Array
from stages.refer.judging.comparisons import COMPARISONS
from stages.refer.judging.concepts import CONCEPTS, heading, slower
from stages.refer.judging.relations import relate
from stages.refer.judging.scene import Scene
from stages.refer.language.nouns import GARMENTS, Noun, noun
from stages.refer.language.phrases import Item, Phrase

SURE = 6.0
"""No part's logit goes beyond this."""
_HELD = 1.3
"""By how much SigLIP must prefer "a person with a bag" to "a person"."""


class Judge:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._concept = cache(lambda name: CONCEPTS[name](scene))

    def phrase(self, phrase: Phrase) -> Array:
        return np.min([logits for _, logits in self.demands(phrase)], 0)

    def demands(self, phrase: Phrase) -> list[tuple[tuple[Item, ...], Array]]:
        """Each demand with its logits. Nouns go first to spare work, and rankings last of all."""
        possible = fits = np.ones(len(self.scene.windows), bool)
        scored = []
        for demand in sorted(phrase.demands, key=_turn):
            among = fits if _turn(demand) == 2 else possible
            each = [self._item(item, among) * (-1 if item.negated else 1) for item in demand]
            logits = np.max(each, 0).clip(-SURE, SURE)
            possible, fits = possible & (logits > -SURE), fits & (logits > 0)
            scored.append((demand, logits))
        return scored

    def _item(self, item: Item, among: Array) -> Array:
        scene = self.scene
        if item.noun:
            return self._noun(item.noun, among)
        if item.other:
            return self._relation(item, item.other, among)
        if item.is_colour:
            return 2 * scene.looks.colour(among, item.tag)
        if item.tag == "look":
            return scene.looks.described(among, lambda kind: f"{item.words} {kind}")
        if item.tag in ("same way", "other way"):
            return heading(scene, among, 1 if item.tag == "same way" else -1)
        if item.tag == "slower":
            return slower(scene, among)
        if item.tag in COMPARISONS:
            return COMPARISONS[item.tag](scene, among)
        return self._concept(item.tag)

    def _noun(self, wanted: Noun, among: Array) -> Array:
        named, akin = np.zeros((2, len(among)), bool)
        for label, windows in self.scene.looks.labels.items():
            named[windows] = wanted.covers(noun(label))
            kinds = noun(label).kinds
            narrower = wanted.role not in ("kind", "group") and bool(wanted.kinds & kinds)
            akin[windows] = narrower or not wanted.kinds
        asked = among & akin & ~named
        if wanted.role in ("man", "woman"):
            rival = "woman" if wanted.role == "man" else "man"
            margin = self.scene.looks.caption_margin(asked, wanted.role, rival)
        else:
            margin = self.scene.looks.described(asked, lambda _: wanted.name) - wanted.margin
        return np.where(named, SURE, np.where(asked, margin, -SURE))

    def _relation(self, item: Item, other: Phrase, among: Array) -> Array:
        if item.tag == "is":
            return self.phrase(other)
        if other.noun.role in GARMENTS:
            return self._worn(other, among)
        boxed = relate(self.scene, item.tag, among, self.phrase(other))
        if item.tag != "with":
            return boxed
        # A detector misses much of what people hold, and their own crops show it.
        how = f"{item.words or 'with'} a {_describe(other)}"
        held = self.scene.looks.described(among, lambda kind: f"{kind} {how}")
        return np.maximum(boxed, held - _HELD)

    def _worn(self, garment: Phrase, among: Array) -> Array:
        looks, named = self.scene.looks, garment.noun
        coloured = [demand for demand in garment.demands if demand[0].is_colour]
        logits = [
            2 * np.max([looks.colour(among, item.tag, named) for item in demand], 0)
            for demand in coloured
        ]
        rest = Phrase(tuple(demand for demand in garment.demands if demand not in coloured))
        # Shirts, tops and jackets are hard to tell apart, and their colour says enough.
        if not (coloured and named.role in ("shirt", "clothes") and len(rest.demands) == 1):
            article = "" if named.name.endswith(("s", "hair")) else "a "
            logits.append(2 * looks.wearing(among, article + _describe(rest), named.role))
        return np.min(logits, 0)


def _turn(demand: tuple[Item, ...]) -> int:
    ranks = any(item.tag in COMPARISONS for item in demand)
    return 0 if demand[0].noun else 2 if ranks else 1


def _describe(phrase: Phrase) -> str:
    """A phrase's colours, looks and noun, in English."""
    items = [demand[0] for demand in phrase.demands]
    words = [i.tag if i.is_colour else i.words for i in items if i.is_colour or i.tag == "look"]
    return " ".join([*words, phrase.noun.name])
