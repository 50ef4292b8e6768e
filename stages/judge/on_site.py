"""What a fixed camera's boxes settle: visits, crossings, stops, speeds, bearings and the clock.

They come from the objects and the rules of `rmot events`, so a sentence and that table agree.
"""

from collections.abc import Iterable
from functools import cache, cached_property, partial
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import shapely

from schemas.artifact import Artifact
from schemas.tables import BOX
from stages.cameras import Camera, Part
from stages.cameras.steadiness import MOVING, camera_moves
from stages.clocks import DAY, Clock, clock_of
from stages.clocks.daily import daily_spans, nearer_half
from stages.common.boxes import Array
from stages.intervals.algebra import Span, Spans, complement, instant, union
from stages.intervals.crossings import crossings
from stages.intervals.fitting import local_lines, runs
from stages.intervals.journey import Journey, journey_rows, journeys
from stages.intervals.objects import joined_journeys
from stages.intervals.site_rules import rules_of, without_ignored
from stages.intervals.speeds import bearings, speeds
from stages.intervals.stops import SHORTEST, stops
from stages.intervals.visits import Area, unbroken
from stages.judge.scene import Scene
from stages.language import tree
from stages.site import Site

SITED = (tree.InZone, tree.Speed, tree.Bearing)
MOTIONS = ("still", "moving", "stopping", "starting", "entering", "leaving", "loitering")
"""The motions that boxes settle."""
DIRECTIONS = {"leftward": "left", "rightward": "right", "upward": "up", "downward": "down"}
"""What a crossing in each direction is called."""
_SPREAD = 50
"""Degrees to each side of a bearing."""
_BRIEFEST = {tree.Speed: 0.5, tree.Bearing: 1.0}
"""Seconds for which each must hold, unless that is most of the track's life."""
_NEAR = 1.5
"""Box sizes from a zone or a line, within which an object is near it."""
_CREEPING = 0.1
"""Box sizes a second, below which an object goes neither towards a place nor away."""
_AT_THE_ENDS = 0.3
"""Seconds. What comes or goes this near an end of the footage does so with the footage."""
_LOITERING_SECONDS, _LOITERING_REACH = 20.0, 4.0
"""To loiter is to stay so long within so many box sizes, or for two thirds of a shorter video."""


