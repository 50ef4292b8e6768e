"""Judging and smoothing each box by its whole track: what came after it as well as before."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stages.common.boxes import Array, sizes
from stages.track.arrays import Tracks
from stages.track.networks import Weights, columns, run, squash
from stages.track.offline.chains import Chains, DetectionIndex
from stages.track.offline.ends import margins
from stages.track.offline.neighbours import Neighbours, crowding, greatest

LAGS = np.array([1, 2, 4, 8])
_WORTH = 0.35
"""The expected IoU with a true box at which a box does as much good as harm."""
_STRONG = 0.5
"""A track needs one box with this score, and keeps every such box between its ends."""


@dataclass(frozen=True)
class Evidence:
    features: Array
    bends: Array
    """(n, lags, 4): from each box to the mean of its neighbours at each lag, in box sizes."""


def polish(
    weights: Weights, indexed: DetectionIndex, chains: Chains, tracks: Tracks
) -> tuple[Array, Array]:
    """For tracks in `by_track` order: smoothed boxes, and which are not false or doubtful."""
    found = evidence(indexed, chains, tracks)
    worth, shift = verdict(run(weights, "polish", found.features), found.bends)
    scores, boxes = indexed.detections.scores, tracks.boxes
    if np.ptp(scores) > 0:  # Boxes that all have one score are labels, and already right.
        boxes = boxes + shift.clip(-0.3, 0.3) * np.tile(sizes(boxes), 2)
    good = worth > np.log(_WORTH / (1 - _WORTH))
    strong = ~tracks.interpolated & (scores[tracks.rows] >= _STRONG)
    # Labels are not judged, and in a few frames history says little.
    if np.ptp(scores) == 0 or len(np.unique(indexed.detections.frames)) < 10:
        good |= strong
    proven = np.bincount(tracks.ids, strong)[tracks.ids] > 0
    return boxes, proven & (good | strong) & _between(tracks.ids, good & ~tracks.interpolated)


def _between(ids: Array, anchors: Array) -> Array:
    """Whether each box lies from the first to the last anchor of its track."""
    before = np.cumsum(anchors)
    totals = np.bincount(ids, anchors)
    before = before - (np.cumsum(totals) - totals)[ids]
    return (before > 0) & (before - anchors < totals[ids])


def verdict(outputs: Any, bends: Any) -> tuple[Any, Any]:
    """Each box's worth as a logit, and its correction.

    The network only weighs the bends, so it cannot force one detector's bias on another.
    """
    return outputs[:, 0], (outputs[:, 1:].reshape(bends.shape) * bends).sum(1) / 4


def evidence(indexed: DetectionIndex, chains: Chains, tracks: Tracks) -> Evidence:
    detections, boxes, seen = indexed.detections, tracks.boxes, ~tracks.interpolated
    place, lengths = np.arange(len(seen)), np.bincount(tracks.ids)
    first = (np.cumsum(lengths) - lengths)[tracks.ids]
    last = first + lengths[tracks.ids] - 1

    def around(values: Array, seconds: float) -> Array:
        radius = max(round(seconds / indexed.period), 1)
        low, high = np.maximum(place - radius, first), np.minimum(place + radius, last) + 1
        running = np.concatenate([values[:1] * 0, np.cumsum(values, 0)])
        return (running[high] - running[low]) / (high - low)[:, None]

    scores = detections.scores[tracks.rows] * seen
    strength = np.bincount(tracks.ids, scores)[tracks.ids]
    crowd = crowding(Neighbours(tracks.frames, boxes), tracks.frames, boxes, strength)
    lags = np.minimum(LAGS, np.minimum(place - first, last - place)[:, None])
    near = place[:, None] - lags, place[:, None] + lags
    middle = sum(_carried(indexed, tracks, rows) for rows in near) / 2
    bends = ((middle - boxes[:, None]) / np.tile(sizes(boxes), 2)[:, None]).astype(np.float32)
    jitter = squash(np.abs(bends[:, 0]) @ np.array([[1, 0], [0, 1]] * 2, np.float32), 0.02)
    local = np.column_stack([scores, seen, jitter, crowd])
    ahead = np.where(seen, tracks.rows, chains.following[tracks.rows])
    since = tracks.frames - detections.frames[tracks.rows], detections.frames[ahead] - tracks.frames
    ends = np.array([place - first, last - place]) * indexed.period
    leap = (detections.boxes[ahead] - detections.boxes[tracks.rows]) / np.tile(sizes(boxes), 2)
    features = columns(
        2 * local - 1,
        *(2 * around(local, seconds) - 1 for seconds in (0.15, 1.0, 30.0)),
        squash(np.abs(bends[:, 1:]), 0.03),
        squash(np.abs(leap)),
        2 * (scores[near[0][:, :2]] + scores[near[1][:, :2]]) - 2,
        2 * greatest(tracks.ids, scores, len(lengths))[tracks.ids] - 1,
        np.log(np.bincount(tracks.ids, seen)[tracks.ids]) / 2,
        squash(np.sort(ends, 0).T.clip(0, 5)),
        squash(np.sort(since, 0).T / detections.rate),
        np.where(seen, 1, chains.confidence[tracks.rows]),
        margins(detections, boxes),
        np.full(len(seen), np.log(indexed.period * 15)),
    )
    return Evidence(features, bends)


def _carried(indexed: DetectionIndex, tracks: Tracks, rows: Array) -> Array:
    """The boxes at `rows` (n, lags), moved with the camera into the frame of each of the n."""
    if motion := indexed.detections.motion:
        return motion.carry(tracks.boxes[rows], tracks.frames[rows], tracks.frames[:, None])
    return tracks.boxes[rows]
