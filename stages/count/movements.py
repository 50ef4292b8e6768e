"""Which arm of a junction an object came from, and which it left by."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from stages.intervals.events import Event
from stages.intervals.journey import Journey

_BESIDE = 0.5
"""Box sizes. A path that passes a zone this closely was in its arm."""
_SPREAD = np.tan(np.radians(20))
"""To each side of its last heading, an object may have gone this far for each step ahead."""


class Movement(NamedTuple):
    origin: str
    goal: str
    time: float
    """When it enters its goal or, if that is inferred, when it is last seen."""
    inferred: bool


def visited(visits: Sequence[Event]) -> Movement | None:
    """From the first zone that it visits to the last that it enters."""
    if visits and visits[-1].end > visits[0].end:
        return Movement(str(visits[0].place), str(visits[-1].place), visits[-1].start, False)
    return None


def inferred(
    journey: Journey, visits: Sequence[Event], zones: Mapping[str, shapely.Polygon]
) -> Movement | None:
    """For an object that was seen in one zone or none, by where its path begins and ends.

    An end must be nearer to its own arm than to the other. So of two tracks that one object left
    on its way, only the one that covers the middle makes the movement.
    """
    path, sizes = journey.path, journey.sizes
    seen = str(visits[0].place) if visits else None
    others = {name: zone for name, zone in zones.items() if name != seen}
    ends = shapely.points(path[[0, -1]])
    arms = [_ahead(path[::-1], sizes[::-1], others), _ahead(path, sizes, others)]
    for end in (0, 1):
        if (arm := arms[end]) and (rival := seen or arms[1 - end]):
            is_nearer = zones[arm].distance(ends[end]) < zones[rival].distance(ends[end])
            arms[end] = arm if is_nearer else None
    origin, goal = arms[0] or seen, arms[1] or seen
    if not (origin and goal) or origin == goal:
        return None
    return Movement(origin, goal, journey.times[-1] if arms[1] else visits[0].start, True)


def _ahead(path: np.ndarray, sizes: np.ndarray, zones: Mapping[str, shapely.Polygon]) -> str | None:
    """The nearest zone that a path ends beside, or is heading for at its end."""
    away = np.hypot(*(path - path[-1]).T)
    if not len(earlier := np.flatnonzero(away > sizes[-1])):
        return None
    # It is followed for as far again as it has come.
    reach = (path[-1] - path[earlier[-1]]) / away[earlier[-1]] * away.max()
    across = _SPREAD * reach[::-1] * (1, -1)
    cone = shapely.Polygon([path[-1], path[-1] + reach + across, path[-1] + reach - across])
    way = shapely.union(cone, shapely.MultiPoint(path[away <= away.max() / 3]).convex_hull)
    near = [name for name, zone in zones.items() if zone.distance(way) < _BESIDE * sizes[-1]]
    return min(near, key=lambda name: zones[name].distance(shapely.Point(path[-1])), default=None)
