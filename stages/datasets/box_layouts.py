"""Which column of a file of boxes is which: by its header, or else by its format's order."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from schemas.errors import RmotError
from stages.datasets.rows import Line, heading, number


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

_HEADINGS = {
    "frame": "frame frameid frameidx frameindex framenumber framenum frameno",
    "id": "trackid trackerid track objectid objid identity id",
    "x1": "x1 left bbleft bboxleft xmin bboxx x",
    "y1": "y1 top bbtop bboxtop ymin bboxy y",
    "x2": "x2 right bbright bboxright xmax",
    "y2": "y2 bottom bbbottom bboxbottom ymax",
    "width": "bbwidth bboxwidth bboxw width w",
    "height": "bbheight bboxheight bboxh height h",
    "centre": "xc cx xcenter centerx xcentre centrex",
    "score": "score conf confidence",
    "label": "label classname type name",
    "class": "class classid cls",
    "truncation": "truncation truncated",
    "occlusion": "occlusion occluded",
}
"""The names that headers give each column, the surest first."""


def find_columns(
    path: Path, layout: Layout, lines: Iterator[Line]
) -> tuple[dict[str, int], Iterator[Line]]:
    """Each column's place, and the lines of boxes: those after any title, comment and header."""
    names: list[str] = []
    for line, cells in lines:
        numeric = np.isfinite([number(cell, decimal_comma=True) for cell in cells])
        if not _is_comment(cells) and (numeric[0] or numeric.sum() >= 4):
            rest = (row for row in lines if not _is_comment(row[1]) and row[1] != names)
            return _places(path, layout, names), chain([(line, cells)], rest)
        names = max(cells, names, key=lambda header: len(_named(header)))
    if names and not _is_comment(names) and len(_named(names)) < 3:
        raise RmotError(f"{path} has text, but no boxes. {layout.advice}")
    return _places(path, layout, []), iter([])


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#")


def _named(header: list[str]) -> dict[str, int]:
    """The places of the columns that a header names."""
    found = [heading(name) for name in header if name != "#"]
    if "z" in found:  # An x and a y just before it are a place in the world.
        world = range(found.index("z") - 2, found.index("z"))
        found = ["" if n in world and name in ("x", "y") else name for n, name in enumerate(found)]
    known = {column: aliases.split() for column, aliases in _HEADINGS.items()}
    present = {column: [a for a in aliases if a in found] for column, aliases in known.items()}
    return {column: found.index(names[0]) for column, names in present.items() if names}


def _places(path: Path, layout: Layout, header: list[str]) -> dict[str, int]:
    usual, named = {name: place for place, name in enumerate(layout.columns)}, _named(header)
    has_size = {"x2", "y2"} <= named.keys() or {"width", "height"} <= named.keys()
    is_whole = has_size and {"frame", "x1", "y1"} <= named.keys()
    if is_whole and any(usual[name] != named[name] for name in ("frame", "x1", "y1")):
        return named
    if is_whole:  # The order is the format's, so it tells what unknown names are.
        spare = {"id", "score", "label"} & usual.keys()
        return {name: usual[name] for name in spare if usual[name] not in named.values()} | named
    for name, place in named.items():
        if len(named) > 2 and place < layout.needed and usual.get(name) != place:
            raise RmotError(f'{path} has "{header[place]}" as column {place + 1}. {layout.advice}')
    return usual
