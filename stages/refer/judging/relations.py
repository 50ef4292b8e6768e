"""How one object stands to another: "next to the bicycle", "nearest the table"."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from stages.common.boxes import Array, areas, centres, groups, sizes
from stages.refer.judging.comparisons import best
from stages.refer.judging.concepts import moving
from stages.refer.judging.scene import Scene

NEVER = -8.0
_SIZE_ERROR = 0.3
"""Things of one kind differ this much in height (as a log), and so do their guessed depths."""
_PAIRS_AT_ONCE = 2**15


class Pairs:
    """Windows `a` of subjects, each with a window `b` of a landmark at the same time."""

    def __init__(self, scene: Scene, a: Array, b: Array) -> None:
        self.scene, self.a, self.b = scene, a, b
        self.boxes, self.marks = scene.boxes[a], scene.boxes[b]
        self.offset = centres(self.boxes) - centres(self.marks)
        self.reach = np.maximum(sizes(self.boxes) + sizes(self.marks), 2) / 2
        """The offsets at which the two boxes just touch."""
        self.depths = scene.motion.position[[a, b], 2]
        self.heights = scene.motion.height[[a, b]]

    @cached_property
    def deeper(self) -> Array:
        """Metres by which the subject is surely further off than the landmark."""
        ratio = np.log(self.depths[0] / self.depths[1])
        # Small things lie at any angle, so their boxes tell less of their depth.
        doubt = _SIZE_ERROR * np.where(self.heights.min(0) < 1, 2.5, 1)
        return np.sign(ratio) * (np.abs(ratio) - doubt).clip(0) * self.depths.min(0)

    def metres(self, pixels: Array) -> Array:
        scale = np.sqrt(self.depths.prod(0)) / self.scene.tracks.focal
        return np.hypot(np.linalg.norm(pixels, axis=1) * scale, self.deeper)

    def difference(self, values: Array) -> Array:
        return values[self.a] - values[self.b]


def _near(pairs: Pairs) -> Array:
    gap = pairs.metres((np.abs(pairs.offset) - pairs.reach).clip(0))
    return 3 * (1 - gap / (0.15 + 0.5 * pairs.heights.max(0).clip(max=3)))


def _with(pairs: Pairs) -> Array:
    """On, in, holding or riding: the boxes overlap, at one depth, and the two go along together."""
    shared = np.minimum(pairs.boxes[:, 2:], pairs.marks[:, 2:]) - np.maximum(
        pairs.boxes[:, :2], pairs.marks[:, :2]
    )
    overlap = shared.clip(0).prod(1) / np.maximum(
        np.minimum(areas(pairs.boxes), areas(pairs.marks)), 1
    )
    motion = pairs.scene.motion
    parting = np.linalg.norm(pairs.difference(motion.drift[:, :2] / motion.position[:, 2:]), axis=1)
    together = 3 - 6 * parting * pairs.scene.tracks.focal / pairs.reach.max(1)
    return np.minimum.reduce([12 * (overlap - 0.25), _near(pairs), together])


def _beside(pairs: Pairs, axis: int, sign: int) -> Array:
    along, aside = (
        sign * pairs.offset[:, axis] / pairs.reach[:, axis],
        np.abs(pairs.offset / pairs.reach)[:, 1 - axis],
    )
    return np.minimum(8 * (along - 0.3), 4 * ((3 if axis == 0 else 1) - aside))


def _leading(pairs: Pairs, sign: int) -> Array:
    """In front (1) or behind (-1): on the landmark's path if it moves, and otherwise in depth."""
    motion = pairs.scene.motion
    apart, course = pairs.difference(motion.position), motion.velocity[pairs.b]
    along = sign * (apart * course).sum(1) / np.maximum(np.linalg.norm(course, axis=1), 1e-9)
    on_path = 10 * (along / np.maximum(np.linalg.norm(apart, axis=1), 1e-9) - 0.85)
    lower = sign * (pairs.boxes[:, 3] - pairs.marks[:, 3]) / pairs.reach[:, 1]
    in_depth = np.minimum(
        20 * (lower - 0.05), 6 * (1.1 - np.abs(pairs.offset[:, 0]) / pairs.reach[:, 0])
    )
    return np.where(moving(pairs.scene)[pairs.b] > 0, on_path, in_depth)


def _aligned(pairs: Pairs, direction: Array) -> Array:
    course = pairs.scene.motion.velocity[pairs.a]
    lengths = np.linalg.norm(course, axis=1) * np.linalg.norm(direction, axis=1)
    return np.minimum(
        moving(pairs.scene)[pairs.a], 8 * ((course * direction).sum(1) / (lengths + 1e-9) - 0.6)
    )


def _exceeds(pairs: Pairs, values: Array, sign: int) -> Array:
    return 6 * (sign * pairs.difference(np.log(values + 0.1)) - 0.1)


