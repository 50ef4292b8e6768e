"""Text files with a box on each line: MOT, KITTI and plain corners."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.errors import RmotError
from stages.common.boxes import Array, boxes_of
from stages.datasets.box_cells import EarlyFrameError, box_table
from stages.datasets.box_layouts import KITTI, MOT, XYXY, Layout, find_columns
from stages.datasets.rows import Cells, Line, batches, split_lines

__all__ = [
    "KITTI",
    "MOT",
    "XYXY",
    "EarlyFrameError",
    "Layout",
    "box_chunks",
    "check_ids",
    "read_boxes",
    "repeated_row",
]

_INSIDE_OUT = 0.01
"""A Kalman filter turns the odd box inside out. More than this share means another format."""


@dataclass
class _Values:
    """What a column has held so far."""

    lowest: float = np.inf
    highest: float = -np.inf
    are_whole: bool = True

    def add(self, values: Array) -> None:
        self.lowest, self.highest = (
            values.min(initial=self.lowest),
            values.max(initial=self.highest),
        )
        self.are_whole &= not (values % 1).any()

    @property
    def are_shares(self) -> bool:
        return 0 <= self.lowest <= self.highest <= 1 and not self.are_whole


def read_boxes(path: Path, layout: Layout) -> pa.Table:
    return pa.concat_tables(box_chunks(path, layout)).combine_chunks()


def box_chunks(path: Path, layout: Layout, first_frame: int | None = None) -> Iterator[pa.Table]:
    """Read `frame` (from 0), `track_id` (-1 for none), the corners, `score`, `label` and `line`.

    `class` is a class's number, and it, `truncation` and `occlusion` are -1 where there is none.
    The rows come in the file's order, and some faults are raised only after the last.
    """
    lines, decimal_mark = split_lines(path, separators=4)
    places, rows = find_columns(path, layout, lines)
    base = layout.first_frame if first_frame is None else first_frame
    count, inverted, first_inverted = 0, 0, 0
    corners, scores, classes = _Values(), _Values(), _Values()
    for part in batches(_whole(path, layout, rows)):
        table = box_table(Cells.of(path, part, places, decimal_mark, layout.advice), base)
        wrong = table["line"].filter(table["inverted"])
        count, inverted = count + len(table), inverted + len(wrong)
        first_inverted = first_inverted or (wrong[0].as_py() if len(wrong) else 0)
        corners.add(boxes_of(table))
        scores.add(table["score"].to_numpy())
        classes.add(table["class"].to_numpy())
        yield table.drop_columns("inverted")
    is_flag = scores.lowest == scores.highest == 1
    if scores.are_whole and classes.are_shares and not is_flag and "score" in places:
        raise RmotError(
            f"{path} has whole numbers in column {places['score'] + 1}, the score's, and what seem "
            "to be scores in the class's. Add a header that names each column."
        )
    if inverted > _INSIDE_OUT * count:
        raise RmotError(
            f"{path}, line {first_inverted}: the box has a negative size. {layout.advice}"
        )
    if corners.highest < 2 and not corners.are_whole:
        raise RmotError(f"{path} has boxes as fractions of the image. Multiply them into pixels.")


def repeated_row(table: pa.Table) -> int | None:
    """A row whose id an earlier row has in the same frame."""
    frames, ids = table["frame"].to_numpy(), table["track_id"].to_numpy()
    order = np.lexsort((ids, frames))
    repeats = order[1:][(np.diff(frames[order]) == 0) & (np.diff(ids[order]) == 0)]
    return int(repeats.min()) if len(repeats) else None


def check_ids(path: Path, chunks: Iterable[pa.Table]) -> None:
    """Refuse boxes that are not tracks. No frame may be split between two chunks."""
    has_ids, twice = set(), None
    for table in filter(len, chunks):
        has_ids.add(table["track_id"].to_numpy().max() >= 0)
        if twice is None and (row := repeated_row(table)) is not None:
            twice = table.slice(row, 1).to_pylist()[0]
    if has_ids == {False}:
        raise RmotError(f"{path} has no track ids: it holds detections. Give a file of tracks.")
    if twice:
        raise RmotError(
            f"{twice.get('file', path)}, line {twice['line']}: track {twice['track_id']} is in "
            "this frame twice. Remove one of its boxes, or put each class in a file of its own."
        )


def _whole(path: Path, layout: Layout, rows: Iterator[Line]) -> Iterator[Line]:
    """Refuse a last line that stops within its box, as when its writer was killed."""
    before = last = 0
    for row in rows:
        before, last = last, len(row[1])
        yield row
    if last <= layout.needed < before:
        raise RmotError(f"{path}, line {row[0]}: the line is cut short. {layout.advice}")
