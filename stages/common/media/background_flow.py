"""Measuring the camera's motion and finding cuts, by sparse optical flow on small frames."""

from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from stages.common.boxes import Array
from stages.common.media import Video
from stages.common.progress import Advance

_PIXELS = 320 * 180
_GRID = 12
"""Points on a side. An even grid lets the background outvote an object that is rich in corners."""
_LONGEST_GAP = 3
"""Frames. Images further apart than this are not compared."""
_WINDOW = (15, 15)
_FLOW = {"winSize": _WINDOW, "maxLevel": 3, "criteria": (3, 10, 0.03), "minEigThreshold": 1e-4}
_TOLERANCE = 2.0
"""Pixels of the small frame."""
_AGREEING = 0.2
"""The share of the grid that must agree on one motion."""
_CUT_DISTANCE = 0.2
"""Between the colour histograms of two frames (Hellinger, 0 to 1)."""
_CUT_CONTRAST = 3.0
"""A cut changes the colours this many times more than the frames around it; a pan does not."""
_AROUND = 6
"""Frames read on each side of a range, so that its ends are judged as its middle is."""


def measure_motion(video: Video, start: int, stop: int, advance: Advance) -> Array:
    """A row for each frame: its zoom, its shift, whether they are known, whether it is a cut."""
    numbers, (width, height) = np.arange(start - _AROUND, stop + _AROUND), video.size
    rows = np.tile(np.array([1, 0, 0, 0], complex), (len(numbers), 1))
    change = np.full(len(numbers), np.nan)
    scale = min((_PIXELS / (width * height)) ** 0.5, 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    views = ((f.number - numbers[0], _View(f.scaled(*size))) for f in video.frames(numbers))
    for (before, old), (after, new) in pairwise(views):
        advance(gap := after - before)
        if gap > _LONGEST_GAP:
            continue
        change[after] = cv2.compareHist(old.colours, new.colours, cv2.HISTCMP_BHATTACHARYYA)
        if (matrix := _background(old, new)) is not None:
            # The motion over a gap is shared evenly among its frames.
            zoom = complex(*matrix[:, 0]) ** (1 / gap)
            shift = complex(*matrix[:, 2]) / scale / np.sum(zoom ** np.arange(gap))
            rows[before + 1 : after + 1, :3] = zoom, shift, 1
    for at in np.flatnonzero((rows[:, 2] == 0) & (change > _CUT_DISTANCE)):
        around = np.r_[change[max(at - 3, 0) : at], change[at + 1 : at + 4]]
        rows[at, 3] = not (_CUT_CONTRAST * around > change[at]).any()
    return rows[_AROUND:-_AROUND]


class _View:
    def __init__(self, image: Array) -> None:
        # At one contrast everywhere, faint asphalt counts as much as the bright car on it, and a
        # change of exposure is no motion.
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
        detail = grey - cv2.blur(grey, _WINDOW)
        contrast = cv2.blur(np.abs(detail), _WINDOW) + 0.5
        self.grey = (128 + 30 * detail / contrast).clip(0, 255).astype(np.uint8)
        self.colours = cv2.calcHist([image], [0, 1, 2], None, [8] * 3, [0, 256] * 3)

    @cached_property
    def corners(self) -> tuple[Array, Array | None]:
        orb = cv2.ORB_create(300, nlevels=1, edgeThreshold=16, fastThreshold=7)
        points, descriptors = orb.detectAndCompute(self.grey, None)
        return cv2.KeyPoint_convert(points), descriptors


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
    across = (np.arange(_GRID) + 0.5) / _GRID
    grid = np.meshgrid(across * old.shape[1], across * old.shape[0])
    points = np.stack(grid, -1).reshape(-1, 2).astype(np.float32)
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
    sound = matrix is not None and agree.sum() >= needed and 0.5 < np.hypot(*matrix[:, 0]) < 2
    return matrix if sound else None
