"""Events: a row for each visit to a zone, crossing of a line, and stop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from schemas.errors import RmotError
from schemas.paths import printable, relative_path
from stages.cameras import Camera
from stages.clocks import CLOCK
from stages.intervals.events import events as events_of
from stages.intervals.writing import write_table
from stages.kept import surveyed
from stages.site import Site

VERSION = 2
SCHEMA = pa.schema(
    [
        ("track_id", pa.int64()),
        *((name, pa.string()) for name in ("label", "query", "event", "place")),
        *((name, pa.float64()) for name in ("from", "to")),
        CLOCK,
        ("direction", pa.string()),
        ("speed_kmh", pa.float64()),
    ]
)


@dataclass(frozen=True)
class EventsSettings:
    site: Site | None = None
    """By default, the one that `run` used for each video, or the `site.toml` that lies with it."""


def events(input: Path, output: Path, settings: EventsSettings | None = None) -> Path:
    """Write the events of tracks, of scores, or of a folder of runs, as `.parquet` or `.csv`."""
    _table(input, output, settings or EventsSettings())
    return output


def list_events(input: Path, output: Path | None, settings: EventsSettings) -> pa.Table:
    """The table that `events` writes. It is written too, if there is an `output`."""
    return _table(input, output, settings)()


def _table(input: Path, output: Path | None, settings: EventsSettings) -> Callable[[], pa.Table]:
    """Write the output unless it is up to date, and give a function that gives the table."""
    cameras = surveyed(input, settings.site)
    for artifact in (part.artifact for camera in cameras for part in camera.parts):
        if artifact.source.fps is None:
            raise RmotError(f"{artifact.path} has no times for events. Make it again with --fps.")
    schema = SCHEMA.append(pa.field("video", pa.string())) if input.is_dir() else SCHEMA

    @cache
    def table() -> pa.Table:
        rows = [row for camera in cameras for row in _rows(camera, input)]
        return pa.Table.from_pylist(rows, schema)

    if output:
        write_table("events", VERSION, "events", cameras, output, None, table)
    return table


def _rows(camera: Camera, runs: Path) -> Iterator[dict[str, Any]]:
    found = [
        (event, thing.query, thing.label, thing.track_at(event.start))
        for thing, own in events_of(camera, with_stops=True)
        for event in own
    ]
    found.sort(key=lambda each: (each[0].start, each[3].part, each[3].track_id, each[1] or ""))
    for event, query, label, track in found:
        # An event belongs to the video in which it begins, and may end after that does.
        part = camera.parts[track.part]
        start, end = (round(time - part.offset, 3) for time in (event.start, event.end))
        video = part.artifact.source.path or part.artifact.path
        yield event._asdict() | {
            "track_id": track.track_id,
            "label": label,
            "query": query,
            "from": start,
            "to": end,
            "clock": part.clock and part.clock.at(start),
            "speed_kmh": None if np.isnan(event.speed_kmh) else round(event.speed_kmh, 2),
            "video": printable(relative_path(video, runs)),
        }
