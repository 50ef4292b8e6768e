"""What a user can choose about exporting."""

from dataclasses import dataclass
from pathlib import Path

from schemas.errors import UsageError


@dataclass(frozen=True)
class ExportSettings:
    format: str
    """"mot", "kitti", "coco", "csv", "tum", "refer-kitti", "yolo" or "cvat"."""
    query: str | None = None
    """For scores: the one sentence whose matches are written."""
    first_frame: int | None = None
    """The number to give the video's first frame, if not the format's usual one."""
    truth: Path | None = None
    """For refer-kitti: the dataset whose `gt.txt` the scorer wants beside each answer."""
    map_id: int | None = None
    """For tum: which map's cameras. The default is the map with the most."""
    images: bool = False
    """Write a training set with its pictures, as yolo, coco or cvat."""
    interval: float | None = None
    """The seconds between a training set's frames. By default it has every frame."""
    queries: tuple[str, ...] = ()
    """For a training set: the sentences that are its classes. By default, all that were asked."""

    def __post_init__(self) -> None:
        if self.interval is not None and not 0 < self.interval < float("inf"):
            raise UsageError("--interval must be longer than nothing. Give one like 0.5, 2s or 1m.")

    def base(self, usual: int) -> int:
        return usual if self.first_frame is None else self.first_frame
