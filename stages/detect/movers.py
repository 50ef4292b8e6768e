"""Which changes before a fixed camera are things that travel.

A clock's digits, noise and leaves change where they are. A thing goes somewhere: it is seen in
several key frames in a row, at one size and along one line, and it looks the same in each.
Lengths are in pixels of the small picture that is watched.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from stages.common.boxes import Array, areas, centres, sizes
from stages.detect.changes import Background, Changes
from stages.detect.span import Span

_CLUTTER, _CLUTTER_REACH = 6, 30
"""A small blob with this many others within this many pixels is taken for foliage."""
_RESTLESS, _SWAY = 0.25, 10
"""A place is restless if it had other blobs in this share of the key frames. Pixels of sway."""
_SIZE_RATIO = 3.0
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
_SLOW_KEYS, _FEWEST_SLOW_KEYS = 16, 6
"""What is too slow to show in three key frames is followed back through this many."""
_SLOW_TRAVEL = 0.6
"""In sizes of the blob."""
_LARGEST_SLOW, _LARGEST = 0.04, 0.3
"""Of the picture's longer side. A larger blob is a cloud's shadow, or a light that comes on."""


def with_movers(spans: Iterable[Span]) -> Iterator[Span]:
    """Fill in each span's `changes`, `movers` and `velocities`. It needs the next one to do so."""
    background, held, trails = Background(), None, np.empty((0, 8))
    history = deque[Changes](maxlen=_SLOW_KEYS + 1)
    for span in spans:
        if background.is_lost or not span.fixed:
            background, trails = Background(), trails[:0]
            history.clear()
        if span.fixed:
            history.append(latest := background.changes(span.key))
            span.changes = latest.in_frame(latest.boxes)
        if held and len(history) > 2:
            *past, now, _ = history
            trails = _continued(trails, _candidates(list(history)), past[-1], now)
            sure = trails[[_is_sure(trail, past, now.number) for trail in trails]]
            held.movers = now.in_frame(sure[:, :4])
            held.velocities = sure[:, 4:6] @ now.drift[:, :2].T
        if held:
            yield held
        held = span
    if held:
        yield held


def _candidates(history: Sequence[Changes]) -> Array:
    """The corners and velocity of each blob that seems to travel, in the last key frame but one."""
    before, now, after = history[-3:]
    shares = np.sqrt(areas(now.boxes)) / max(now.image.shape)
    worthy, found = _uncluttered(now.boxes) & (shares < _LARGEST), []
    for box, share in zip(now.boxes[worthy], shares[worthy], strict=True):
        velocity = _quick_velocity(box, before, now, after)
        if velocity is None and share < _LARGEST_SLOW:
            velocity = _slow_velocity(box, history[:-1])
        if velocity is not None:
            found.append([*box, *velocity])
    return np.reshape(found, (-1, 6))


def _continued(trails: Array, candidates: Array, before: Changes, now: Changes) -> Array:
    """Add to each candidate where it was first seen, if it was a candidate before."""
    places = centres(candidates[:, :4])
    origins = places.copy()
    if len(trails) and len(places):
        steps = trails[:, 4:6] * (now.number - before.number)
        misses = np.linalg.norm(places[:, None] - centres(trails[:, :4]) - steps, axis=2)
        misses /= np.hypot(*steps.T) / 2 + np.sqrt(areas(trails[:, :4])) / 2
        same = misses.min(1) < 1
        origins[same] = trails[misses.argmin(1)[same], 6:]
    return np.hstack([candidates, origins])


def _is_sure(trail: Array, past: Sequence[Changes], number: int) -> bool:
    """Where other things keep changing, a thing must go further than a leaf sways."""
    box, velocity, origin = np.split(trail, [4, 6])
    if np.hypot(*(centres(box) - origin)) > _SWAY + _side(box):
        return True
    crowded = []
    for changes in past:
        offsets = centres(changes.boxes) - centres(box)
        others = np.hypot(*(offsets + velocity * (number - changes.number)).T) > _side(box) + 2
        others &= areas(changes.boxes) * _SIZE_RATIO**2 > areas(box)
        crowded.append((others & (np.hypot(*offsets.T) < _CLUTTER_REACH)).any())
    return bool(np.mean(crowded) < _RESTLESS)


def _quick_velocity(box: Array, before: Changes, now: Changes, after: Changes) -> Array | None:
    """Of the shortest step from a blob before to one after that passes through `box`."""
    side, centre = _side(box), centres(box)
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
    side, path, seen = _side(box), [centres(box)], [history[-1]]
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


def _side(box: Array) -> float:
    return max(float(areas(box)) ** 0.5, 3)


def _uncluttered(blobs: Array) -> Array:
    middles = centres(blobs)
    near = np.linalg.norm(middles[:, None] - middles, axis=2) < _CLUTTER_REACH
    rivals = near & (areas(blobs) * _SIZE_RATIO > areas(blobs)[:, None])
    return np.asarray(rivals.sum(1) <= _CLUTTER)


def _alike(box: Array, blobs: Array) -> Array:
    """Which blobs are of a size to be the same thing."""
    return np.asarray(np.abs(np.log(sizes(blobs) / sizes(box))).sum(1) < np.log(_SIZE_RATIO))
