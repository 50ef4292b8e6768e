"""Words that rank the objects which fit the rest of a phrase: "the nearest", "a big"."""

from collections.abc import Callable

import numpy as np

from stages.common.boxes import Array, areas
from stages.refer.judging.scene import Scene


def _size(scene: Scene) -> Array:
    return 0.5 * np.log(areas(scene.boxes) + 1)


def _usual_speed(scene: Scene) -> Array:
    """The log of each track's mean speed, shrunk for a brief one, whose speed is mostly error."""
    sure = scene.tracks.by_track(scene.speed * (scene.motion.pace > 1))
    return np.log(sure / (scene.lengths + 1) + 0.01)


def _arrival(scene: Scene) -> Array:
    return scene.tracks.survey.spans.firsts / scene.tracks.source.rate


def _depth(scene: Scene) -> Array:
    return np.log(np.linalg.norm(scene.motion.position, axis=1))


def best(merit: Array, fits: Array, contests: Array, tracks: Array) -> Array:
    """Each window's lead over the best other track that fits, among the windows of its contest."""
    merits = np.where(fits, merit, -np.inf)
    _, contest = np.unique(contests, return_inverse=True)
    order = np.lexsort([tracks, -merits, contest])
    winners = order[np.searchsorted(contest[order], contest)]
    won = tracks == tracks[winners]
    runner_up = np.full(contest.max() + 1, -1e9)
    np.maximum.at(runner_up, contest[~won], merits[~won])
    return 10 * (merit - np.where(won, runner_up[contest] - 0.01, merit[winners]))


def _at_each_time(merit: Callable[[Scene], Array], sign: int) -> Callable[[Scene, Array], Array]:
    return lambda scene, fits: best(sign * merit(scene), fits, scene.slots, scene.windows.tracks)


def _of_the_video(merit: Callable[[Scene], Array], sign: int) -> Callable[[Scene, Array], Array]:
    """`merit` has a value for each of the video's tracks."""

    def logits(scene: Scene, fits: Array) -> Array:
        rivals = scene.tracks.by_track(fits) > 0
        tracks = np.arange(len(rivals))
        return best(sign * merit(scene), rivals, 0 * tracks, tracks)[scene.tracks.owners]

    return logits


def _beside_the_rest(sign: int) -> Callable[[Scene, Array], Array]:
    """Larger or smaller in the picture than is usual for those that fit."""

    def logits(scene: Scene, fits: Array) -> Array:
        size = scene.track_mean(_size(scene), areas(scene.boxes))
        counts, every = scene.tracks.by_track(fits), scene.lengths
        weights = counts if counts.any() else every
        low, high = (
            side * np.quantile(side * size, 0.5, weights=weights, method="inverted_cdf")
            for side in (1, -1)
        )
        return 4 * sign * (size[scene.tracks.owners] - (low + high) / 2) + 0.3

    return logits


COMPARISONS = {
    "nearest": _at_each_time(_depth, -1),
    "farthest": _at_each_time(_depth, 1),
    "largest": _at_each_time(_size, 1),
    "smallest": _at_each_time(_size, -1),
    "leftmost": _at_each_time(lambda scene: 5 * scene.across, -1),
    "rightmost": _at_each_time(lambda scene: 5 * scene.across, 1),
    "fastest": _of_the_video(_usual_speed, 1),
    "slowest": _of_the_video(_usual_speed, -1),
    "first": _of_the_video(_arrival, -1),
    "last": _of_the_video(_arrival, 1),
    "large": _beside_the_rest(1),
    "small": _beside_the_rest(-1),
}
