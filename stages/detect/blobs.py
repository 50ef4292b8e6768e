"""Boxes with no model: patches of colour that stand out from what is around them."""

import cv2
import numpy as np

from stages.common.boxes import Array, areas, sizes
from stages.detect.detector import no_larger

_LEVELS = 4
"""Of each colour channel, in the histograms that a patch and its surroundings are compared by."""


def blobs(image: Array) -> Array:
    """The boxes of maximally stable extremal regions, the least like their surroundings first."""
    full = image.shape[1::-1]
    size = no_larger(240, 480)(full)
    if min(size) < 16:
        return np.empty((0, 4))
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    saturation = cv2.extractChannel(cv2.cvtColor(small, cv2.COLOR_RGB2HSV), 1)
    channels = *cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2Lab)), saturation
    # With its default diversity, OpenCV 5.0 drops even a plain patch.
    finder = cv2.MSER.create(3, min_area=100, max_area=size[0] * size[1] // 4, min_diversity=0)
    boxes = np.reshape([box for c in channels for box in finder.detectRegions(c)[1]], (-1, 4))
    boxes[:, 2:] += boxes[:, :2]
    # A region is an object's even middle, and leaves out its rim.
    boxes, around = (_grown(boxes, share, size) for share in (0.06, 0.35))
    colours = small // (256 // _LEVELS) @ _LEVELS ** np.arange(3)
    totals = cv2.integral(np.eye(_LEVELS**3, dtype=np.uint8)[colours])
    inside = _histograms(totals, boxes)
    outside = _histograms(totals, around) - inside
    shares = (counts / np.maximum(counts.sum(1, keepdims=True), 1) for counts in (inside, outside))
    unlike = 1 - np.minimum(*shares).sum(1)
    # A box that the frame cuts has little around it, and is seldom a whole object.
    whole = (areas(around) / areas(boxes) - 1) / ((1.7 / 1.12) ** 2 - 1)
    order = np.argsort(-unlike * whole.clip(0, 1) * sizes(boxes).min(1) ** 0.25, kind="stable")
    return boxes[order] * np.tile(np.divide(full, size), 2)


def _grown(boxes: Array, share: float, size: tuple[int, int]) -> Array:
    margins = sizes(boxes) * share
    return np.rint(boxes + np.hstack([-margins, margins])).clip(0, size * 2).astype(int)


def _histograms(totals: Array, boxes: Array) -> Array:
    x1, y1, x2, y2 = boxes.T
    return totals[y2, x2] - totals[y1, x2] - totals[y2, x1] + totals[y1, x1]
