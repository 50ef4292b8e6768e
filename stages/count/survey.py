"""What is counted at one camera, and the intervals that it is counted in."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from schemas.errors import UsageError
from stages.common.boxes import Array
from stages.common.journeys.camera import Camera
from stages.common.journeys.events import Event, events
from stages.common.wall_clock import DAY, Clock

MOST_ROWS = 1_000_000
_PATHS, _POINTS = 300, 24
"""So many objects' paths are kept to be drawn, each with so many points."""


class Series(NamedTuple):
    """One thing that is counted. `way` is a crossing's direction, or where a movement ends."""

    event: Literal["crossing", "visit", "movement"]
    place: str
    way: str | None = None

    def __str__(self) -> str:
        joint = {"crossing": ": ", "visit": "", "movement": " → "}[self.event]
        return f"{self.place}{joint}{self.way or ''}"


class Counted(NamedTuple):
    series: Series
    query: str | None
    label: str | None
    interval: int
    event: Event


class Survey:
    """Seconds count from the first video's start.

    Args:
        by_clock: Whether intervals begin at round times of the clock, where there is one.
    """

    def __init__(self, camera: Camera, per: float | None, by_clock: bool) -> None:
        self.camera, site = camera, camera.site
        self.clock: Clock | None = camera.parts[0].clock
        if not all(part.clock for part in camera.parts):
            self.clock = None
        zones = [zone.name for zone in site.zones]
        self.series = [
            *(Series("crossing", line.name, way) for line in site.lines for way in line.directions),
            *(Series("visit", zone) for zone in zones),
            *(Series("movement", a, b) for a in zones for b in zones if len(zones) > 1),
        ]
        phase = self.clock.seconds % DAY if self.clock and by_clock else 0
        self.intervals = self._intervals(per, phase)
        """(intervals, 2): those that some footage covers."""
        self.check_size(1)
        self.paths: list[Array] = []

    def check_size(self, labels: float, intervals: float | None = None) -> None:
        rows = len(self.series) * len(self.camera.queries) * labels
        if rows * (intervals or len(self.intervals)) > MOST_ROWS:
            raise UsageError(f"That is over {MOST_ROWS:,} rows of counts. Give a longer --per.")

    @cached_property
    def counted(self) -> list[Counted]:
        """An object makes one movement: from the first zone that it visits to the last."""
        counted, camera = [], self.camera
        for thing, own in events(camera, with_stops=False):
            found = [(Series(e.event, e.place, e.direction), e) for e in own]  # type: ignore[arg-type]
            visits = [event for event in own if event.event == "visit"]
            if len(camera.site.zones) > 1 and visits and visits[-1].end > visits[0].end:
                movement = Series("movement", str(visits[0].place), visits[-1].place)
                found.append((movement, visits[-1]))
            for series, event in found:
                part = camera.parts[camera.part_at(event.start)]
                time = event.start - part.offset + part.start
                interval = int(self.intervals[1:, 0].searchsorted(time + 1e-9, "right"))
                counted.append(Counted(series, thing.query, thing.label, interval, event))
            if found and len(self.paths) < _PATHS:
                path = thing.journey.steady.path
                self.paths.append(path[np.linspace(0, len(path) - 1, _POINTS).astype(int)])
        return counted

    def _intervals(self, per: float | None, phase: float) -> Array:
        spans = np.array([np.add(part.extent, part.start) for part in self.camera.parts])
        start, end = spans.min(), spans.max()
        if not per or start == end:
            return np.array([[start, end]])
        self.check_size(1, np.ptp(spans, axis=1).sum() / per)
        numbers = np.unique(
            np.concatenate([np.arange(a // per, b / per - 1e-9) for a, b in spans + phase])
        )
        return ((numbers[:, None] + [0, 1]) * per - phase).round(6).clip(start, end)
