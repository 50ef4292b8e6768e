"""How fast the camera travels, from corners matched between two frames.

Turning moves near and far points alike. What is left runs outwards from the centre, at the
camera's speed over each point's depth, and the depth of a point on the ground is known.
"""

from collections.abc import Iterator

import numpy as np

from stages.common.boxes import Array, sizes
from stages.common.cache import Cache
from stages.common.media import video_of
from stages.common.progress import progress
from stages.refer.base import Tracks
from stages.refer.language.nouns import noun

CAMERA_HEIGHT = 1.6
"""Metres: a car's roof, or a walker's eyes."""
_VERSION = 1
_PIXELS = 200_000
_TOLERANCE = 0.003
"""Focal lengths: about 2 pixels."""
_FEWEST = 10
_UNKNOWN = np.full(3, np.nan)


def parallax(tracks: Tracks, pairs: Array) -> Array:
    """For each pair of frames: the turn (x, y) in focal lengths, and the metres travelled.

    NaN where the images do not tell.
    """
    source, horizon = tracks.source, _horizon(tracks)
    store = Cache(tracks.folder, "parallax", [source.pixels_key, _VERSION])
    rows = np.searchsorted(tracks.frames, pairs[:, :1] + [0, 1])
    boxes = [tracks.boxes[start:stop] - np.tile(horizon, 2) for start, stop in rows]
    keys = [pair.tobytes() + held.tobytes() for pair, held in zip(pairs, boxes, strict=True)]
    values = store.get(keys)
    missing = np.flatnonzero([value is None for value in values])
    for index, old, new in _matches(tracks, pairs, missing) if len(missing) else ():
        old, new = old - horizon, new - horizon
        inside = (old[:, None] > boxes[index][:, :2]) & (old[:, None] < boxes[index][:, 2:])
        free = ~inside.all(2).any(1)
        values[index] = _solve(tracks.rays(old[free]), tracks.rays(new[free])).tobytes()
    store.put({keys[index]: values[index] or _UNKNOWN.tobytes() for index in missing})
    return np.array([np.frombuffer(value or _UNKNOWN.tobytes()) for value in values]).reshape(-1, 3)


def _horizon(tracks: Tracks) -> Array:
    """Pixels from the picture's centre to the horizon, which crosses things at the camera's height.

    A camera that is about level is taken as level, since the estimate is no better than that.
    """
    kinds = [noun(label or "object") for label in tracks.windows.labels]
    upright = np.array([kind.height * bool(kind.kinds & {"car", "person"}) for kind in kinds])
    boxes = tracks.window_boxes[upright > 0]
    levels = boxes[:, 3] - sizes(boxes)[:, 1] * CAMERA_HEIGHT / upright[upright > 0]
    offset = np.median(levels) - tracks.size[1] / 2 if len(levels) else 0
    return np.array([0, round(offset) if 0.035 < abs(offset) / tracks.focal < 0.25 else 0])


def _matches(tracks: Tracks, pairs: Array, wanted: Array) -> Iterator[tuple[int, Array, Array]]:
    import cv2

    orb = cv2.ORB_create(800, nlevels=4, edgeThreshold=16, patchSize=21, fastThreshold=10)
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, True)
    scale = min((_PIXELS / tracks.size.prod()) ** 0.5, 1)
    ending = dict(zip(pairs[wanted, 1].tolist(), wanted.tolist(), strict=True))
    numbers = np.unique(pairs[wanted])
    old_points, old_codes = (), None
    for frame in progress(video_of(tracks.source).frames(numbers), "Gauging speed", len(numbers)):
        image = frame.scaled(*np.ceil(tracks.size * scale).astype(int).tolist())
        points, codes = orb.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None)
        if frame.number in ending and codes is not None and old_codes is not None:
            close = [match for match in matcher.match(old_codes, codes) if match.distance < 60]
            found = [(*old_points[m.queryIdx].pt, *points[m.trainIdx].pt) for m in close]
            yield ending[frame.number], *np.hsplit(np.reshape(found, (-1, 4)) / scale, 2)
        old_points, old_codes = points, codes


def _solve(old: Array, new: Array) -> Array:
    if len(old) < _FEWEST:
        return _UNKNOWN
    (x, y), (dx, dy) = ((old + new) / 2).T, (new - old).T
    radius = np.hypot(x, y) + 0.02
    # Across the radius only pan, tilt and roll move a point (Longuet-Higgins and Prazdny, 1980).
    design = np.column_stack([y, -x, -(x * x + y * y)]) / radius[:, None]
    (pan, tilt, _), agree = _robust_fit(design, (dx * y - dy * x) / radius)
    agree &= radius > 0.1
    if agree.sum() < _FEWEST:
        return _UNKNOWN
    outwards = dx * x + dy * y - (pan * x + tilt * y) * (1 + x * x + y * y)
    return np.array([pan, tilt, _travel((outwards / radius**2)[agree], y[agree])])


def _travel(growth: Array, below: Array) -> float:
    """Metres, from each point's growth (travel over depth) and its place below the horizon."""
    low, middle, high = np.quantile(growth, [0.1, 0.5, 0.9])
    if high - low < max(0.4 * abs(middle), 0.012):
        return 0.0  # All at one depth: the camera stands still, zooms or looks straight down.
    # A bonnet or a dashboard travels with the camera.
    ground = (below > 0.05) & ((growth > middle / 2) | (middle < 0.005))
    if ground.sum() < 3:
        return np.nan
    # A point above the ground is nearer than it seems, and so overstates the travel.
    return float(np.quantile(growth[ground] * CAMERA_HEIGHT / (below[ground] + 0.01), 0.35))


def _robust_fit(design: Array, targets: Array) -> tuple[Array, Array]:
    """Start from the best of many two-point fits with no roll, then reweight."""
    samples = np.random.default_rng(0).integers(len(design), size=(128, 2))
    guesses = (np.linalg.pinv(design[samples, :2]) @ targets[samples, None])[..., 0]
    misfit = np.minimum(np.abs(guesses @ design[:, :2].T - targets), 2 * _TOLERANCE).sum(1)
    fit = np.append(guesses[misfit.argmin()], 0)
    for _ in range(6):
        weighted = design.T / (1 + ((design @ fit - targets) / _TOLERANCE) ** 2) ** 2
        fit = np.linalg.solve(weighted @ design + 1e-3 * np.eye(3), weighted @ targets)
    return fit, np.abs(design @ fit - targets) < 2 * _TOLERANCE
