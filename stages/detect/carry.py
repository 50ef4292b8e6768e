"""Carrying boxes by optical flow across the frames between two that the detector has seen."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from stages.common.boxes import Array, assign, centres, iou, sizes
from stages.detect.detector import Found

_GRID = np.stack(np.meshgrid(*[[-0.2, 0, 0.2]] * 2), -1).reshape(-1, 2)
"""Where a box is followed: offsets from its centre, as fractions of its size."""
_SAME_OBJECT_IOU = 0.4
_SURE = 0.9
"""The share of the best score in view, above which a box should be at both ends."""
_MOST_UNEXPLAINED = 0.5
_CROWD_IOU = 0.1


def carry(first: Found, last: Found, greys: Sequence[Array]) -> list[Found] | None:
    """The boxes in each of `greys` but its two ends, where they are `first` and `last`.

    Boxes are in the pixels of `greys`. Gives None when the ends have too little in common for flow
    to explain: after a cut, a fast pan, or a quick entrance.
    """
    forward = _follow(first.boxes, greys)
    a, b, _ = assign(forward[-1], last.boxes, _SAME_OBJECT_IOU)
    leaving = np.setdiff1d(np.arange(len(first.boxes)), a)
    entering = np.setdiff1d(np.arange(len(last.boxes)), b)
    scores = np.concatenate([first.scores, last.scores])
    sure = _SURE * scores.max(initial=0)
    unexplained = np.concatenate([first.scores[leaving], last.scores[entering]])
    if (unexplained >= sure).sum() > _MOST_UNEXPLAINED * (scores >= sure).sum():
        return None
    backward = _follow(last.boxes[entering], greys[::-1])[::-1]
    drift = last.boxes[b] - forward[-1, a]
    between = []
    for index in range(1, len(greys) - 1):
        share = index / (len(greys) - 1)
        # A box that only one end has lives as far as the middle.
        near, both, alone = (first, a, leaving) if share <= 0.5 else (last, b, entering)
        lone_boxes = forward[index, leaving] if share <= 0.5 else backward[index]
        blended = (1 - share) * first.scores[a] + share * last.scores[b]
        between.append(
            Found(
                np.concatenate([forward[index, a] + share * drift, lone_boxes]),
                np.concatenate([blended, near.scores[alone]]),
                np.concatenate([near.classes[both], near.classes[alone]]),
            )
        )
    return between


def is_crowded(found: Found) -> bool:
    """Whether things of one kind overlap, so that flow could follow the wrong one."""
    sure = found.scores >= found.scores.max(initial=0) / 2
    boxes, classes = found.boxes[sure], found.classes[sure]
    return bool(np.triu((iou(boxes, boxes) > _CROWD_IOU) & (classes[:, None] == classes), 1).any())


def _follow(boxes: Array, greys: Sequence[Array]) -> Array:
    """Shift boxes from image to image by the median flow inside each: (len(greys), n, 4)."""
    if not len(boxes):
        return np.zeros((len(greys), 0, 4))
    path = [boxes]
    for before, after in pairwise(greys):
        grid = centres(path[-1])[:, None] + _GRID * sizes(path[-1])[:, None]
        points = grid.reshape(-1, 2).astype(np.float32)
        moved, followed, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None, winSize=(11, 11))
        flow = ((moved - points) * followed).reshape(grid.shape)
        path.append(path[-1] + np.tile(np.median(flow, axis=1), 2))
    return np.stack(path)