class OnSite:
    def __init__(self, tracks: Artifact, found: pa.Table | None, site: Site, scene: Scene) -> None:
        self._tracks, self._found, self.site, self._scene = tracks, found, site, scene
        self._areas = {zone.name: Area(zone, tracks.source) for zone in site.zones}
        self.lines = {line.name: line for line in site.lines}
        self.during, self.life = cache(self._during), cache(self._life)

    @cached_property
    def ignored(self) -> Array:
        """For each window, whether its track was made without the site, which ignores it."""
        obeyed = [model for step in self._tracks.provenance.steps for model in step.models]
        if not self.site.ignore or rules_of(self.site, self._tracks.source) in obeyed:
            return np.zeros(len(self._scene), bool)
        chunks = partial(self._tracks.chunks, ["frame", *BOX, "track_id"])
        kept = without_ignored(chunks, self.site, self._tracks.source)
        tables = chain(kept(), [] if self._found is None else [self._found])
        ids = [np.unique(table["track_id"].to_numpy()) for table in tables]
        return ~np.isin(self._scene.windows.track_ids, np.concatenate([[], *ids]))

    @cached_property
    def _clock(self) -> Clock | None:
        return clock_of(self._tracks, self.site)

    @cached_property
    def moves(self) -> bool:
        """Whether a site's camera is known to move."""
        return bool(self.site.geometry) and camera_moves(self._tracks, self.site)

    def lacks(self, node: object) -> str | None:
        """What a leaf needs that is not known."""
        match node:
            case tree.InZone(name) if name in self.site.retired:
                return (
                    f'the site no longer has "{name}". Put it back, or `rmot forget` the sentence'
                )
            case tree.InZone(name) if name not in self.site.names:
                return f'the site has no "{name}". Draw it with `rmot site`'
            case tree.InZone() | tree.Speed() if self.moves:
                return MOVING
            case tree.Speed() if not self.site.ground:
                return "a speed needs the ground: give [ground] in site.toml"
            case tree.Speed() if self._tracks.source.fps is None:
                return "a speed needs the frame rate: give --fps"
            case tree.Bearing() if self.site.north is None:
                return "a compass direction needs `north` in site.toml"
            case tree.During(unit="clock" | "dial") if not self._clock:
                return "a time of day needs the clock: `start` in site.toml, or in the file's name"
        return None

    def settled(self, node: tree.During) -> tree.During:
        """With an hour that has no am or pm taken in the sense that is nearer to the footage."""
        if node.unit != "dial" or not self._clock:
            return node
        now = float(self._clock.wall_seconds(np.mean(self._scene.extent)))
        if node.start is None or node.end is None:
            start, end = (t if t is None else nearer_half(t, now) for t in (node.start, node.end))
            return tree.During(start, end, "clock")
        half = (node.end - node.start) % (DAY / 2) / 2
        middle = nearer_half(node.start + half, now)
        return tree.During((middle - half) % DAY, (middle + half) % DAY, "clock")

    def _during(self, node: tree.During) -> Spans:
        """In the video's own seconds."""
        (first, last), node = self._scene.extent, self.settled(node)
        start, end = node.start, node.end
        if node.unit == "clock":
            assert self._clock
            return [Span(a, b) for a, b in daily_spans(self._clock, first, last, start, end)]
        if node.unit == "share":
            start, end = (s if s is None else first + s * (last - first) for s in (start, end))
        elif node.unit == "remaining":
            start, end = (s if s is None else last - s for s in (start, end))
        if start is not None and start == end:  # A moment is the second around it.
            return [Span(start - 0.5, start + 0.5)]
        return [Span(-np.inf if start is None else start, np.inf if end is None else end)]

    @cached_property
    def _objects(self) -> tuple[Array, dict[int, Journey]]:
        ids = self._scene.description.track_ids
        leaders, paths = np.arange(len(ids)), {}
        part = Part(self._tracks, self.site, None, np.array([self._scene.extent]))
        for own, journey in joined_journeys(Camera(None, [part], self.site)):
            rows = ids.searchsorted(own)
            leaders[rows], paths[int(rows[0])] = rows[0], journey
        if self._found is not None:
            found = pa.table(journey_rows(self._found, self._tracks.source))
            more = journeys([found], len(found), self.site.anchor)
            paths |= {int(ids.searchsorted(i)): path for i, path in more}
        return leaders, paths

    @property
    def leaders(self) -> Array:
        """For each track, the first track of its object. Both are rows of the tracks."""
        return self._objects[0]

    def _life(self, leader: int) -> Spans:
        parts = unbroken(self._objects[1][leader].steady)
        return [Span(part.times[0], part.times[-1]) for part in parts]

    def top_speed(self, leader: int, spans: Spans) -> float:
        """In km/h, in some spans. NaN if it is not known."""
        assert self.site.ground
        known = speeds(self._objects[1][leader], self.site.ground)
        own = [
            np.r_[known.at(span.at)]
            if span.at is not None
            else known.values[(span.start <= known.times) & (known.times <= span.end)]
            for span in spans
        ]
        values = np.concatenate([[], *own])
        return np.nanpercentile(values, 90) if np.isfinite(values).any() else np.nan

    def spans(self, node: tree.Condition, leader: int, direction: str | None = None) -> Spans:
        """Those of a leaf. `direction` picks among crossings."""
        journey, life = self._objects[1][leader], self.life(leader)
        match node:
            case tree.InZone(name, "near"):
                return _states(
                    journey, self._distance(name, journey) < _NEAR * journey.steady.sizes
                )
            case tree.InZone(name, "towards" | "away" as way):
                return _nearing(journey, self._distance(name, journey), way == "towards")
            case tree.InZone(name) if name in self.lines:
                found = crossings(journey, self.lines[name])
                return [instant(c.time) for c in found if direction in (None, c.direction)]
            case tree.InZone(name, how):
                visits = [Span(*visit) for visit in self._areas[name].visits(journey)]
                if how in ("in", "crossing"):
                    return visits
                outside = complement(life, visits)
                return _changes(*((outside, visits) if how == "entering" else (visits, outside)))
            case tree.Speed():
                return self.at_speed(node, leader, 1)
            case tree.Bearing(degrees):
                assert self.site.north is not None
                heading = bearings(journey, self.site.north, self.site.ground)
                near = abs((heading - degrees + 180) % 360 - 180) < _SPREAD
                return _sustained(journey, near, near, _BRIEFEST[tree.Bearing])
            case tree.Motion(how):
                return self._motion(how, journey, life)
        raise AssertionError(node)

    def at_speed(self, node: tree.Speed, leader: int, sign: int) -> Spans:
        """Within (1) or outside (-1) a range of speeds. An unknown speed is neither."""
        assert self.site.ground
        _, values, errors = speeds(journey := self._objects[1][leader], self.site.ground)
        margin = sign * np.minimum(values - (node.least or -np.inf), (node.most or np.inf) - values)
        return _sustained(journey, margin > 0, margin > errors, _BRIEFEST[tree.Speed])

    def _distance(self, name: str, journey: Journey) -> Array:
        place = shapely.LineString(self.lines[name].ends) if name in self.lines else None
        return shapely.distance(
            place or self._areas[name].polygon, shapely.points(journey.steady.path)
        )

    def _motion(self, how: tree.How, journey: Journey, life: Spans) -> Spans:
        first, last = self._scene.extent
        margin = max(_AT_THE_ENDS, 1.5 * journey.period)
        if how == "entering":
            return [instant(part.start) for part in life if part.start > first + margin]
        if how == "leaving":
            return [instant(part.end) for part in life if part.end < last - margin]
        if how == "loitering":
            seconds = min(_LOITERING_SECONDS, 2 / 3 * (last - first))
            return [span for part in unbroken(journey.steady) for span in _staying(part, seconds)]
        still = [Span(*stop) for stop in stops(journey)]
        brief = (part for part in life if part.end - part.start < SHORTEST)
        still = union(still, (part for part in brief if not _goes_somewhere(journey, part)))
        moving = [span for span in complement(life, still) if _goes_somewhere(journey, span)]
        if how in ("still", "moving"):
            return still if how == "still" else moving
        before, after = (moving, still) if how == "stopping" else (still, moving)
        onsets = {event.at for event in _changes(before, after)}
        return [span._replace(at=span.start) for span in after if span.start in onsets]


