"""Writing H.264 that browsers play."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np

from stages.common.boxes import Array
from stages.common.threads import cores

_TICKS = 90_000  # In a second: MPEG's usual clock.
_LONGEST_FRAME = 3600 * _TICKS
"""An hour. MP4 holds a frame's duration in 31 bits, which a time-lapse's night would overflow."""
_BT709, _BT601 = 1, 6
"""FFmpeg's codes for these. OpenCV's conversion, four times as fast as FFmpeg's, is BT.601's."""
_X264 = {"preset": "ultrafast", "qp": "29", "x264-params": "deblock=0,0"}
"""Encoding is half of the time that a movie takes. The filter hides the blocks, for little more.
A constant quantiser needs no look ahead, which saves a third."""
_MP4 = {"movflags": "+faststart"}
_MOST_THREADS = 8  # Each holds frames of its own, and drawing cannot feed more.


def write_h264(
    path: Path, frames: Iterable[tuple[float, Array]], size: tuple[int, int], rate: float
) -> Iterator[float]:
    """Yield each frame's time as it is written."""
    import av
    import cv2

    right, below = size[0] % 2, size[1] % 2  # 4:2:0 needs even sides.
    with av.open(f"file:{path}", "w", "mp4", options=_MP4) as container:
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(100_000), _X264)
        codec = stream.codec_context
        codec.width, codec.height = size[0] + right, size[1] + below
        codec.pix_fmt, codec.time_base = "yuv420p", Fraction(1, _TICKS)
        codec.colorspace, codec.color_primaries, codec.color_trc = _BT601, _BT709, _BT709
        codec.thread_type, codec.thread_count = "AUTO", min(cores(), _MOST_THREADS)
        shown, tick = None, 0
        for time, image in frames:
            tick += 0 if shown is None else _ticks(shown, time)
            if right or below:
                image = np.pad(image, [(0, below), (0, right), (0, 0)], "edge")
            planes = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
            picture = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
            picture.pts, shown = tick, time
            container.mux(stream.encode(picture))
            yield time
        container.mux(stream.encode())


def join_h264(path: Path, parts: list[tuple[Path, float, float]]) -> None:
    """Copy the frames of several files into one. Each comes with its first and last times."""
    import av

    from stages.media.container import demux

    with av.open(f"file:{path}", "w", "mp4", options=_MP4) as container:
        stream, tick, shown = None, 0, None
        for part, first, last in parts:
            with av.open(f"file:{part}") as source:
                stream = stream or container.add_stream_from_template(source.streams.video[0])
                start = 0 if shown is None else tick + _ticks(shown, first)
                for packet in demux(source, source.streams.video[0]):
                    tick = start + round((packet.pts or 0) * packet.time_base * _TICKS)
                    duration = round((packet.duration or 0) * packet.time_base * _TICKS)
                    packet.stream, packet.time_base = stream, Fraction(1, _TICKS)
                    packet.pts, packet.dts, packet.duration = tick, tick, duration
                    container.mux(packet)
            shown = last


def _ticks(before: float, after: float) -> int:
    return min(max(round(after * _TICKS) - round(before * _TICKS), 1), _LONGEST_FRAME)
