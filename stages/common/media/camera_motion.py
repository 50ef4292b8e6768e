"""How the background moves from frame to frame, and where shots are cut. Computed once, cached."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from schemas.provenance import Source
from stages.common.boxes import Array, centres, sizes
from stages.common.cache import Cache
from stages.common.media import video_of
from stages.common.progress import task

_VERSION = 3
_CHUNK = 256
"""Frames in one entry of the cache."""


@dataclass(frozen=True)
class CameraMotion:
    """For each frame from `start` on, the similarity that takes the frame before it to this one.

    A point is x + iy, in pixels of the full-size frame, and moves to `zoom * point + shift`.
    """

    start: int
    zoom: Array
    shift: Array
    known: Array
    """Where the motion was measured. Elsewhere (no image, no texture, a cut) it is the identity."""
    cuts: Array
    """Whether each frame is the first of a new shot."""

    @property
    def affines(self) -> Array:
        """The same maps as (frames, 2, 3) matrices."""
        a, b = self.zoom, self.shift
        return np.stack([a.real, -a.imag, b.real, a.imag, a.real, b.imag], -1).reshape(-1, 2, 3)

    def shots(self, frames: Array) -> Array:
        """The number of the shot that each frame is in."""
        return np.cumsum(self.cuts)[frames - self.start]

    def between(self, origins: Array, targets: Array) -> tuple[Array, Array]:
        """The zoom and shift from each origin frame to its target, which may be an earlier one."""
        at, span = np.minimum(origins, targets) - self.start + 1, np.abs(targets - origins)
        zoom, shift = np.ones(span.shape, complex), np.zeros(span.shape, complex)
        for level in range(int(span.max(initial=0)).bit_length()):
            used = (span >> level) & 1 > 0
            a, b = (part[at[used]] for part in self._doubled(level))
            zoom[used], shift[used] = a * zoom[used], a * shift[used] + b
            at = at + (used << level)
        backwards = targets < origins
        return np.where(backwards, 1 / zoom, zoom), np.where(backwards, -shift / zoom, shift)

    def carry(self, boxes: Array, origins: Array, targets: Array) -> Array:
        """Where boxes would be in the target frames if they stood still in the scene."""
        zoom, shift = self.between(origins, targets)
        moved = zoom * (centres(boxes) @ [1, 1j]) + shift
        centre = np.stack([moved.real, moved.imag], -1)
        half = sizes(boxes) * np.abs(zoom)[..., None] / 2
        return np.concatenate([centre - half, centre + half], -1)

    def _doubled(self, level: int) -> tuple[Array, Array]:
        """The maps over 2 ** `level` frames. One running product would drown in rounding."""
        while len(self._levels) <= level:
            (a, b), n = self._levels[-1], 1 << len(self._levels) - 1
            with np.errstate(over="ignore", invalid="ignore"):
                self._levels.append((a[n:] * a[:-n], a[n:] * b[:-n] + b[n:]))
        return self._levels[level]

    @cached_property
    def _levels(self) -> list[tuple[Array, Array]]:
        return [(self.zoom, self.shift)]


def camera_motion(folder: Path, source: Source, start: int, stop: int) -> CameraMotion:
    """The motion in frames `start` to `stop` - 1. With no video, none of it is known.

    The video is opened only for frames that the cache in `folder` does not hold.
    """
    rows = np.tile(np.array([1, 0, 0, 0], complex), (stop - start, 1))
    if source.hash is not None and stop > start:
        store = Cache(folder, "camera-motion", [source.pixels_key, _VERSION])
        chunks = range(start // _CHUNK, (stop - 1) // _CHUNK + 1)
        video = cache(partial(video_of, source))
        missing = [chunk for chunk, hit in zip(chunks, store.get(chunks), strict=True) if not hit]
        if missing:
            from stages.common.media.background_flow import measure_motion

            with task("Following the camera", len(missing) * _CHUNK) as advance:
                for chunk in missing:
                    found = measure_motion(video(), chunk * _CHUNK, (chunk + 1) * _CHUNK, advance)
                    store.put({chunk: found.tobytes()})
        whole = np.frombuffer(b"".join(filter(None, store.get(chunks))), complex).reshape(-1, 4)
        rows = whole[start % _CHUNK :][: stop - start]
    return CameraMotion(start, rows[:, 0], rows[:, 1], rows[:, 2] != 0, rows[:, 3] != 0)
