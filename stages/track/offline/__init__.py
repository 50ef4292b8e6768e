"""The default tracker. It sees the whole video: it links, fills, smooths and drops by hindsight."""

from dataclasses import replace
from functools import partial

import numpy as np

from stages.common.boxes import Array, sizes
from stages.track.arrays import Detections, Tracks, interpolate
from stages.track.kalman import DEEPSORT_NOISE
from stages.track.networks import Weights, load
from stages.track.neural_noise import noise_from
from stages.track.offline.chains import DetectionIndex
from stages.track.offline.close_ups import join_close_ups, with_close_ups
from stages.track.offline.linking import BUFFER, judge_by, link
from stages.track.offline.polishing import polish
from stages.track.offline.ticks import in_ticks
from stages.track.settings import OFFLINE_WEIGHTS, TrackSettings
from stages.track.smoothing import smooth

_LEAST_SCORE = 0.1


def track_offline(
    detections: Detections, settings: TrackSettings, weights: Weights | None = None
) -> Tracks:
    """Track boxes in memory. `rows` of the result say which detection each box came from."""
    weights = weights or load(OFFLINE_WEIGHTS)
    rows = usable(detections)
    if not len(rows):
        return Tracks.of(detections, np.zeros(len(detections.frames), int))
    if ticked := in_ticks(detections):
        tracks = track_offline(ticked[0], settings, weights)
        return replace(tracks, frames=ticked[1][tracks.frames])
    indexed = DetectionIndex(detections.take(rows))
    buffer = BUFFER if settings.buffer is None else settings.buffer
    chains = join_close_ups(indexed, link(indexed, partial(judge_by, weights), buffer))
    tracks = interpolate(indexed.detections, Tracks.of(indexed.detections, chains.ids))
    boxes, kept = polish(weights, indexed, chains, tracks)
    kept = with_close_ups(indexed.detections, tracks, kept)
    if settings.filter:
        noise = noise_from(settings.filter_file, DEEPSORT_NOISE)
        boxes = smooth(indexed.detections, tracks, noise)
    tracks = replace(tracks, boxes=boxes)[kept]
    if settings.interpolation is False:
        tracks = tracks[~tracks.interpolated]
    return replace(tracks, rows=rows[tracks.rows])


def usable(detections: Detections) -> Array:
    """The rows that have an area, and a score above noise."""
    solid = (sizes(detections.boxes) > 1e-6).all(1)
    return np.flatnonzero(solid & (detections.scores >= _LEAST_SCORE))
