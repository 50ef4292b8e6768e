"""The frames from one key frame to the next, on their way through the detector."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from stages.common.boxes import Array, areas
from stages.common.threads import lazy
from stages.description.stripes import stripes
from stages.detect.rain import Neighbours, find_drops, may_have_drops, without_drops
from stages.media import Frame
from stages.models.detectors import Predictions, Size, fit_within

_FLOW_SIZE = (270, 480)
"""The most pixels in the small image's short and long sides. Flow's time grows with them."""
_SIZEABLE = 0.012
"""A share of the frame's longer side: 12 pixels of 960. Smaller movers get a closer look."""
_PAN = 0.005
"""A share of the frame's longer side. A downpour can pass for a smaller shift of the camera."""


@dataclass
class SpanFrame:
    """A frame with its boxes, in pixels of the full-size frame."""

    frame: Frame
    predictions: Predictions | None = None
    detected: bool = False
    neighbours: Neighbours | None = None
    """The two nearest frames, unless the camera moved."""

    @lazy
    def dry(self) -> Frame:
        """The frame without its rain or snow."""
        if self.neighbours and (drops := find_drops(self._as_filmed, self.neighbours)) is not None:
            return without_drops(self.frame, self.neighbours, drops)
        return self.frame

    @lazy
    def small(self) -> Array:
        image = self._as_filmed
        return image if self.dry is self.frame else self.dry.scaled(*image.shape[1::-1])

    @lazy
    def _as_filmed(self) -> Array:
        return self.frame.scaled(*fit_within(self.frame.size, *_FLOW_SIZE))

    @lazy
    def grey(self) -> Array:
        return cv2.cvtColor(self.small, cv2.COLOR_RGB2GRAY)

    def without_pictures(self, *, grey: bool) -> "SpanFrame":
        """A copy that takes little memory. It may keep its `grey`, and gives no other image."""
        frame = Frame(self.frame.number, self.frame.time, _let_go, self.frame.size)
        light = SpanFrame(frame, self.predictions, self.detected)
        vars(light).update({"grey": self.grey} if grey else {})
        return light

    def stripes(self, boxes: Array) -> Array:
        return stripes(self.small, boxes * self.small.shape[1] / self.frame.size[0])


@dataclass
class Span:
    frames: list[SpanFrame]
    """The last is the key frame."""
    fixed: bool
    """Whether the camera stood still."""
    changes: Array = field(default_factory=lambda: np.empty((0, 4)))
    """Before a fixed camera, the boxes of what differs from the background in the key frame."""
    movers: Array = field(default_factory=lambda: np.empty((0, 4)))
    """The boxes of the changes that travel."""
    velocities: Array = field(default_factory=lambda: np.empty((0, 2)))
    """(movers, 2), in pixels a frame."""
    is_light: Array = field(default_factory=lambda: np.empty(0, bool))
    """Which movers are only a patch of light or shade."""

    @property
    def key(self) -> SpanFrame:
        return self.frames[-1]

    @property
    def sizeable_changes(self) -> Array:
        """The changes in which a detector that sees the whole frame could find something."""
        return self.changes[np.sqrt(areas(self.changes)) >= _SIZEABLE * max(self.key.frame.size)]


def spans(frames: Iterable[tuple[Frame, float, Neighbours | None]], stride: int) -> Iterator[Span]:
    """Cut frames, each with the camera's shift, into runs that end on a key frame."""
    held, shifts, beat = list[SpanFrame](), list[float](), -1
    before: SpanFrame | None = None
    for frame, shift, neighbours in frames:
        is_panning = shift > _PAN * max(frame.size)
        held.append(SpanFrame(frame, neighbours=None if is_panning else neighbours))
        shifts.append(shift)
        if frame.number // stride != beat:
            yield _span(held, beat < 0 or _is_fixed(shifts, frame.size), before)
            before, held, shifts, beat = held[-1], [], [], frame.number // stride
    if held:
        yield _span(held, _is_fixed(shifts, held[0].frame.size), before)


def _span(frames: list[SpanFrame], fixed: bool, before: SpanFrame | None) -> Span:
    """Rain is looked for between key frames only if it is in the key frame, and there only if
    something has brightened since the key frame `before`."""
    *between, key = frames
    if before and not may_have_drops(key._as_filmed, before._as_filmed):
        key.neighbours = None
    for seen in between if key.dry is key.frame else ():
        seen.neighbours = None
    return Span(frames, fixed)


def _is_fixed(shifts: list[float], size: Size) -> bool:
    """Whether the picture's corners move by next to nothing."""
    return bool(np.median(shifts) < max(size) / 2000)


def _let_go(_width: int, _height: int) -> Array:
    raise LookupError("This frame's pixels were not kept.")
