"""The described videos of a folder of runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.files import folders_with
from stages.archive.index import Footage
from stages.common.boxes import Array
from stages.common.progress import log, progress
from stages.common.site import Site
from stages.common.tracks.description import DESCRIBED, Description
from stages.search.index import Index
from stages.search.period import Period


@dataclass(frozen=True, eq=False)
class Video:
    folder: Path
    runs: Path
    site: Site | None
    period: Period | None

    @cached_property
    def described(self) -> Artifact:
        return Artifact.open(self.folder / DESCRIBED, "described")

    @cached_property
    def footage(self) -> Footage:
        return Footage.of(self.described, self.runs, self.site)

    def description(self) -> Description:
        return Description.read(self.described, self.folder)

    def in_period(self, begins: Array, ends: Array) -> Array:
        if self.period is None:
            return np.ones(len(begins), bool)
        assert self.footage.clock
        return self.period.holds(self.footage.clock, begins, ends)


def indexed_videos(
    runs: Path, site: Site | None, period: Period | None
) -> Iterator[tuple[Video, Index]]:
    """One at a time, since an index stays mapped while it lives. What is left out is reported."""
    folders = list(folders_with(runs, DESCRIBED, "tracks.parquet"))
    if not any((folder / DESCRIBED).exists() for folder in folders):
        raise RmotError(f"{runs} has no described video. Run `rmot run FOOTAGE -o {runs}` first.")
    if site:
        site.check_videos(len(folders))
    unreadable, clockless = list[RmotError](), 0
    for folder in progress(folders, "Reading the index", len(folders)):
        video = Video(folder, runs, site, period)
        try:
            if period and not video.footage.clock:
                clockless += 1
            elif len(index := Index(folder)) and video.in_period(index["from"], index["to"]).any():
                yield video, index
        except (RmotError, FileNotFoundError) as error:
            unreadable.append(RmotError(str(error)))
    if unreadable:
        log.warning(
            "%s videos are left out until `rmot run` describes them. %s",
            len(unreadable),
            unreadable[0],
        )
    if clockless:
        log.warning("%s videos have no clock, and are left out by --from and --to.", clockless)
