"""What may be learned from: datasets' training videos, and a tracker's output on them."""

from collections.abc import Collection, Sequence
from pathlib import Path

from schemas.artifact import Artifact
from schemas.errors import RmotError
from stages import datasets


def training_videos(paths: Sequence[Path]) -> list[tuple[int, datasets.Sequence]]:
    """Each dataset's number with each of its videos that none of the datasets holds out."""
    opened = [datasets.open_dataset(path) for path in paths]
    held_out = {s.name for d in opened for s in d.sequences.values() if s.split == "test"}
    videos = []
    for number, dataset in enumerate(opened):
        usable = [s for s in dataset.split("train") if s.name not in held_out]
        if not usable:
            raise RmotError(f"{dataset.path} has only test videos. Give one with training videos.")
        videos += [(number, sequence) for sequence in usable]
    return videos


def training_tracks(paths: Sequence[Path], videos: Collection[str]) -> list[Artifact]:
    """The artifacts, and each folder's `*/tracks.parquet`, that are of the training videos."""
    tracked = []
    for path in paths:
        files = sorted(path.glob("*/tracks.parquet")) if path.is_dir() else [path]
        found = [Artifact.open(file, "tracks") for file in files]
        usable = [artifact for artifact in found if artifact.source.sequence in videos]
        if not usable:
            raise RmotError(
                f"{path} has no tracks of a training video, such as {min(videos)}. "
                "Give --tracks a tracks artifact of one, or a folder of runs."
            )
        tracked += usable
    return tracked
