"""Linking what goes further than its own size in each frame, as a ball or a distant bird does.

Two such boxes could be two things. Several in a row, evenly spaced along a line, are one.
"""

import numpy as np

from stages.common.boxes import Array, centres, sizes
from stages.track.arrays import spans
from stages.track.offline.chains import Chains, DetectionIndex
from stages.track.offline.neighbours import ranks

_LOOSE = 3
"""Tracklets with no more boxes than this may be taken apart."""
_SURE = 0.5
_MOST_LOOSE = 8
"""In one frame. Among more, some would line up by chance."""
_SHORTEST_STEP, _LONGEST_STEP = 0.7, 12.0
"""In lengths of the box's longer side."""
_SIZE_RATIO = 2.5
_BEND = 0.25
"""By how much a step may differ from the one before, as a share of its length."""
_FEWEST = 4


def with_dashes(indexed: DetectionIndex, chains: Chains) -> Chains:
    detections = indexed.detections
    rows = np.flatnonzero((chains.before + chains.after < _LOOSE) & (detections.scores >= _SURE))
    _, frame, counts = np.unique(detections.frames[rows], return_inverse=True, return_counts=True)
    rows = rows[counts[frame] <= _MOST_LOOSE]
    if len(rows) < _FEWEST:
        return chains
    frames, boxes = detections.frames[rows], detections.boxes[rows]
    a, b = _pairs(frames + detections.step, frames)
    steps = centres(boxes[b]) - centres(detections.carry(rows[a], frames[b]))
    lengths = np.hypot(*steps.T) / sizes(boxes[a]).max(1)
    fit = (lengths > _SHORTEST_STEP) & (lengths < _LONGEST_STEP)
    fit &= np.abs(np.log(sizes(boxes[a]) / sizes(boxes[b]))).max(1) < np.log(_SIZE_RATIO)
    fit &= detections.shots[rows[a]] == detections.shots[rows[b]]
    a, b, steps = a[fit], b[fit], steps[fit]
    first, second = _pairs(b, a)
    bends = np.hypot(*(steps[second] - steps[first]).T) / np.hypot(*steps[first].T)
    least = np.full(len(a), np.inf)
    np.minimum.at(least, np.r_[first, second], np.tile(bends, 2))
    a, b, least = (part[least < _BEND] for part in (a, b, least))
    best = (ranks(a, least) == 0) & (ranks(b, least) == 0)
    tails, heads = rows[a[best]], rows[b[best]]
    alone = Chains(np.full(len(chains.ids), -1), chains.confidence)
    dashes = alone.joined(tails, heads, np.ones(len(tails)))
    long = dashes.before + dashes.after + 1 >= _FEWEST
    following = np.where(long[chains.following], -1, chains.following)
    return Chains(np.where(long, dashes.following, following), np.where(long, 1, chains.confidence))


def _pairs(wanted: Array, keys: Array) -> tuple[Array, Array]:
    """Every i and j with `wanted[i] == keys[j]`. The keys ascend."""
    first, stop = (keys.searchsorted(wanted, side) for side in ("left", "right"))
    return spans(first, stop - first)
