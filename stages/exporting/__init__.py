"""Artifacts in the formats that other programs read."""

from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path

from schemas.artifact import Artifact
from schemas.errors import UsageError
from schemas.files import Output
from schemas.hashing import hash_file
from stages.common.progress import log
from stages.exporting.coco import write_coco
from stages.exporting.refer_kitti import write_refer_kitti
from stages.exporting.settings import ExportSettings
from stages.exporting.text import write_kitti, write_mot, write_table, write_tum

__all__ = ["ExportSettings", "export"]

VERSION = 3

WRITERS: dict[str, Callable[[Artifact, Path, ExportSettings], None]] = {
    "mot": write_mot,
    "kitti": write_kitti,
    "coco": write_coco,
    "csv": write_table,
    "tum": write_tum,
}
"""The formats that are one file."""


def export(input: Path, output: Path, settings: ExportSettings) -> Path:
    """Write an artifact as one file; or a folder, for refer-kitti and for a training set."""
    formats = [*WRITERS, "refer-kitti", "yolo", "cvat"]
    if settings.format not in formats:
        raise UsageError(f"--format is {settings.format}. Give one of {', '.join(formats)}.")
    if settings.truth and settings.format != "refer-kitti":
        raise UsageError("--truth is for --format refer-kitti. Leave it out.")
    if settings.images or settings.interval or input.is_dir() or settings.format in formats[-2:]:
        from stages.exporting.training_set import LAYOUTS, write_training_set

        if settings.format not in LAYOUTS:
            raise UsageError(
                "A folder of runs, --images and --interval make a training set. "
                f"Give --format as one of {', '.join(LAYOUTS)}."
            )
        write_training_set(input, output, settings)
        return output
    if settings.queries:
        raise UsageError("Only a training set takes several sentences. Give one -q, or --images.")
    if settings.format == "refer-kitti":
        write_refer_kitti(Artifact.open(input, "scores", "calibrated"), output, settings)
        return output
    artifact = Artifact.open(input)
    inputs = [input, *filter(None, [artifact.source.path])]
    file = Output(output, inputs, [VERSION, hash_file(input), astuple(settings)])
    if file.is_done():
        log.info("%s is up to date.", output)
        return output
    with file.writing() as draft:
        WRITERS[settings.format](artifact, draft, settings)
    return output
