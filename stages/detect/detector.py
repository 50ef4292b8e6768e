"""What a detector is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stages.common.boxes import Array

Size = tuple[int, int]


class Found(NamedTuple):
    """One image's objects."""

    boxes: Array
    """(n, 4) corners, in pixels of the image that was given."""
    scores: Array
    classes: Array
    """Indices into the detector's `names`."""


@dataclass(frozen=True)
class Request:
    model: str
    classes: tuple[str, ...]
    """The prompt of an open-vocabulary detector. Others ignore it."""
    threshold: float | None
    """The lowest score to keep; None for the one that suits the model."""


@dataclass(frozen=True)
class Detector:
    find: Callable[[Sequence[Array]], list[Found]]
    """Takes RGB images of `image_size`."""
    names: tuple[str, ...]
    image_size: Callable[[Size], Size]
    """From a video's width and height to those to give its frames in."""
    open_vocabulary: bool = False
    boxes_anything: bool = False
    """Whether its boxes are meant for things of every kind, so that whatever moves gets one."""


def no_larger(short: int, long: int) -> Callable[[Size], Size]:
    """Shrinks a size, keeping its shape, until its sides are at most `short` and `long`.

    >>> no_larger(540, 1333)((1920, 1080))
    (960, 540)
    """

    def shrunk(size: Size) -> Size:
        scale = min(1, short / min(size), long / max(size))
        return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)

    return shrunk
