"""Small pictures of parts of frames. One pass over the footage cuts them all, into the cache."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from stages.common.boxes import Array, centres, groups, sizes
from stages.common.cache import Cache
from stages.common.drawing.palette import GREY, INK, Colour
from stages.common.drawing.shapes import draw_box, label, paste
from stages.common.media import Video
from stages.common.progress import progress


class Tile(NamedTuple):
    frame: int
    window: tuple[int, ...]
    """The part of the frame that is shown, as a box."""
    size: tuple[int, int]

    @classmethod
    def around(cls, frame: int, box: Array, size: tuple[int, int], full: tuple[int, int]) -> "Tile":
        """Show a box with some of its surroundings, staying inside the frame where that can be."""
        limit, box = np.array(full), box.clip(0, np.tile(full, 2))
        zoom = (sizes(box) / size).max()
        zoom = max(min(zoom * 1.35, max(zoom, (limit / size).min())), 0.25)
        extent = zoom * np.array(size)
        inside = (centres(box) - extent / 2).clip(0, limit - extent)
        corner = np.where(extent > limit, (limit - extent) / 2, inside)
        window = np.rint([*corner, *(corner + extent)]).astype(int)
        return cls(int(frame), tuple(window.tolist()), size)

    def place(self, points: Array) -> Array:
        """Where the frame's (..., 2) points are in the tile."""
        return (points - self.window[:2]) * self.size / sizes(np.array(self.window))


class Tiles:
    def __init__(self, folder: Path, video: Video, wanted: Iterable[Tile]) -> None:
        self._store = Cache(folder, "tiles", [video.source.pixels_key])
        missing = [t for t in dict.fromkeys(wanted) if self._store.get([repr(t)]) == [None]]
        by_frame, fresh = groups(np.array([tile.frame for tile in missing])), dict[str, bytes]()
        for frame in progress(video.frames(list(by_frame)), "Cutting pictures", len(by_frame)):
            image = Image.fromarray(frame.image)
            fresh |= {repr(missing[n]): _cut(image, missing[n]) for n in by_frame[frame.number]}
            if len(fresh) >= 256:
                self._store.put(fresh)
                fresh = {}
        self._store.put(fresh)

    def boxed(self, tile: Tile, box: Array, colour: Colour) -> Array:
        """The tile's picture, with one of the frame's boxes drawn on it."""
        if jpeg := self._store.get([repr(tile)])[0]:
            image = np.array(Image.open(BytesIO(jpeg)))
        else:
            image = np.zeros((*tile.size[::-1], 3), np.uint8)
            paste(image, label("no image", 12, GREY, INK), 0, 0)
        draw_box(image, tile.place(box.reshape(2, 2)).ravel(), colour, 2)
        return image


def _cut(image: Image.Image, tile: Tile) -> bytes:
    x1, y1, x2, y2 = tile.window
    small = image.crop((x1, y1, x2, y2)).resize(tile.size, Image.Resampling.BICUBIC, None, 2)
    small.save(jpeg := BytesIO(), "JPEG", quality=90)
    return jpeg.getvalue()
