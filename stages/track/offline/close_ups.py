"""Things that fill much of the picture: a tumbling dancer, a cat against the lens.

Their boxes change shape from frame to frame and their scores sag, which in the streets that the
networks learned from marks a false box. So these are joined and kept by plainer rules.
"""

import numpy as np

from stages.common.boxes import Array, areas, iou
from stages.track.arrays import Detections, Tracks
from stages.track.offline.chains import Chains, DetectionIndex
from stages.track.offline.neighbours import Neighbours, crowding, ranks

_LARGE = 0.3
"""The square root of a box's area, over the picture's shorter side."""
_SCORE, _SECONDS = 0.5, 0.3
"""A tracklet counts if its mean score is this, and is kept if it lasts this long."""
_GAP, _JOINING_IOU = 0.6, 0.25
_DOUBLE = 0.7
"""A box with this share in a stronger track's is a part of it. Half will do if it is brief."""


def join_close_ups(indexed: DetectionIndex, chains: Chains) -> Chains:
    """Link each one's end to the start that overlaps it best, soon after."""
    detections = indexed.detections
    rows = np.arange(len(detections.frames))
    close = _is_close_up(detections, rows, chains.ids)
    tails, heads = (rows[close & (beyond == 0)] for beyond in (chains.after, chains.before))
    gaps = detections.seconds[heads] - detections.seconds[tails, None]
    i, j = np.nonzero((gaps > 0) & (gaps <= max(_GAP, 1.5 * indexed.period)))
    overlap = iou(detections.boxes[tails], detections.boxes[heads])[i, j]
    tails, heads = tails[i], heads[j]
    overlap *= detections.shots[tails] == detections.shots[heads]
    overlap *= np.where(detections.clash(tails, heads) > 0, 0.5, 1)
    made = (overlap > _JOINING_IOU) & (ranks(i, 2 - overlap) == 0) & (ranks(j, 2 - overlap) == 0)
    return chains.joined(tails[made], heads[made], overlap[made])


def with_close_ups(detections: Detections, tracks: Tracks, kept: Array) -> Array:
    """The boxes to keep: also those of such tracks, but not a brief one's that doubles another."""
    strength = np.bincount(tracks.ids, detections.scores[tracks.rows] * ~tracks.interpolated)
    index = Neighbours(tracks.frames, tracks.boxes)
    covered = crowding(index, tracks.frames, tracks.boxes, strength[tracks.ids])[:, 3]
    lasting = np.bincount(tracks.ids)[tracks.ids] * detections.step / detections.rate >= _SECONDS
    alone = _mean(tracks.ids, covered > np.where(lasting, _DOUBLE, _DOUBLE / 2)) < 0.5
    close = _is_close_up(detections, tracks.rows, tracks.ids)
    return np.where(close & (lasting == alone), lasting, kept)


def _is_close_up(detections: Detections, rows: Array, ids: Array) -> Array:
    """Only of rmot's own detectors, whose scores are known."""
    if not (detections.size and detections.labels_waver):
        return np.zeros(len(rows), bool)
    size = np.sqrt(areas(detections.boxes[rows])) / min(detections.size)
    return (_mean(ids, size) >= _LARGE) & (_mean(ids, detections.scores[rows]) >= _SCORE)


def _mean(ids: Array, values: Array) -> Array:
    return np.bincount(ids, values)[ids] / np.bincount(ids)[ids]
