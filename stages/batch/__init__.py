"""Many videos: finding them, sharing them among workers, and gathering their answers."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from schemas.errors import RmotError, UsageError
from schemas.overrides import current
from stages.archive.index import check_index, update_index
from stages.archive.records import FILES
from stages.batch.discover import find_videos
from stages.batch.folders import assign_folders
from stages.batch.messages import Summary, estimate_disk
from stages.batch.sizes import with_sizes
from stages.batch.workers import Outcome, Work, run_work
from stages.common.progress import as_part_of, task
from stages.media import open_video
from stages.models.device import cpu_if_brief
from stages.pipeline import RunSettings
from stages.site import sites_of_videos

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

    A video that fails is reported in its `Outcome`, and the rest go on. The tables and
    `index.html` then cover every answer of every video that `output` holds.
    """
    if output.is_file():
        raise UsageError(f"{output} is a file. Give -o a folder.")
    videos = find_videos(sources)
    sites = sites_of_videos(list(videos), sources, settings.site)
    check_index(output)
    sites = with_sizes(sites, output)
    folders, many = assign_folders(output, videos), len(videos) > 1
    estimate_disk(folders, output, settings.render)
    first = next(iter(videos))
    with cpu_if_brief(lambda: math.inf if many or workers.ray else _looks(first, settings)):
        chosen = current()
    work = [
        Work(video, folders[video], settings, chosen, site, many)
        if settings.site is None
        else Work(video, folders[video], replace(settings, site=site), chosen, None, many)
        for video, site in sites.items()
    ]
    done: dict[Path, Outcome] = {}
    try:
        outcomes = run_work(work, workers.count, workers.ray)
        for outcome in _summarised(outcomes, work) if many else outcomes:
            done[outcome.work.folder] = outcome
    except KeyboardInterrupt:
        if done or (output / FILES[-1]).exists():
            update_index(output)
        raise
    if any(outcome.answer for outcome in done.values()) or (output / FILES[-1]).exists():
        update_index(output)
    return [done[item.folder] for item in work]


def _looks(video: Path, settings: RunSettings) -> float:
    """About how many frames DETR is shown. Infinite where another model would gain from a GPU."""
    looking = settings.detect
    if looking.model or looking.classes or settings.lift or settings.refer.verifier:
        return math.inf
    with suppress(RmotError):  # The run reports it.
        footage = open_video(video, fps=looking.fps, first_frame=looking.first_frame)
        return len(footage.numbers) / max(looking.stride(footage.source), looking.every)
    return 0


def _summarised(outcomes: Iterable[Outcome], work: Sequence[Work]) -> Iterator[Outcome]:
    """With one bar, in which each video counts by its size, and one summary."""
    sizes = [item.video.stat().st_size if item.video.is_file() else 0 for item in work]
    shares = {w.folder: size or max(*sizes, 1) for w, size in zip(work, sizes, strict=True)}
    summary, outcomes = Summary(), iter(outcomes)
    with task("Videos", sum(shares.values())) as advance:
        for item in work:  # In one process, they come in this order.
            with as_part_of(advance, "Detecting", 0.8 * shares[item.folder]) as advanced:
                outcome = next(outcomes)
            advance(shares[outcome.work.folder] - sum(advanced))
            summary.add(outcome.work.video, outcome.messages, outcome.error)
            yield outcome
        next(outcomes, None)  # The workers end.
    summary.say()
