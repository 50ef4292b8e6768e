"""Which files an import reads, and which video each is about."""

import os
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from schemas.errors import RmotError, UsageError
from stages.common.text import check_text_file
from stages.datasets.base import are_siblings
from stages.datasets.rules import KNOWN_CLASSES, class_name

_PATTERNS = {"coco": ("*.json",), "refer-kitti": ("predict.txt",)}
_ROLES = "annotations boxes data det dets detections gt labels predict predictions results tracks"
"""Names of files and folders that say what they hold, and not of which video."""


def files_in(paths: Sequence[Path], format: str) -> list[Path]:
    """The files given, and those in and below the folders given."""
    files = []
    for path in paths:
        if not path.exists():
            raise RmotError(f"{path} does not exist. Check the path.")
        files += _below(path, format) if path.is_dir() else [path]
    if not files or len({file.resolve() for file in files}) < len(files):
        raise UsageError("Give each file to import once.")
    for file in files:
        check_text_file(file)  # Before it is hashed.
    return files


def _below(folder: Path, format: str) -> list[Path]:
    patterns = _PATTERNS.get(format, ("*.txt", "*.csv"))
    found = (file.relative_to(folder) for pattern in patterns for file in folder.rglob(pattern))
    files = sorted(folder / file for file in found if not any(p[0] == "." for p in file.parts))
    if not files:
        raise RmotError(f"{folder} has no {patterns[0]} in it. Check the path and --format.")
    truth = [file for file in files if file.name == "gt.txt"]
    if 0 < len(truth) < len(files):
        raise RmotError(f"{folder} has both gt.txt and other files. Name the files to import.")
    return files


def by_sequence(files: Sequence[Path], format: str) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for file in files:
        # Refer-KITTI's results are `<video>/<sentence>/predict.txt`.
        name = (
            file.resolve().parent.parent.name if format == "refer-kitti" else _sequence_name(file)
        )
        found.setdefault(name, []).append(file)
    return found


def common_name(files: Sequence[Path], format: str) -> str:
    """The name of the one video that the files are about."""
    names = list(by_sequence(files, format))
    for first, second in combinations(names, 2):
        if format == "refer-kitti" or are_siblings(first, second):
            raise UsageError(
                f"The files seem to be of several videos, {first} and {second}. Give -o a folder "
                "to import each alone, or --sequence to join them."
            )
    if len(names) == 1:
        return names[0]
    return Path(os.path.commonpath([file.absolute() for file in files])).name or names[0]


def _sequence_name(file: Path) -> str:
    """The nearest part of the path that is not a role or a class.

    >>> [_sequence_name(Path(p)) for p in ("0005/car/predict.txt", "Car/0011.txt", "a/det/det.txt")]
    ['0005', '0011', 'a']
    """
    parts = file.absolute().parent.resolve().joinpath(file.stem).parts[1:]
    roles = {*_ROLES.split(), *KNOWN_CLASSES}
    return next((part for part in reversed(parts) if class_name(part) not in roles), file.stem)
