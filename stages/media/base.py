"""What a video file and a folder of frames have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import numpy.typing as npt

from schemas import limits
from schemas.errors import RmotError
from schemas.provenance import Source
from stages.common.boxes import Array
from stages.common.progress import log
from stages.common.threads import lazy

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".avif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pnm"),
}
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3gpp", ".3g2", ".f4v", ".mkv", ".webm", ".avi"),
    *(".divx", ".gif", ".apng", ".mpg", ".mpeg", ".mpe", ".m2p", ".vob", ".vro", ".mod", ".tod"),
    *(".ts", ".mts", ".m2ts", ".m2t", ".wmv", ".asf", ".wtv", ".flv", ".ogv", ".ogm", ".mxf"),
    *(".dv", ".y4m", ".ivf", ".nut", ".rm", ".rmvb", ".dav", ".ifv"),
    # Raw streams.
    *(".h264", ".264", ".avc", ".h265", ".265", ".hevc", ".h266", ".266", ".vvc"),
    *(".m1v", ".m2v", ".mpv", ".obu", ".mjpeg", ".mjpg"),
)
_PAUSE_SECONDS, _PAUSE_STEPS = 2.0, 3.5
"""A wait for a frame is a pause if it exceeds both these seconds and this many median steps."""
_LONGEST_STRETCH, _FEWEST_IN_STRETCH = 90, 24
"""About the most seconds in a stretch, which bounds what waits in memory; and the fewest frames."""
_URL = re.compile(r"([a-z][a-z0-9+.-]+):/", re.IGNORECASE)
"""A URL's scheme, as a `Path` spells it: with one slash. A single letter is a Windows drive."""


@dataclass
class Frame:
    number: int
    time: float | None
    """Seconds from the first frame."""
    scaled: Callable[[int, int], Array]
    """The upright RGB image at a given width and height: cheaper than resizing `image`."""
    size: tuple[int, int]

    @lazy
    def image(self) -> Array:
        """The upright, full-size image: (height, width, 3) RGB bytes."""
        return self.scaled(*self.size)


class Video(ABC):
    source: Source
    size: tuple[int, int]
    """Width and height, upright."""
    numbers: Array
    """The frames that exist, ascending. A folder may have gaps."""

    @property
    def stored_size(self) -> tuple[int, int]:
        """The size that most programs see. It differs from `size` if pixels are not square."""
        return self.size

    def pauses(self) -> list[list[float]]:
        """The seconds at which the recording stops and goes on, at each long wait for a frame."""
        times = self.times(self.numbers)
        steps = np.diff(times)
        if not len(steps):
            return []
        usual = np.quantile(steps, 0.5, method="lower")
        late = np.flatnonzero(steps > max(_PAUSE_SECONDS, _PAUSE_STEPS * usual))
        return np.column_stack([times[late] + usual, times[late + 1]]).round(6).tolist()

    @abstractmethod
    def times(self, numbers: Array) -> Array:
        """Seconds from the first frame; NaN when the footage has no rate."""

    @abstractmethod
    def _read(self, numbers: Array) -> Iterator[Frame]:
        """Yield the frames of `numbers`, which is ascending and within `self.numbers`."""

    @abstractmethod
    def fits_first_reader(self, source: Source) -> bool:
        """Whether boxes from before `Source.reader` existed still fit the frames as now read."""

    def rate_was_given(self, source: Source) -> bool:
        """Whether `source` has its rate from --fps, and not from this footage."""
        return source.fps != self.source.fps

    def frames(self, wanted: npt.ArrayLike | None = None) -> Iterator[Frame]:
        """Yield the wanted frames that exist (all, by default), in order, once each."""
        if wanted is None:
            return self._read(self.numbers)
        wanted = np.unique(np.asarray(wanted, dtype=np.int64))
        nearest = self.numbers.take(self.numbers.searchsorted(wanted), mode="clip")
        return self._read(wanted[nearest == wanted])


def within_pixels(size: tuple[int, int], pixels: int) -> tuple[int, int]:
    """A width and height of the same shape with at most so many `pixels`. It is never enlarged.

    >>> within_pixels((3840, 2160), 1280 * 720)
    (1280, 720)
    """
    scale = min((pixels / (size[0] * size[1])) ** 0.5, 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def stretch_starts(numbers: Array, rate: float, wanted: int, shortest: float) -> Array:
    """Where to cut ascending frame numbers into equal stretches, to work on side by side.

    There are as many as are `wanted`, if each then lasts the `shortest` seconds, and is not long.

    >>> [stretch_starts(np.arange(n), 10, 2, 20).tolist() for n in (390, 700, 4000)]
    [[0], [0, 350], [0, 1000, 2000, 3000]]
    """
    seconds = (numbers[-1] - numbers[0]) / rate
    count = int(max(min(seconds // shortest, wanted), seconds / _LONGEST_STRETCH))
    count = min(count, len(numbers) // _FEWEST_IN_STRETCH)
    count = max(count - count % 2, 1)  # Cores come in pairs.
    return np.arange(count) * len(numbers) // count


def evenly_spaced(count: int, most: int) -> Array:
    """At most `most` indices into `count` things, from the first to the last."""
    return np.linspace(0, count - 1, min(most, count)).round().astype(int)


@lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    """Warn only the first time, since each stage of a run opens the footage again."""
    log.warning("%s", message)


def refuse_url(path: Path) -> None:
    """Refuse a stream's address, without printing it: a camera's holds its password."""
    if (url := _URL.match(path.as_posix())) and not path.exists():
        raise RmotError(
            f"{url[1]}://... is a URL, and rmot does not read streams. "
            "Download or record it, and give the file."
        )


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > limits.FRAME_PIXELS:
        raise RmotError(
            f"{path} is {width}x{height}, over the limit of {limits.FRAME_PIXELS:,} pixels "
            "a frame. Scale it down."
        )
