"""When each object meets a condition, by the algebra of intervals.

Boxes settle some leaves exactly. Any other leaf holds in the windows where its evidence says so.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, reduce

import numpy as np

from stages.common.boxes import Array
from stages.intervals import algebra
from stages.intervals.algebra import Span, Spans, complement, intersection, union
from stages.intervals.visits import LONGEST_GAP
from stages.judge.evidence import SURE
from stages.judge.on_site import DIRECTIONS, MOTIONS, SITED, OnSite
from stages.judge.scene import Scene
from stages.language import tree
from stages.language.tree import Condition, operands, own_nodes

Timeline = Mapping[int, Spans]
"""For each object, by the row of its first track. An object with no spans may be left out."""

Given = Callable[[Condition], Timeline]
"""Gives the spans of a leaf that boxes do not settle; and for `Is`, those of another subject."""

OPERATORS = (tree.For, tree.Times, tree.Always, tree.Then, tree.Each)
TIME_LINKS = ("before", "after", "while", "until")
NEARLY_ALL, _ALL = 0.8, 0.95
"""The share of a life that counts as "always": for evidence that flickers, and for boxes."""
_FLICKER = 2.0
"""Seconds. What holds for so long has happened, however long the rest of a life is."""
_BREAK = 1.0
"""Seconds without a box that end a run of windows."""
_LATER = 1e-3
"""Seconds by which one event must follow another to be after it."""
_BRIEFEST = 0.2
"""Seconds. A shorter gap between an object's states is rounding, and no state of its own."""


