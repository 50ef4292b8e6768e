"""Many videos: finding them, sharing them among workers, and gathering their answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from schemas.errors import UsageError
from schemas.overrides import current
from stages.batch.discover import find_videos
from stages.batch.folders import assign_folders
from stages.batch.index import Index
from stages.batch.workers import Outcome, Work, run_work
from stages.common.progress import log, progress
from stages.common.site import sites_of_videos
from stages.pipeline import RunSettings

__all__ = ["Outcome", "RunSettings", "Workers", "run_all"]


@dataclass(frozen=True)
class Workers:
    count: int = 1
    """Processes on this machine. They share its cores, or take its GPUs in turn."""
    ray: str | None = None
    """The address of a Ray cluster whose machines see the same paths."""

    def __post_init__(self) -> None:
        if not 1 <= self.count <= 256:
            raise UsageError(f"--workers is {self.count}. Give 1 to 256.")
        if self.ray is not None and self.count > 1:
            raise UsageError("--ray uses all of the cluster's cores. Leave out --workers.")


def run_all(
    sources: Sequence[Path], output: Path, settings: RunSettings, workers: Workers = Workers()
) -> list[Outcome]:
    """Run every video in `sources` (files, folders of frames, folders of videos) under `output`.

    A video that fails is reported in its `Outcome`, and the rest go on. `matches.parquet`,
    `matches.csv` and `index.html` then cover every video that `output` holds.
    """
    if output.is_file():
        raise UsageError(f"{output} is a file. Give -o a folder.")
    videos = find_videos(sources)
    sites = sites_of_videos(list(videos), sources, settings.site)
    Index(output)  # Refuses now, not after the work, if it would replace the user's files.
    folders = assign_folders(output, videos)
    work = [
        Work(video, folders[video], replace(settings, site=sites[video]), current())
        for video in videos
    ]
    outcomes = run_work(work, workers.count, workers.ray)
    done = {}
    for outcome in progress(outcomes, "Videos", len(work)) if len(work) > 1 else outcomes:
        done[outcome.work.folder] = outcome
        if outcome.error and len(work) > 1:
            log.error("Skipped %s: %s", outcome.work.video, outcome.error)
    if answers := [outcome.answer for outcome in done.values() if outcome.answer]:
        Index.update(output, answers)
    return [done[item.folder] for item in work]
