"""Decoding chosen frames of a video file."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.format import Flags

from stages.common.boxes import Array
from stages.common.threads import cores
from stages.media.container import decode, demux, has_flag, open_container
from stages.media.index import Index

_SEEK_FRAMES = 48
"""Seeking pays when it skips at least this many frames. A decoder reads ahead by fewer."""
_BY_BYTE = Flags.ts_discont | Flags.no_timestamps
"""Formats in which a time may mean several places, or none."""
_RUN_UP = 2**16
"""Bytes to seek before a key frame, since the first packet after a seek may be partial."""
_MOST_THREADS = 16
"""FFmpeg's own limit, when it chooses. A core is left for whoever takes the frames."""


def pictures(
    path: Path, index: Index, numbers: Array
) -> Iterator[tuple[int, av.VideoFrame | None]]:
    """Each of `numbers`, which ascend, with its picture, or None if that does not decode."""
    if not len(numbers):
        return
    keys = np.ascontiguousarray(index.key_frames[:, 0])
    # In an open group of pictures, some are stored after its key frame and shown before it.
    is_open = np.maximum.accumulate(index.packets)[keys] > index.packets[keys]
    with ExitStack() as stack:
        decoder = _Decoder(path, index, stack)
        for wanted in numbers.tolist():
            key = int(np.searchsorted(keys, wanted, "right")) - 1
            key -= key >= 0 and int(is_open[key])  # Its pictures may refer to the group before.
            if key >= 0 and keys[key] > decoder.number + _SEEK_FRAMES:
                decoder.seek(*index.key_frames[key].tolist())
            picture = decoder.picture(wanted)
            if not decoder.is_whole:  # The container's key frames are none, as with intra refresh.
                keys, decoder = keys[:0], _Decoder(path, index, stack)
                picture = decoder.picture(wanted)
            yield wanted, picture


class _Decoder:
    """Always knows the number of its next packet, so no timestamp decides which frame is which."""

    def __init__(self, path: Path, index: Index, stack: ExitStack) -> None:
        self._path, self._index, self._stack = path, index, stack
        self._can_jump = True
        # The first frame of each packet, or -1. The last entry stands for all later packets.
        self._numbers = np.full(index.packets.max() + 2, -1)
        self._numbers[index.packets[::-1]] = np.arange(len(index.packets))[::-1]
        self._packets = self._open()
        self._decoded: Generator[tuple[int, av.VideoFrame]] = self._numbered()
        self._picture: av.VideoFrame | None = None
        self.number = -1
        """The number of the last frame that was decoded."""
        self.is_whole = True
        """False from a seek until a key frame comes out."""

    def picture(self, wanted: int) -> av.VideoFrame | None:
        while self.number < wanted:
            self.number, self._picture = next(self._decoded, (len(self._index.packets), None))
        return self._picture if self.number == wanted else None

    def seek(self, number: int, stamp: int, position: int, size: int) -> None:
        """Go to a key frame's packet. Where the container cannot, read up to it, undecoded."""
        target, may_jump = int(self._index.packets[number]), self._can_jump and position >= 0
        if may_jump and (packets := self._jump(stamp, position, size)):
            self._packets = enumerate(packets, target)
        else:
            if may_jump:
                self._can_jump, self._packets = False, self._open()
            self._stream.codec_context.flush_buffers()
            for packet, _ in self._packets:
                if packet >= target - 1:
                    break
        self._decoded, self.is_whole = self._numbered(), False

    def _open(self) -> Iterator[tuple[int, av.Packet]]:
        self._stack.close()
        self._container = self._stack.enter_context(open_container(self._path))
        self._stack.callback(lambda: self._decoded.close())  # It holds frames, and `self`.
        self._stream = self._container.streams.video[self._index.stream]
        self._stream.thread_type = "AUTO" if self._index.frame_threads else "SLICE"
        self._stream.thread_count = min(max(cores() - 1, 1), _MOST_THREADS)
        return enumerate(demux(self._container, self._stream))

    def _numbered(self) -> Generator[tuple[int, av.VideoFrame]]:
        previous, number = -1, -1
        for packet, picture in decode(self._stream, self._packets):
            self.is_whole |= picture.key_frame and not picture.is_corrupt
            first = int(self._numbers[min(packet, len(self._numbers) - 1)])
            if first >= 0:
                previous, number = packet, number + 1 if packet == previous else first
                yield number, picture

    def _jump(self, stamp: int, position: int, size: int) -> Iterator[av.Packet] | None:
        by_byte = has_flag(self._container, _BY_BYTE)
        with suppress(av.FFmpegError):
            offset = max(position - _RUN_UP, 0) if by_byte else stamp
            self._container.seek(offset, stream=self._stream, unsupported_byte_offset=by_byte)
            packets = demux(self._container, self._stream)
            landed = next((packet for packet in packets if (packet.pos or 0) >= position), None)
            if landed is not None and (landed.pos, landed.size) == (position, size):
                return chain([landed], packets)
        return None
