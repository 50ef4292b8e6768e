"""Measuring the camera's motion by sparse optical flow on small frames."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from stages.common.boxes import Array
from stages.common.threads import lazy
from stages.media.base import Frame, within_pixels

STEP = np.dtype(
    [
        ("frame", np.int64),
        ("gap", np.int64),
        ("zoom", complex),
        ("shift", complex),
        ("known", bool),
        ("change", float),
        ("replaced", float),
    ]
)
"""The motion in each of the `gap` frames up to `frame`, the distance between their colours, and
the share of the picture that shows something else."""
LEAST_JUMP = 0.005
"""A share of the picture: a far walker who is gone. If less is replaced, nothing has jumped."""
_REPLACED = 20
"""Levels out of 255 by which a pixel must differ from all those around its place, to be new."""
LONGEST_GAP = 3
"""Frames. Images further apart than this are not compared."""
_PIXELS = 320 * 180  # The area that frames are scaled down to. Lengths below are in its pixels.
_GRID = 12
"""Points on a side. An even grid lets the background outvote an object that is rich in corners."""
_WINDOW = (15, 15)  # Of Lucas-Kanade flow, and of the contrast's normalisation.
_FLOW = {"winSize": _WINDOW, "maxLevel": 3, "criteria": (3, 10, 0.03), "minEigThreshold": 1e-4}
_TOLERANCE = 2.0  # Pixels by which a point may miss a motion and still agree with it.
_AGREEING = 0.2
"""The share of the grid that must agree on one motion."""
_FIXED, _FIXED_SHARE = 0.15, 0.5
"""The camera is fixed if this share of the points that show texture move by less, in pixels."""
_JITTER = 0.5
"""The camera is also fixed if the best fitting motion moves the points by fewer pixels."""


class BackgroundFlow:
    def __init__(self, frame_size: tuple[int, int]) -> None:
        width, height = frame_size
        self._scale = min((_PIXELS / (width * height)) ** 0.5, 1)
        self._size = within_pixels(frame_size, _PIXELS)
        self._last: tuple[int, _View] | None = None

    def steps(self, frames: Sequence[Frame]) -> Array:
        """A `STEP` for each frame but the first. If the two ends agree, no other is measured."""
        steps = np.zeros(len(frames) - 1, STEP)
        steps["frame"] = [frame.number for frame in frames[1:]]
        steps["gap"] = np.diff([frame.number for frame in frames])
        steps["zoom"], steps["change"], near = 1, np.nan, steps["gap"] <= LONGEST_GAP
        if not near.any():
            return steps
        first, last = self._view(frames[0]), self._view(frames[-1])
        if is_fixed := near.all() and _is_fixed(first, last):
            steps["known"], steps["change"], steps["replaced"] = True, 0, _replaced(first, last)
            if steps["replaced"][0] < LEAST_JUMP:
                return steps
        views = [first, *(_View(frame.scaled(*self._size)) for frame in frames[1:-1]), last]
        steps["replaced"] = [_replaced(old, new) for old, new in pairwise(views)]
        if is_fixed:
            return steps
        for step, (old, new) in zip(steps, pairwise(views), strict=True):
            if (gap := step["gap"]) > LONGEST_GAP:
                continue
            step["change"] = cv2.compareHist(old.colours, new.colours, cv2.HISTCMP_BHATTACHARYYA)
            if (matrix := _background(old, new)) is not None:
                # The motion over a gap is shared evenly among its frames.
                zoom = complex(*matrix[:, 0]) ** (1 / gap)
                shift = complex(*matrix[:, 2]) / self._scale / np.sum(zoom ** np.arange(gap))
                step["zoom"], step["shift"], step["known"] = zoom, shift, True
        return steps

    def _view(self, frame: Frame) -> "_View":
        if self._last is None or self._last[0] != frame.number:
            self._last = frame.number, _View(frame.scaled(*self._size))
        return self._last[1]


class _View:
    def __init__(self, image: Array) -> None:
        self._image, self.plain = image, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)

    @lazy
    def grey(self) -> Array:
        # At one contrast everywhere, faint asphalt counts as much as the bright car on it, and a
        # change of exposure is no motion.
        grey = self.plain.astype(np.float32)
        detail = grey - cv2.blur(grey, _WINDOW)
        contrast = cv2.blur(np.abs(detail), _WINDOW) + 0.5
        return (128 + 30 * detail / contrast).clip(0, 255).astype(np.uint8)

    @lazy
    def halved(self) -> Array:
        size = [-(-side // 2) for side in self.plain.shape[::-1]]
        return cv2.resize(self.plain, size, interpolation=cv2.INTER_AREA)

    @lazy
    def colours(self) -> Array:
        return cv2.calcHist([self._image], [0, 1, 2], None, [8] * 3, [0, 256] * 3)

    @lazy
    def corners(self) -> tuple[Array, Array | None]:
        orb = cv2.ORB_create(300, nlevels=1, edgeThreshold=16, fastThreshold=7)
        points, descriptors = orb.detectAndCompute(self.grey, None)
        return cv2.KeyPoint_convert(points), descriptors


def small_motion(old: Array, new: Array) -> Array | None:
    """The 2x3 affine map between two RGB pictures; None if it is nil or cannot be told."""
    before, after = _View(old), _View(new)
    if _are_same(before.plain, after.plain):
        return None
    points, options = _grid(old), _FLOW | {"maxLevel": 2}
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before.grey, after.grey, points, None, **options)
    points, moved = points[found.ravel() > 0], moved[found.ravel() > 0]
    if len(points) < _AGREEING * _GRID**2 or np.median(np.hypot(*(moved - points).T)) < _FIXED:
        return None
    matrix, agree = cv2.estimateAffine2D(points, moved, ransacReprojThreshold=0.7, maxIters=200)
    return matrix if matrix is not None and agree.sum() > _AGREEING * _GRID**2 else None


def _are_same(old: Array, new: Array) -> bool:
    return bool(np.count_nonzero(cv2.absdiff(old, new) > 2) < 0.02 * old.size)


def _replaced(old: _View, new: _View) -> float:
    """The share of the picture that differs by more than exposure and a shake of one pixel."""
    gain = float(np.median((old.halved[::6, ::6] + 1.0) / (new.halved[::6, ::6] + 1.0)))
    now = cv2.convertScaleAbs(new.halved, alpha=gain)
    low, high = cv2.erode(old.halved, None), cv2.dilate(old.halved, None)
    return float(np.mean(cv2.subtract(low, now) | cv2.subtract(now, high) > _REPLACED))


def _is_fixed(old: _View, new: _View) -> bool:
    if _are_same(old.plain, new.plain):
        return True
    points = _grid(old.plain)
    options = _FLOW | {"maxLevel": 0, "criteria": (3, 4, 0.03)}
    moved, found, _ = cv2.calcOpticalFlowPyrLK(old.plain, new.plain, points, None, **options)
    still = (np.hypot(*(moved - points).T) < _FIXED) & (found.ravel() > 0)
    if still.sum() >= max(_FIXED_SHARE * found.sum(), _AGREEING * _GRID**2):
        return True
    matrix = _by_flow(old.grey, new.grey)  # Slower, but not misled by faint texture or exposure.
    if matrix is None:
        return False
    return bool(np.hypot(*(points @ matrix[:, :2].T + matrix[:, 2] - points).T).mean() < _JITTER)


def _grid(image: Array) -> Array:
    across = (np.arange(_GRID) + 0.5) / _GRID
    grid = np.meshgrid(across * image.shape[1], across * image.shape[0])
    return np.stack(grid, -1).reshape(-1, 2).astype(np.float32)


def _background(old: _View, new: _View) -> Array | None:
    """The 2x3 similarity. Matched corners give the flow a start when the view has jumped."""
    if (matrix := _by_flow(old.grey, new.grey)) is not None:
        return matrix
    if old.corners[1] is None or new.corners[1] is None:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, True).match(old.corners[1], new.corners[1])
    i, j = [m.queryIdx for m in matches], [m.trainIdx for m in matches]
    guess = _fit(old.corners[0][i], new.corners[0][j], needed=8, pixels=4.0)
    if guess is None:
        return None
    rest = _by_flow(cv2.warpAffine(old.grey, guess, old.grey.shape[::-1]), new.grey)
    return None if rest is None else rest @ np.vstack([guess, [0, 0, 1]])


def _by_flow(old: Array, new: Array) -> Array | None:
    points = _grid(old)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(old, new, points, None, **_FLOW)
    points, moved = points[found.ravel() > 0], moved[found.ravel() > 0]
    matrix = _fit(points, moved, needed=_AGREEING * _GRID**2, pixels=_TOLERANCE)
    if matrix is None:
        return None
    agree = np.hypot(*(points @ matrix[:, :2].T + matrix[:, 2] - moved).T) < _TOLERANCE
    still = np.hypot(*(points - moved).T) < _TOLERANCE
    # In a close vote, a large object before a still camera is likelier than the reverse.
    return np.eye(2, 3) if (still & ~agree).sum() > 0.5 * agree.sum() else matrix


def _fit(points: Array, moved: Array, needed: float, pixels: float) -> Array | None:
    if len(points) < needed:
        return None
    matrix, agree = cv2.estimateAffinePartial2D(
        points, moved, ransacReprojThreshold=pixels, maxIters=300
    )
    plausible = matrix is not None and agree.sum() >= needed and 0.5 < np.hypot(*matrix[:, 0]) < 2
    return matrix if plausible else None
