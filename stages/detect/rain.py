"""Taking rain and snow out of a fixed camera's frames, as the detector makes things up in them.

A drop brightens its pixels for one frame, and the frames on each side agree there (Garg and Nayar,
2004). Noise, leaves and crowds do so too, but they darken as many pixels as they brighten.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from stages.common.boxes import Array
from stages.media import Frame

_SPIKE, _CALM = 20, 8
"""Levels out of 255: by which a drop stands out, and within which the other two frames agree."""
_AROUND = (15, 15)
"""Pixels of the small image that must be calm around a drop. Around a car's glint, they are not."""
_SMALLEST = 4
"""The least area of a drop, in pixels of the small image."""
_FEWEST, _BRIGHT_TO_DARK = 10, 5
"""Rain is at least so many drops, which brighten so many times more pixels than are darkened."""
_GRID, _FEWEST_CELLS = 4, 7
"""Rain falls in so many cells of a grid with so many on a side. Headlights keep to a road."""
_WIDEST, _RIM = np.ones((7, 7), np.uint8), np.ones((5, 5), np.uint8)
"""Pixels of the small image: a square that no streak can hold, and one that covers its rim."""

Neighbours = tuple[Frame, Frame]


class DryFrame(Frame):
    """A frame whose drops have been painted out."""


def with_neighbours(
    frames: Iterable[tuple[Frame, float]],
) -> Iterator[tuple[Frame, float, Neighbours | None]]:
    """Add to each frame and its shift the two nearest frames, if there are as many."""
    frames = iter(frames)
    if len(three := [*islice(frames, 3)]) < 3:
        yield from ((*each, None) for each in three)
        return
    before, now, after = three
    yield *before, (now[0], after[0])
    for following in frames:
        yield *now, (before[0], after[0])
        before, now, after = now, after, following
    yield *now, (before[0], after[0])
    yield *after, (before[0], now[0])


def may_have_drops(small: Array, earlier: Array) -> bool:
    """A quick test that needs no other frame to be scaled. Drops were not there earlier."""
    return bool(np.count_nonzero(cv2.subtract(small, earlier) > _SPIKE) >= _FEWEST * _SMALLEST)


def find_drops(small: Array, neighbours: Neighbours) -> Array | None:
    """A mask of the drops in a frame's `small` image. None if it does not rain."""
    size = small.shape[1::-1]
    images = small, *(each.scaled(*size) for each in neighbours)
    now, before, after = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in images)
    moved, darker = cv2.absdiff(before, after), cv2.min(before, after)
    calm = moved < _CALM
    bright = calm & (cv2.subtract(now, cv2.max(before, after)) > _SPIKE)
    dark = calm & (cv2.subtract(darker, now) > _SPIKE)
    if np.count_nonzero(bright) <= _BRIGHT_TO_DARK * np.count_nonzero(dark):
        return None
    alone = bright & (cv2.blur(moved, _AROUND) < _CALM)
    _, _, stats, middles = cv2.connectedComponentsWithStats(alone.view(np.uint8))
    drops = middles[1:][stats[1:, cv2.CC_STAT_AREA] >= _SMALLEST]
    if len(drops) < _FEWEST or len(np.unique(drops * _GRID // size, axis=0)) < _FEWEST_CELLS:
        return None
    # This also takes in the drops that cross one of another frame, or pass before what moves.
    thin = cv2.morphologyEx(now, cv2.MORPH_TOPHAT, _WIDEST)
    wet = bright | (cv2.min(thin, cv2.subtract(now, darker)) > _SPIKE)
    return cv2.dilate(wet.view(np.uint8), _RIM)


def without_drops(frame: Frame, neighbours: Neighbours, drops: Array) -> Frame:
    """Where `drops` is set, each pixel is the darkest that it is in the three frames."""

    def scaled(width: int, height: int) -> Array:
        images = [each.scaled(width, height) for each in (frame, *neighbours)]
        wet = cv2.resize(drops, (width, height), interpolation=cv2.INTER_NEAREST) > 0
        return np.where(wet[..., None], np.min(images, 0), images[0])

    return DryFrame(frame.number, frame.time, scaled, frame.size)
