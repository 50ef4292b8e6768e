"""Inventory: a row for each object of a video that was tracked in 3D."""

from dataclasses import dataclass
from pathlib import Path

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.job import Job

__all__ = ["InventorySettings", "inventory"]

VERSION = 2


@dataclass(frozen=True)
class InventorySettings:
    absence: float = 1.0
    """Seconds unseen that end one of an object's visits."""


def inventory(
    tracks: Path, output: Path, settings: InventorySettings = InventorySettings()
) -> Path:
    """List the objects: each one's label, centre and extent, and when it was seen."""
    parent = Artifact.open(tracks, "tracks")
    if "points" not in parent.schema.names:
        raise RmotError(f"{tracks} has no 3D in it. Track the file that `rmot lift` writes.")
    job = Job("inventory", VERSION, "objects", output, settings, parent=parent)
    if job.is_done():
        return output
    from stages.inventory.summary import summarise

    return job.write(summarise(parent, settings.absence))
