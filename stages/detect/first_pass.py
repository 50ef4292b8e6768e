"""The one pass over the frames. It feeds the camera's scan, the detector and the snapshots.

A long video is cut into stretches, which run side by side. Each starts afresh, and the cuts depend
on the video alone, so the result is the same on any number of cores.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import tee
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from schemas.facts import FrameRange
from schemas.tables import CROP, STRIPES
from stages.common.boxes import Array, areas, box_columns
from stages.common.progress import task
from stages.common.threads import opencv_alone, side_by_side
from stages.description.snapshots import Snapshots
from stages.detect.closer import with_closer_looks
from stages.detect.crops import CropChooser
from stages.detect.key_frames import KeyFrameScheduler
from stages.detect.movers import with_movers
from stages.detect.put_down import with_things_put_down
from stages.detect.rain import with_neighbours
from stages.detect.regions import KeyFrameDetector
from stages.detect.span import Span, SpanFrame, spans
from stages.media import Video
from stages.media.base import stretch_starts
from stages.media.camera_scan import CameraScan
from stages.models.detectors import Detector
from stages.models.vocabulary import UNNAMED

_ROWS_AT_ONCE = 4096
"""Boxes held before they are written, which bounds the memory."""
_STRETCHES, _SHORTEST = 8, 10
"""A video is cut into so many stretches, if each then lasts so many seconds. A cut costs a few
seconds of decoding, and a look at the whole frame."""
_LEAD_IN = 2.0
"""Seconds before a stretch in which the background is learned, with no detector."""


class _Boxed(NamedTuple):
    """A span without its pictures, but for the key frame's small grey one."""

    span: Span
    crops: list[dict | None]
    """For the key frame's boxes."""
    stripes: dict[int, Array]
    """For the boxes of each frame that the detector saw."""


def first_pass(
    video: Video, part: FrameRange, detector: KeyFrameDetector, stride: int, folder: Path
) -> Iterator[pa.Table]:
    """Yield the detections in the frames of `part`, and fill the caches in `folder`."""
    source = video.source
    numbers = video.numbers[slice(*video.numbers.searchsorted([part["start"], part["stop"]]))]
    numbers = numbers[(numbers - part["start"]) % part["step"] == 0]
    scan, snapshots = CameraScan(folder, source), Snapshots(folder, source)
    keys = numbers[np.diff(numbers // stride, prepend=-1) > 0]

    def read(first: int, last: int) -> Iterator[Span]:
        """With some frames before, to learn the background, and one span after, to see movers."""
        start = max(first - round(_LEAD_IN * source.rate), part["start"])
        stop = min(last + max(stride, part["step"]) + 1, part["stop"])
        own = numbers[slice(*numbers.searchsorted([start, stop]))]
        ends = start == part["start"], stop == part["stop"]
        needed = scan.needs(video, start, stop, ends)
        frames = with_neighbours(scan.watch(video, video.frames(needed)))
        opening: list[Span] = []  # It ends on `first`, or earlier if that frame is damaged.
        for span in with_movers(spans((f for f in frames if _is_among(f[0].number, own)), stride)):
            if span.key.frame.number <= first:
                opening = [span]
            elif span.frames[0].frame.number <= last:
                yield from (*opening, span)
                opening = []
        yield from opening

    def stretch(first: int, last: int) -> Iterator[_Boxed]:
        """The frames after `first`, which is the last of the stretch before, up to `last`."""
        chooser = CropChooser(snapshots, source, part)
        boxed = KeyFrameScheduler(detector, source.rate, stride).run(read(first, last))
        with closing(boxed):
            for span in with_closer_looks(boxed, detector):
                if span.key.frame.number > first or first == numbers[0]:
                    yield _without_pictures(span, chooser)
                    advance(len(span.frames))

    starts = keys[stretch_starts(keys, source.rate, _STRETCHES, _SHORTEST)].tolist()
    with task("Detecting", len(numbers)) as advance:
        found = side_by_side(map(stretch, starts, [*starts[1:], int(numbers[-1])]), len(starts))
        with closing(found), opencv_alone():
            yield from _tables(found, detector.model, source.rate)


def _without_pictures(span: Span, chooser: CropChooser) -> _Boxed:
    frames = [seen.without_pictures(grey=seen is span.key) for seen in span.frames]
    detected = (seen for seen in span.frames if seen.detected)
    stripes = {seen.frame.number: seen.stripes(_visible(seen)[:, :4]) for seen in detected}
    key = _visible(span.key)
    return _Boxed(Span(frames, span.fixed), chooser.crops(span, key[:, :4], key[:, 4]), stripes)


def _tables(found: Iterable[_Boxed], model: Detector, rate: float) -> Iterator[pa.Table]:
    """What is put down may lie there through many stretches, so it is added when they are one."""
    names, (found, again) = pa.array([*model.names, UNNAMED], pa.string()), tee(found)
    rows, crops, stripes = [np.empty((0, 9))], list[dict | None](), list[list[int] | None]()
    whole = with_things_put_down((each.span for each in again), model, rate)
    done = -1  # Where the frames at a cut are damaged, two stretches may share a span.
    for each, span in zip(found, whole, strict=True):
        for seen in (seen for seen in span.frames if seen.frame.number > done):
            done = seen.frame.number
            if count := len(own := _visible(seen)):
                rows.append(own)
                crops += _padded(each.crops if seen is span.key else [], count)
                stripes += _padded(each.stripes.get(seen.frame.number, own[:0]).tolist(), count)
        if len(stripes) >= _ROWS_AT_ONCE:
            yield _table(np.concatenate(rows), names, crops, stripes)
            rows, crops, stripes = rows[:1], [], []
    yield _table(np.concatenate(rows), names, crops, stripes)


def _padded(values: list, count: int) -> list:
    return values + [None] * (count - len(values))


def _is_among(number: int, ascending: Array) -> bool:
    return bool(number == ascending.take(ascending.searchsorted(number), mode="clip"))


def _table(rows: Array, names: pa.Array, crops: list, stripes: list) -> pa.Table:
    scores, classes, frames, times, detected = rows[:, 4:].T
    columns = {
        "frame": frames.astype(np.int32),
        "time": pa.array(times, from_pandas=True),
        **box_columns(rows[:, :4]),
        "score": scores.astype(np.float32),
        "label": names.take(classes.astype(int)),
        "detected": detected > 0,
        CROP.name: pa.array(crops, CROP.type),
        STRIPES.name: pa.array(stripes, STRIPES.type),
    }
    return pa.table(columns)


def _visible(seen: SpanFrame) -> Array:
    """(boxes in the picture, 9): corners, score, class, frame, time, and 1 if it was detected."""
    assert seen.predictions is not None
    boxes, scores, classes = seen.predictions
    if not len(boxes):
        return np.empty((0, 9))
    frame, boxes = seen.frame, boxes.clip(0, np.tile(seen.frame.size, 2)).round(2)
    about = frame.number, np.nan if frame.time is None else frame.time, seen.detected
    rows = np.column_stack([boxes, scores, classes, np.tile(about, (len(boxes), 1))])
    return rows[areas(boxes) >= 1]
