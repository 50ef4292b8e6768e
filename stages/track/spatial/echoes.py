"""Boxes that are no object of their own: a part of a surer box's object, or two objects at once.

Seen beside the true box, one would forbid their tracks ever to join.
"""

import numpy as np

from stages.common.boxes import Array, areas
from stages.track.arrays import Detections
from stages.track.offline.neighbours import Neighbours

_SURE = 0.9
_NESTED, _LEAST_IOU = 0.8, 0.2
"""The share of the smaller box that is in the larger, and their IoU."""
_FILLED = 0.7
"""The share of a box that two surer ones cover, if it only holds them."""


def echoes(detections: Detections) -> Array:
    frames, boxes, scores = detections.frames, detections.boxes, detections.scores
    a, b, shared = Neighbours(frames, boxes).overlaps(frames, boxes)
    a, b, shared = (part[(scores[a] < scores[b]) & (scores[a] < _SURE)] for part in (a, b, shared))
    own, other = areas(boxes)[a], areas(boxes)[b]
    nested = (shared > _NESTED * np.minimum(own, other)) & (detections.clash(a, b) == 0)
    nested &= shared > _LEAST_IOU * (own + other - shared)
    held = shared > _NESTED * other
    count, covered = (np.bincount(a[held], w, len(frames)) for w in (None, shared[held]))
    group = (count > 1) & (covered > _FILLED * areas(boxes))
    return group | np.isin(np.arange(len(frames)), a[nested])
