"""Video files, decoded by PyAV."""

import threading
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from schemas.hashing import hash_file
from schemas.provenance import Source
from stages.common.boxes import Array
from stages.common.media.base import Frame, Video
from stages.common.media.container import decode, open_container, read_index

_SEEK_FRAMES = 48
"""Seeking pays when it skips at least this many frames."""


class VideoFile(Video):
    def __init__(self, path: Path, fps: float | None) -> None:
        content = hash_file(path)
        self._path = path
        self._index = index = read_index(path, content)
        self.size = index.size
        self.numbers = np.arange(len(index.times))
        self._times = self.numbers / fps if fps else index.times
        self.source = Source(
            path.stem, path, content, *self.size, fps or index.fps, len(self.numbers)
        )

    def times(self, numbers: Array) -> Array:
        last = len(self._times) - 1
        beyond = np.maximum(numbers - last, 0)
        return self._times[np.minimum(numbers, last)] + beyond / self.source.rate

    def _read(self, numbers: Array) -> Iterator[Frame]:
        keys = self._index.key_frames
        with open_container(self._path) as container:
            stream = container.streams.video[self._index.stream]
            stream.thread_type = "AUTO"
            decoded, position = self._numbered(container, stream, seeking=False), -1
            for wanted in numbers.tolist():
                # One key frame early: in an open group of pictures, some lean on the group before.
                key = keys[max(np.searchsorted(keys, wanted, "right") - 2, 0)] if len(keys) else 0
                if key > position + _SEEK_FRAMES:
                    container.seek(int(self._index.stamps[key]), stream=stream)
                    decoded = self._numbered(container, stream, seeking=True)
                while position < wanted:
                    if (entry := next(decoded, None)) is None:
                        return
                    position, picture = entry
                if position == wanted:
                    scaled = partial(_upright, picture, self._index.quarter_turns)
                    yield Frame(wanted, float(self._times[wanted]), scaled, self.size)

    def _numbered(
        self, container: InputContainer, stream: VideoStream, *, seeking: bool
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """Count frames, taking the count from the timestamp at each key frame.

        Other frames' timestamps cannot be trusted: AVI gives them in decoding order.
        """
        number = -1
        for picture in decode(container, stream):
            if picture.key_frame and picture.pts is not None and len(self._index.stamps):
                stamped = int(np.searchsorted(self._index.stamps, picture.pts))
                number, seeking = max(stamped, number + 1), False
            else:
                number += 1
            if not seeking:
                yield number, picture


def _upright(picture: av.VideoFrame, quarter_turns: int, width: int, height: int) -> Array:
    if quarter_turns % 2:
        width, height = height, width
    scaler = _scaler(threading.get_ident(), width, height)
    image = scaler.reformat(picture, width, height, "rgb24", interpolation="AREA").to_ndarray()
    return np.ascontiguousarray(np.rot90(image, quarter_turns))


@lru_cache(maxsize=16)
def _scaler(_thread: int, _width: int, _height: int) -> VideoReformatter:
    """Setting a scaler up costs more than a frame does."""
    return VideoReformatter()
