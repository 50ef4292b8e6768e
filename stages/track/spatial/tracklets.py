"""Short, sure tracks: by the camera's pose for what stays put, by image motion for what moves."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stages.common.boxes import Array, sizes
from stages.track.arrays import Detections, Tracks, spans
from stages.track.spatial.echoes import echoes
from stages.track.spatial.sightings import Sightings, mismatch, side_errors

_LINK = 0.2
"""The mismatch below which boxes in successive frames are one object."""
_JUMP = 0.3
"""The mismatch above which a step of a 2D track is not that of a fixed object."""
_LINK_SECONDS = 0.5
_LAG, _LONG_LAG = 1.5, 6.0
"""Seconds."""
_MOVED, _RESTED = 0.5, 0.15
"""Box sizes that an object shifts in `_LAG`. In `_LONG_LAG`, a mover shifts twice as far."""
_EVIDENCE = 4
"""Boxes, or tracks, that it takes to call something a mover."""
_RESTLESS_SHARE = 0.4


@dataclass(frozen=True)
class Tracklets:
    """One entry for each box."""

    ids: Array
    """0 for a box that is left out."""
    confirmed: Array
    """Whether the 2D tracker kept the box."""
    flat: Array
    """Whether the box follows the 2D tracker."""
    moving: Array
    resting: Array
    """Whether the box says where the object can be found again."""


def find_tracklets(detections: Detections, sightings: Sightings, flat_tracks: Tracks) -> Tracklets:
    """Split the boxes into tracklets, given the 2D tracker's answer."""
    flat_ids = np.zeros(len(detections.frames), int)
    flat_ids[flat_tracks.rows] = flat_tracks.ids
    steps = _steps(flat_ids)
    jumps = mismatch(sightings, sightings, *steps)
    spurious = echoes(detections)
    smooth = ((jumps < _JUMP) | np.isinf(jumps)) & ~spurious[steps].any(0)
    chains = _chains(detections, sightings, steps[:, smooth], spurious)
    shifts, drifts = (_shifts(detections, sightings, chains, lag) for lag in (_LAG, _LONG_LAG))
    posed, owners, count = np.isfinite(jumps), flat_ids[steps[0]], flat_ids.max() + 1

    def tally(ids: Array) -> Array:
        return np.bincount(ids, minlength=count)

    # A slow mover drifts along its chain. A fast one breaks its chain at most steps.
    shifted = (shifts > _MOVED) | (drifts > 2 * _MOVED)
    slow = tally(flat_ids[shifted]) >= np.maximum(_EVIDENCE, 0.1 * tally(flat_ids))
    # The 2D tracker may also hop between fixed things, which have long chains of their own.
    loose = np.bincount(chains)[chains[steps[0]]] < _EVIDENCE
    broken = tally(owners[posed & (jumps > _JUMP) & loose])
    fast = broken >= np.maximum(_EVIDENCE, 0.6 * tally(owners[posed]))
    moving = (slow | fast)[flat_ids] & (flat_ids > 0)
    still = (tally(flat_ids[shifts < _RESTED]) >= _EVIDENCE)[flat_ids] & ~moving
    restless = _restless(detections, flat_ids, moving, still)
    flat = moving | restless
    # Where many come and go, the next to stop in a place is seldom the same one.
    rests = (shifts < _RESTED) & (still | ~restless)
    rests &= ~sightings.cut.any(1)  # What enters the picture has a side that seems to stand.
    ids = np.where(flat, flat_ids, (chains + count) * ~spurious)
    resting = (~flat | rests) & (sightings.map_ids >= 0)
    return Tracklets(ids, flat_ids > 0, flat, moving, resting & (ids > 0))


def _steps(ids: Array) -> Array:
    """(2, n): each row of a track, and the track's next row."""
    order = np.argsort(ids, kind="stable")
    same = (ids[order[1:]] == ids[order[:-1]]) & (ids[order[1:]] > 0)
    return np.stack([order[:-1], order[1:]])[:, same]


def _chains(detections: Detections, sightings: Sightings, steps: Array, spurious: Array) -> Array:
    """Link mutual best fits in successive frames. Loose ends take the 2D tracker's `steps`."""
    a, b = (pairs := np.stack(_neighbours(detections, sightings)))[:, ~spurious[pairs].any(0)]
    costs = mismatch(sightings, sightings, a, b) + _LINK * detections.clash(a, b)
    order = np.argsort(costs, kind="stable")[: (costs < _LINK).sum()]
    forward, back = (order[np.unique(side[order], return_index=True)[1]] for side in (a, b))
    links = np.stack([a, b])[:, np.intersect1d(forward, back)]
    loose = ~np.isin(steps[0], links[0]) & ~np.isin(steps[1], links[1])
    links, count = np.hstack([links, steps[:, loose]]), len(detections.frames)
    return connected_components(coo_array((np.ones(links.shape[1]), links), (count, count)))[1]


def _neighbours(detections: Detections, sightings: Sightings) -> tuple[Array, Array]:
    """The pairs of boxes in successive frames that lie in much the same direction."""
    frames, seconds, directions = detections.frames, detections.seconds, sightings.directions
    _, starts, rank, counts = np.unique(frames, True, True, True)
    a, b = spans(np.append(starts, 0)[rank + 1], np.append(counts, 0)[rank + 1])
    strides = np.linalg.norm(sightings.origins[a] - sightings.origins[b], axis=1)
    reach = sizes(sightings.spans).max(1)[a] + 2 * strides / sightings.distances[a]
    near = np.linalg.norm(directions[a] - directions[b], axis=1) < reach
    near &= (seconds[b] - seconds[a] <= _LINK_SECONDS) | (frames[b] - frames[a] <= detections.step)
    return a[near], b[near]


def _shifts(detections: Detections, sightings: Sightings, chains: Array, lag: float) -> Array:
    """How far each box is from where its chain has it `lag` s later or earlier; NaN if unknown.

    Opposite sides must agree: a box that only grows has been uncovered, not moved.
    """
    seconds = detections.seconds - detections.seconds[0]
    clock = chains * (seconds[-1] + 2 * lag) + seconds
    order = np.argsort(clock, kind="stable")
    later = order[np.searchsorted(clock[order], clock + lag, "right") - 1]
    earlier = order[np.searchsorted(clock[order], clock - lag)]
    others = np.where(clock[later] - clock >= clock - clock[earlier], later, earlier)
    errors = side_errors(sightings, sightings[others])[0]
    shifts = np.linalg.norm(np.median([errors[:, :2], errors[:, 2:], 0 * errors[:, 2:]], 0), axis=1)
    shared = (sightings.map_ids == sightings.map_ids[others]) & (sightings.map_ids >= 0)
    is_long = np.abs(clock[others] - clock) >= _LAG / 2
    return np.where(shared & (is_long | (shifts > _MOVED)), shifts, np.nan)


def _restless(detections: Detections, flat_ids: Array, moving: Array, still: Array) -> Array:
    """Which boxes have a label whose objects mostly move, such as people in a street."""
    labels = np.zeros_like(flat_ids) if detections.labels is None else detections.labels + 1
    count = labels.max() + 1
    movers = np.bincount(np.unique(np.stack([labels, flat_ids])[:, moving], axis=1)[0], None, count)
    moved, stayed = (np.bincount(labels[rows], None, count) for rows in (moving, still))
    return ((movers >= _EVIDENCE) & (moved > _RESTLESS_SHARE * (moved + stayed)))[labels]
