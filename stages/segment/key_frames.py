"""Running SAM on as few frames as the video allows.

Between key frames, each box takes the mask that it had in the last one: stretched to the new box,
and bent by the optical flow inside it. A new box is taken back there by flow, and SAM's decoder is
prompted with it. A box that flow cannot explain makes a key frame.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from pycocotools.mask import encode

from stages.common.boxes import Array, assign, centres, sizes
from stages.media import Frame
from stages.segment.sam import PATCH, Sam
from stages.tables.parameters import tuned

_TUNED = tuned("segment", "key_frames")
_PRESET = cv2.DISOPTICAL_FLOW_PRESET_FAST
_SIDE, _BORDER = 64, 8
"""Pixels of the square to which a box and its surroundings are stretched, and of those alone."""
_SQUARE = np.dstack(np.meshgrid(*[np.arange(_SIDE, dtype=np.float32) + 0.5] * 2))
_INSIDE = np.s_[_BORDER:-_BORDER, _BORDER:-_BORDER]
_REACH = _SIDE / (_SIDE - 2 * _BORDER)


@dataclass
class _Keyed:
    """An object as it was in the key frame."""

    box: Array
    """In shares of the frame, as are all boxes here."""
    square: Array
    last: Array
    """Its box where it was last seen."""
    logits: Array | None = None
    """Of the whole frame."""


class _Key(NamedTuple):
    time: float | None
    image: Array
    features: Any
    objects: list[_Keyed]


class KeyFrames:
    def __init__(self, sam: Sam, side: int, seconds: float) -> None:
        self._sam, self._side, self._seconds = sam, side, seconds
        self._fine, self._coarse = (cv2.DISOpticalFlow.create(_PRESET) for _ in range(2))
        self._fine.setFinestScale(1)
        self._key: _Key | None = None

    def masks(self, frame: Frame, boxes: Array) -> list[bytes]:
        """The run-length code of each box's mask. Frames come in order."""
        patches = np.rint(np.array(frame.size) * self._side / max(frame.size) / PATCH).clip(4)
        image = frame.scaled(*(patches * PATCH).astype(int).tolist())
        boxes = boxes.clip(0, np.tile(frame.size, 2))
        here = [_keyed(image, box) for box in boxes / np.tile(frame.size, 2)]
        key = self._key
        if key is None or (carried := self._carried(key, frame.time, image, here)) is None:
            key = self._key = _Key(frame.time, image, self._sam.embed(image), [])
            carried = [(each, np.zeros_like(_SQUARE)) for each in here]
        if new := [each for each, _ in carried if each.logits is None]:
            prompts = np.array([each.box for each in new]) * np.tile(patches * PATCH, 2)
            for each, logits in zip(new, self._sam.logits(key.features, prompts), strict=True):
                each.logits = logits
            key.objects.extend(new)
        return [_encoded_mask(*c, box, frame.size) for c, box in zip(carried, boxes, strict=True)]

    def _carried(
        self, key: _Key, time: float | None, image: Array, here: list[_Keyed]
    ) -> list[tuple[_Keyed, Array]] | None:
        """Each object in the key frame, and the flow to its square there. None if one is not."""
        if key.time is None or time is None or time - key.time >= self._seconds:
            return None
        boxes, lasts = (np.array([each.last for each in own]) for own in (here, key.objects))
        rows, partners, _ = assign(boxes, lasts, _TUNED.min_iou)
        known = {row: key.objects[n] for row, n in zip(rows.tolist(), partners, strict=True)}
        whole = cache(lambda: _flow(self._coarse, image, key.image) / image.shape[1::-1])
        is_soon, carried = time - key.time < _TUNED.min_seconds, []
        for row, now in enumerate(here):
            if not (then := known.get(row)):
                shifts = _sample(whole(), _from_square(_SQUARE[_INSIDE], now.box))
                then = _keyed(key.image, now.box + np.tile(np.median(shifts, (0, 1)), 2))
            flow = _flow(self._fine, now.square, then.square)
            change = cv2.absdiff(now.square, _sample(then.square, (_SQUARE + flow) / _SIDE))
            most = _TUNED.max_changed_soon if is_soon and row in known else _TUNED.max_changed
            if (change[_INSIDE].max(-1) > _TUNED.changed_levels).mean() > most:
                return None
            then.last = now.box
            carried.append((then, flow))
        return carried


def _keyed(image: Array, box: Array) -> _Keyed:
    return _Keyed(box, _sample(image, _from_square(_SQUARE, box)), box)


def _flow(method: Any, first: Array, second: Array) -> Array:
    return method.calc(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (first, second)), None)


def _from_square(points: Array, box: Array) -> Array:
    """From pixels of a box's square to shares of the frame."""
    return centres(box) + (points / _SIDE - 0.5) * _REACH * sizes(box)


def _sample(image: Array, shares: Array) -> Array:
    """Interpolate at points that are given as shares of an image's width and height."""
    points = (shares * image.shape[1::-1] - 0.5).astype(np.float32)
    return cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _encoded_mask(keyed: _Keyed, flow: Array, box: Array, size: tuple[int, int]) -> bytes:
    """Bring a key frame's logits to the frame's own pixels, around the box alone."""
    reach = sizes(box) * _TUNED.margin + 1
    x1, y1, x2, y2 = np.r_[box[:2] - reach, box[2:] + reach].clip(0, size * 2).astype(int)
    mask = np.zeros(size[::-1], np.uint8, order="F")
    if keyed.logits is not None and (sizes(box) > 0).all() and x2 > x1 and y2 > y1:
        pixels = np.dstack(np.meshgrid(np.arange(x1, x2) + 0.5, np.arange(y1, y2) + 0.5))
        here = (pixels - centres(box)) / sizes(box) / _REACH + 0.5
        there = _from_square(here * _SIDE + _sample(flow, here), keyed.box)
        mask[y1:y2, x1:x2] = _sample(keyed.logits, there) > 0
    return encode(mask)["counts"]