class Intervals:
    """With `exact`, the camera is fixed: ids are joined, and motions are those of `rmot events`."""

    def __init__(self, scene: Scene, site: OnSite | None, exact: bool) -> None:
        self.scene, self.site, self.exact = scene, site, exact
        self._is_left_whole = cache(self._has_nothing_exact)
        self._others: dict[Condition, Array] = {}

    @cached_property
    def leaders(self) -> Array:
        return self.site.leaders if self.site and self.exact else np.arange(len(self.scene.starts))

    def objects(self, windows: Array) -> list[int]:
        return np.unique(self.leaders[self.scene.best(windows)]).tolist()

    def life(self, leader: int) -> Spans:
        return self.site.life(leader) if self.site and self.exact else self._lives[leader]

    @cached_property
    def _lives(self) -> Timeline:
        return self.of_windows(np.ones(len(self.scene), bool), LONGEST_GAP)

    def is_settled(self, node: Condition) -> bool:
        """Whether no part of a condition needs evidence that has weights."""
        match node:
            case tree.Motion(how):
                return self.exact and how in MOTIONS
            case tree.Relation(link):
                return link in TIME_LINKS
            case tree.And(parts):
                return all(map(self.is_settled, self.without_direction(parts)[0]))
            case (
                tree.Not()
                | tree.Or()
                | tree.For()
                | tree.Times()
                | tree.Always()
                | tree.Then()
                | tree.Each()
            ):
                return all(map(self.is_settled, operands(node)))
        return isinstance(node, (*SITED, tree.During))

    def unsettled(self, node: Condition) -> Iterator[Condition]:
        """The largest parts of a condition that are left to evidence with weights."""
        if self._is_left_whole(node):
            yield node
            return
        parts = (
            self.without_direction(node.parts)[0] if isinstance(node, tree.And) else operands(node)
        )
        for part in parts:
            yield from self.unsettled(part)

    def _has_nothing_exact(self, node: Condition) -> bool:
        return not any(isinstance(n, OPERATORS) or self.is_settled(n) for n in own_nodes(node))

    def without_direction(self, parts: Sequence[Condition]) -> tuple[list[Condition], str | None]:
        """Beside a crossing, "to the left" is that crossing's direction, as `events` names it."""
        known = self.site.lines if self.site else {}
        lines = [known[p.name] for p in parts if isinstance(p, tree.InZone) and p.name in known]
        for part in parts:
            name = DIRECTIONS.get(part.how) if isinstance(part, tree.Motion) else None
            if len(lines) == 1 and name in lines[0].directions:
                return [each for each in parts if each != part], name
        return list(parts), None

    def of_windows(self, holds: Array, gap: float = _BREAK) -> dict[int, Spans]:
        """The states in which some windows hold."""
        scene, (begins, ends) = self.scene, self.scene.times
        carries = np.r_[False, holds[:-1] & holds[1:] & (begins[1:] - ends[:-1] <= gap)]
        carries[scene.starts] = False
        firsts, lasts = (
            np.flatnonzero(holds & ~carries),
            np.flatnonzero(holds & ~np.r_[carries[1:], False]),
        )
        found = defaultdict[int, Spans](list)
        for leader, a, b in zip(
            self.leaders[scene.owners[firsts]].tolist(),
            begins[firsts].tolist(),
            ends[lasts].tolist(),
            strict=True,
        ):
            found[leader].append(Span(a, b))
        return {leader: union(spans, gap=gap) for leader, spans in found.items()}

    def logits(self, timeline: Timeline, widen: bool = True) -> Array:
        """For each window, whether it shows a span of its object.

        With `widen`, a brief span is given three windows, as one alone would be levelled.
        """
        scene, middles = self.scene, np.mean(self.scene.times, 0)
        logits, bounds = np.full(len(scene), -SURE), np.append(scene.starts, len(scene))
        for track in np.flatnonzero(np.isin(self.leaders, list(timeline))):
            own, (born, gone) = slice(*bounds[track : track + 2]), scene.lifetimes[track]
            for start, end, _ in timeline[self.leaders[track]]:
                first, stop = middles[own].searchsorted([start, end])
                is_brief = widen and stop - first < 3
                if is_brief and start <= gone + _BREAK and end >= born - _BREAK:
                    nearest = abs(middles[own] - (start + end) / 2).argmin()
                    first, stop = max(nearest - 1, 0), nearest + 2
                logits[own][first:stop] = SURE
        return logits

    def evaluate(self, node: Condition, objects: Iterable[int], given: Given) -> dict[int, Spans]:
        return {one: spans for one in objects if (spans := self._spans(node, one, given))}

    def _spans(self, node: Condition | None, one: int, given: Given) -> Spans:
        def inner(part: Condition | None) -> Spans:
            return self._spans(part, one, given)

        life, site = self.life(one), self.site
        match node:
            case None:
                return life
            case _ if self._is_left_whole(node):
                return given(node).get(one, [])
            case tree.During() if site:
                return intersection(life, site.during(node))
            case tree.Relation(link, _, within) if link in TIME_LINKS:
                return intersection(
                    life, _around(link, self._theirs(node, one, given), within, life)
                )
            case tree.And(parts):
                return self._together(parts, one, given)
            case tree.Or(parts):
                return union(*map(inner, parts))
            case tree.Each(parts):
                each = [inner(part) for part in parts]
                return union(*each) if all(each) else []
            case tree.Not(tree.Speed() as speed) if site:
                return site.at_speed(speed, one, -1)
            case tree.Not(part) if not self._happens(part):
                return complement(life, inner(part), _BRIEFEST)
            case tree.Always(tree.Not(part) as denied) | (tree.Not(part) as denied) if (
                not self._is_left_whole(denied)
            ):
                return (
                    []
                    if inner(tree.Motion("still") if part == tree.Motion("stopping") else part)
                    else life
                )
            case tree.Always(part):
                share, held = _ALL if self.is_settled(part) else NEARLY_ALL, inner(part)
                lapses = algebra.lasting(complement(life, held), _FLICKER, None, False)
                is_done = isinstance(part, tree.Not) and bool(lapses)
                is_enough = algebra.seconds(held) >= share * algebra.seconds(life) > 0
                return life if is_enough and not is_done else []
            case tree.For(part, least, most, total):
                state = _as_state(part) if part and self.is_settled(part) else part
                return algebra.lasting(inner(state), least, most, total)
            case tree.Times(part, least, most):
                return algebra.repeated(inner(part), least, most)
            case tree.Then(steps, within):
                return self._in_order(steps, within, one, given)
        assert site
        return site.spans(node, one)

    def _happens(self, node: Condition) -> bool:
        """Whether it is an event or an occasion. Not to do such a thing is never to do it."""
        match node:
            case tree.InZone(name, how):
                is_line = self.site is not None and name in self.site.lines
                return how != "near" and (is_line or how != "in")
            case tree.Motion(how):
                return how not in ("still", "moving")
            case tree.And(parts) | tree.Or(parts):
                return any(map(self._happens, parts))
        return isinstance(node, OPERATORS)

    def _together(self, parts: Sequence[Condition], one: int, given: Given) -> Spans:
        parts, direction = self.without_direction(parts)
        each = [
            self.site.spans(part, one, direction)
            if self.site and direction and isinstance(part, tree.InZone)
            else self._spans(part, one, given)
            for part in parts
            if getattr(part, "link", None) != "until"
        ]
        spans = reduce(intersection, each) if each else self.life(one)
        for part in parts:
            if isinstance(part, tree.Relation) and part.link == "until":
                spans = algebra.until(spans, self._theirs(part, one, given)[:, 2].tolist())
        return spans

    def _theirs(self, node: tree.Relation, one: int, given: Given) -> Array:
        """(n, 3): the start, end and onset of the spans of a relation's other objects."""
        if node not in self._others:
            timelines = (given(tree.Is(other)).items() for other in node.others)
            rows = [(s.start, s.end, s.onset, n) for t in timelines for n, own in t for s in own]
            self._others[node] = np.reshape(rows, (-1, 4))
        return self._others[node][self._others[node][:, 3] != one, :3]

    def _in_order(
        self, steps: Sequence[Condition], within: float | None, one: int, given: Given
    ) -> Spans:
        """A last step with "never" is about the time after the others: "and then never leaves"."""
        match steps:
            case [*earlier, tree.Always(tree.Not(part))] if earlier and self.is_settled(part):
                later = [span.onset for span in self._spans(part, one, given)]
                done = self._in_order(earlier, within, one, given)
                return [span for span in done if span.onset >= max(later, default=-np.inf)]
        return algebra.in_order([self._spans(step, one, given) for step in steps], within)


def _as_state(node: Condition | None) -> Condition | None:
    """To stop for a time is to be still for that time, and to enter for a time is to be in."""
    match node:
        case tree.Motion("stopping"):
            return tree.Motion("still")
        case tree.InZone(name, "entering"):
            return tree.InZone(name)
        case tree.And(parts):
            return tree.And(tuple(filter(None, map(_as_state, parts))))
    return node


def _around(link: str, theirs: Array, within: float | None, life: Spans) -> Spans:
    """The times, in about a life, that are before, after or during the spans of `_theirs`."""
    (starts, ends, onsets), reach = theirs.T, np.inf if within is None else within
    if link == "while":
        starts, ends = starts - (starts == ends), ends + (starts == ends)
    elif link == "after":
        starts, ends = onsets + _LATER, onsets + reach
    else:
        starts, ends = onsets - reach, onsets - _LATER
    near = (starts <= life[-1].end) & (ends >= life[0].start)
    if link != "while" and within is None and near.any():
        return [Span(starts.min(), ends.max())]
    return union(map(Span, starts[near], ends[near]))
