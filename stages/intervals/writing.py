"""Writing a table about some cameras, unless it is up to date; and a frame to draw on."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from schemas.errors import RmotError, UsageError
from schemas.files import Output
from schemas.hashing import hash_file
from schemas.job import Job
from stages.cameras import Camera
from stages.common.boxes import Array
from stages.media import video_of
from stages.tables.part import looked_at
from stages.tables.spreadsheet import write_csv


@dataclass(frozen=True)
class _Recipe:
    options: Any
    sites: list[dict[str, Any]]
    clocks: list[str]


def write_table(
    stage: str,
    version: int,
    kind: str,
    cameras: Sequence[Camera],
    output: Path,
    options: object,
    table: Callable[[], pa.Table],
) -> Path:
    """As `.parquet` or `.csv`. `options` is all else that decides it, as JSON."""
    if output.suffix.lower() == ".parquet":
        artifacts = [part.artifact for camera in cameras for part in camera.parts]
        parent = None if cameras[0].name else artifacts.pop()
        files, recipe = [artifact.path for artifact in artifacts], _recipe(cameras, options)
        job = Job(stage, version, kind, output, recipe, parent=parent, files=files)
        return output if job.is_done() else job.write(table())
    if output.suffix.lower() != ".csv":
        raise UsageError(f"{output} is no kind of table. End it in .parquet or .csv.")
    if not (file := output_of(cameras, output, [version, options])).is_done():
        with file.writing() as temporary:
            write_csv(table(), temporary)
    return output


def output_of(cameras: Sequence[Camera], path: Path, options: object) -> Output:
    artifacts = [part.artifact for camera in cameras for part in camera.parts]
    inputs = [file for a in artifacts for file in (a.path, a.source.path) if file]
    hashes = [hash_file(artifact.path) for artifact in artifacts]
    return Output(path, inputs, [hashes, asdict(_recipe(cameras, options))])


def _recipe(cameras: Sequence[Camera], options: object) -> _Recipe:
    clocks = [
        f"{camera.name}: {part.path.name}, {part.clock}, {part.start}, {part.offset}"
        + part.artifact.derivation
        for camera in cameras
        for part in camera.parts
    ]
    return _Recipe(options, [camera.site.tables() for camera in cameras], clocks)


def frame_at(camera: Camera, time: float) -> Array:
    """The picture nearest to a time, in the first video that is still there."""
    parts = camera.parts
    part = next(
        (p for p in parts if p.artifact.source.path and p.artifact.source.path.exists()), parts[0]
    )
    video = video_of(part.artifact.source)
    numbers = looked_at(part.artifact, video.numbers)
    at = min(
        numbers.searchsorted(round((time - part.offset) * video.source.rate)), len(numbers) - 1
    )
    if (frame := next(video.frames(numbers[at:]), None)) is None:
        raise RmotError(f"{part.path} has no frame to draw on.")
    source = parts[0].artifact.source  # The site is in its pixels.
    return frame.scaled(source.width or frame.size[0], source.height or frame.size[1])
