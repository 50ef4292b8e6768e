"""What an artifact records about itself, and the JSON form of that in its Parquet metadata."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from schemas.errors import RmotError
from schemas.facts import Facts

FORMAT_VERSION = 2
METADATA_KEY = b"rmot"
ASSUMED_FPS = 30.0
READER_VERSION = 2
"""Raised whenever some footage gives other frames, times or pixels than before."""


@dataclass(frozen=True)
class Source:
    """The footage that the boxes are in. For imported boxes, only the name need be known."""

    sequence: str
    path: Path | None = None
    hash: str | None = None
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    frame_count: int | None = None
    first_frame: int | None = None
    """In a folder of numbered files, the number of the file that is frame 0."""
    reader: int | None = None
    """The READER_VERSION that read the footage. The first did not record itself."""

    @property
    def rate(self) -> float:
        """Frames a second, for turning seconds into frames even when the source has no rate."""
        return self.fps or ASSUMED_FPS

    @property
    def pixels_key(self) -> tuple[object, ...]:
        """All that decides which pixels a frame number means, for the key of a cache."""
        return self.hash, self.first_frame, self.reader


@dataclass(frozen=True)
class ModelRef:
    name: str
    revision: str
    """A hub commit, or the content hash of local weights."""


@dataclass(frozen=True)
class FileRef:
    path: Path
    hash: str


@dataclass(frozen=True)
class Step:
    """One run of one stage."""

    stage: str
    version: int
    """Raised whenever the stage's algorithm gives other results."""
    parameters: dict[str, Any]
    models: tuple[ModelRef, ...]
    inputs: tuple[FileRef, ...]


@dataclass(frozen=True)
class Provenance:
    kind: str
    source: Source
    steps: tuple[Step, ...]
    """Every stage that led to this artifact, first to last."""
    facts: Facts = field(default_factory=Facts)
    sidecars: dict[str, FileRef] = field(default_factory=dict)

    def to_json(self, folder: Path) -> str:
        """Serialise with paths relative to the artifact's folder, so that trees can be moved."""
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        return json.dumps(fields, default=lambda path: relative_path(path, folder))

    @classmethod
    def from_json(cls, text: bytes | str, artifact: Path) -> "Provenance":
        fields = json.loads(text)
        if fields["format_version"] > FORMAT_VERSION:
            raise RmotError(f"{artifact} was written by a newer rmot. Upgrade rmot to read it.")
        folder = artifact.resolve().parent

        def located(entry: dict[str, Any]) -> dict[str, Any]:
            path = entry["path"] and Path(os.path.normpath(folder / entry["path"]))
            return entry | {"path": path}

        steps = tuple(
            Step(
                step["stage"],
                step["version"],
                step["parameters"],
                tuple(ModelRef(**model) for model in step["models"]),
                tuple(FileRef(**located(entry)) for entry in step["inputs"]),
            )
            for step in fields["steps"]
        )
        sidecars = {name: FileRef(**located(entry)) for name, entry in fields["sidecars"].items()}
        source = Source(**located(fields["source"]))
        return cls(fields["kind"], source, steps, fields["facts"], sidecars)


def relative_path(path: Path, folder: Path) -> str:
    # The last part is left unresolved: a link to a video moves with the tree that holds the link.
    path = path.absolute().parent.resolve() / path.name
    if path.anchor != folder.resolve().anchor:  # Another Windows drive has no relative path.
        return path.as_posix()
    return Path(os.path.relpath(path, folder.resolve())).as_posix()
