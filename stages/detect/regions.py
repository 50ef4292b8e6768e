"""Running the detector on a region of a frame. Its answers are cached, so a stopped run resumes."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import cv2
import numpy as np

from stages.common.boxes import Array
from stages.common.cache import Cache
from stages.common.threads import shared_by, sharers
from stages.detect.rain import DryFrame
from stages.media import Frame, Video
from stages.models.detectors import Detector, Predictions, Size
from stages.models.detectors.scores import ScoreTable

_CACHE_VERSION = 4
"""Raised when the detector's answer for some region of a frame changes."""
_DUSK_LEVEL, _MOST_GAIN = 120, 5
"""An image's brightest twentieth is raised to this level of 255. More gain would be all noise."""


class Region(NamedTuple):
    """A box in the frame's pixels, and the size that it is scaled to for the detector."""

    box: tuple[int, ...]
    size: Size


class KeyFrameDetector:
    """A detector on one video, with its cache in `folder`. Scores are on the `table`'s scale."""

    def __init__(
        self, model: Detector, table: ScoreTable, threshold: float, video: Video, folder: Path
    ) -> None:
        self.model, self._table = model, table
        self.whole = Region((0, 0, *video.size), model.image_size(video.size))
        self._threshold = float(np.interp(threshold, table.common, table.own))
        identity = [model.name, model.revision, list(model.names), self._threshold]
        self._store = Cache(folder, "boxes", [_CACHE_VERSION, video.source.pixels_key, identity])
        self._turn, self._is_shared = Lock(), False

    def detect(self, frames: Sequence[Frame], region: Region) -> list[Predictions]:
        """The boxes are in pixels of the full-size frame."""
        region = region._replace(size=self.model.region_size(region.size))
        view = f"{region.box} {region.size}"
        keys = [f"{frame.number} {view}" + " dry" * isinstance(frame, DryFrame) for frame in frames]
        values = dict(zip(keys, self._store.get(keys), strict=True))
        if missing := {key: f for key, f in zip(keys, frames, strict=True) if values[key] is None}:
            images = [self._image(frame, region) for frame in missing.values()]
            results = (np.column_stack(each) for each in self._predict(images))
            fresh = dict(
                zip(missing, (r.astype(np.float32).tobytes() for r in results), strict=True)
            )
            self._store.put(fresh)
            values |= fresh
        return [self._decoded(value or b"", region) for value in values.values()]

    def _predict(self, images: list[Array]) -> list[Predictions]:
        """Threads take turns, with all the cores, while the model loads or if it needs that."""
        if not self._is_shared:
            with self._turn:
                if not self._is_shared:
                    is_safe = getattr(self.model, "is_thread_safe", False)
                    with shared_by(sharers() if is_safe else 1):
                        found = self.model.detect(images, self._threshold)
                    self._is_shared = is_safe
                    return found
        return self.model.detect(images, self._threshold)

    def _decoded(self, value: bytes, region: Region) -> Predictions:
        rows, (x1, y1, x2, y2) = np.frombuffer(value, np.float32).reshape(-1, 6), region.box
        rows = rows[rows[:, 4] >= self._threshold]
        boxes = rows[:, :4] * np.tile(np.divide((x2 - x1, y2 - y1), region.size), 2) + [x1, y1] * 2
        scores = np.interp(rows[:, 4], *self._table).astype(np.float32)
        return Predictions(boxes, scores, rows[:, 5].astype(int))

    def _image(self, frame: Frame, region: Region) -> Array:
        if region.box == self.whole.box:
            image = frame.scaled(*region.size)
        else:
            x1, y1, x2, y2 = region.box
            method = cv2.INTER_AREA if region.size[0] < x2 - x1 else cv2.INTER_CUBIC
            image = cv2.resize(frame.image[y1:y2, x1:x2], region.size, interpolation=method)
        return image if (gain := night_gain(image)) == 1 else cv2.convertScaleAbs(image, alpha=gain)


def night_gain(image: Array) -> float:
    """The gain that makes an image taken at night look like dusk; 1 for any other."""
    bright = np.percentile(image[::8, ::8].max(2), 95)
    return float(np.clip(_DUSK_LEVEL / max(bright, 1), 1, _MOST_GAIN))
