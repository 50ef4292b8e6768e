"""The small JSON files in which an output folder notes something of each video's folder."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.files import atomic, report_damage


def read_register(path: Path) -> dict[str, str] | None:
    """The entries, or None if the file is damaged."""
    if not path.exists():
        return {}
    with suppress(ValueError):
        entries = json.loads(path.read_text("ascii"))
        if isinstance(entries, dict) and all(isinstance(v, str) for v in entries.values()):
            return entries
    report_damage(path)
    return None


def write_register(path: Path, entries: dict[str, str]) -> None:
    with atomic(path) as temporary:
        temporary.write_text(json.dumps(entries))


def readable(paths: list[Path]) -> Iterator[Artifact]:
    """Those of `paths` that are artifacts."""
    for path in paths:
        with suppress(RmotError):
            yield Artifact.open(path)
