"""One object's whole path. It is at the middle of its box's bottom edge, or else at its centre."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from schemas.provenance import Source
from schemas.tables import BOX
from stages.cameras.model import times_of
from stages.common.boxes import Array, areas, at_edge, boxes_of, centres
from stages.intervals.fitting import local_lines, period
from stages.intervals.spikes import spikes
from stages.tables.spool import Spool

COLUMNS = ["frame", "time", "track_id", *BOX]
"""What journeys are made from."""
_ROWS_AT_ONCE = 250_000
_LEAP = 0.2
"""Of a box's size."""


@dataclass(frozen=True)
class Journey:
    frames: Array
    times: Array
    boxes: Array
    cut: Array
    """Whether the frame's edge cuts each box, so that its foot is not the object's."""
    matches: Array
    anchor: str | None = None
    """The site's."""

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: Array | slice) -> "Journey":
        columns = self.frames, self.times, self.boxes, self.cut, self.matches
        frames, times, boxes, cut, matches = (column[rows] for column in columns)
        return Journey(frames, times, boxes, cut, matches, self.anchor)

    @cached_property
    def feet(self) -> Array:
        """Where it is on the ground."""
        if self.anchor == "centre":
            return centres(self.boxes)
        return np.column_stack([self.boxes[:, ::2].mean(1), self.boxes[:, 3]])

    @cached_property
    def sizes(self) -> Array:
        return np.sqrt(areas(self.boxes)).clip(1)

    @cached_property
    def period(self) -> float:
        return period(self.times)

    @cached_property
    def path(self) -> Array:
        """Its feet, less their jitter."""
        return local_lines(self.times, self.feet, 0.25).values

    @cached_property
    def steady(self) -> "Journey":
        """Without the boxes that leap off the path and back, or leap at its very end."""
        starts, least = np.arange(len(self)) == 0, _LEAP * self.sizes
        slips = np.any([spikes(starts, self.times, axis, least) for axis in self.feet.T], 0)
        if len(self) > 5 and self.period < 0.5:
            steps = np.hypot(*np.diff(self.feet, axis=0).T) * self.period / np.diff(self.times)
            for end, inner in ((0, steps[1:4]), (-1, steps[-4:-1])):
                slips[end] |= steps[end] > max(3 * inner.max(), least[end])
        return self.take(~slips) if slips.any() and not slips.all() else self


def journey_rows(chunk: pa.Table, source: Source) -> dict[str, Array]:
    """The columns that `journeys` takes, of boxes that have `COLUMNS`."""
    frames, size = chunk["frame"].to_numpy(), (source.width or np.inf, source.height or np.inf)
    boxes = boxes_of(chunk)
    below_the_top = np.where([False, True, False, False], np.inf, boxes)
    return {
        "frame": frames,
        "time": times_of(chunk, source.rate),
        "key": chunk["track_id"].to_numpy(),
        **{name: chunk[name].to_numpy() for name in BOX},
        "cut": at_edge(below_the_top, np.array(size)),
        "match": chunk["match"].to_numpy() if "match" in chunk.column_names else frames >= 0,
    }


def journeys(
    chunks: Iterable[pa.Table], rows: int, anchor: str | None = None
) -> Iterator[tuple[int, Journey]]:
    """Each `key` with its journey, from about so many rows. Memory holds a few at a time."""
    spool, parts = Spool(), rows // _ROWS_AT_ONCE + 1
    for chunk in chunks:
        spool.add(chunk, chunk["key"].to_numpy() % parts)
    for part in range(parts if spool.rows else 0):
        table = pa.concat_tables(spool.chunks(part)).sort_by("key")
        keys, frames, times, cut, matches = (
            table[name].to_numpy() for name in ("key", "frame", "time", "cut", "match")
        )
        every = Journey(frames, times, boxes_of(table), cut, matches, anchor)
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        for start, stop in pairwise([*starts, len(keys)]):
            later = np.diff(np.maximum.accumulate(times[start:stop]), prepend=-np.inf) > 0
            yield int(keys[start]), every.take(start + np.flatnonzero(later))
