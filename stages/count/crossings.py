"""When tracks cross a line.

A box is clearly on one side when its centre is over `CLEARANCE` of its size from the line. A track
crosses when it goes from clearly on one side to clearly on the other, so one that waits or jitters
on the line counts once. Where a track starts or ends on the line, its centre's side stands in.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.artifact import Artifact
from schemas.tables import BOX
from stages.common.boxes import Array, boxes_of, centres, sizes
from stages.common.site.lines import Line
from stages.common.tables.spool import Spool
from stages.common.tables.stretches import stretches
from stages.count.spikes import LONGEST_SECONDS, spikes

CLEARANCE = 0.25
_ROWS_AT_ONCE = 250_000
_BY_TRACK = [(name, "ascending") for name in ("query", "track_id", "frame")]


def crossings(artifact: Artifact, line: Line, queries: Sequence[str | None]) -> pa.Table:
    """A row for each crossing: `query` and `direction` (indices), `frame`, `time`, `x` and `y`."""
    asked = ["query", "match"] if "query" in artifact.schema.names else []
    spool, parts = Spool(), artifact.rows // _ROWS_AT_ONCE + 1
    chunks, rate = (
        artifact.chunks(["frame", "time", "track_id", *BOX, *asked]),
        artifact.source.rate,
    )
    for stretch in stretches(chunks, 1, margin=int(2 * LONGEST_SECONDS * rate) + 1):
        rows = _placed(stretch.table, line, queries, rate)
        rows = _changes(rows.filter(stretch.owns(rows["frame"].to_numpy())))
        spool.add(rows, rows["track_id"].to_numpy() % parts)
    tracks = (_changes(pa.concat_tables(spool.chunks(part))) for part in range(parts))
    return pa.concat_tables(_crossed(rows, line) for rows in tracks)


def _crossed(rows: pa.Table, line: Line) -> pa.Table:
    """The crossings in the `_changes` of whole tracks."""
    rows = rows.filter(rows["zone"].to_numpy() != 0)
    zone, first = rows["zone"].to_numpy(), _starts(rows, "query", "track_id")
    clear = abs(zone) == 2
    stops = np.flatnonzero(clear | first | np.roll(first, -1))
    start, end = stops[:-1], stops[1:]
    crossed = ~first[end] & (zone[start] * zone[end] < 0) & (clear[start] | clear[end])
    start, end = start[crossed], end[crossed]
    # It may waver over the line on its way: the last time is the one that counts.
    flips = np.flatnonzero(_starts(pa.table({"side": zone > 0}), "side"))
    after = flips[np.searchsorted(flips, end, "right") - 1]
    points = np.column_stack([rows["x"].to_numpy(), rows["y"].to_numpy()])
    place, between_ends = _meeting(line, points[after - 1], points[after])
    matches = np.r_[0, rows["match"].to_numpy().cumsum()]
    found = rows.select(["query", "frame", "time"]).take(after)
    extra = {"direction": (zone[end] < 0).astype(int), "x": place[:, 0], "y": place[:, 1]}
    found = pa.table(dict(zip(found.column_names, found.columns, strict=True)) | extra)
    return found.filter(between_ends & (matches[end + 1] > matches[start]))


def _placed(chunk: pa.Table, line: Line, queries: Sequence[str | None], rate: float) -> pa.Table:
    """Each box but the spikes, with its zone: its side of the line, doubled when clear of it."""
    boxes, scored = boxes_of(chunk), "query" in chunk.column_names
    points = centres(boxes)
    distance = (points - line.ends[0]) @ line.normal
    clearance = CLEARANCE * sizes(boxes) @ abs(line.normal)
    zone = np.sign(distance) * (1 + (abs(distance) > clearance))
    query = pc.index_in(chunk["query"], pa.array(queries, pa.string())) if scored else None
    rows = pa.table(
        {name: chunk[name] for name in ("frame", "time", "track_id")}
        | {"x": points[:, 0], "y": points[:, 1], "zone": zone}
        | {"query": query if scored else np.zeros(len(chunk), np.int32)}
        | {"match": chunk["match"] if scored else np.ones(len(chunk), bool)}
    )
    order = pc.sort_indices(rows, _BY_TRACK).to_numpy()
    rows = rows.take(order)
    seconds = rows["frame"].to_numpy() / rate
    starts = _starts(rows, "query", "track_id")
    return rows.filter(~spikes(starts, seconds, distance[order], clearance[order]))


def _changes(rows: pa.Table) -> pa.Table:
    """Sort by track, and keep only the two ends of each run of rows in which nothing changes."""
    rows = rows.sort_by(_BY_TRACK)
    starts = _starts(rows, "query", "track_id", "zone", "match")
    return rows.filter(starts | np.roll(starts, -1))


def _starts(rows: pa.Table, *names: str) -> Array:
    """Which rows differ from the row before in any of some columns. The first does."""
    differs = [np.diff(rows[name].to_numpy()) != 0 for name in names]
    return np.r_[True, np.any(differs, axis=0)][: len(rows)]


def _meeting(line: Line, before: Array, after: Array) -> tuple[Array, Array]:
    """Where steps across the endless line meet it, and whether that is within the segment."""
    origin, span = line.ends[0], line.ends[1] - line.ends[0]
    share = ((origin - before) @ line.normal) / ((after - before) @ line.normal)
    place = before + share[:, None] * (after - before)
    along = (place - origin) @ span / (span @ span)
    return place, (along >= 0) & (along <= 1)
