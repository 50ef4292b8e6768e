"""Delimited text as trackers and spreadsheets write it, with the line of every value."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, zip_longest
from pathlib import Path
from statistics import median_high
from typing import TypeVar

import numpy as np

from schemas.errors import RmotError
from stages.common.boxes import Array
from stages.common.text import open_text
from stages.datasets.numbers import AMBIGUOUS, decimal_mark, mark_of_integers, number

T = TypeVar("T")
Line = tuple[int, list[str]]
"""A line's number in its file, and its cells."""
DecimalMark = Callable[[], str | None]
"""Asked only when a number has a mark: finding it may take a pass through the file."""

_BATCH = 1024
"""Larger batches are slower: the garbage collector keeps walking their lists."""
_BLOCK = 2**16
_MISSING = {"NA", "N/A", "#N/A", "<NA>", "nan", "NaN", "None", "null", "NULL"}
_UNGROUP = "Save the numbers with no thousands separator, or with other than three decimals."
_LARGEST = 2.0**53
"""Past this, a float no longer holds every whole number."""


@dataclass(frozen=True)
class Cells:
    """Some rows of a file, by column. A cell that a row lacks is blank."""

    path: Path
    lines: Array
    columns: Mapping[str, Sequence[str]]
    decimal_mark: DecimalMark
    advice: str
    """What an error ends with."""

    @classmethod
    def of(
        cls,
        path: Path,
        rows: Sequence[Line],
        places: Mapping[str, int],
        decimal_mark: DecimalMark,
        advice: str = "Mend that line.",
    ) -> "Cells":
        every = zip_longest(*(cells for _, cells in rows), fillvalue="")
        wanted = dict(enumerate(islice(every, max(places.values()) + 1)))
        columns = {name: wanted.get(place, ("",) * len(rows)) for name, place in places.items()}
        lines = np.array([line for line, _ in rows], dtype=np.int64)
        return cls(path, lines, columns, decimal_mark, advice)

    def text(self, name: str) -> list[str]:
        return [cell.strip() for cell in self.columns.get(name, ("",) * len(self.lines))]

    def numbers(self, name: str, blank: float | None = None, *, is_small: bool = False) -> Array:
        """A column of numbers. Blank cells are an error, unless `blank` gives their value.

        Args:
            is_small: The column never reaches a thousand, so a mark in it is a decimal one.
        """
        if name not in self.columns and blank is not None:
            return np.full(len(self.lines), blank, dtype=float)
        cells = self.columns.get(name, ("",) * len(self.lines))
        joined = "".join(cells)
        mark = "." if is_small or not ("." in joined or "," in joined) else self.decimal_mark()
        empty = np.zeros(len(cells), dtype=bool)
        try:
            values = np.array(cells, dtype=float) if mark == "." else None
        except ValueError:
            values = None
        if values is None:
            cells = self.text(name)
            values = np.array([number(cell, None if is_small else mark) for cell in cells], float)
            empty = np.array([not cell and blank is not None for cell in cells], dtype=bool)
        if mark is None:
            doubts = np.array([bool(AMBIGUOUS.fullmatch(cell)) for cell in cells])
            self.refuse(doubts, name, "which may or may not be in thousands", _UNGROUP)
        self.refuse(~empty & ~(np.abs(values) < _LARGEST), name, "not a usable number")
        return np.where(empty, blank or 0, values)

    def integers(self, name: str, blank: int | None = None) -> Array:
        column = self.columns.get(name, ())
        cells = replace(self, decimal_mark=lambda: self.decimal_mark() or mark_of_integers(column))
        if blank is not None and not _MISSING.isdisjoint(column):
            cells = replace(cells, columns={name: ["" if c in _MISSING else c for c in column]})
        values = cells.numbers(name, blank)
        self.refuse(values != np.round(values), name, "not a whole number")
        return values.astype(np.int64)

    def refuse(self, wrong: Array, name: str, reason: str, advice: str = "") -> None:
        """Stop at the first `wrong` row, if there is one."""
        for row in np.flatnonzero(wrong)[:1]:
            cell = self.text(name)[row]
            fault = f'is "{cell[:40]}", {reason}' if cell else "is missing"
            where = f"{self.path}, line {self.lines[row]}"
            raise RmotError(f"{where}: `{name}` {fault}. {advice or self.advice}")


def tidy(text: str) -> str:
    """Text with single spaces, and with accents in one form whichever system typed them."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def heading(cell: str) -> str:
    """A column's name without case, spaces or punctuation.

    >>> heading(" <BB_Left>")
    'bbleft'
    """
    return re.sub(r"[\W_]", "", cell.casefold())


def split_lines(path: Path, separators: int) -> tuple[Iterator[Line], DecimalMark]:
    """The lines that are not blank, and the file's decimal mark.

    The delimiter is the first of `;`, tab, `|`, `,` and space that a line has `separators` of.
    """
    with open_text(path) as text:
        sample = [line for line in text.read(_BLOCK).splitlines()[:50] if line.strip()] or [""]
    typical = {mark: median_high(line.count(mark) for line in sample) for mark in ";\t|,"}
    delimiter = next((mark for mark, count in typical.items() if count >= separators), " ")

    @cache
    def mark() -> str | None:
        parts = batches(_lines(path, delimiter))
        return decimal_mark((cells for _, cells in part) for part in parts)

    return _lines(path, delimiter), mark


def _lines(path: Path, delimiter: str) -> Iterator[Line]:
    with open_text(path) as text:
        lines = (line.replace("\t", " ") for line in text) if delimiter == " " else text
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                if cells and (cells[0].strip() or "".join(cells).strip()):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise RmotError(
                f"{path}, line {reader.line_num}: a cell never ends. "
                "Check its quotes, and the format."
            ) from error


def batches(lines: Iterator[T]) -> Iterator[list[T]]:
    """The lines, a few at a time, so that memory holds numbers and not strings. Never nothing."""
    yield list(islice(lines, _BATCH))
    while batch := list(islice(lines, _BATCH)):
        yield batch
