"""Choosing the few boxes whose crops describe each track."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from schemas.provenance import Source
from schemas.tables import BOX
from stages.common.boxes import Array, areas, boxes_of, hidden_shares
from stages.common.media import video_of
from stages.common.tables.spool import Chunks

VIEWS = 4
"""The most crops that describe a track."""
_SECONDS_A_VIEW = 0.5


class TrackSpans(NamedTuple):
    """Each track's id, ascending, and its first and last frames."""

    ids: Array
    firsts: Array
    lasts: Array

    @classmethod
    def of(cls, chunks: Iterable[pa.Table]) -> "TrackSpans":
        ends = []
        for chunk in chunks:
            ids, frames = chunk["track_id"].to_numpy(), chunk["frame"].to_numpy()
            ends.append(cls(ids, frames, frames)._merged())
        return cls(*map(np.concatenate, zip(*ends, strict=True)))._merged()

    def _merged(self) -> "TrackSpans":
        ids, first = np.unique(self.ids, return_index=True)
        last = np.unique(self.ids[::-1], return_index=True)[1]
        return TrackSpans(ids, self.firsts[first], self.lasts[::-1][last])

    def find(self, table: pa.Table) -> Array:
        """The track of each row, counted from 0."""
        return np.searchsorted(self.ids, table["track_id"].to_numpy())


def best_views(source: Source, chunks: Chunks) -> pa.Table:
    """The clearest box in each of up to `VIEWS` parts of each track's life, in order of frame."""
    spans, found = TrackSpans.of(_shown(source, chunks)), []
    lengths = (spans.lasts - spans.firsts).astype(np.int64)
    counts = np.minimum(VIEWS, 1 + (lengths / source.rate / _SECONDS_A_VIEW).astype(int))
    for chunk in _shown(source, chunks):
        track, frames = spans.find(chunk), chunk["frame"].to_numpy()
        part = (frames - spans.firsts[track]) * counts[track] // (lengths[track] + 1)
        clarity = _clarity(source, frames, boxes_of(chunk))
        chunk = chunk.append_column("part", pa.array(track * VIEWS + part))
        found.append(_clearest(chunk.append_column("clarity", pa.array(clarity))))
    return _clearest(pa.concat_tables(found)).drop_columns(["part", "clarity"])


def _shown(source: Source, chunks: Chunks) -> Iterator[pa.Table]:
    """The boxes that were seen, in frames that have an image."""
    numbers = video_of(source).numbers if source.path and source.path.is_dir() else None
    for chunk in chunks():
        shown = np.ones(len(chunk), bool)
        if numbers is not None:
            shown = np.isin(chunk["frame"].to_numpy(), numbers)
        if "interpolated" in chunk.schema.names:
            shown &= ~chunk["interpolated"].to_numpy()
        yield chunk.select(["frame", *BOX, "track_id"]).filter(shown)


def _clarity(source: Source, frames: Array, boxes: Array) -> Array:
    clarity = areas(boxes) * (1 - hidden_shares(frames, boxes)) ** 2
    if source.width and source.height:
        limit = np.array([source.width, source.height]) - 3
        clarity *= np.where(((boxes[:, :2] < 3) | (boxes[:, 2:] > limit)).any(1), 0.3, 1)
    return clarity


def _clearest(table: pa.Table) -> pa.Table:
    order = np.argsort(-table["clarity"].to_numpy(), kind="stable")
    first = np.unique(table["part"].to_numpy()[order], return_index=True)[1]
    return table.take(np.sort(order[first]))
