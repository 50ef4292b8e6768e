"""From a decoded picture to what a player shows: upright, and in an ordinary screen's colours."""

import threading
from functools import cache, lru_cache
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from PIL import Image, ImageFilter

from stages.common.boxes import Array
from stages.media.levels import Levels, to_bytes

HDR_TRANSFERS = ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084

_WHITE_NITS, _HLG_PEAK_NITS, _PQ_PEAK_NITS = 203, 1000, 10_000
"""Paper white and the nominal peaks (ITU-R BT.2408)."""
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593])  # The weights of red, green and blue.
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_GAMMA = 2.4  # Of an ordinary screen (ITU-R BT.1886).
_KNEE = 0.7
"""Light below this share of paper white is kept as it is. All above is squeezed into the rest."""
_GRID = 52
"""Points on each side of the table: every fifth level."""


class Orientation(NamedTuple):
    """What makes a stored picture upright, in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, picture: av.VideoFrame) -> "Orientation":
        """The nearest of the eight to the display matrix, which takes (x, y) to (ax+cy, bx+dy)."""
        matrix = picture.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    @property
    def mirrors(self) -> bool:
        return sum(self) % 2 == 1


def is_raw_grey(picture: av.VideoFrame) -> bool:
    """Whether it holds a sensor's counts, as thermal and scientific cameras store them."""
    return picture.format.name.startswith(("gray14", "gray16"))


def grey_values(
    picture: av.VideoFrame, width: int | None = None, height: int | None = None
) -> Array:
    return _converted(picture, width or picture.width, height or picture.height, "gray16le")


def displayed(
    picture: av.VideoFrame, orientation: Orientation, levels: Levels | None, width: int, height: int
) -> Array:
    """RGB bytes, `width` by `height` when upright."""
    if orientation.transpose:
        width, height = height, width
    if levels:
        image = np.dstack([to_bytes(grey_values(picture, width, height), levels)] * 3)
    else:
        image = _converted(picture, width, height, "rgb24")
        wide_gamut = picture.color_primaries == ColorPrimaries.BT2020
        if wide_gamut or picture.color_trc in HDR_TRANSFERS:
            image = tone_map(image, picture.color_trc, wide_gamut)
    if orientation.transpose:
        image = image.swapaxes(0, 1)
    flipped = [axis for axis, flip in enumerate((orientation.flip_y, orientation.flip_x)) if flip]
    return np.ascontiguousarray(np.flip(image, tuple(flipped)))


def _converted(picture: av.VideoFrame, width: int, height: int, pixel_format: str) -> Array:
    while _can_halve(picture, width, height):
        picture = _halved(picture)
    # Threads cost more than they save on a job of a millisecond, with the cores already busy.
    scaled = _scalers.for_size(width, height).reformat(
        picture, width, height, pixel_format, interpolation="AREA", threads=1
    )
    return scaled.to_ndarray()


def _can_halve(picture: av.VideoFrame, width: int, height: int) -> bool:
    sides = (picture.width, width), (picture.height, height)
    is_large = all(side % 4 == 0 and side >= 2 * wanted for side, wanted in sides)
    return is_large and picture.format.name in ("yuv420p", "yuvj420p")


def _halved(picture: av.VideoFrame) -> av.VideoFrame:
    """OpenCV averages blocks of four pixels three times as fast as FFmpeg scales."""
    import cv2

    half = av.VideoFrame(picture.width // 2, picture.height // 2, picture.format.name)
    for name in ("colorspace", "color_range", "color_primaries", "color_trc"):
        setattr(half, name, getattr(picture, name))
    for large, small in zip(*(map(_pixels, each.planes) for each in (picture, half)), strict=True):
        cv2.resize(large, small.shape[::-1], small, interpolation=cv2.INTER_AREA)
    return half


def _pixels(plane: Any) -> Array:
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]


class _Scalers(threading.local):
    """One for each thread and size, since setting a scaler up costs more than a frame does."""

    def __init__(self) -> None:
        self.for_size = lru_cache(8)(lambda _width, _height: VideoReformatter())


_scalers = _Scalers()


def tone_map(image: Array, transfer: int, wide_gamut: bool) -> Array:
    """From RGB bytes with FFmpeg's `transfer` curve, to BT.709's.

    FFmpeg's own conversion clips highlights, and takes seconds to set up for each size.
    """
    return np.array(Image.fromarray(image).filter(_table(transfer, wide_gamut)))


@cache
def _table(transfer: int, wide_gamut: bool) -> ImageFilter.Color3DLUT:
    signal = np.indices((_GRID,) * 3).reshape(3, -1).T[:, ::-1] / (_GRID - 1)  # Red varies fastest.
    light = _light(signal, transfer)
    if wide_gamut:
        light = np.maximum(light @ _BT2020_TO_BT709.T, 0)
    if transfer in HDR_TRANSFERS:
        # Reinhard's curve above the knee, on the strongest channel, so that hues stay.
        strongest = np.maximum(light.max(1, keepdims=True), _KNEE)
        excess = (strongest - _KNEE) / (1 - _KNEE)
        light *= (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / strongest
    return ImageFilter.Color3DLUT(_GRID, (light.clip(0, 1) ** (1 / _GAMMA)).astype(np.float32))


def _light(signal: Array, transfer: int) -> Array:
    """What a reference screen emits, with paper white at 1 (ITU-R BT.2100, tables 4 and 5)."""
    if transfer == ColorTrc.SMPTE2084:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        return ratio ** (1 / 0.1593017578125) * _PQ_PEAK_NITS / _WHITE_NITS
    if transfer == ColorTrc.ARIB_STD_B67:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, upper)
        return scene * (scene @ _BT2020_LUMINANCE)[:, None] ** 0.2 * _HLG_PEAK_NITS / _WHITE_NITS
    return signal**_GAMMA
