"""Opening a video file, and learning its frames' times without decoding them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from schemas import limits
from schemas.errors import RmotError
from schemas.provenance import ASSUMED_FPS
from stages.common.boxes import Array
from stages.common.media.base import check_size
from stages.common.progress import log

# Containers of pictures only: FFmpeg also "plays" text files, and playlists that name other files.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,nut,ivf,obu,h264,hevc,m4v,rm,dhav,"
    "yuv4mpegpipe,gif,apng,mjpeg,image2,jpeg_pipe,png_pipe,bmp_pipe,webp_pipe,tiff_pipe"
)


@dataclass(frozen=True)
class Index:
    """What one pass over a file's packets and its first frame tell."""

    stream: int
    stamps: Array
    """Each frame's timestamp in the stream's time base; empty when the container has none."""
    key_frames: Array
    times: Array
    fps: float
    size: tuple[int, int]
    quarter_turns: int


def decode(container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
    """Yield whatever decodes: a damaged packet loses its own frames only."""
    for packet in _packets(container, stream):
        with suppress(av.FFmpegError):
            yield from stream.decode(packet)
    with suppress(av.FFmpegError):
        yield from stream.decode(None)


def _packets(
    container: InputContainer, stream: VideoStream | list[VideoStream]
) -> Iterator[av.Packet]:
    with suppress(av.FFmpegError):
        yield from (p for p in container.demux(stream) if p.size and not p.is_corrupt)


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file", "pattern_type": "none"}
    try:
        container = av.open(f"file:{path}", options=options, metadata_errors="ignore")
    except av.FFmpegError as error:
        problem = "is not a video that can be read" if path.stat().st_size else "is empty"
        raise RmotError(f"{path} {problem}. Give a video file or a folder of frames.") from error
    with container:
        yield container


def _main_stream(path: Path) -> int:
    """The index of the first stream that moves: a cover picture is a stream of one frame."""
    with open_container(path) as container:
        streams = [stream for stream in container.streams.video if stream.codec_context]
        if not streams or all(s.disposition & Disposition.attached_pic for s in streams):
            raise RmotError(f"{path} has no video in it. Give a video file or a folder of frames.")
        counts = Counter(packet.stream_index for packet in islice(_packets(container, streams), 50))
        stream = max(streams, key=lambda stream: counts[stream.index] > 1)
        check_size(path, stream.width, stream.height)
        return container.streams.video.index(stream)


@lru_cache(maxsize=4)
def read_index(path: Path, _content: str) -> Index:
    main = _main_stream(path)
    with open_container(path) as container:
        stream = container.streams.video[main]
        first = next(decode(container, stream), None)
        if first is None:
            raise RmotError(f"No frame of {path} can be decoded. Export the video again.")
        # Rotation is counterclockwise, as is NumPy's. Non-square pixels are stretched in width.
        turns = round(first.rotation / 90) % 4
        width = round(first.width * (stream.sample_aspect_ratio or 1))
        size = (first.height, width) if turns % 2 else (width, first.height)
        check_size(path, *size)
    with open_container(path) as container:
        stream = container.streams.video[main]
        packets = np.fromiter(
            (
                (np.nan if packet.pts is None else packet.pts, packet.is_keyframe)
                for packet in _packets(container, stream)
                if not packet.is_discard
            ),
            dtype=(float, 2),
        )
        fps = float(stream.average_rate or stream.guessed_rate or ASSUMED_FPS)
        stamps, is_key = packets[:, 0], packets[:, 1] > 0
        if len(stamps) > limits.FRAMES:
            raise RmotError(f"{path} has over {limits.FRAMES:,} frames. Split it.")
        if np.isnan(stamps).any() or first.pts is None or stream.time_base is None:
            shown, times = np.empty(0, np.int64), np.arange(max(len(stamps), 1)) / fps
        else:
            # Packets from before the first whole picture, in a cut stream, are never shown.
            shown = np.union1d(stamps[stamps >= first.pts], [first.pts]).astype(np.int64)
            times = (shown - shown[0]) * float(stream.time_base)
        _warn_if_cut_short(path, container, stream, times)
        keys = np.flatnonzero(np.isin(shown, stamps[is_key]))
        return Index(main, shown, keys, times, fps, size, turns)


def _warn_if_cut_short(
    path: Path, container: InputContainer, stream: VideoStream, times: Array
) -> None:
    if container.format.name == "avi" and stream.time_base:  # Its header counts ticks as frames.
        promised = float(stream.frames * stream.time_base)
    elif stream.duration and stream.time_base:
        promised = float(stream.duration * stream.time_base)
    elif len(container.streams) == 1:
        promised = ((container.duration or 0) - (container.start_time or 0)) / av.time_base
    else:  # Matroska gives each stream's end as a tag. The container's may be the sound's.
        parts = stream.metadata.get("DURATION", "0").split(":")
        end = sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))
        promised = end - (container.start_time or 0) / av.time_base
    if len(times) > 1 and times[-1] + 3 * np.diff(times).max() < promised:
        log.warning(
            "%s is cut short: it ends at frame %d (%.2f s of %.2f s). Using what is there.",
            *(path, len(times) - 1, times[-1], promised),
        )
