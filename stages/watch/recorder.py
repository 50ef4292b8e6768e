"""Recording a stream in segments, as the camera encoded it. They are short while something moves.

A segment begins with the end of the one before, so that a brief event is whole in one of them.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import Event, Thread
from typing import Any, TypeAlias

import av
import cv2
import numpy as np
from av.video.stream import VideoStream

from schemas.errors import RmotError, explain
from stages.addresses import Address
from stages.common.boxes import Array
from stages.common.progress import log
from stages.media import open_video

Packet: TypeAlias = Any
"""PyAV's, whose times may be None until `_groups` has seen it."""

QUIET_SEGMENT = 60.0
"""Seconds of footage in a segment while nothing moves."""
_TIMEOUT, _LONGEST_RETRY = 10.0, 8.0
"""Seconds: of silence before a camera counts as lost, and between tries to reach it."""
_LONGEST_GROUP = 120.0
"""Seconds. A stream with no key frame for so long would fill the memory."""
_NEARLY = 0.95
"""This share of a length will do: a camera's "second" between key frames may be 0.96 s."""
_DRIFT = 0.001
"""A camera's clock may run slower than this machine's by this share."""
_GRID, _LEVELS, _CELLS = (160, 90), 15, 6
"""Key frames are compared at this size. So many cells must change by so many grey levels."""
_LEARNING, _RESTLESS = 0.02, 0.3
"""A cell that changes in this share of the recent key frames is a clock, a screen or a tree."""
_FRAGMENTED = {"movflags": "empty_moov+default_base_moof+frag_keyframe", "flush_packets": "1"}
"""Such an MP4 file can be read as far as it was written."""


