"""Text files with a box on each line: MOT, KITTI and plain corners."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas import limits
from schemas.errors import RmotError
from stages.common.boxes import Array, box_columns, boxes_of
from stages.datasets.box_layouts import KITTI, MOT, XYXY, Layout, find_columns
from stages.datasets.rows import Cells, Line, batches, number, split_lines, tidy

__all__ = [
    "KITTI",
    "MOT",
    "XYXY",
    "Layout",
    "box_chunks",
    "check_ids",
    "read_boxes",
    "repeated_row",
]

_INSIDE_OUT = 0.01
"""A Kalman filter turns the odd box inside out. More than this share means another format."""


def read_boxes(path: Path, layout: Layout) -> pa.Table:
    return pa.concat_tables(box_chunks(path, layout)).combine_chunks()


def box_chunks(path: Path, layout: Layout, first_frame: int | None = None) -> Iterator[pa.Table]:
    """Read `frame` (from 0), `track_id` (-1 for none), the corners, `score`, `label` and `line`.

    MOT text adds `class` and KITTI text `truncation` and `occlusion`, -1 where they are blank.
    The rows come in the file's order, and some faults are raised only after the last.
    """
    lines, decimal_comma = split_lines(path, separators=4)
    places, rows = find_columns(path, layout, lines)
    base = layout.first_frame if first_frame is None else first_frame
    count, inverted, first_inverted, furthest, has_fractions = 0, 0, 0, 0.0, False
    for part in batches(_whole(path, layout, rows)):
        table = _table(Cells.of(path, part, places, decimal_comma, layout.advice), base)
        corners, wrong = boxes_of(table), table["line"].filter(table["inverted"])
        count, inverted = count + len(table), inverted + len(wrong)
        first_inverted = first_inverted or (wrong[0].as_py() if len(wrong) else 0)
        furthest = corners.max(initial=furthest)
        has_fractions = has_fractions or bool((corners % 1).any())
        yield table.drop_columns("inverted")
    if inverted > _INSIDE_OUT * count:
        raise RmotError(
            f"{path}, line {first_inverted}: the box has a negative size. {layout.advice}"
        )
    if furthest < 2 and has_fractions:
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
            f"{path}, line {twice['line']}: track {twice['track_id']} is in this frame twice. "
            "Remove one of its boxes, or put each class in a file of its own."
        )


def _table(cells: Cells, first_frame: int) -> pa.Table:
    frames = _frames(cells, first_frame)
    near = np.column_stack([cells.numbers("x1"), cells.numbers("y1")])
    if {"x2", "y2"} <= cells.columns.keys():
        far = np.column_stack([cells.numbers("x2"), cells.numbers("y2")])
    else:
        far = near + np.column_stack([cells.numbers("width"), cells.numbers("height")])
    classes = cells.text("class")
    codes = {name: np.nan_to_num(number(name, True), nan=-1) for name in set(classes)}
    # A class that is a word is a label. One that is a number means nothing outside its dataset.
    labels = cells.text("label") if "label" in cells.columns else classes
    words = {name: tidy(name) for name in set(labels) if _is_word(name)}
    return pa.table(
        {
            "frame": frames,
            "track_id": cells.integers("id", blank=-1),
            **box_columns(np.hstack([near, np.maximum(near, far)])),
            "score": cells.numbers("score", blank=1),
            "label": pa.array([words.get(label) for label in labels], pa.string()),
            "class": np.array([codes[name] for name in classes], dtype=float),
            **{name: cells.numbers(name, blank=-1) for name in ("truncation", "occlusion")},
            "line": cells.lines,
            "inverted": (far < near).any(1),
        }
    )


def _is_word(cell: str) -> bool:
    is_number = np.isfinite(number(cell, decimal_comma=True))
    return not is_number and cell.lower() != "nan" and any(map(str.isalpha, cell))


def _whole(path: Path, layout: Layout, rows: Iterator[Line]) -> Iterator[Line]:
    """Refuse a last line that stops within its box, as when its writer was killed."""
    before = last = 0
    for row in rows:
        before, last = last, len(row[1])
        yield row
    if last <= layout.needed < before:
        raise RmotError(f"{path}, line {row[0]}: the line is cut short. {layout.advice}")


def _frames(cells: Cells, first_frame: int) -> Array:
    numbers = cells.integers("frame")
    if (lowest := numbers.min(initial=first_frame)) < first_frame:
        raise RmotError(
            f"{cells.path}, line {cells.lines[numbers.argmin()]}: frame {lowest} is before the "
            f"first, {first_frame}. If the file counts from there, import it with "
            f"--first-frame {lowest}."
        )
    frames = numbers - first_frame
    cells.refuse(frames >= limits.FRAMES, "frame", f"over the limit of {limits.FRAMES:,}")
    return frames.astype(np.int32)
