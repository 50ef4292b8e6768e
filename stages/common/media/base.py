"""What a video file and a folder of frames have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import numpy.typing as npt

from schemas import limits
from schemas.errors import RmotError
from schemas.provenance import Source
from stages.common.boxes import Array

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm"}
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".gif", ".mpg", ".mpeg", ".vob"),
    *(".ts", ".mts", ".m2ts", ".wmv", ".asf", ".flv", ".ogv", ".mxf", ".dv", ".y4m", ".dav"),
    *(".h264", ".264", ".h265", ".265", ".hevc"),
)


@dataclass
class Frame:
    number: int
    time: float | None
    """Seconds from the first frame."""
    scaled: Callable[[int, int], Array]
    """The upright RGB image at a given width and height: cheaper than resizing `image`."""
    size: tuple[int, int]

    @cached_property
    def image(self) -> Array:
        """The upright, full-size image: (height, width, 3) RGB bytes."""
        return self.scaled(*self.size)


class Video(ABC):
    source: Source
    size: tuple[int, int]
    """Width and height, upright."""
    numbers: Array
    """The frames that exist, ascending. A folder may have gaps."""

    @abstractmethod
    def times(self, numbers: Array) -> Array:
        """Seconds from the first frame; NaN when the footage has no rate."""

    @abstractmethod
    def _read(self, numbers: Array) -> Iterator[Frame]:
        """Yield the frames of `numbers`, which is ascending and within `self.numbers`."""

    def frames(self, wanted: npt.ArrayLike | None = None) -> Iterator[Frame]:
        """Yield the wanted frames that exist (all, by default), in order, once each."""
        if wanted is None:
            return self._read(self.numbers)
        return self._read(np.intersect1d(self.numbers, np.asarray(wanted, dtype=np.int64)))


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > limits.FRAME_PIXELS:
        raise RmotError(
            f"{path} is {width}x{height}, over the limit of {limits.FRAME_PIXELS:,} pixels "
            "a frame. Scale it down."
        )
