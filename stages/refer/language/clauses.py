"""Cutting a sentence where it turns to another thing, as in "red cars and people on the left"."""

from dataclasses import replace
from itertools import pairwise

from stages.refer.language.phrases import CONJUNCTIONS, PREPOSITIONS, RELATIONS, Item


def clauses(items: list[Item], head_final: bool) -> list[list[Item]]:
    cuts = [-1]
    for index, item in enumerate(items):
        if item.is_subject and (cut := _cut_before(items[: index + 1], cuts[-1] + 1)):
            cuts.append(cut)
    found = [items[start + 1 : stop] for start, stop in pairwise([*cuts, len(items)])]
    # "Parked cars and trucks on the left": both are parked, and both on the left.
    for index, cut in enumerate(cuts[1:]):
        left, right = found[index], found[index + 1]
        if right[0].noun and left[-1].noun and not items[cut].apart and _alike(left[-1], right[0]):
            right[:0] = left[:-1] if sum(item.tag == "noun" for item in left) == 1 else []
    for left, right in reversed(list(pairwise(found))):
        if right[0].noun and len(left) == 1:
            left += right[1:]
    return [_subject_first(clause) for clause in found] if head_final else found


def _cut_before(items: list[Item], start: int) -> int | None:
    """The conjunction that makes the last item, a noun, the subject of a clause of its own."""
    for index in range(len(items) - 2, start, -1):
        item, named = items[index], items[-1].noun
        if (
            item.tag in ("noun", "not")
            or item.tag in PREPOSITIONS
            or (item.tag in RELATIONS and item.apart)
        ):
            return None
        if item.tag in CONJUNCTIONS and not (
            items[index - 1].is_colour and items[index + 1].is_colour
        ):
            before = items[start:index]
            listing = before[-1].noun and any(each.tag == "with" for each in before)
            if before[-1].noun and any(each.tag == "between" for each in before):
                return None
            if listing and named and not named.moves:  # As in "a man with a dog and a bag".
                return None
            return index if any(each.noun for each in before) else None
    return None


def _alike(a: Item, b: Item) -> bool:
    """In "white cars and people", the people are not white."""
    return (
        bool(a.noun and b.noun) and len({"person" in i.noun.kinds for i in (a, b) if i.noun}) == 1
    )


def _subject_first(items: list[Item]) -> list[Item]:
    """From "table-beside chair" to "chair beside table"."""
    nouns = [index for index, item in enumerate(items) if item.noun]
    if len(nouns) < 2:
        return items
    landmark, rest = items[: nouns[0] + 1], items[nouns[0] + 1 :]
    if rest[0].tag in RELATIONS:
        landmark, rest = [replace(rest[0], apart=True), *landmark], rest[1:]
    return rest + [replace(item, apart=item.tag in RELATIONS) for item in landmark]
