"""Delimited text as trackers and spreadsheets write it, with the line of every value."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from statistics import median_high
from typing import TypeVar

import numpy as np

from schemas.errors import RmotError
from stages.common.boxes import Array
from stages.common.text import open_text

T = TypeVar("T")
Line = tuple[int, list[str]]
"""A line's number in its file, and its cells."""

_BATCH = 1024
"""Larger batches are slower: the garbage collector keeps walking their lists."""
_BLOCK = 2**16
_DECIMAL_POINT = re.compile(r"\d\.\d")
_LARGEST = 2.0**53
"""Past this, a float no longer holds every whole number."""


@dataclass(frozen=True)
class Cells:
    """Some rows of a file, by column. A cell that a row lacks is blank."""

    path: Path
    lines: Array
    columns: Mapping[str, Sequence[str]]
    decimal_comma: bool
    advice: str
    """What an error ends with."""

    @classmethod
    def of(
        cls,
        path: Path,
        rows: Sequence[Line],
        places: Mapping[str, int],
        decimal_comma: bool,
        advice: str = "Mend that line.",
    ) -> "Cells":
        every = zip_longest(*(cells for _, cells in rows), fillvalue="")
        wanted = dict(enumerate(islice(every, max(places.values()) + 1)))
        columns = {name: wanted.get(place, ("",) * len(rows)) for name, place in places.items()}
        lines = np.array([line for line, _ in rows], dtype=np.int64)
        return cls(path, lines, columns, decimal_comma, advice)

    def text(self, name: str) -> list[str]:
        return [cell.strip() for cell in self.columns.get(name, ("",) * len(self.lines))]

    def numbers(self, name: str, blank: float | None = None) -> Array:
        """A column of numbers. Blank cells are an error, unless `blank` gives their value."""
        if name not in self.columns and blank is not None:
            return np.full(len(self.lines), blank, dtype=float)
        try:
            values = np.array(self.columns[name], dtype=float)
            empty = np.zeros(len(values), dtype=bool)
        except (ValueError, KeyError):
            cells = self.text(name)
            values = np.array([number(cell, self.decimal_comma) for cell in cells], dtype=float)
            empty = np.array([not cell and blank is not None for cell in cells], dtype=bool)
        self.refuse(~empty & ~(np.abs(values) < _LARGEST), name, "not a usable number")
        return np.where(empty, blank or 0, values)

    def integers(self, name: str, blank: int | None = None) -> Array:
        values = self.numbers(name, blank)
        self.refuse(values != np.round(values), name, "not a whole number")
        return values.astype(np.int64)

    def refuse(self, wrong: Array, name: str, reason: str) -> None:
        """Stop at the first `wrong` row, if there is one."""
        for row in np.flatnonzero(wrong)[:1]:
            cell = self.text(name)[row]
            fault = f'is "{cell[:40]}", {reason}' if cell else "is missing"
            raise RmotError(f"{self.path}, line {self.lines[row]}: `{name}` {fault}. {self.advice}")


def number(cell: str, decimal_comma: bool = False) -> float:
    """The number in a cell, or NaN."""
    try:
        return float(cell.replace(",", ".") if decimal_comma else cell)
    except ValueError:
        return float("nan")


def tidy(text: str) -> str:
    """Text with single spaces, and with accents in one form whichever system typed them."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def heading(cell: str) -> str:
    """A column's name without case, spaces or punctuation.

    >>> heading(" <BB_Left>")
    'bbleft'
    """
    return re.sub(r"[\W_]", "", cell.casefold())


def split_lines(path: Path, separators: int) -> tuple[Iterator[Line], bool]:
    """The lines that are not blank, and whether a comma in a cell can only be a decimal mark.

    The delimiter is the first of `;`, tab, `,` and space that a typical line has `separators` of.
    """
    with open_text(path) as text:
        start = text.read(_BLOCK)
        sample = [line for line in start.splitlines()[:50] if line.strip()] or [""]
        typical = {mark: median_high(line.count(mark) for line in sample) for mark in ";\t,"}
        delimiter = next((mark for mark, count in typical.items() if count >= separators), " ")
        lines = chain([start + text.readline()], text)
        decimal_comma = delimiter != "," and not any(map(_DECIMAL_POINT.search, lines))
    return _lines(path, delimiter), decimal_comma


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
