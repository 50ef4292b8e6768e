"""Footage with images missing. A frame that nobody saw is no sign that an object was absent."""

from dataclasses import replace

import numpy as np

from stages.common.boxes import Array
from stages.track.arrays import Detections

_HOLE = 4
"""A gap of more than so many usual ones keeps its length: anything may have happened in it."""


def in_ticks(detections: Detections) -> tuple[Detections, Array] | None:
    """The boxes with each image numbered one after the last, and the frame of each such tick.

    Gives None if no image is missing.
    """
    frames, step = detections.frames, detections.step
    if detections.pictured is None or np.diff(frames).max(initial=0) <= step:
        return None
    seen = detections.pictured()
    seen = seen[(seen >= frames[0]) & (seen <= frames[-1]) & ((seen - frames[0]) % step == 0)]
    if (gaps := np.diff(seen)).max() == step:
        return None
    usual = float(np.median(gaps))
    ticks = np.cumsum([0, *np.where(gaps > _HOLE * usual, gaps // usual, 1)]).astype(int)
    frame_of = np.interp(np.arange(ticks[-1] + 1), ticks, seen).round().astype(int)
    renumbered = replace(
        detections,
        frames=np.searchsorted(frame_of, frames),
        times=detections.seconds,
        rate=detections.rate / usual,
        step=1,
        pictured=None,
        motion=detections.motion and detections.motion.through(frame_of),
    )
    return renumbered, frame_of
