"""How much of a key frame the detector needs to see, and how finely, before a fixed camera.

It is spared the part where nothing was and nothing changes, and sees fewer pixels while everything
in view is large. Every few looks it sees the whole frame as usual.
"""

import numpy as np

from stages.common.boxes import Array, areas, at_edge, intersections, sizes
from stages.detect.detector import Found
from stages.detect.looker import Aperture
from stages.detect.span import Span

_WHOLE_EVERY = 12
_CALM = 0.5
"""The camera counts as fixed while it was in this share of the recent key frames."""
_MARGIN, _LEAST_MARGIN = 0.05, 20
"""Around each box and change: a share of its size, and pixels as the detector sees them."""
_STEP, _SMALLEST = 32, 256
"""The sides that it is shown are multiples of the first, and at least the second."""
_LARGE, _COARSE = 110, 0.6
"""If every box is this many of the detector's pixels across, it sees this share of them."""


class Attention:
    def __init__(self, whole: Aperture) -> None:
        self._whole = whole
        self._before = self._boxes = np.empty((0, 4))
        self._scale = whole.size[0] / whole.part[2]
        self._calm, self._looks, self._small_at = _CALM, 0, 0

    def notice(self, span: Span) -> None:
        """Take in every span, whether the detector sees it or not."""
        self._calm += 0.1 * (span.fixed - self._calm)

    def aperture(self, span: Span, news: Array) -> Aperture:
        """For a key frame, with the boxes of those changes that may be something."""
        self._looks += 1
        if self._calm < _CALM or self._looks % _WHOLE_EVERY == 1:
            return self._whole
        self._note_small(span.movers)
        return self._around(span, np.vstack([self._before, self._boxes, news, span.movers]))

    def second_opinion(self, aperture: Aperture, found: Found, news: Array) -> Aperture | None:
        """With little around it, the detector may lose a thing that is plainly still there."""
        lost = not len(found.boxes) and intersections(self._boxes, news).any()
        if not lost or aperture.part == self._whole.part:
            return None
        width, height = (round(side * _COARSE) for side in self._whole.size)
        return Aperture(self._whole.part, (width, height))

    def between(self, span: Span) -> Aperture:
        """For the frames before a key frame that the detector has seen."""
        if self._calm < _CALM:
            return self._whole
        return self._around(span, np.vstack([self._before, self._boxes, span.movers]))

    def _around(self, span: Span, wanted: Array) -> Aperture:
        coarse = self._looks - self._small_at > 2
        scale, limit = self._scale * (_COARSE if coarse else 1), np.array(self._whole.part[2:])
        low, high = np.zeros(2), limit
        if span.fixed and len(wanted):
            margins = _MARGIN * sizes(wanted) + _LEAST_MARGIN / scale
            low, high = (
                (wanted[:, :2] - margins).min(0).clip(0),
                np.minimum((wanted[:, 2:] + margins).max(0), limit),
            )
        size = np.minimum(
            np.maximum(np.ceil((high - low) * scale / _STEP) * _STEP, _SMALLEST),
            np.rint(limit * scale),
        )
        extent = np.minimum(np.rint(size / scale), limit)
        corner = np.rint((low + high - extent) / 2).clip(0, limit - extent)
        width, height = size.astype(int).tolist()
        return Aperture(tuple(np.r_[corner, corner + extent].astype(int).tolist()), (width, height))

    def learn(self, found: Found) -> None:
        self._before, self._boxes = self._boxes, found.boxes
        self._note_small(found.boxes)

    def _note_small(self, boxes: Array) -> None:
        """A box at the picture's edge may be the start of something large."""
        inside = ~at_edge(boxes, self._whole.part[2:])
        if (np.sqrt(areas(boxes[inside])) * self._scale < _LARGE).any():
            self._small_at = self._looks
