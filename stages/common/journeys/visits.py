"""When an object is in a zone.

A visit begins when it goes clearly in, and ends when it goes clearly out, so jitter on an edge
makes none and ends none. Its times are those at which the foot passed the edge.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import shapely

from schemas.provenance import Source
from stages.common.boxes import Array
from stages.common.journeys.fitting import runs
from stages.common.journeys.journey import Journey
from stages.common.site import Zone

LONGEST_GAP = 5.0
"""Seconds out of sight, between two boxes in one place, that are still one visit or one stop."""
_CLEARANCE = 0.12
"""Of the box's size. Half as much will do for the mean of a stay of `_STAY` seconds."""
_STAY = 2.0
_BRIEF = 1.0
"""Seconds. A step out, or a step in and straight back, is the box's slip if it is as brief."""
_BORDER = 2
"""Pixels."""

Span = tuple[float, float]


class Area:
    """A zone in a frame. Nothing leaves it by an edge that is the frame's own."""

    def __init__(self, zone: Zone, source: Source) -> None:
        self.name, self._polygon = zone.name, shapely.make_valid(shapely.Polygon(zone.corners))
        self.size = self._polygon.area
        self._radius = 2 * self.size / self._polygon.length
        self._inner = _BORDER, np.array([source.width or 1e9, source.height or 1e9]) - _BORDER
        frame = shapely.box(_BORDER, _BORDER, *self._inner[1])
        self._edges = shapely.LinearRing(zone.corners).intersection(frame)
        shapely.prepare([self._polygon, self._edges])

    def holds(self, points: Array) -> Array:
        return shapely.intersects_xy(self._polygon, points.clip(*self._inner))

    def visits(self, journey: Journey) -> Iterator[Span]:
        journey = journey.steady
        if self.holds(journey.path).any():
            for part in unbroken(journey):
                yield from self._visits(part)

    def _visits(self, journey: Journey) -> Iterator[Span]:
        times, inside = journey.times, self.holds(journey.path)
        points = shapely.points(journey.path.clip(*self._inner))
        depth = np.nan_to_num(shapely.distance(self._edges, points), nan=1e9)
        clearness = depth / np.minimum(_CLEARANCE * journey.sizes, self._radius / 2)

        def clear(holds: Array) -> list[list[int]]:
            return [
                [a, b]
                for a, b in runs(holds).tolist()
                if clearness[a:b].max() > 1
                or (times[b - 1] - times[a] >= _STAY and clearness[a:b].mean() > 0.5)
            ]

        left = np.zeros(len(times), bool)
        for a, b in clear(~inside):
            left[a:b] = times[b - 1] - times[a] + journey.period >= _BRIEF
        stays: list[list[int]] = []
        for a, b in [[0, len(times)]] if inside.all() else clear(inside):
            if stays and not left[stays[-1][1] : a].any():
                stays[-1][1] = b
            else:
                stays.append([a, b])

        def edge(at: int) -> float:
            """Between the box before `at` and that one."""
            if not 0 < at < len(times):
                return times[min(at, len(times) - 1)]
            share = depth[at - 1] / max(depth[at - 1] + depth[at], 1e-9)
            return times[at - 1] + share * (times[at] - times[at - 1])

        for a, b in stays:
            if edge(b) - edge(a) >= _BRIEF or self._passes(journey, a, b):
                yield edge(a), edge(b)

    def _passes(self, journey: Journey, a: int, b: int) -> bool:
        """Whether a brief stay got the object somewhere."""
        before, after = journey.path[[max(a - 1, 0), min(b, len(journey) - 1)]]
        return bool(np.hypot(*(after - before)) > min(journey.sizes[a] / 2, self._radius))


def unbroken(journey: Journey) -> list[Journey]:
    """Its parts between long gaps."""
    breaks = np.flatnonzero(np.diff(journey.times) > max(LONGEST_GAP, 3 * journey.period)) + 1
    if not len(breaks):
        return [journey]
    return [journey.take(slice(a, b)) for a, b in pairwise([0, *breaks, len(journey)])]
