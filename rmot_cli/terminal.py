"""What the terminal shows: results on stdout, messages and progress on stderr."""

import logging
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

_messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TaskProgressColumn(),
    TimeRemainingColumn(),
    console=_messages,
    transient=True,
    redirect_stdout=False,
    refresh_per_second=4,
    disable=not _messages.is_terminal,
)


def plain(value: object) -> str:
    """One line of text, with no control characters for the terminal to obey."""
    text = str(value)
    return "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)


def say(message: object) -> None:
    _messages.print(plain(message))


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """Print a result. Floats get two decimals and None a dash. Nothing is cut to fit."""
    cells = [list(row) for row in rows]
    table = Table(box=None, pad_edge=False, padding=(0, 1))
    for index, column in enumerate(columns):
        numeric = any(isinstance(row[index], int | float) for row in cells)
        table.add_column(plain(column), justify="right" if numeric else "left")
    for row in cells:
        table.add_row(*map(_cell, row))
    console = Console(markup=False, highlight=False, emoji=False, width=10_000)
    if title:
        console.print(plain(title), style="bold")
    console.print(table)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, datetime):
        return f"{value:%F %T}"
    return f"{value:.2f}" if isinstance(value, float) else plain(value)


@contextmanager
def bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """A progress bar with the time left."""
    identity = _bars.add_task(plain(description), total=total)
    _bars.start()
    try:
        yield lambda amount: _bars.advance(identity, amount)
    finally:
        _bars.remove_task(identity)
        if not _bars.tasks:
            _bars.stop()


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
