"""What is left of a thing at the picture's edge, just before it comes or after it has gone.

Such a box has another shape than the thing's own, so it is not linked, and would count as another.
"""

import numpy as np

from stages.common.boxes import Array, areas, at_edge, groups, intersections
from stages.track.arrays import Detections, Tracks

_BRIEF, _NEAR = 0.15, 0.25
"""Seconds that a sliver lasts at most, and within which the whole thing is there."""
_INSIDE = 0.8
"""The share of a sliver that lies in the whole thing's box."""


def without_slivers(detections: Detections, tracks: Tracks, kept: Array) -> Array:
    """Amend which boxes are `kept`. Imported boxes are left as they are."""
    if not (detections.size and detections.noisy_labels):
        return kept
    counts, kept = np.bincount(tracks.ids, kept)[tracks.ids], kept.copy()
    is_brief = (counts - 1) * detections.step < _BRIEF * detections.rate
    brief, at_side = np.flatnonzero(kept & is_brief), at_edge(tracks.boxes, detections.size)
    others = np.flatnonzero(kept & ~is_brief & at_side)
    for own in groups(tracks.ids[brief]).values():
        rows = brief[own]
        gaps = np.abs(tracks.frames[others, None] - tracks.frames[rows]).min(1)
        is_there = np.isin(tracks.ids[others], tracks.ids[others[gaps == 0]])
        near = tracks.boxes[others[~is_there & (gaps <= _NEAR * detections.rate)]]
        shared = intersections(tracks.boxes[rows], near).max(1, initial=0)
        kept[rows] = not (at_side[rows] & (shared > _INSIDE * areas(tracks.boxes[rows]))).all()
    return kept
