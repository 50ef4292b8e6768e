"""Rounds of association for the online trackers: each pairs free tracks with free detections."""

from dataclasses import dataclass

import numpy as np

from stages.common.boxes import Array, centres, iou
from stages.track import kalman
from stages.track.online.loop import Step

_VELOCITY_WEIGHT = 0.2  # Of the direction's agreement, against IoU: OC-SORT's value.
_CHI_SQUARE = 9.4877
"""The 0.95 quantile with four degrees of freedom: DeepSORT's gate."""
_LEAST_OVERLAP = 0.1  # The IoU that the cascade needs of a box with no embedding.
_LOOK_DISTANCE = 0.2
"""DeepSORT's largest cosine distance."""


@dataclass(frozen=True)
class ByOverlap:
    """A round that matches by IoU, with the Hungarian method."""

    least: float  # The least IoU of a match.
    scores: tuple[float, float]
    """The range of scores of the detections that take part."""
    from_last_seen: bool = False
    """OC-SORT's OCR: compare with a track's last detection, not with its prediction."""
    only_recent: bool = False  # Leave out tracks that missed the last frame.

    def __call__(self, step: Step, tracks: Array, rows: Array) -> tuple[Array, Array]:
        detections, live = step.detections, step.live
        scores = detections.scores[rows]
        rows = rows[(self.scores[0] <= scores) & (scores < self.scores[1])]
        if self.only_recent:
            tracks = tracks[live.streaks[tracks] > 0]
        last, boxes = live.rows[tracks, 0], step.predicted[tracks]
        if self.from_last_seen and len(rows):
            boxes = detections.carry(last, np.full(len(last), detections.frames[rows[0]]))
        overlap = iou(boxes, detections.boxes[rows])
        merit = overlap if self.from_last_seen else overlap + velocity_merit(step, tracks, rows)
        return _assign(step, tracks, rows, merit, overlap >= self.least)


@dataclass(frozen=True)
class Cascade:
    """DeepSORT's matching cascade: confirmed tracks match by appearance, the latest seen first.

    Where a box or a track has no features, overlap with the prediction stands in for them.
    """

    least_score: float

    def __call__(self, step: Step, tracks: Array, rows: Array) -> tuple[Array, Array]:
        detections, live = step.detections, step.live
        tracks = tracks[live.ids[tracks] > 0]
        rows = rows[detections.scores[rows] >= self.least_score]
        distance = _mahalanobis(step, tracks, rows)
        cosines = live.looks[tracks] @ step.looks[rows].T
        overlap = iou(step.predicted[tracks], detections.boxes[rows])
        merit = np.where(cosines == 0, overlap - _LEAST_OVERLAP, 1 - (1 - cosines) / _LOOK_DISTANCE)
        allowed = (distance <= _CHI_SQUARE) & (merit > 0)
        merit += velocity_merit(step, tracks, rows)
        seen, pairs = detections.frames[live.rows[tracks, 0]], [np.zeros((2, 0), int)]
        for frame in np.unique(seen[allowed.any(1)])[::-1]:
            level = seen == frame
            found = _assign(step, tracks[level], rows, (merit * allowed)[level], allowed[level])
            allowed[:, np.searchsorted(rows, found[1])] = False
            pairs.append(np.array(found))
        matched, taken = np.concatenate(pairs, 1)
        return matched, taken


def velocity_merit(step: Step, tracks: Array, rows: Array) -> Array | float:
    """OC-SORT's OCM: how well the way to each detection agrees with the way that a track went."""
    if not step.recipe.velocity_cost or not len(rows):
        return 0.0
    detections, history = step.detections, step.live.rows[tracks][:, [0, -2, -1]]
    now = np.full(history.shape, detections.frames[rows[0]])
    latest, recent, oldest = (centres(detections.carry(history, now)) @ [1, 1j]).T
    went, goes = latest - oldest, centres(detections.boxes[rows]) @ [1, 1j] - recent[:, None]
    agreement = 0.5 - np.abs(np.angle(goes * went.conj()[:, None])) / np.pi
    return _VELOCITY_WEIGHT * agreement * (went != 0)[:, None] * detections.scores[rows]


def _mahalanobis(step: Step, tracks: Array, rows: Array) -> Array:
    states = step.live.states[tracks]
    values, scores = states[:, kalman.VALUE], step.detections.scores[step.live.rows[tracks, 0]]
    variance = states[:, kalman.VARIANCE] + step.recipe.noise.observation(values, scores)
    innovation = kalman.observe(step.detections.boxes[rows]) - values[:, None]
    return (innovation**2 / variance[:, None]).sum(-1)


def _assign(
    step: Step, tracks: Array, rows: Array, merit: Array, allowed: Array
) -> tuple[Array, Array]:
    from scipy.optimize import linear_sum_assignment  # Importing it takes a third of a second.

    merit = merit - step.detections.label_conflict(step.live.rows[tracks, :1], rows) / 2
    i, j = linear_sum_assignment(merit.clip(0), maximize=True)
    made = allowed[i, j] & (merit[i, j] > 0)
    return tracks[i[made]], rows[j[made]]
