"""Which column of a file of boxes is which: by its header, or else by its format's order."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from schemas.errors import RmotError
from stages.common.progress import log
from stages.datasets.headings import named_columns
from stages.datasets.numbers import number
from stages.datasets.rows import Line


@dataclass(frozen=True)
class Layout:
    name: str
    columns: tuple[str, ...]
    """In the order of a file with no header. A dash stands for a column that is not read."""
    needed: int
    """How many of them, from the first, every line has."""
    first_frame: int

    @property
    def advice(self) -> str:
        start = ", ".join(self.columns[: self.needed])
        return f"A line of {self.name} text starts with {start}: mend it, or check the format."


MOT = Layout("MOT", ("frame", "id", "x1", "y1", "width", "height", "score", "class"), 6, 1)
_KITTI = ("frame", "id", "label", "truncation", "occlusion", "alpha", "x1", "y1", "x2", "y2")
KITTI = Layout("KITTI", (*_KITTI, *"-" * 7, "score"), 10, 0)
XYXY = Layout("xyxy", ("frame", "x1", "y1", "x2", "y2", "score", "label"), 5, 0)

_BOXES = (
    ("x1", "y1", "x2", "y2"),
    ("x1", "y1", "width", "height"),
    ("centre x", "centre y", "width", "height"),
)
"""The ways to give a box, the surest first: beside corners, a width may be the picture's."""


def find_columns(
    path: Path, layout: Layout, lines: Iterator[Line]
) -> tuple[dict[str, int], Iterator[Line]]:
    """Each column's place, and the lines of boxes: those after any title, comment and header."""
    names: list[str] = []
    for line, cells in lines:
        numeric = np.isfinite([number(cell) for cell in cells])
        if not _is_comment(cells) and (numeric[0] or numeric.sum() >= 4):
            rest = (row for row in lines if not _is_comment(row[1]) and row[1] != names)
            places, index = _places(path, layout, names), int(not cells[0])
            # pandas numbers the columns that have no names, and may put its index before them.
            counts = cells[index:] == [str(place) for place in range(len(cells) - index)]
            if counts and not names and (second := list(islice(rest, 1))):
                return {name: place + index for name, place in places.items()}, chain(second, rest)
            return places, chain([(line, cells)], rest)
        names = max(cells, names, key=lambda header: len(named_columns(header)))
    if names and not _is_comment(names) and len(named_columns(names)) < 3:
        raise RmotError(f"{path} has text, but no boxes. {layout.advice}")
    return _places(path, layout, []), iter([])


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#")


def _places(path: Path, layout: Layout, header: list[str]) -> dict[str, int]:
    header = header[1:] if header[:1] == ["#"] else header
    usual, every = {name: at for at, name in enumerate(layout.columns)}, named_columns(header)
    named = {name: places[0] for name, places in every.items()}
    extras = [named.get(name, 0) for name in ("score", "class", "label")]
    if len(named) <= 2 and max(extras) < layout.needed:  # No header, or one of unknown words.
        return usual
    box = next((names for names in _BOXES if {*names} <= named.keys()), ())
    places = {name: at for name, at in named.items() if name in box or name not in chain(*_BOXES)}
    if len(every.get("x1", ())) > 1 and not box:
        raise RmotError(f"{path} has several points on a line, and no box. {layout.advice}")
    # The columns that every line needs may have any name, if those that are named are in order.
    needed = {name: usual[name] for name in layout.columns[: layout.needed]}
    if not box or "frame" not in named:
        for name, place in named.items():
            if (place < layout.needed or name in needed) and usual.get(name) != place:
                cause = f'has "{header[place]}" as column {place + 1}'
                cause = f"names no column `frame`, and {cause}" if box else cause
                raise RmotError(f"{path} {cause}. {layout.advice}")
        places = needed | places
    elif all(needed[name] == places.get(name) for name in ("frame", "x1", "y1")):
        spare = {"id", "label"} & needed.keys()
        places = {n: needed[n] for n in spare if needed[n] not in named.values()} | places
    if unused := [name for at, name in enumerate(header) if name and at not in places.values()]:
        log.info("These columns of %s are not used: %s.", path, ", ".join(unused))
    return places
