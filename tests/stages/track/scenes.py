"""Boxes that move in known ways."""

import numpy as np

from stages.track import TrackSettings
from stages.track.arrays import Detections
from stages.track.offline import track_offline
from stages.track.online import recipes

FLAT = ("offline", "neuralsort", "bytetrack", "ocsort", "deepsort")


def walkers(*paths, size=(40, 80)):
    """Frames, boxes and true ids, from (frames, start, velocity) for each object."""
    parts = []
    for index, (frames, start, velocity) in enumerate(paths):
        frames = np.array(frames)
        corner = np.add(start, frames[:, None] * np.array(velocity, float))
        parts.append((frames, np.hstack([corner, corner + size]), np.full(len(frames), index)))
    frames, boxes, ids = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(frames, kind="stable")
    return frames[order], boxes[order], ids[order]


def run(tracker, frames, boxes, scores=0.9, rate=10.0, settings=None, **facts):
    detections = Detections(frames, boxes, np.broadcast_to(scores, frames.shape), rate, **facts)
    settings = TrackSettings(tracker, **settings or {})
    if tracker == "offline":
        return track_offline(detections, settings)
    return recipes.track_by(getattr(recipes, tracker.upper()), detections, settings)


def pairs(tracks, true_ids):
    """The distinct (true id, given id)."""
    return set(zip(true_ids[tracks.rows].tolist(), tracks.ids.tolist(), strict=True))
