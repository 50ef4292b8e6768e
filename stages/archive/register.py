"""Which video has which folder of results."""

import json
import os
from contextlib import suppress
from pathlib import Path

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.files import atomic, folders_with, report_damage
from schemas.ledger import LEDGER_FOLDER
from schemas.provenance import Source
from stages.archive.answers import ANSWERS

_REGISTER = Path(LEDGER_FOLDER, "videos.json")


def read_register(runs: Path) -> dict[str, str]:
    """Each folder with its video, both relative to `runs`. Without it, the results say."""
    path, marks = runs / _REGISTER, [ANSWERS]
    if path.exists():
        with suppress(ValueError):
            entries = json.loads(path.read_text("ascii"))
            if isinstance(entries, dict) and all(isinstance(v, str) for v in entries.values()):
                return entries
        report_damage(path)
        marks.append("detections.parquet")
    sources = {folder: source_of(folder) for folder in folders_with(runs, *marks)}
    return {
        folder.relative_to(runs).as_posix(): place_of(source.path, runs)
        for folder, source in sources.items()
        if source and source.path and folder != runs
    }


def write_register(runs: Path, entries: dict[str, str]) -> None:
    with atomic(runs / _REGISTER) as temporary:
        temporary.write_text(json.dumps(entries))


def place_of(video: Path, runs: Path) -> str:
    return os.path.relpath(video.absolute().parent.resolve() / video.name, runs.resolve())


def source_of(folder: Path) -> Source | None:
    """The footage that a folder's results are of."""
    for name in ("detections.parquet", "tracks.parquet"):
        with suppress(RmotError):
            return Artifact.open(folder / name).source
    return None
