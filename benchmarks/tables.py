"""Write a topic's figures into a page's tables: python -m benchmarks.tables PAGE WORK TOPIC.

The top of reproduce.mk says how a table names its files.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from schemas.files import atomic
from stages.datasets.scoring import METRICS
from stages.evaluate import Report

_COMMENT = re.compile(r"<!--\s*(.*?)\s*-->")


def update(page: Path, work: Path, topic: str) -> list[str]:
    """Fill the topic's rows, and name those that have no file."""
    absent: list[str] = []
    with atomic(page) as draft:  # Its lock makes topics take turns under `make -j`.
        lines = page.read_text(encoding="utf-8").splitlines()
        draft.write_text("\n".join(_filled(lines, work, topic, absent)) + "\n", encoding="utf-8")
    return list(dict.fromkeys(absent))


def _filled(lines: list[str], work: Path, topic: str, absent: list[str]) -> Iterator[str]:
    headings: list[str] = []
    for line in lines:
        cells = [cell.strip() for cell in line.split("|")[1:-1]] if line.startswith("|") else []
        source = _COMMENT.search(line)
        if cells and headings and source and source[1].startswith(f"{topic}/"):
            stem, _, part = source[1].partition(":")
            for index, (ending, key) in _columns(headings).items():
                if (figures := _figures(work / (stem + ending))) is None:
                    absent.append(f"{_COMMENT.sub('', cells[0]).strip()} ({stem}{ending})")
                else:
                    cells[index] = _cell(figures, f"{part}.{key}".strip("."))
            line = f"| {' | '.join(cells)} |"
        headings = cells and (headings or cells)
        yield line


def _columns(headings: list[str]) -> dict[int, tuple[str, str]]:
    """For each column that is filled, the ending of its file's name and its key."""
    columns = {}
    for index, heading in enumerate(headings):
        if (comment := _COMMENT.search(heading)) or heading in METRICS:
            ending, _, key = (comment[1] if comment else heading).rpartition(":")
            columns[index] = ending, key
    return columns


def _figures(stem: Path) -> dict[str, Any] | None:
    if (file := stem.with_name(f"{stem.name}.parquet")).is_file():
        return Report.read(file).summary
    file = stem.with_name(f"{stem.name}.json")
    return json.loads(file.read_bytes()) if file.is_file() else None


def _cell(figures: Any, key: str) -> str:
    for name in key.split("."):
        figures = figures.get(name) if figures is not None else None
    if figures is None:
        return "–"
    return f"{figures:.2f}" if isinstance(figures, float) else str(figures)


if __name__ == "__main__":
    page, work, topic = sys.argv[1:]
    for row in update(Path(page), Path(work), topic):
        print(f"Not measured, as its inputs are absent: {row}")