class Recorder(Thread):
    """`seconds` is the new footage in a segment while something moves."""

    def __init__(self, address: Address, footage: Path, seconds: float) -> None:
        super().__init__(daemon=True)
        self.source, self.root, self._address = address.name, footage, address
        self._seconds, self._stopping, self._fault = seconds, Event(), ""
        self.finished: deque[Path] = deque()
        """The segments with motion that wait to be looked at."""
        self.quiet: deque[Path] = deque()
        """Those with none. They can wait longer."""

    def recover(self) -> list[Path]:
        """Every segment, oldest first, with the one that a kill left open."""
        for draft in self.root.glob(f"{self.source}/*/.*.mp4"):
            try:
                open_video(draft)
                draft.replace(draft.with_name(draft.name[1:]))
            except RmotError:
                draft.unlink()
        return sorted(self.root.glob(f"{self.source}/*/[!.]*.mp4"))

    def run(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            began, fault = time.monotonic(), "the stream ended"
            try:
                options = {"rtsp_transport": "tcp", "analyzeduration": "1000000"}
                with av.open(self._address.url, "r", "rtsp", options, timeout=_TIMEOUT) as camera:
                    self.record(camera.streams.video[0], camera.demux(video=0))
            except av.FFmpegError as error:  # Its text has the URL in it.
                fault = "it is silent" if isinstance(error, av.ExitError) else str(error.strerror)
            except (RmotError, OSError) as error:
                fault = explain(error).rstrip(".")
            except Exception as error:
                fault = f"it has no video that can be used ({type(error).__name__})"
            if fault != self._fault and not self._stopping.is_set():
                log.warning("%s is not recorded: %s. Trying again.", self.source, fault)
            self._fault, has_worked = fault, time.monotonic() - began > 2 * _TIMEOUT
            pause = min(0.5 + (0 if has_worked else 2 * pause), _LONGEST_RETRY)

    def stop(self) -> None:
        self._stopping.set()
        if self.is_alive():
            self.join(2)

    def record(
        self,
        stream: VideoStream,
        packets: Iterable[Packet],
        now: Callable[[], float] = time.time,
    ) -> None:
        """Until the packets end. `now` gives the wall's clock, in seconds since 1970."""
        motion, recent, origin = _Motion(stream), deque[list[Packet]](), np.inf
        segment, is_busy, length = None, True, 0.0
        try:
            for group, following in _groups(_until(self._stopping, packets)):
                start, end = _seconds(group[0]), _seconds(following or group[-1])
                # Packets come late and never early, so the earliest gives the stream's zero.
                origin = min(origin + _DRIFT * (end - start), now() - end)
                moved = bool(following) and motion.between(group[0], following)
                if not recent:
                    log.info("%s is recording.", self.source)
                    self._fault = ""
                if segment and moved and not is_busy and length >= self._seconds:
                    self._finish(segment, origin, is_busy)
                    segment = None
                if not segment:
                    first = recent[0][0] if recent else group[0]
                    segment = _Segment(self._path_at(origin + _seconds(first)), stream, first)
                    is_busy, length = not recent, 0.0
                    for earlier in recent:
                        segment.write(earlier)
                segment.write(group)
                is_busy, length = is_busy or moved, length + end - start
                recent.append(group)
                while (
                    len(recent) > 1 and end - _seconds(recent[1][0]) >= _NEARLY * self._seconds / 2
                ):
                    recent.popleft()
                # While some wait, a longer segment costs less than several, and is no later.
                least = max(self._seconds, 0 if is_busy and not self.finished else QUIET_SEGMENT)
                if length >= _NEARLY * least and recent[0][0] is not segment.first:
                    self._finish(segment, origin, is_busy)
                    segment = None
                if following and now() - end - origin > _TIMEOUT:
                    raise RmotError("its clock has fallen behind this machine's")
        finally:
            if segment:
                self._finish(segment, origin, is_busy)

    def _path_at(self, instant: float) -> Path:
        moment = datetime.fromtimestamp(instant, UTC)
        stamp = f"{moment:%Y%m%dT%H%M%S}.{moment.microsecond // 1000:03}Z"
        return self.root / self.source / f"{moment:%F}" / f"{self.source}_{stamp}.mp4"

    def _finish(self, segment: "_Segment", origin: float, is_busy: bool) -> None:
        """It is named anew, since the stream's zero is known better by now."""
        segment.close(path := self._path_at(origin + _seconds(segment.first)))
        (self.finished if is_busy else self.quiet).append(path)


class _Segment:
    """It has a hidden name until it is whole."""

    def __init__(self, path: Path, stream: VideoStream, first: Packet) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.first, self._draft, self._zero = first, path.with_name(f".{path.name}"), first.dts
        self._file = av.open(f"file:{self._draft}", "w", "mp4", _FRAGMENTED)
        self._stream = self._file.add_stream_from_template(stream)

    def write(self, packets: list[Packet]) -> None:
        for packet in packets:  # Each is copied, as it may be in the next segment too.
            own = av.Packet(bytes(packet))
            own.pts, own.dts = packet.pts - self._zero, packet.dts - self._zero
            own.stream, own.time_base = self._stream, packet.time_base
            own.is_keyframe, own.duration = packet.is_keyframe, packet.duration
            self._file.mux(own)

    def close(self, path: Path) -> None:
        with suppress(av.FFmpegError):
            self._file.close()
        path.parent.mkdir(exist_ok=True)
        self._draft.replace(path)


class _Motion:
    """Whether something moved between key frames. Only those are decoded, which costs little."""

    def __init__(self, stream: VideoStream) -> None:
        self._decoder, self._last = stream.codec_context, np.empty(0)
        self._decoder.thread_count = 1
        self._changing = np.zeros(_GRID[::-1])

    def between(self, first: Packet, second: Packet) -> bool:
        before = self._last if self._last.size else self._grey(first)
        self._last = after = self._grey(second)
        if not (before.size and after.size):
            return True
        # Neither a change of exposure counts, nor a shake of the camera by one cell.
        after, changed = after - np.median(after - before), np.zeros(_GRID[::-1], bool)
        for a, b in ((before, after), (after, before)):
            changed |= abs(b - b.clip(cv2.erode(a, None), cv2.dilate(a, None))) > _LEVELS
        moved = (changed & (self._changing < _RESTLESS)).sum() >= _CELLS
        self._changing += _LEARNING * (changed - self._changing)
        return bool(moved)

    def _grey(self, packet: Packet) -> Array:
        try:
            frames = [*self._decoder.decode(packet), *self._decoder.decode(None)]
            small = frames[0].reformat(*_GRID, "gray", interpolation="AREA")
            return small.to_ndarray().astype(np.float32)
        except (av.FFmpegError, IndexError):
            return np.empty(0)
        finally:
            self._decoder.flush_buffers()


def _until(stopping: Event, packets: Iterable[Packet]) -> Iterator[Packet]:
    for packet in packets:
        if stopping.is_set():
            return
        yield packet


def _groups(packets: Iterable[Packet]) -> Iterator[tuple[list[Packet], Packet | None]]:
    """Each key frame with the packets that depend on it, and the next key frame if one comes."""
    group: list[Packet] = []
    try:
        for packet in packets:
            if not packet.size or packet.pts is None or not (group or packet.is_keyframe):
                continue
            packet.dts = packet.pts if packet.dts is None else packet.dts
            if group:
                step = _seconds(packet) - _seconds(group[-1])
                if abs(step) > _TIMEOUT or _seconds(packet) - _seconds(group[0]) > _LONGEST_GROUP:
                    raise RmotError("its clock leaps, or it sends no key frames")
                packet.dts = max(packet.dts, group[-1].dts + 1)  # MP4 needs them to rise.
                packet.pts = max(packet.pts, packet.dts)
                if packet.is_keyframe:
                    yield group, packet
                    group = []
            group.append(packet)
    except (av.FFmpegError, RmotError):
        yield from [(group, None)] * bool(group)  # What came just before may matter most.
        raise
    yield from [(group, None)] * bool(group)


def _seconds(packet: Packet) -> float:
    return float(packet.dts * packet.time_base)
