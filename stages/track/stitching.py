"""Tracking a long video in overlapping stretches, so that memory does not grow with its length."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from stages.common.boxes import Array
from stages.common.progress import task
from stages.tables.stretches import stretches
from stages.track.arrays import Detections, Tracks
from stages.track.duplicates import Duplicates
from stages.track.reading import detections_of, score_scale, table_of
from stages.track.settings import TrackSettings

STRETCH_BOXES = 12_000  # Boxes tracked at once, unless the margins need more.
_CONTEXT = 5.0
"""Seconds, beyond the buffer, that a stretch sees on each side of the part that it decides."""

Tracker2D = Callable[[Detections, TrackSettings], Tracks]


def track_in_stretches(
    tracker: Tracker2D, artifact: Artifact, folder: Path, settings: TrackSettings
) -> Iterator[pa.Table]:
    """Yield the rows of the tracks in order. Ids count from 1, in order of first appearance."""
    margin = int(((settings.buffer or 0) + _CONTEXT) * artifact.source.rate) + 1
    scale, duplicates, done = score_scale(artifact), Duplicates.of(artifact), 0
    chunks = duplicates.removed_from(artifact.chunks(rows=2048))
    carried, last_id = np.zeros(0, int), 0
    with task("Tracking", artifact.rows) as advance:
        for stretch in stretches(chunks, STRETCH_BOXES, margin):
            table, _, stop = stretch
            kinds = duplicates.labels(table)
            detections = detections_of(artifact, table, folder, settings, scale, kinds)
            tracks = tracker(detections, settings)
            ids = _inherit(tracks, carried)
            tracks = tracks[stretch.owns(tracks.frames)]
            in_order = tracks.ids[np.lexsort((tracks.rows, tracks.frames))]
            distinct, first = np.unique(in_order[ids[in_order] == 0], return_index=True)
            ids[distinct[np.argsort(first)]] = last_id + 1 + np.arange(len(distinct))
            tracks, last_id = replace(tracks, ids=ids[tracks.ids]), last_id + len(distinct)
            yield table_of(artifact, table, tracks)
            kept, decided = np.searchsorted(detections.frames, [stop - margin, stop])
            carried = np.zeros(len(table), int)
            carried[tracks.rows] = tracks.ids
            advance(decided - done)
            carried, done = carried[kept:decided], decided - kept


def _inherit(tracks: Tracks, carried: Array) -> Array:
    """For each of a stretch's ids, the id that the stretch before gave the same boxes; else 0."""
    ids = np.zeros(tracks.ids.max(initial=0) + 1, int)
    shared = tracks[(tracks.rows < len(carried)) & ~tracks.interpolated]
    shared = shared[carried[shared.rows] > 0]
    if not len(shared.ids):
        return ids
    from scipy.optimize import linear_sum_assignment  # Importing it takes a third of a second.

    new, row = np.unique(shared.ids, return_inverse=True)
    old, column = np.unique(carried[shared.rows], return_inverse=True)
    votes = np.zeros((len(new), len(old)))
    np.add.at(votes, (row, column), (shared.rows + 1.0) ** 4)  # Boxes near the seam count most.
    row, column = linear_sum_assignment(votes, maximize=True)
    agreed = votes[row, column] > 0
    ids[new[row[agreed]]] = old[column[agreed]]
    return ids
