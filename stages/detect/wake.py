"""Whether a key frame needs the detector, or shows what the last one that it saw showed.

Any change wakes the detector, until a change in that place has proved to be nothing. Then only
something that travels, or is large, wakes it there.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from stages.common.boxes import Array, areas, intersections, iou
from stages.detect.carry import follow
from stages.detect.span import Seen, Span

_STILL_LEVELS = 10
"""Out of 255: what compression changes in a still picture."""
_CELLS = 48
"""Along the picture's longer side, in the map of restless places."""
_RESTLESS_SECONDS = 120.0
_CHECK_SECONDS, _LONGEST_SLEEP = 30.0, 240.0
"""What comes too slowly to be a change is found by the first, and among leaves by the second."""
_LARGE = 0.02
"""Of the picture's area."""
_SHIFT = 0.75
"""Pixels of the small picture."""


class Waker:
    def __init__(self, frame_size: Sequence[int], rate: float) -> None:
        self._size, self._rate = frame_size, rate
        self._cell = max(frame_size) / _CELLS
        self._restless_until = np.full((_CELLS + 1, _CELLS + 1), -1.0)
        self._checks, self._roused, self._found_motion = 0, False, False
        self.reference: Seen | None = None
        """The last key frame that the detector saw."""

    def news(self, span: Span) -> Array:
        """The changes in which the detector may find something. Every span must pass here."""
        changes = span.sizeable_changes
        known = np.array([self._is_restless(box, span.key) for box in changes], bool)
        large = known & (areas(changes) > _LARGE * np.prod(self._size))
        if self.reference:
            known[large] = ~_replaced(self.reference, span.key, changes[large])
        return changes[~known]

    def needs_detector(self, span: Span, news: Array) -> bool:
        """It looks once more after a thing has moved, which may have swung out and back."""
        assert self.reference is not None
        was_moving = self._roused and self._found_motion
        self._roused = self._rouses(self.reference, span, news)
        return self._roused or was_moving

    def _rouses(self, reference: Seen, span: Span, news: Array) -> bool:
        key = span.key
        if len(news) or len(span.movers):
            return True
        asleep = (key.frame.number - reference.frame.number) / self._rate
        if not span.fixed:
            return not is_still(reference.grey, key.grey)
        if asleep > _CHECK_SECONDS * (self._checks + 1):
            self._checks += 1
            ignored = self._restless(key) & (asleep < _LONGEST_SLEEP)
            if not is_still(reference.grey, np.where(ignored, reference.grey, key.grey)):
                return True
        return _has_shifted(reference, key)

    def learn(self, span: Span) -> None:
        """Take in a key frame that the detector has seen."""
        before, self.reference, self._checks = self.reference, span.key, 0
        if not span.fixed:
            self._restless_until[:] = -1
        if before is None or before.found is None or span.key.found is None:
            return
        old, new = before.found.boxes, span.key.found.boxes
        same = iou(old, new) > 0.85
        self._found_motion = not same.any(0).all()
        active = np.vstack([old[~same.any(1)], new[~same.any(0)], span.movers])
        for box in span.changes[~intersections(span.changes, active).any(1)]:
            self._mark(box, span.key, 1)

    def _cells(self, box: Array, margin: int) -> Array:
        x1, y1, x2, y2 = (box // self._cell).astype(int) + margin * np.array([-1, -1, 1, 1])
        return self._restless_until[max(y1, 0) : y2 + 1, max(x1, 0) : x2 + 1]

    def _mark(self, box: Array, key: Seen, margin: int) -> None:
        self._cells(box, margin)[:] = key.frame.number + _RESTLESS_SECONDS * self._rate

    def _restless(self, key: Seen) -> Array:
        """Which pixels of the small picture lie in restless places."""
        cell = self._cell * key.grey.shape[1] / self._size[0]
        rows, columns = ((np.arange(side) // cell).astype(int) for side in key.grey.shape)
        return (
            self._restless_until[np.ix_(rows.clip(0, _CELLS), columns.clip(0, _CELLS))]
            > key.frame.number
        )

    def _is_restless(self, box: Array, key: Seen) -> bool:
        """A place stays restless for as long as it keeps changing."""
        restless = bool((self._cells(box, 0) > key.frame.number).all())
        if restless:
            self._mark(box, key, 0)
        return restless


def is_still(before: Array, after: Array) -> bool:
    """Whether two grey pictures differ only by exposure, noise, and a shake of one pixel."""
    before, after = before.astype(np.float32), after.astype(np.float32)
    after -= np.median((after - before)[::4, ::4])
    for a, b in ((before, after), (after, before)):
        outside = cv2.absdiff(b, b.clip(cv2.erode(a, None), cv2.dilate(a, None)))
        if cv2.blur(outside, (3, 3)).max() > _STILL_LEVELS:
            return False
    return True


def _replaced(reference: Seen, key: Seen, boxes: Array) -> Array:
    """Which boxes now hold other shades than they did. Leaves that sway keep theirs."""
    corners = np.rint(boxes * key.grey.shape[1] / key.frame.size[0]).astype(int).clip(0)
    replaced = np.zeros(len(boxes), bool)
    for row, (x1, y1, x2, y2) in enumerate(corners):
        old, new = (
            np.sort(seen.grey[y1:y2, x1:x2], None, kind="stable") for seen in (reference, key)
        )
        replaced[row] = old.size and cv2.absdiff(old, new).mean() > _STILL_LEVELS
    return replaced


def _has_shifted(reference: Seen, key: Seen) -> bool:
    """Whether a thing that has a box has crept away from it, or has gone."""
    if reference.found is None or not len(boxes := reference.found.boxes):
        return False
    shifts = np.abs(follow(boxes, [reference, key])[-1] - boxes)
    limit = _SHIFT * key.frame.size[0] / key.grey.shape[1]
    return bool(shifts.max() > limit or _replaced(reference, key, boxes).any())
