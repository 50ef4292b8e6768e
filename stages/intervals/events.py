"""All that a camera's objects did at its site."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from stages.cameras import Camera
from stages.common.boxes import Array
from stages.intervals.crossings import crossings
from stages.intervals.journey import Journey
from stages.intervals.objects import Object, objects
from stages.intervals.speeds import speeds
from stages.intervals.stops import has_moved, stops
from stages.intervals.visits import Area
from stages.kinds import kind_of


class Event(NamedTuple):
    """Times are on the camera's line with no seams."""

    event: Literal["visit", "crossing", "stop"]
    place: str | None
    start: float
    end: float
    direction: str | None = None
    speed_kmh: float = np.nan
    point: Array | None = None


def events(camera: Camera, *, with_stops: bool) -> Iterator[tuple[Object, list[Event]]]:
    """Each object's, in order of time. A sentence counts those in which it matches at some time."""
    source, ground = camera.parts[0].artifact.source, camera.site.ground
    areas = sorted((Area(zone, source) for zone in camera.site.zones), key=lambda area: area.size)
    for thing in objects(camera):
        journey = thing.journey
        found = [
            (Event("crossing", line.name, at, at, direction, point=place), span)
            for line in camera.site.lines
            for at, direction, place, span in crossings(journey, line)
        ]
        if (areas or with_stops) and not is_fixture(thing):
            found += [(Event("visit", a.name, *s), s) for a in areas for s in a.visits(journey)]
            for span in stops(journey) if with_stops else ():
                during = journey.feet[(span[0] <= journey.times) & (journey.times <= span[1])]
                foot = np.median(during, 0, keepdims=True)
                place = next((area.name for area in areas if area.holds(foot)[0]), None)
                found.append((Event("stop", place, *span), span))
        own = [event for event, span in found if _matches_in(journey, *span)]
        if ground and own:
            known = speeds(journey, ground)
            own = [
                e._replace(speed_kmh=0.0 if e.event == "stop" else known.mean(e.start, e.end))
                for e in own
            ]
        yield thing, sorted(own, key=lambda event: event.start)


def _matches_in(journey: Journey, start: float, end: float) -> bool:
    """Whether a box in a span matches. A span with none takes those on each side of it."""
    first, stop = journey.times.searchsorted(start), journey.times.searchsorted(end, "right")
    return bool(journey.matches[max(first - (first == stop), 0) : stop + (first == stop)].any())


def is_fixture(thing: Object) -> bool:
    """A bench that never moves is part of the site. If a sentence asks for it, it counts."""
    if thing.query is not None or thing.label is None:
        return False
    return not (kind_of(thing.label).moves or has_moved(thing.journey.steady))
