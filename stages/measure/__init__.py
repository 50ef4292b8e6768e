"""Measure: a row for each object, with its time in view, distance, speeds and time in each zone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from schemas.errors import RmotError
from schemas.paths import printable, relative_path
from stages.cameras import Camera
from stages.clocks import CLOCK
from stages.common.progress import log
from stages.intervals.fitting import local_lines
from stages.intervals.journey import Journey
from stages.intervals.objects import Object
from stages.intervals.stops import stops
from stages.intervals.visits import Area
from stages.intervals.writing import output_of, write_table
from stages.kept import surveyed
from stages.measure.subjects import resampled, smoothed, subjects
from stages.site import Site

VERSION = 1
_TOP_SPEED_REACH = 0.5
"""Seconds to each side. The top speed is over a second, as a box's jitter rules a shorter time."""
_SCHEMA = pa.schema(
    [
        *(("video", pa.string()), ("track_id", pa.int64())),
        *((name, pa.string()) for name in ("label", "query")),
        *((name, pa.float64()) for name in ("from", "to")),
        *(CLOCK, ("unit", pa.string())),
        *((name, pa.float64()) for name in ("time_in_view", "distance", "mean_speed", "top_speed")),
        ("time_still", pa.float64()),
    ]
)


@dataclass(frozen=True)
class MeasureSettings:
    site: Site | None = None
    """By default, the one that `run` used for each video, or the `site.toml` that lies with it."""
    queries: tuple[str, ...] = ()
    """Sentences that have been asked. Only their matches are measured, while they match."""
    draw: bool = False
    """Draw each camera's paths and heat map, beside the table."""


def measure(input: Path, output: Path | None, settings: MeasureSettings) -> pa.Table:
    """Of tracks, scores or a folder of runs. `output` is `.parquet` or `.csv`."""
    cameras = [*_by_trial(surveyed(input, settings.site, sentences=settings.queries))]
    for artifact in (part.artifact for camera in cameras for part in camera.parts):
        if artifact.source.fps is None:
            raise RmotError(f"{artifact.path} has no times to measure. Make it again with --fps.")
    zones = dict.fromkeys(zone.name for camera in cameras for zone in camera.site.zones)
    schema = pa.schema([*_SCHEMA, *((_time_in(zone), pa.float64()) for zone in zones)])

    @cache
    def table() -> pa.Table:
        base = input if input.is_dir() else input.parent
        return pa.Table.from_pylist([row for c in cameras for row in _rows(c, base)], schema)

    if output:
        write_table("measure", VERSION, "measures", cameras, output, None, table)
    if settings.draw:
        _draw(cameras, output or (input / "measures" if input.is_dir() else input))
    return table()


def _by_trial(cameras: list[Camera]) -> Iterator[Camera]:
    """With no clock, `trial2.mp4` is another animal's, and does not carry on from `trial1.mp4`."""
    for camera in cameras:
        if camera.clock:
            yield camera
            continue
        for part in camera.parts:
            site = camera.site.scaled_to(part.artifact.source.width, part.artifact.source.height)
            yield replace(camera, parts=[replace(part, overlap=0)], site=site)


def _time_in(zone: str) -> str:
    """A zone may be called "view"."""
    return f"time_in_{zone}" + "_zone" * (zone == "view")


def _rows(camera: Camera, base: Path) -> Iterator[dict[str, Any]]:
    areas = [Area(zone, camera.parts[0].artifact.source) for zone in camera.site.zones]
    rows = [_row(camera, thing, parts, areas, base) for thing, parts in subjects(camera)]
    for row in sorted(rows, key=lambda row: (row["video"], row["query"] or "", row["track_id"])):
        yield {name: round(v, 4) if isinstance(v, float) else v for name, v in row.items()}


def _row(
    camera: Camera, thing: Object, parts: list[Journey], areas: list[Area], base: Path
) -> dict[str, Any]:
    track = thing.track_at(parts[0].times[0])
    video, seconds = camera.parts[track.part], sum(np.ptp(part.times) for part in parts)
    distances, tops, stills = np.transpose([_travel(part, camera.site) for part in parts])
    start, end = parts[0].times[0] - video.offset, parts[-1].times[-1] - video.offset
    points, periods = map(np.concatenate, zip(*map(resampled, parts), strict=True))
    return {
        "video": printable(relative_path(video.artifact.source.path or video.artifact.path, base)),
        "track_id": track.track_id,
        "label": thing.label,
        "query": thing.query,
        "from": start,
        "to": end,
        "clock": video.clock and video.clock.at(start),
        "unit": "m" if camera.site.ground else "px",
        "time_in_view": seconds,
        "distance": distances.sum(),
        "mean_speed": distances.sum() / seconds if seconds else None,
        "top_speed": max(tops.max(), distances.sum() / seconds) if seconds else None,
        "time_still": stills.sum(),
    } | {_time_in(area.name): periods[area.holds(points)].sum() for area in areas}


def _travel(journey: Journey, site: Site) -> tuple[float, float, float]:
    """The distance, the top speed, and the seconds still. A still box's jitter is no distance."""
    rests, times = [*stops(journey)], journey.times
    places = site.ground.to_metres(smoothed(journey)) if site.ground else smoothed(journey)
    is_known, is_moving = np.isfinite(places).all(1), np.ones(len(times), bool)
    for start, end in rests:
        is_moving &= (times <= start) | (end <= times)
    distance = np.hypot(*np.diff(places[is_known & is_moving], axis=0).T).sum()
    # The frame's edge holds back one side of a box, so that its speed there is not the object's.
    whole = is_known & ~journey.cut if (is_known & ~journey.cut).sum() > 1 else is_known
    reach, top = max(_TOP_SPEED_REACH, 1.5 * journey.period), 0.0
    if whole.any():
        top = np.hypot(*local_lines(times[whole], places[whole], reach).slopes.T).max()
    return distance, top, sum(end - start for start, end in rests)


def _draw(cameras: list[Camera], beside: Path) -> None:
    from stages.measure.pictures import draw_heat, draw_paths

    for number, camera in enumerate(cameras, 1):
        for name, draw in (("paths", draw_paths), ("heat", draw_heat)):
            path = beside.with_name(f"{beside.stem}.{name}{f'-{number}' * (number > 1)}.png")
            if not (output := output_of([camera], path, VERSION)).is_done():
                with output.writing() as temporary:
                    draw(camera, temporary)
            log.info("%s is drawn in %s.", camera.parts[0].path.name, path)
