"""Choose rows by name, run them, and write their figures into the manual."""

import glob
import pkgutil
import shlex
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path
from subprocess import CalledProcessError

from benchmarks import tables, topics
from benchmarks.bench import Absent, Bench, Figures
from schemas.errors import UsageError


@dataclass(frozen=True)
class Row:
    measure: Callable[[Bench], Figures | None]
    on_request: bool = False


@dataclass(frozen=True)
class Outcome:
    message: str
    failed: bool = False


def all_rows() -> dict[str, Row]:
    """The rows of every module in `topics/`, as TOPIC/ROW."""
    rows: dict[str, Row] = {}
    for _, topic, _ in pkgutil.iter_modules(topics.__path__):
        module = import_module(f"{topics.__name__}.{topic}")
        on_request = getattr(module, "ON_REQUEST", False)
        rows |= {f"{topic}/{name}": Row(row, on_request) for name, row in module.ROWS.items()}
    return rows


def choose(rows: Mapping[str, Row], patterns: Iterable[str]) -> dict[str, Row]:
    """A pattern is TOPIC or TOPIC/ROW, where ROW may have wildcards. With none: the usual rows."""
    chosen: dict[str, Row] = {}
    for pattern in patterns:
        topic, _, row = pattern.partition("/")
        whole = f"{glob.escape(topic)}/{row or '*'}"  # No wildcard should reach `weights`.
        if not (names := [name for name in rows if fnmatchcase(name, whole)]):
            raise UsageError(f"There is no topic or row {pattern}. `--list` names them.")
        chosen |= {name: rows[name] for name in names}
    return chosen or {name: row for name, row in rows.items() if not row.on_request}


def run(row: Row, bench: Bench, manual: Path) -> Outcome:
    """Only what `row` gives back, now, reaches a page."""
    try:
        figures = row.measure(bench)
    except Absent as absent:
        return Outcome(f"left as it was, since {absent} is absent", failed=row.on_request)
    except CalledProcessError as error:
        return Outcome(f"left as it was, since this failed: {shlex.join(error.cmd)}", failed=True)
    except Exception:  # The other rows may take hours, and need not wait for the mending.
        return Outcome(f"left as it was, since it failed.\n{traceback.format_exc()}", failed=True)
    if figures is None:
        return Outcome("would be run" if bench.dry_run else "done")
    visible = sorted(manual.glob("[!.]*.md"))  # A hidden one is another row's draft.
    pages = [page for page in visible if bench.row in tables.rows_of(page)]
    names = ", ".join(page.name for page in pages) or "no page, as no table names it"
    if bench.dry_run:
        return Outcome(f"would be written to {names}")
    for page in pages:
        tables.update(page, bench.row, figures)
    return Outcome(f"written to {names}")
