"""When an object stands still."""

from collections.abc import Iterator

import numpy as np

from stages.common.boxes import Array
from stages.common.journeys.fitting import local_lines, runs
from stages.common.journeys.journey import Journey
from stages.common.journeys.visits import Span, unbroken

SHORTEST = 2.0
"""Seconds."""
_STILL, _DRIFT = 0.25, 0.08
"""Box sizes a second: at any moment of a stop, and from its start to its end."""
_SAME_PLACE, _ARRIVED = 0.3, 0.08
"""Box sizes."""
_REACH = 0.5
"""Seconds."""


def is_still(journey: Journey) -> Array:
    reach = max(_REACH, 1.5 * journey.period)
    slopes = local_lines(journey.times, _states(journey), reach).slopes
    return np.linalg.norm(slopes, axis=1) < _STILL * journey.sizes


def has_moved(journey: Journey) -> bool:
    low, high = np.percentile(journey.path, [2, 98], axis=0)
    return bool(np.hypot(*(high - low)) > np.median(journey.sizes))


def stops(journey: Journey) -> Iterator[Span]:
    for part in unbroken(journey.steady):
        if np.ptp(part.times) >= SHORTEST:
            yield from _stops(part)


def _states(journey: Journey) -> Array:
    """What comes straight at a low camera hardly moves its feet, but it grows."""
    return np.column_stack([journey.feet, journey.boxes[:, 3] - journey.boxes[:, 1]])


def _stops(journey: Journey) -> Iterator[Span]:
    times, states = journey.times, _states(journey)
    count = max(round(_REACH / journey.period), 1)

    def ends(a: int, b: int) -> Array:
        return np.array([np.median(e, 0) for e in (states[a:b][:count], states[a:b][-count:])])

    rests: list[list[int]] = []
    for a, b in runs(is_still(journey)).tolist():
        if rests and times[a] - times[rests[-1][1] - 1] < SHORTEST:
            shift = np.hypot(*(ends(a, b)[0] - ends(*rests[-1])[1])[:2])
            if shift < _SAME_PLACE * journey.sizes[a]:
                rests[-1][1] = b
                continue
        rests.append([a, b])
    for a, b in rests:
        (first, last), size = ends(a, b), journey.sizes[a]
        # The fit that found it blurs its ends. It lasts for as long as the foot is in place.
        for _ in range(count):
            a -= a > 0 and np.hypot(*(journey.path[a - 1] - first[:2])) < _ARRIVED * size
            b += b < len(times) and np.hypot(*(journey.path[b] - last[:2])) < _ARRIVED * size
        seconds = times[b - 1] - times[a]
        if seconds >= SHORTEST and np.linalg.norm(last - first) < _DRIFT * size * seconds:
            yield times[a], times[b - 1]
