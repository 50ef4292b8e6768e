"""What is counted at one camera, and the intervals that it is counted in."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import shapely

from schemas.errors import UsageError
from stages.cameras import Camera
from stages.clocks import DAY
from stages.common.boxes import Array
from stages.count import movements
from stages.count.classes import Classifier
from stages.intervals.events import Event, events
from stages.intervals.objects import Object
from stages.intervals.speeds import speeds
from stages.intervals.stops import has_moved
from stages.kinds import kind_of

MOST_ROWS = 1_000_000
HOUR = 3600
_PATHS, _POINTS = 300, 24
"""So many objects' paths are kept to be drawn, each with so many points."""


class Series(NamedTuple):
    """One thing that is counted. `way` is a crossing's direction, or where a movement ends."""

    event: Literal["crossing", "visit", "movement", "no movement"]
    place: str | None = None
    way: str | None = None

    def __str__(self) -> str:
        joint = {"crossing": ": ", "movement": " → "}.get(self.event, "")
        return f"{self.place or self.event}{joint}{self.way or ''}"


class Counted(NamedTuple):
    series: Series
    query: str | None
    label: str | None
    """Or its survey class."""
    time: float
    interval: int
    event: Event


class PeakHour(NamedTuple):
    start: float
    total: int
    event: str
    """What was counted: movements, or else crossings, or else visits."""
    factor: float
    """Its total over four times that of its busiest quarter."""


class Survey:
    """Seconds count from the first video's start.

    Args:
        by_clock: Whether intervals begin at round times of the clock, where there is one.
        by_class: Whether labels give way to the classes of traffic surveys.
    """

    def __init__(self, camera: Camera, per: float | None, by_clock: bool, by_class: bool) -> None:
        self.camera, site = camera, camera.site
        self._per, self._by_clock = per, by_clock and camera.clock is not None
        self._classifier = Classifier() if by_class else None
        zones = [zone.name for zone in site.zones]
        self.series = [
            *(Series("crossing", line.name, way) for line in site.lines for way in line.directions),
            *(Series("visit", zone) for zone in zones),
            *(Series("movement", a, b) for a in zones for b in zones if len(zones) > 1),
            *[Series("no movement")] * (len(zones) > 1),
        ]
        self.intervals = self._intervals(per, self._by_clock)
        """(intervals, 2): those that some footage covers."""
        self.check_size(1)
        self.paths: list[Array] = []
        self.inferred = 0
        """How many movements in `counted` have an arm in which their object was not seen."""

    def check_size(self, labels: float, intervals: float | None = None) -> None:
        rows = len(self.series) * len(self.camera.queries) * labels
        if rows * (intervals or len(self.intervals)) > MOST_ROWS:
            raise UsageError(f"That is over {MOST_ROWS:,} rows of counts. Give a longer --per.")

    @cached_property
    def counted(self) -> list[Counted]:
        counted, camera = [], self.camera
        for thing, own in events(camera, with_stops=False):
            found = [(Series(e.event, e.place, e.direction), e) for e in own]  # type: ignore[arg-type]
            found += self._movement(thing, [event for event in own if event.event == "visit"])
            label = thing.label
            if self._classifier and found:
                tracks = [(camera.parts[t.part].artifact, t.track_id) for t in thing.tracks]
                label = self._classifier.class_of(label, tracks)
            for series, event in found:
                part = camera.parts[camera.part_at(event.start)]
                time = event.start - part.offset + part.start
                interval = int(self.intervals[1:, 0].searchsorted(time + 1e-9, "right"))
                counted.append(Counted(series, thing.query, label, time, interval, event))
            if found and len(self.paths) < _PATHS:
                path = thing.journey.steady.path
                self.paths.append(path[np.linspace(0, len(path) - 1, _POINTS).astype(int)])
        return counted

    def _movement(self, thing: Object, visits: list[Event]) -> Iterator[tuple[Series, Event]]:
        """An object makes at most one. If it moves and makes none, that is counted too."""
        site, journey = self.camera.site, thing.journey.steady
        if len(site.zones) < 2:
            return
        if not (movement := movements.visited(visits)):
            if journey.matches.mean() < 0.5 or not has_moved(journey):
                return
            zones = {zone.name: shapely.Polygon(zone.corners) for zone in site.zones}
            # People and animals do not keep to a road, so their heading says little.
            if thing.label is None or "vehicle" in kind_of(thing.label).ancestors:
                movement = movements.inferred(journey, visits, zones)
        self.inferred += bool(movement and movement.inferred)
        time = movement.time if movement else journey.times[-1]
        speed = (
            speeds(journey, site.ground).mean(*journey.times[[0, -1]]) if site.ground else np.nan
        )
        series = Series("movement", *movement[:2]) if movement else Series("no movement")
        yield series, Event("visit", series.way, time, time, None, speed, journey.path[-1])

    @cached_property
    def peak(self) -> PeakHour | None:
        """The busiest hour that begins with an interval or, if those are longer, on a quarter."""
        kinds = {each.series.event for each in self.counted}
        event = next((e for e in ("movement", "crossing", "visit") if e in kinds), None)
        if not event or np.ptp(self.intervals) < HOUR:
            return None
        is_aligned = self._per and HOUR % self._per == 0
        edges = np.unique(
            self.intervals if is_aligned else self._intervals(HOUR / 4, self._by_clock)
        )
        starts = edges[np.isin((edges + HOUR).round(3), edges.round(3))]
        if not len(starts):
            return None
        times = np.sort([each.time + 1e-9 for each in self.counted if each.series.event == event])
        quarters = np.diff(times.searchsorted(starts[:, None] + np.linspace(0, HOUR, 5)))
        total, busiest = quarters[best := quarters.sum(1).argmax()].sum(), quarters[best].max()
        return PeakHour(starts[best], int(total), event, total / max(4 * busiest, 1))

    @cached_property
    def footage(self) -> Array:
        """The seconds of each interval that were filmed."""
        spans = self.camera.recorded
        totals = np.repeat(np.r_[0, np.diff(spans)[:, 0].cumsum()], 2)[1:-1]
        return np.diff(np.interp(self.intervals, spans.ravel(), totals))[:, 0].round(3)

    def _intervals(self, per: float | None, by_clock: bool) -> Array:
        spans = self.camera.recorded
        start, end = spans.min(), spans.max()
        if not per or start == end:
            return np.array([[start, end]])
        self.check_size(1, np.ptp(spans, axis=1).sum() / per)
        weekly = np.concatenate([spans.ravel(), np.arange(start, end, 7 * DAY)])
        bounds = [np.array([start, end])]
        for lead in np.unique(self._leads(weekly, by_clock)):  # Summer time has a lead of its own.
            numbers = [np.arange(first - 1, last + 3) for first, last in (spans + lead) // per]
            times = np.unique(np.concatenate(numbers)) * per - lead
            bounds.append(times[self._leads(times, by_clock) == lead])
        edges = np.unique(np.concatenate(bounds).round(6).clip(start, end))
        begun = spans[:, 0].searchsorted(edges[1:] - 1e-6)
        filmed = begun > spans[:, 1].searchsorted(edges[:-1] + 1e-6)
        return np.column_stack([edges[:-1], edges[1:]])[filmed]

    def _leads(self, seconds: Array, by_clock: bool) -> Array:
        """What must be added to some times for the wall's seconds since the first midnight."""
        if not by_clock:
            return np.zeros(seconds.shape)
        midnight = self.camera.wall_seconds(np.zeros(1)) // DAY * DAY
        return (self.camera.wall_seconds(seconds) - midnight - seconds).round(3)
