"""Following the camera through frames that pass by, and keeping what was measured in the cache.

The footage is measured in slots of a fifth of a second. A slot depends only on its own frames and
the one before them, so the result is the same whoever decodes them, and wherever they start.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from schemas.provenance import Source
from stages.common.boxes import Array
from stages.common.cache import Cache
from stages.common.progress import progress
from stages.media import Frame, Video, video_of
from stages.media.background_flow import LONGEST_GAP, STEP, BackgroundFlow

_VERSION = 6  # Of what is cached. Raise it when that would change.
_KINDS = ("steps", "corners")
_SLOT_SECONDS = 0.2  # If a slot's two ends agree, the frames between are not measured.
_MARGIN = 2 * LONGEST_GAP + 1
"""Frames around a range, beyond a second, that `camera_motion` may ask about."""
_SLOTS_AT_ONCE = 64  # Entries written to the cache in one transaction.
_STILL_ZOOM = 0.01
"""The log of the zoom in a second, below which the camera's travel is not worth measuring."""
_LONGEST_BASELINE = 1.0
"""Seconds between two images that are compared for parallax."""
_CORNER_PIXELS = 200_000  # The area that frames are scaled down to, to find ORB corners.


class CameraScan:
    def __init__(self, folder: Path, source: Source) -> None:
        self._source, self._stride = source, max(round(_SLOT_SECONDS * source.rate), 1)
        self._store = Cache(folder, "camera", [source.pixels_key, source.rate, _VERSION])
        self._corners: tuple[int, Array, Array | None] | None = None

    def needs(
        self, video: Video, start: int, stop: int, ends: Iterable[bool] = (True,) * 2
    ) -> Array:
        """The frames to `watch`, so that the motion from `start` to `stop` - 1 becomes known.

        `ends` says whether each is an end of all that is watched. Frames past it are then needed.
        """
        before, after = (is_end * (_MARGIN + round(self._source.rate)) for is_end in ends)
        slots = self._slots(start - before, stop + after)
        return self._frames_of(video, np.arange(slots.start, slots.stop))

    def watch(self, video: Video, frames: Iterable[Frame]) -> Iterator[tuple[Frame, float]]:
        """Pass frames on, each with the pixels by which the camera moved its corners, or NaN.

        The frames are those that `needs` gives.
        """
        flow, fresh = BackgroundFlow(video.size), dict[str, bytes]()
        corners = np.array([0, 1, 1j, 1 + 1j])
        corners = corners.real * video.size[0] + 1j * corners.imag * video.size[1]
        before: list[Frame] = []
        for slot, group in groupby(frames, lambda frame: self._slot(frame.number)):
            own = list(group)
            moved = np.full(len(own), np.nan)
            if self._is_whole(video, slot, before + own):
                keys = [f"{kind} {slot}" for kind in _KINDS]
                values = [value for value in self._store.get(keys) if value is not None]
                if len(values) < len(keys):
                    values = self._measure(flow, before + own)
                    fresh |= zip(keys, values, strict=True)
                steps = np.frombuffer(values[0], STEP)
                shifts = np.abs(np.outer(steps["zoom"] - 1, corners) + steps["shift"][:, None])
                moved[len(own) - len(steps) :] = np.where(steps["known"], shifts.max(1), np.nan)
            if len(fresh) >= _SLOTS_AT_ONCE:
                self._store.put(fresh)
                fresh = {}
            yield from zip(own, moved.tolist(), strict=True)
            before = own[-1:]
        self._store.put(fresh)

    def steps(self, start: int, stop: int) -> Array:
        """The `STEP`s that bear on frames `start` to `stop` - 1, and a few around them."""
        return np.frombuffer(b"".join(self._read("steps", start, stop + LONGEST_GAP)), STEP)

    def matched_corners(self, start: int, stop: int) -> Iterator[tuple[int, int, Array]]:
        """Where the camera may have travelled: two frames, and (n, 2, 2) points seen in both."""
        for value in filter(None, self._read("corners", start, stop)):
            first, last = np.frombuffer(value[:16], np.int64).tolist()
            if start <= first and last < stop:
                yield first, last, np.frombuffer(value[16:], np.float32).reshape(-1, 2, 2)

    def _slot(self, number: int) -> int:
        return -(-number // self._stride)

    def _slots(self, start: int, stop: int) -> range:
        last = min(stop, self._source.frame_count or stop) - 1
        return range(self._slot(max(start, 0)), self._slot(last) + 1)

    def _frames_of(self, video: Video, slots: Array) -> Array:
        if not len(slots):
            return video.numbers[:0]
        ends = np.array([slots[0] - 1, slots[-1]]) * self._stride
        near = np.arange(*video.numbers.searchsorted(ends, "right"))
        own = near[np.isin(-(-video.numbers[near] // self._stride), slots)]
        return video.numbers[np.union1d(own, own[own > 0] - 1)]

    def _is_whole(self, video: Video, slot: int, frames: list[Frame]) -> bool:
        ends = np.array([slot - 1, slot]) * self._stride
        first, stop = video.numbers.searchsorted(ends, "right")
        needed = video.numbers[max(first - 1, 0) : stop]
        return [frame.number for frame in frames] == needed.tolist()

    def _read(self, kind: str, start: int, stop: int) -> list[bytes]:
        """The video is opened only for slots that the cache does not hold."""
        slots = np.array(self._slots(start, stop), int)
        keys = [f"{kind} {slot}" for slot in slots]
        values = self._store.get(keys)
        if len(missing := slots[[value is None for value in values]]):
            video = video_of(self._source)
            numbers = self._frames_of(video, missing)
            frames = self.watch(video, video.frames(numbers))
            deque(progress(frames, "Following the camera", len(numbers)), 0)
            values = self._store.get(keys)
            imageless = [slot for slot, value in zip(slots, values, strict=True) if value is None]
            self._store.put({f"{k} {slot}": b"" for slot in imageless for k in _KINDS})
        return [value or b"" for value in values]

    def _measure(self, flow: BackgroundFlow, frames: list[Frame]) -> list[bytes]:
        steps, corners = flow.steps(frames), b""
        seconds = steps["gap"].sum() / self._source.rate
        grown = steps["gap"] @ np.log(np.abs(steps["zoom"]))
        may_travel = abs(grown) > _STILL_ZOOM * seconds or not steps["known"].all()
        if may_travel and seconds <= _LONGEST_BASELINE:
            ends = np.array([frames[0].number, frames[-1].number], np.int64)
            corners = ends.tobytes() + self._match(frames[0], frames[-1]).tobytes()
        return [steps.tobytes(), corners]

    def _match(self, first: Frame, last: Frame) -> Array:
        (old, old_descriptors), (new, descriptors) = self._corners_of(first), self._corners_of(last)
        if old_descriptors is None or descriptors is None:
            return np.empty(0, np.float32)
        matches = cv2.BFMatcher(cv2.NORM_HAMMING, True).match(old_descriptors, descriptors)
        close = [match for match in matches if match.distance < 60]
        return np.array([(old[m.queryIdx], new[m.trainIdx]) for m in close], np.float32)

    def _corners_of(self, frame: Frame) -> tuple[Array, Array | None]:
        if (last := self._corners) is None or last[0] != frame.number:
            scale = min((_CORNER_PIXELS / np.prod(frame.size)) ** 0.5, 1)
            image = frame.scaled(*np.ceil(np.multiply(frame.size, scale)).astype(int).tolist())
            orb = cv2.ORB_create(800, nlevels=4, edgeThreshold=16, patchSize=21, fastThreshold=10)
            points, descriptors = orb.detectAndCompute(
                cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None
            )
            last = frame.number, np.array([p.pt for p in points]) / scale, descriptors
            self._corners = last  # Another thread may replace it at once.
        return last[1:]
