"""Which changes before a fixed camera are things that travel.

A clock's digits, noise and leaves change where they are. A thing goes somewhere, and where much
else changes it must keep going. Lengths are in pixels of the small picture that is watched.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stages.common.boxes import Array, areas, centres
from stages.detect.blob_motion import SIZE_RATIO, SLOW_KEYS, side_of, velocity_of
from stages.detect.changes import Background, Changes
from stages.detect.span import Span

_LARGEST = 0.3
"""Of the picture's longer side. A larger blob is a light that comes on."""
_CLUTTER, _REACH = 6, 30
"""A small blob with this many others within this many pixels is taken for foliage."""
_RESTLESS = 0.25
"""A place is restless if it had other blobs in this share of the recent key frames."""
_SWAY = 10
"""There, a thing must go further than its size and this many pixels."""
_MOST_SIGHTINGS = 6
"""And it must be seen in one more key frame for each other blob that is usually there."""


class _Trail(NamedTuple):
    """A blob that seems to travel."""

    box: Array
    velocity: Array
    origin: Array
    sightings: int


def with_movers(spans: Iterable[Span]) -> Iterator[Span]:
    """Fill in each span's `changes`, `movers` and `velocities`. It needs the next one to do so."""
    background, held, trails = Background(), None, list[_Trail]()
    history = deque[Changes](maxlen=SLOW_KEYS + 1)
    for span in spans:
        if background.is_lost or not span.fixed:
            background, trails = Background(), []
            history.clear()
        if span.fixed:
            history.append(latest := background.changes(span.key))
            span.changes = latest.in_frame(latest.boxes)
        if held and len(history) > 2:
            *past, now, _ = history
            trails = list(_continued(trails, list(history)))
            if sure := [trail for trail in trails if _is_sure(trail, past)]:
                held.movers = now.in_frame(np.array([trail.box for trail in sure]))
                held.velocities = [trail.velocity for trail in sure] @ now.drift[:, :2].T
        if held:
            yield held
        held = span
    if held:
        yield held


def _continued(trails: Sequence[_Trail], history: Sequence[Changes]) -> Iterator[_Trail]:
    """Those of the last key frame but one, given those of the one before."""
    before, now, _ = history[-3:]
    frames, small = now.number - before.number, areas(now.boxes) < (_LARGEST * now.side) ** 2
    for box in now.boxes[small & _uncluttered(now.boxes)]:
        if (velocity := velocity_of(box, history)) is not None:
            own = (trail for trail in trails if _leads_to(trail, box, velocity, frames))
            old = next(own, _Trail(box, velocity, centres(box), 0))
            yield _Trail(box, velocity, old.origin, old.sightings + 1)


def _leads_to(trail: _Trail, box: Array, velocity: Array, frames: int) -> bool:
    step = trail.velocity * frames
    misses = centres(box) - centres(trail.box) - step, velocity * frames - step
    return bool(np.linalg.norm(misses, axis=1).max() < (np.hypot(*step) + side_of(box)) / 3)


def _is_sure(trail: _Trail, past: Sequence[Changes]) -> bool:
    box, side = trail.box, side_of(trail.box)
    across, counts = trail.velocity[::-1] * [1, -1] / np.hypot(*trail.velocity), []
    for changes in past:
        offsets = centres(changes.boxes) - centres(box)
        others = (np.abs(offsets @ across) > side) & (np.hypot(*offsets.T) < _REACH + side)
        counts.append((others & (areas(changes.boxes) * SIZE_RATIO**2 > areas(box))).sum())
    if np.count_nonzero(counts) < _RESTLESS * len(counts):
        return True
    far = np.hypot(*(centres(box) - trail.origin)) > _SWAY + side
    return bool(far and trail.sightings >= min(1.5 + np.mean(counts), _MOST_SIGHTINGS))


def _uncluttered(blobs: Array) -> Array:
    middles = centres(blobs)
    near = np.linalg.norm(middles[:, None] - middles, axis=2) < _REACH
    rivals = near & (areas(blobs) * SIZE_RATIO > areas(blobs)[:, None])
    return np.asarray(rivals.sum(1) <= _CLUTTER)
