"""What changes before a fixed camera, and which of those changes are things that travel.

A clock's digits, noise and leaves change where they are. A thing goes somewhere: it is seen in
three key frames in a row, at one size and along one line.
"""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from stages.common.boxes import Array, areas, centres, sizes
from stages.detect.span import Seen, Span

_SHRINK = 4
"""Frames over 1920 wide are watched at a quarter of their width, so that small things show."""
_HISTORY = 100
"""Key frames."""
_SMALLEST = 4
"""Pixels of the watched picture, as an area."""
_MOST_BLOBS = 200
_CLUTTER, _CLUTTER_REACH = 6, 30
"""A small blob with this many others within this many watched pixels is taken for foliage."""
_SIZE_RATIO = 3.0
_LEAST_TRAVEL, _MOST_TRAVEL = 0.2, 10.0
"""Over two key intervals, in sizes of the blob."""
_BEND = 0.2
"""How far the middle blob may lie from the middle of the other two, as a share of the travel."""


def with_movers(spans: Iterable[Span]) -> Iterator[Span]:
    """Fill in each span's `changes`, `movers` and `velocities`. It needs the next one to do so."""
    background, held = _Background(), list[Span]()
    for span in spans:
        if span.fixed:
            span.changes = background.changes(span.key)
        else:
            background = _Background()
        held = [*held[-2:], span]
        if len(held) == 3:
            _find_movers(held[0], held[1], held[2], background.pixel)
        if len(held) > 1:
            yield held[-2]
    yield from held[-1:]


class _Background:
    def __init__(self) -> None:
        self._model = cv2.createBackgroundSubtractorMOG2(_HISTORY, detectShadows=False)
        self._last: Array | None = None
        self.pixel = 1.0
        """The side of a watched pixel, in the frame's."""

    def changes(self, seen: Seen) -> Array:
        (width, height), grey = seen.frame.size, seen.grey
        if width // _SHRINK > grey.shape[1]:
            grey = seen.grey_at((width // _SHRINK, max(height // _SHRINK, 1)))
        self.pixel, before = width / grey.shape[1], self._last
        if before is not None:  # A change of exposure is no change.
            offset = np.median(before[::8, ::8].astype(int) - grey[::8, ::8])
            grey = cv2.add(grey, float(offset)) if offset else grey
        self._last, mask = grey, self._model.apply(grey)
        if before is None or cv2.countNonZero(mask) < _SMALLEST:
            return np.empty((0, 4))
        solid = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        solid = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        stats = cv2.connectedComponentsWithStats(solid)[2][1:]
        stats = stats[np.argsort(-stats[:, 4], kind="stable")[:_MOST_BLOBS]]
        # Opening with an even kernel shifts a blob by one pixel.
        corners = stats[:, :2] - 1
        return np.hstack([corners, corners + stats[:, 2:4]]).clip(0) * self.pixel


def _find_movers(before: Span, now: Span, after: Span, pixel: float) -> None:
    numbers = np.array([span.key.frame.number for span in (before, now, after)])
    share = (numbers[1] - numbers[0]) / (numbers[2] - numbers[0])
    found = []
    for box in now.changes[_uncluttered(now.changes, pixel)]:
        side = max(float(areas(box)) ** 0.5, 3 * pixel)
        old, new = (_alike(box, span.changes, _MOST_TRAVEL * side) for span in (before, after))
        travel = new[None] - old[:, None]
        lengths = np.linalg.norm(travel, axis=2)
        bends = np.linalg.norm(old[:, None] + share * travel - centres(box), axis=2)
        straight = bends < _BEND * lengths + pixel / 2
        if (fits := straight & (lengths > max(_LEAST_TRAVEL * side, 2.5 * pixel))).any():
            step = travel[fits][lengths[fits].argmin()]
            found.append([*box, *step / (numbers[2] - numbers[0])])
    now.movers, now.velocities = np.hsplit(np.reshape(found, (-1, 6)), [4])


def _uncluttered(blobs: Array, pixel: float) -> Array:
    middles = centres(blobs)
    near = np.linalg.norm(middles[:, None] - middles, axis=2) < _CLUTTER_REACH * pixel
    rivals = near & (areas(blobs) * _SIZE_RATIO > areas(blobs)[:, None])
    return np.asarray(rivals.sum(1) <= _CLUTTER)


def _alike(box: Array, blobs: Array, reach: float) -> Array:
    """The centres of the blobs that may be the same thing."""
    ratios = np.abs(np.log(sizes(blobs) / sizes(box))).sum(1)
    near = np.linalg.norm(centres(blobs) - centres(box), axis=1) < reach / 2
    return centres(blobs)[near & (ratios < np.log(_SIZE_RATIO))]
