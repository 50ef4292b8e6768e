"""Running a detector on as few frames as the video allows.

It sees key frames, a fixed time apart, unless nothing has changed since the last that it saw.
Between them boxes are carried by optical flow, and it sees the middle frame too in a crowd, or
where flow fails.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import cv2
import numpy as np

from stages.common.boxes import Array
from stages.common.cache import Cache
from stages.common.media import Frame
from stages.common.models.device import batch_size
from stages.detect.carry import carry, is_crowded
from stages.detect.detector import Detector, Found, Size, no_larger

T = TypeVar("T")

_GREY_SIZE = (270, 480)
_STILL_LEVELS = 10
"""Out of 255: what compression changes in a still picture."""


@dataclass
class Seen:
    """A frame on its way through the detector. Its boxes are in the pixels of `grey`."""

    frame: Frame
    grey: Array
    found: Found | None = None
    detected: bool = False


class KeyFrames:
    """A detector that skips frames.

    Args:
        stride: Frames from one key frame to the next. With 1, the detector sees every frame.
        store: Holds the detector's answer for each frame, so that a stopped run resumes.
    """

    def __init__(self, detector: Detector, frame_size: Size, stride: int, store: Cache) -> None:
        self._detector, self._stride, self._store = detector, stride, store
        self._image_size = detector.image_size(frame_size)
        self._grey_size = no_larger(*_GREY_SIZE)(self._image_size)

    def run(self, frames: Iterable[Frame]) -> Iterator[Seen]:
        """Yield each frame, in order, with its boxes."""
        width, height = self._image_size
        size = min(batch_size(width * height * 1000, on_cpu=1), max(128 // self._stride, 1))
        spans = self._spans(frames)
        previous: Seen | None = None
        reference: Seen | None = None
        for batch in _ahead(iter(lambda: list(islice(spans, size)), [])):
            sources = []
            for span in batch:
                if not (reference and self._stride > 1 and is_still(reference.grey, span[-1].grey)):
                    reference = span[-1]
                sources.append(reference)
            self._detect(
                [span[-1] for span, s in zip(batch, sources, strict=True) if s is span[-1]]
            )
            for span, source in zip(batch, sources, strict=True):
                span[-1].found = source.found
                if previous:
                    self._fill([previous, *span])
                yield from span
                previous = span[-1]

    def _spans(self, frames: Iterable[Frame]) -> Iterator[list[Seen]]:
        """Runs of frames that each end on a key frame."""
        span: list[Seen] = []
        beat = -1
        for frame in frames:
            grey = cv2.cvtColor(frame.scaled(*self._grey_size), cv2.COLOR_RGB2GRAY)
            span.append(Seen(frame, grey))
            if frame.number // self._stride != beat:
                yield span
                span, beat = [], frame.number // self._stride
        if span:
            yield span

    def _fill(self, span: Sequence[Seen]) -> None:
        """Find the boxes between the two ends of `span`."""
        if len(span) < 3:
            return
        assert span[0].found is not None and span[-1].found is not None
        first, last = span[0].found, span[-1].found
        crowded = len(span) > self._stride and first is not last and is_crowded(last)
        between = None if crowded else carry(first, last, [seen.grey for seen in span])
        if between is None:
            middle = len(span) // 2
            self._detect([span[middle]])
            self._fill(span[: middle + 1])
            self._fill(span[middle:])
            return
        for seen, found in zip(span[1:-1], between, strict=True):
            seen.found = found

    def _detect(self, batch: Sequence[Seen]) -> None:
        numbers = [seen.frame.number for seen in batch]
        size = self._image_size
        missing = [
            s.frame for s, v in zip(batch, self._store.get(numbers), strict=True) if v is None
        ]
        if missing:
            results = self._detector.find([frame.scaled(*size) for frame in missing])
            rows = (np.column_stack(found).astype(np.float32).tobytes() for found in results)
            self._store.put(dict(zip((frame.number for frame in missing), rows, strict=True)))
        scale = np.tile(np.divide(self._grey_size, size), 2)
        for seen, value in zip(batch, self._store.get(numbers), strict=True):
            table = np.frombuffer(value or b"", np.float32).reshape(-1, 6)
            seen.found = Found(table[:, :4] * scale, table[:, 4], table[:, 5].astype(int))
            seen.detected = True


def is_still(before: Array, after: Array) -> bool:
    """Whether two grey pictures differ only by exposure, noise, and a shake of one pixel."""
    before, after = before.astype(np.float32), after.astype(np.float32)
    after -= np.median((after - before)[::4, ::4])
    for a, b in ((before, after), (after, before)):
        outside = cv2.absdiff(b, b.clip(cv2.erode(a, None), cv2.dilate(a, None)))
        if cv2.blur(outside, (3, 3)).max() > _STILL_LEVELS:
            return False
    return True


def _ahead(items: Iterator[T]) -> Iterator[T]:
    """Make the next item in a thread while this one is used: decoding runs beside inference."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
