"""What rmot keeps to save time. Only files with the names that rmot gives are ever listed."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from schemas.errors import RmotError
from schemas.files import CACHE_FOLDER
from schemas.user_cache import STORE, user_cache

_COMPILED = re.compile(r"(.+)-[0-9a-f]{16}\.blob")
_DATABASE = re.compile(r"(.+)-[0-9a-f]{24}\.sqlite")
_UNFINISHED = re.compile(r"\.rmot-([0-9a-f]{16})\.tmp(\.\w+)?")


@dataclass(frozen=True)
class Entry:
    kind: str
    files: tuple[Path, ...]
    """The file, then those that mean nothing without it."""
    size: int
    """Bytes."""
    used: float
    """When it was last read or written, in seconds since 1970."""
    lock: Path | None = None
    """One that its writer holds."""


def in_user_cache() -> dict[Path, list[Entry]]:
    """The entries of the user's cache folder, under that folder."""
    folder = user_cache()
    entries = [
        *_beside_artifacts(folder),
        *_entry("hashes and indexes", *_database(folder / STORE)),
    ]
    for file, match in _named(folder, _COMPILED):
        entries += _entry(f"compiled {match[1]}", file, file.with_suffix(".sha256"))
    return {folder: entries}


def in_runs(root: Path) -> dict[Path, list[Entry]]:
    """The entries of each folder in and below `root`. Links are not followed."""
    if not root.is_dir():
        raise RmotError(f"{root} is not a folder. Give one that `rmot run` wrote.")
    folders = (Path(folder) for folder, names, _ in os.walk(root) if CACHE_FOLDER in names)
    return {folder: list(_beside_artifacts(folder)) for folder in sorted(folders)}


def _beside_artifacts(folder: Path) -> Iterator[Entry]:
    for file, match in _named(folder / CACHE_FOLDER, _DATABASE):
        yield from _entry(match[1], *_database(file))
    for file, match in _named(folder, _UNFINISHED):
        yield from _entry("unfinished files", file, lock=folder / CACHE_FOLDER / f"{match[1]}.lock")


def _database(file: Path) -> tuple[Path, Path]:
    return file, file.with_name(f"{file.name}-journal")


def _named(folder: Path, pattern: re.Pattern[str]) -> Iterator[tuple[Path, re.Match[str]]]:
    for file in sorted(folder.glob("*")):
        if (match := pattern.fullmatch(file.name)) and file.is_file() and not file.is_symlink():
            yield file, match


def _entry(kind: str, *files: Path, lock: Path | None = None) -> Iterator[Entry]:
    """Yield none if the files are gone, as a running command's may be."""
    stats = []
    for file in files:
        with suppress(FileNotFoundError):
            stats.append(file.stat())
    if stats:
        used = max(max(stat.st_atime, stat.st_mtime) for stat in stats)
        yield Entry(kind, files, sum(stat.st_size for stat in stats), used, lock)
