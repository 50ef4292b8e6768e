"""Write a row's figures into the tables of a page.

A line of a table names its row in a comment. A column is filled if its heading is a metric, or has
a comment that gives the key. Keys are joined by dots, and a line may give their start:

    | boxes | HOTA | switches <!-- IDSW --> | published |
    |---|---|---|---|
    | RRC <!-- known/rrc --> | | | 81.60 |
    | RRC, cars <!-- known/rrc:classes.car --> | | | |

For a row in each cell, end the row's name in the heading: under `SORT <!-- -sort:HOTA -->`, the
first line shows known/rrc-sort. A key that the row lacks is shown as a dash. Other cells and all
prose are left alone.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.bench import Figures
from schemas.files import atomic
from stages.datasets.scoring import METRICS

_COMMENT = re.compile(r"<!--\s*(.*?)\s*-->")


class Cell(NamedTuple):
    line: int
    column: int
    row: str
    key: str


def rows_of(page: Path) -> set[str]:
    """The rows whose figures a page shows."""
    return {cell.row for cell in _cells(page.read_text("utf-8").splitlines())}


def update(page: Path, row: str, figures: Figures) -> None:
    with atomic(page) as draft:  # Its lock makes rows take turns.
        lines = page.read_text("utf-8").splitlines()
        for cell in [cell for cell in _cells(lines) if cell.row == row]:
            texts = _split(lines[cell.line])
            texts[cell.column] = _text(figures, cell.key)
            lines[cell.line] = f"| {' | '.join(texts)} |"
        draft.write_text("\n".join(lines) + "\n", "utf-8")


def _cells(lines: list[str]) -> Iterator[Cell]:
    headings: list[str] = []
    for number, line in enumerate(lines):
        texts = _split(line)
        if texts and headings and (source := _COMMENT.search(line)):
            stem, _, part = source[1].partition(":")
            for column, heading in enumerate(headings):
                if (comment := _COMMENT.search(heading)) or heading in METRICS:
                    ending, _, key = (comment[1] if comment else heading).rpartition(":")
                    yield Cell(number, column, stem + ending, f"{part}.{key}".strip("."))
        headings = texts and (headings or texts)


def _split(line: str) -> list[str]:
    return [text.strip() for text in line.split("|")[1:-1]] if line.startswith("|") else []


def _text(figures: Any, key: str) -> str:
    for name in key.split("."):
        figures = figures.get(name) if figures is not None else None
    if figures is None:
        return "–"
    return f"{figures:.2f}" if isinstance(figures, float) else str(figures)