def _changes(before: Spans, after: Spans) -> Spans:
    """An event wherever a state of the second sort is the next after one of the first."""
    both = sorted([(s.start, s.end, 0) for s in before] + [(s.start, s.end, 1) for s in after])
    return [instant(b[0]) for a, b in pairwise(both) if (a[2], b[2]) == (0, 1)]


def _states(journey: Journey, holds: Array) -> Spans:
    times = journey.steady.times
    return [Span(times[a], times[b - 1]) for a, b in runs(holds)]


def _nearing(journey: Journey, distances: Array, is_towards: bool) -> Spans:
    """Going within 60 degrees of the way to a place, or from it, for a good part of that way."""
    steady = journey.steady
    gain = local_lines(steady.times, distances[:, None], 0.5).slopes[:, 0] * (-1) ** is_towards
    pace = np.hypot(*local_lines(steady.times, steady.feet, 0.5).slopes.T)
    return [
        Span(steady.times[a], steady.times[b - 1])
        for a, b in runs(gain > np.maximum(pace / 2, _CREEPING * steady.sizes))
        if np.ptp(distances[a:b]) > max(np.median(steady.sizes[a:b]), distances[a:b].max() / 3)
    ]


def _sustained(journey: Journey, holds: Array, surely: Array, seconds: float) -> Spans:
    times = journey.steady.times
    least = min(seconds, np.ptp(times) / 2)
    kept = ((a, b) for a, b in runs(holds) if surely[a:b].any())
    return [Span(times[a], times[b - 1]) for a, b in kept if times[b - 1] - times[a] >= least]


def _goes_somewhere(journey: Journey, span: Span) -> bool:
    """Whether its foot, or its height, changes by half of its size."""
    steady = journey.steady
    own = steady.take((span.start <= steady.times) & (steady.times <= span.end))
    if not len(own):
        return False
    change = np.ptp(np.column_stack([own.path, own.boxes[:, 3] - own.boxes[:, 1]]), axis=0)
    return bool(np.linalg.norm(change) > np.median(own.sizes) / 2)


def _staying(journey: Journey, seconds: float) -> Iterable[Span]:
    starts = np.arange(journey.times[0], journey.times[-1] - seconds + 1e-6, seconds / 10)
    holds = np.zeros(len(journey), bool)
    for start in starts:
        own = slice(*journey.times.searchsorted([start, start + seconds + 1e-6]))
        reach = np.hypot(*np.ptp(journey.path[own], axis=0))
        holds[own] |= reach < _LOITERING_REACH * np.median(journey.sizes[own])
    return [Span(journey.times[a], journey.times[b - 1]) for a, b in runs(holds)]
