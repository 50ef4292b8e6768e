"""Which objects are measured, over which times, and along which paths."""

from collections.abc import Iterator

import numpy as np

from stages.cameras import Camera
from stages.common.boxes import Array
from stages.intervals.events import is_fixture
from stages.intervals.fitting import local_lines, runs
from stages.intervals.journey import Journey
from stages.intervals.objects import Object, objects
from stages.intervals.visits import unbroken

_SMOOTHING = 0.125
"""Seconds to each side. More would cut the corners of an animal that darts and turns."""


def subjects(camera: Camera) -> Iterator[tuple[Object, list[Journey]]]:
    """Each with the unbroken parts of its journey in which it matches.

    If the site has individuals, they are the only ones.
    """
    count = camera.site.individuals
    for thing in objects(camera):
        is_subject = thing.tracks[0].track_id <= count if count else not is_fixture(thing)
        journey = thing.journey.steady
        matching = (journey.take(slice(a, b)) for a, b in runs(journey.matches))
        if is_subject and (parts := [part for each in matching for part in unbroken(each)]):
            yield thing, parts


def smoothed(journey: Journey) -> Array:
    return local_lines(journey.times, journey.feet, _SMOOTHING).values


def resampled(journey: Journey) -> tuple[Array, Array]:
    """Its path at even times, straight across its gaps; and the seconds that each point takes."""
    times = journey.times
    edges = np.linspace(times[0], times[-1], round(np.ptp(times) / journey.period) + 1)
    points = [np.interp((edges[1:] + edges[:-1]) / 2, times, axis) for axis in smoothed(journey).T]
    return np.column_stack(points), np.diff(edges)
