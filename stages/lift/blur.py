"""Which frames the camera's own motion has blurred."""

import numpy as np
from scipy.ndimage import percentile_filter

from schemas.hashing import hash_value
from stages.common.boxes import Array
from stages.common.media import Frame, Video
from stages.common.progress import progress
from stages.lift.features import working_size
from stages.lift.store import Arrays, Store

_SECONDS = 6.0
_BLURRED = 0.5
"""Of the sharpness that the best fifth of the frames around it have."""


def sharpness(frame: Frame) -> float:
    """How steep its edges are, in the worse direction: 0 for ramps, and 0.25 for steps."""
    grey = frame.scaled(*working_size(*frame.size))[..., 1].astype(np.float32)
    shares = []
    for image in (grey, grey.T):
        fine, coarse = (np.square(image[step:] - image[:-step]).sum() + 1 for step in (1, 4))
        shares.append(np.sqrt(fine / coarse))
    return float(min(shares)) - 0.25


def blurred_frames(video: Video, frames: Array, store: Store) -> Array:
    """Those of `frames` that are blurred. A soft lens blurs no frame more than another."""

    def measure() -> Arrays:
        shown = progress(video.frames(frames), "Measuring blur", len(frames))
        return {"sharpness": np.array([*map(sharpness, shown)])}

    own = store.remembered(hash_value(frames.tolist()), measure)["sharpness"]
    usual = percentile_filter(own, 80, max(round(_SECONDS * video.source.rate), 1))
    return frames[own < _BLURRED * usual]
