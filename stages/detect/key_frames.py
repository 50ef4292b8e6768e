"""Running a detector on as few frames as the video allows.

It sees key frames, a fixed time apart, unless nothing has happened since the last that it saw.
Between them boxes are carried by optical flow, and it sees the middle frame too where flow fails.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice

from stages.common.threads import ahead, sharers
from stages.detect.carry import carry
from stages.detect.cropping import RegionChooser
from stages.detect.motion_gate import MotionGate
from stages.detect.regions import KeyFrameDetector, Region
from stages.detect.span import Span, SpanFrame
from stages.models.detectors import Predictions
from stages.models.device import batch_size

_BYTES_A_PIXEL = 1000
"""About what a detector's activations take of a GPU's memory."""
_PIXELS_AHEAD, _MOST_AHEAD = 50_000_000, 30
"""What may wait between two threads, in pixels and in spans. Frames are then decoded while the
detector is busy, for when it sleeps."""


class KeyFrameScheduler:
    """`stride` is the frames from one key frame to the next. With 1, all of every frame is seen."""

    def __init__(self, detector: KeyFrameDetector, rate: float, stride: int) -> None:
        self._detector, self._stride, self._whole = detector, stride, detector.whole
        self._gate = MotionGate(self._whole.box[2:], rate)
        self._regions = RegionChooser(self._whole)

    def run(self, spans: Iterable[Span]) -> Generator[Span]:
        """Yield each span with the boxes of all its frames. The first keeps only its key frame.

        Making spans, boxing their key frames and filling them in are a thread each.
        """
        pixels = self._stride * self._whole.box[2] * self._whole.box[3]
        previous, most = None, min(max(_PIXELS_AHEAD // sharers() // pixels, 1), _MOST_AHEAD)
        with (
            closing(ahead(spans, most)) as made,
            closing(ahead(self._with_key_frames(made), most)) as keyed,
        ):
            for span, region in keyed:
                if previous:
                    self._fill([previous, *span.frames], region)
                yield span if previous else replace(span, frames=[span.key])
                previous = span.key

    def _with_key_frames(self, spans: Iterator[Span]) -> Iterator[tuple[Span, Region]]:
        """Each span, and the region to show of its other frames."""
        if self._stride > 1:  # Each answer decides what is seen next, so there is no batch.
            for span in spans:
                self._box_key_frame(span)
                yield span, self._regions.between(span)
            return
        room = self._whole.size[0] * self._whole.size[1] * _BYTES_A_PIXEL
        while batch := list(islice(spans, batch_size(room * sharers(), on_cpu=1))):
            self._detect([span.key for span in batch], self._whole)
            yield from ((span, self._whole) for span in batch)

    def _box_key_frame(self, span: Span) -> None:
        self._regions.note_camera(span)
        changes, reference = self._gate.new_changes(span), self._gate.reference
        if reference and not self._gate.needs_detector(span, changes):
            span.key.predictions = reference.predictions
            return
        region = self._regions.for_key_frame(span, changes)
        (found,) = self._detect([span.key], region)
        if wider := self._regions.retry(region, found, changes):
            (found,) = self._detect([span.key], wider)
        self._regions.update(found)
        self._gate.update(span)

    def _fill(self, span: Sequence[SpanFrame], region: Region) -> None:
        """Find the boxes between the two ends of `span`."""
        if len(span) < 3:
            return
        first, last = span[0].predictions, span[-1].predictions
        between = [last] * (len(span) - 2) if last and first is last else carry(span)
        if between is None:
            middle = len(span) // 2
            self._detect([span[middle]], region)
            self._fill(span[: middle + 1], region)
            self._fill(span[middle:], region)
            return
        for seen, found in zip(span[1:-1], between, strict=True):
            seen.predictions = found

    def _detect(self, frames: Sequence[SpanFrame], region: Region) -> list[Predictions]:
        found = self._detector.detect([seen.dry for seen in frames], region)
        for seen, predictions in zip(frames, found, strict=True):
            seen.predictions, seen.detected = predictions, True
        return found
