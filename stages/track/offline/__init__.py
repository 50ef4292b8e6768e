"""The default tracker. It sees the whole video, and links, fills, smooths and prunes tracks."""

from dataclasses import replace
from functools import partial

import numpy as np

from stages.common.boxes import Array, sizes
from stages.track.arrays import Detections, Tracks, interpolate
from stages.track.kalman import DEEPSORT_NOISE, smooth
from stages.track.networks import Weights, load
from stages.track.neural_noise import noise_from
from stages.track.offline.chains import DetectionIndex
from stages.track.offline.close_ups import join_close_ups, with_close_ups
from stages.track.offline.linking import BUFFER, link, score_links
from stages.track.offline.polishing import polish
from stages.track.offline.slivers import without_slivers
from stages.track.settings import OFFLINE_WEIGHTS, TrackSettings

_LEAST_SCORE = 0.1  # Weaker boxes are noise, and are not tracked.
_LONG_GAP = 4
"""Median gaps between images. A longer gap keeps its length: anything may have happened in it."""


def track_offline(
    detections: Detections, settings: TrackSettings, weights: Weights | None = None
) -> Tracks:
    """Track boxes in memory. `rows` of the result say which detection each box came from."""
    weights = weights or load(OFFLINE_WEIGHTS)
    rows = usable(detections)
    if not len(rows):
        return Tracks.of(detections, np.zeros(len(detections.frames), int))
    if renumbered := renumber_frames(detections):
        tracks = track_offline(renumbered[0], settings, weights)
        return replace(tracks, frames=renumbered[1][tracks.frames])
    indexed = DetectionIndex(detections.take(rows))
    buffer = BUFFER if settings.buffer is None else settings.buffer
    chains = join_close_ups(indexed, link(indexed, partial(score_links, weights), buffer))
    tracks = interpolate(indexed.detections, Tracks.of(indexed.detections, chains.ids))
    boxes, kept = polish(weights, indexed, chains, tracks)
    kept = with_close_ups(indexed.detections, tracks, kept)
    kept = without_slivers(indexed.detections, tracks, kept)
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


def renumber_frames(detections: Detections) -> tuple[Detections, Array] | None:
    """For footage with images missing: number the images in a row, so that a gap is no miss.

    Gives the boxes with the new numbers, and each number's true frame. None if no image is missing.
    """
    frames, step = detections.frames, detections.step
    if detections.imaged_frames is None or np.diff(frames).max(initial=0) <= step:
        return None
    seen = detections.imaged_frames()
    seen = seen[(seen >= frames[0]) & (seen <= frames[-1]) & ((seen - frames[0]) % step == 0)]
    if (gaps := np.diff(seen)).max() == step:
        return None
    usual = float(np.median(gaps))
    numbers = np.cumsum([0, *np.where(gaps > _LONG_GAP * usual, gaps // usual, 1)]).astype(int)
    frame_of = np.interp(np.arange(numbers[-1] + 1), numbers, seen).round().astype(int)
    renumbered = replace(
        detections,
        frames=np.searchsorted(frame_of, frames),
        times=detections.seconds,
        rate=detections.rate / usual,
        step=1,
        imaged_frames=None,
        motion=detections.motion and detections.motion.through(frame_of),
    )
    return renumbered, frame_of
