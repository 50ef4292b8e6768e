"""From the cells of some lines of text to their boxes."""

import numpy as np
import pyarrow as pa

from schemas import limits
from schemas.errors import RmotError
from stages.common.boxes import Array, box_columns
from stages.datasets.numbers import number
from stages.datasets.rows import Cells, tidy


class EarlyFrameError(RmotError):
    """A file counts from lower than it was taken to. The way to say so depends on the command."""

    def __init__(self, cause: str, frame: int) -> None:
        super().__init__(f"{cause}. If the file counts from there, add --first-frame {frame}.")
        self.cause, self.frame = cause, frame


def box_table(cells: Cells, first_frame: int) -> pa.Table:
    frames = _frames(cells, first_frame)
    near, far = _corners(cells)
    # A class that is a word is a label. One that is a number means nothing outside its dataset.
    labels = cells.text("label" if "label" in cells.columns else "class")
    classes = cells.text("class" if "class" in cells.columns else "label")
    codes = {name: np.nan_to_num(number(name), nan=-1, posinf=-1) for name in set(classes)}
    words = {name: tidy(name) for name in set(labels) if _is_word(name)}
    return pa.table(
        {
            "frame": frames,
            "track_id": cells.integers("id", blank=-1),
            **box_columns(np.hstack([near, np.maximum(near, far)])),
            "score": cells.numbers("score", blank=1, is_small=True),
            "label": pa.array([words.get(label) for label in labels], pa.string()),
            "class": np.array([codes[name] for name in classes], dtype=float),
            **{name: _level(cells, name) for name in ("truncation", "occlusion")},
            "line": cells.lines,
            "inverted": (far < near).any(1),
        }
    )


def _corners(cells: Cells) -> tuple[Array, Array]:
    """The top left and bottom right of each box."""

    def pair(*names: str) -> Array:
        return np.column_stack([cells.numbers(name) for name in names])

    turned = cells.numbers("rotation", blank=0, is_small=True) != 0
    advice = "Give upright boxes, or rename the column if the boxes are upright already."
    cells.refuse(turned, "rotation", "in unknown units about an unknown point", advice)
    if "x2" in cells.columns:
        return pair("x1", "y1"), pair("x2", "y2")
    size = pair("width", "height")
    near = pair("x1", "y1") if "x1" in cells.columns else pair("centre x", "centre y") - size / 2
    return near, near + size


def _level(cells: Cells, name: str) -> Array:
    """Only KITTI's rules read these. Other programs put words such as False in them."""
    if name not in cells.columns:
        return np.full(len(cells.lines), -1.0)
    levels = {cell: np.nan_to_num(number(cell), nan=-1) for cell in set(cells.columns[name])}
    return np.array([levels[cell] for cell in cells.columns[name]], float)


def _is_word(cell: str) -> bool:
    is_number = np.isfinite(number(cell))
    return not is_number and cell.lower() != "nan" and any(map(str.isalpha, cell))


def _frames(cells: Cells, first_frame: int) -> Array:
    numbers = cells.integers("frame")
    if (lowest := numbers.min(initial=first_frame)) < first_frame:
        where = f"{cells.path}, line {cells.lines[numbers.argmin()]}"
        raise EarlyFrameError(f"{where}: frame {lowest} is before the first, {first_frame}", lowest)
    frames = numbers - first_frame
    cells.refuse(frames >= limits.FRAMES, "frame", f"over the limit of {limits.FRAMES:,}")
    return frames.astype(np.int32)