RELATIONS: dict[str, Callable[[Pairs], Array]] = {
    "near": _near,
    "with": _with,
    "left": lambda pairs: _beside(pairs, 0, -1),
    "right": lambda pairs: _beside(pairs, 0, 1),
    "above": lambda pairs: _beside(pairs, 1, -1),
    "below": lambda pairs: _beside(pairs, 1, 1),
    "ahead": lambda pairs: _leading(pairs, 1),
    "behind": lambda pairs: _leading(pairs, -1),
    "towards": lambda pairs: _aligned(pairs, -pairs.difference(pairs.scene.motion.position)),
    "away": lambda pairs: _aligned(pairs, pairs.difference(pairs.scene.motion.position)),
    "same way": lambda pairs: _aligned(pairs, pairs.scene.motion.velocity[pairs.b]),
    "other way": lambda pairs: _aligned(pairs, -pairs.scene.motion.velocity[pairs.b]),
    "faster": lambda pairs: _exceeds(pairs, pairs.scene.speed, 1),
    "slower": lambda pairs: _exceeds(pairs, pairs.scene.speed, -1),
    "largest": lambda pairs: _exceeds(pairs, np.sqrt(areas(pairs.scene.boxes)), 1),
    "smallest": lambda pairs: _exceeds(pairs, np.sqrt(areas(pairs.scene.boxes)), -1),
}


def relate(scene: Scene, relation: str, fits: Array, landmarks: Array) -> Array:
    """How well each window that `fits` is so related to one of the `landmarks` (logits)."""
    if relation == "between":
        return np.minimum(*(relate(scene, side, fits, landmarks) for side in ("left", "right")))
    if relation == "far":
        near = relate(scene, "near", fits, landmarks)
        return np.where(np.isin(scene.slots, scene.slots[landmarks > 0]), -near - 3, NEVER)
    if relation in ("nearest", "farthest"):
        return _by_distance(scene, fits, landmarks > 0, -1 if relation == "nearest" else 1)
    logits = np.full(len(fits), NEVER)
    for pairs in _pairs(scene, fits, landmarks > 0):
        np.maximum.at(logits, pairs.a, np.minimum(RELATIONS[relation](pairs), landmarks[pairs.b]))
    return logits


def _pairs(scene: Scene, fits: Array, landmarks: Array) -> Iterator[Pairs]:
    marks = np.flatnonzero(landmarks)
    marks = marks[np.argsort(scene.slots[marks], kind="stable")]
    starts, stops = (
        np.searchsorted(scene.slots[marks], scene.slots, side) for side in ("left", "right")
    )
    counts = (stops - starts) * fits
    for part in np.array_split(np.arange(len(fits)), counts.sum() // _PAIRS_AT_ONCE + 1):
        a = np.repeat(part, counts[part])
        b = marks[starts[a] + np.arange(len(a)) - np.searchsorted(a, a)]
        others = scene.windows.tracks[a] != scene.windows.tracks[b]
        yield Pairs(scene, a[others], b[others])


def _by_distance(scene: Scene, fits: Array, landmarks: Array, sign: int) -> Array:
    """Rank by the distance to the nearest landmark: in the lifted world if they are in it."""
    distances, contests = _world_distances(scene, fits, landmarks)
    if np.isinf(distances).all():
        contests = scene.slots
        for pairs in _pairs(scene, fits, landmarks):
            np.minimum.at(distances, pairs.a, pairs.metres(pairs.offset))
    known = np.isfinite(distances)
    merit = sign * np.log(np.where(known, distances, 1) + 1e-3)
    return np.where(known, best(merit, known, contests, scene.windows.tracks), NEVER)


def _world_distances(scene: Scene, fits: Array, landmarks: Array) -> tuple[Array, Array]:
    """Things that stay put are ranked once for each map, and need never be seen together."""
    distances, contests = np.full(len(fits), np.inf), np.zeros(len(fits))
    if scene.world is None:
        return distances, contests
    placed, tracks = ~np.isnan(scene.world[:, 3]), scene.windows.tracks
    if scene.motion.mobile[fits | landmarks].any():
        for pairs in _pairs(scene, fits & placed, landmarks & placed):
            apart = pairs.difference(scene.world)
            np.minimum.at(
                distances,
                pairs.a,
                np.where(apart[:, 3] == 0, np.linalg.norm(apart, axis=1), np.inf),
            )
        return distances, scene.slots
    places = np.full((tracks[-1] + 1, 4), np.nan)
    for track, rows in groups(tracks[placed]).items():
        seen = scene.world[placed][rows]
        places[track] = np.median(
            seen[seen[:, 3] == np.quantile(seen[:, 3], 0.5, method="lower")], 0
        )
    subjects, marks = np.unique(tracks[fits]), np.unique(tracks[landmarks])
    apart = places[subjects, None] - places[marks]
    comparable = (apart[..., 3] == 0) & (subjects[:, None] != marks)
    nearest = np.where(comparable, np.linalg.norm(apart, axis=2), np.inf).min(1, initial=np.inf)
    distances[fits] = nearest[np.searchsorted(subjects, tracks[fits])]
    return distances, np.nan_to_num(places[tracks, 3], nan=-1)
