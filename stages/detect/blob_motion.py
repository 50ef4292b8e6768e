"""Whether a blob travels: it is in several key frames, at one size, on a line, and looks the same.

Lengths are in pixels of the small picture that is watched.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from stages.common.boxes import Array, areas, centres, sizes
from stages.detect.changes import Changes

SIZE_RATIO = 3.0
_LEAST_TRAVEL, _MOST_TRAVEL = 0.2, 10.0
"""Over two key intervals, in sizes of the blob."""
_LEAST_PIXELS = 2.5
"""The same in pixels."""
_FEW = 3
"""Where no more blobs than this are alike, a thing may go any distance."""
_BEND = 0.2
"""How far a blob may lie off its line, as a share of the travel."""
_LIKER, _CELLS = 0.7, 4
"""A thing must differ this much less from where it went, in a grid with this many cells a side."""
_SPECK, _LIMBS = 10, 0.15
"""A blob with a longer side may have limbs, which move its middle by this share of that side."""
SLOW_KEYS, _FEWEST_SLOW_KEYS = 16, 6
"""What is too slow to show in three key frames is followed back through this many."""
_SLOW_TRAVEL = 0.6
"""In sizes of the blob."""
_LARGEST_SLOW = 0.04
"""Of the picture's longer side. A larger blob that creeps is a cloud's shadow."""


def velocity_of(box: Array, history: Sequence[Changes]) -> Array | None:
    """Pixels a frame, for a blob of the last key frame but one; None if it goes nowhere."""
    velocity = _quick_velocity(box, *history[-3:])
    if velocity is None and side_of(box) < _LARGEST_SLOW * history[-1].side:
        return _slow_velocity(box, history[:-1])
    return velocity


def _quick_velocity(box: Array, before: Changes, now: Changes, after: Changes) -> Array | None:
    """Of the shortest step from a blob before to one after that passes through `box`."""
    side, centre = side_of(box), centres(box)
    old, new = (centres(each.boxes[_alike(box, each.boxes)]) for each in (before, after))
    farthest, frames = _MOST_TRAVEL * side, after.number - before.number
    if max(len(old), len(new)) > _FEW:
        old, new = (places[np.hypot(*(places - centre).T) < farthest / 2] for places in (old, new))
    travel = new[None] - old[:, None]
    lengths = np.linalg.norm(travel, axis=2)
    middles = old[:, None] + travel * (now.number - before.number) / frames
    slack = _BEND * lengths.clip(0, farthest) + 0.5 + _LIMBS * side * (side > _SPECK)
    straight = np.linalg.norm(middles - centre, axis=2) < slack
    fits = straight & (lengths > max(_LEAST_TRAVEL * side, _LEAST_PIXELS))
    if not fits.any():
        return None
    i, j = np.unravel_index(np.where(fits, lengths, np.inf).argmin(), fits.shape)
    went = _went(box, now, before, old[i]) + _went(box, now, after, new[j])
    # What is large changes its pose, and seldom lines up with others by chance.
    needed = 2 if side <= _SPECK else int(max(fits.shape) > _FEW or lengths[i, j] < side / 2)
    return travel[i, j] / frames if went >= needed else None


def _slow_velocity(box: Array, history: Sequence[Changes]) -> Array | None:
    """Follow a blob back for as long as it stays near itself, and fit a line to its path."""
    side, path, seen = side_of(box), [centres(box)], [history[-1]]
    for back, changes in enumerate(history[-2::-1], 1):
        near = centres(changes.boxes[_alike(box, changes.boxes)])
        distances = np.hypot(*(near - path[-1]).T)
        if distances.min(initial=np.inf) < 0.7 * side:
            path.append(near[distances.argmin()])
            seen.append(changes)
        elif back - len(path) >= 2:  # Its third miss.
            break
    if len(path) < _FEWEST_SLOW_KEYS:
        return None
    numbers = np.array([changes.number for changes in seen])
    times, places = numbers - numbers.mean(), path - np.mean(path, 0)
    velocity = times @ places / (times @ times)
    travel = np.hypot(*velocity) * np.ptp(times)
    straight = np.hypot(*(places - np.outer(times, velocity)).T).max() < _BEND * travel + 0.25
    far = travel > max(_SLOW_TRAVEL * side, _LEAST_PIXELS)
    return velocity if far and straight and _went(box, seen[0], seen[-1], path[-1]) else None


def _went(box: Array, now: Changes, then: Changes, place: Array) -> bool:
    """Whether what is in a box looked, at another time, more like `place` than like its own."""
    size = tuple(sizes(box).astype(int).tolist())
    own, there, here = (
        cv2.resize(
            cv2.getRectSubPix(changes.image, size, tuple(centre - 0.5)),
            np.minimum(size, _CELLS).tolist(),
            interpolation=cv2.INTER_AREA,
        )
        for changes, centre in ((now, centres(box)), (then, place), (then, centres(box)))
    )
    return bool(cv2.absdiff(own, there).mean() < _LIKER * cv2.absdiff(own, here).mean())


def side_of(box: Array) -> float:
    return max(float(areas(box)) ** 0.5, 3)


def _alike(box: Array, blobs: Array) -> Array:
    """Which blobs are of a size to be the same thing."""
    return np.asarray(np.abs(np.log(sizes(blobs) / sizes(box))).sum(1) < np.log(SIZE_RATIO))
