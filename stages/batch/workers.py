"""Running videos one after another, in several processes, or on a Ray cluster."""

import logging
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Thread
from typing import Any

from schemas.errors import RmotError, UsageError, explain, is_interruption
from schemas.overrides import Overrides, current, overrides
from schemas.record import Answer
from stages.batch.keeping import run_and_keep
from stages.batch.messages import Message, gathered
from stages.common.progress import log
from stages.common.threads import thread_limit, usable_cores
from stages.models.device import cuda_count
from stages.pipeline import RunSettings
from stages.site import Site

_DIED = "Its worker died, perhaps for lack of memory. Run this again, with fewer workers."


@dataclass(frozen=True)
class Work:
    video: Path
    folder: Path
    settings: RunSettings
    overrides: Overrides
    site: Site | None
    """The one that lies with the video."""
    quiet: bool
    """Whether to hold back its messages, for a summary."""


@dataclass(frozen=True)
class Outcome:
    work: Work
    answer: Path | None = None
    """The scores artifact, or the tracks when there is no sentence."""
    error: str | None = None
    answers: Sequence[Answer] = ()
    """What `answer` held, which a later command may since have replaced."""
    messages: Sequence[Message] = ()


def run_work(work: Sequence[Work], processes: int, ray_address: str | None) -> Iterator[Outcome]:
    """Yield each outcome as it comes."""
    if ray_address is not None:
        return _on_ray(work, ray_address)
    processes = min(processes, len(work))
    return _in_processes(work, processes) if processes > 1 else map(_attempt, work)


def _attempt(work: Work) -> Outcome:
    if not work.quiet:
        return _outcome(work)
    with gathered() as messages:
        return replace(_outcome(work), messages=messages)


def _outcome(work: Work) -> Outcome:
    try:
        with overrides(force=work.overrides.force, device=work.overrides.device):
            answer, answers = run_and_keep(work.video, work.folder, work.settings, work.site)
            return Outcome(work, answer, answers=answers)
    except UsageError:
        raise  # It would be wrong for every video.
    except Exception as error:
        if log.level == logging.DEBUG or is_interruption(error):
            raise
        return Outcome(work, error=explain(error))


def _in_processes(work: Sequence[Work], processes: int) -> Iterator[Outcome]:
    context = multiprocessing.get_context("spawn")
    places = context.SimpleQueue()
    for environment in _environments(processes):
        places.put(environment)
    others = set(context.active_children())
    pool = ProcessPoolExecutor(processes, context, _settle, (places,))
    try:
        futures = {pool.submit(_attempt, item): item for item in work}
        for future in as_completed(futures):
            try:
                yield future.result()
            except BrokenProcessPool:
                yield Outcome(futures[future], error=_DIED)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for process in set(context.active_children()) - others:
            process.kill()


def _environments(processes: int) -> list[dict[str, str]]:
    """Each worker's share of the cores, and its GPU."""
    threads = {"OMP_NUM_THREADS": str(max(usable_cores() // processes, 1))}
    if not (count := cuda_count()):
        return [threads] * processes
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",") if visible else [*map(str, range(count))]
    return [threads | {"CUDA_VISIBLE_DEVICES": gpus[n % len(gpus)]} for n in range(processes)]


def _settle(places: Any) -> None:
    """Start a worker. It leaves Ctrl-C to its parent, and ends when that does."""
    import signal

    from threadpoolctl import threadpool_limits

    os.environ.update(places.get())
    threadpool_limits(thread_limit())
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _on_ray(work: Sequence[Work], address: str) -> Iterator[Outcome]:
    ray = _connect(address, work[0].folder)
    try:
        has_gpus = ray.cluster_resources().get("GPU", 0) > 0 and current().device != "cpu"
        # Ray runs a dead worker's video again, and that resumes from what the worker had cached.
        task = ray.remote(num_gpus=int(has_gpus), max_retries=3)(_attempt)
        pending = {task.remote(_absolute(item)): item for item in work}
        while pending:
            (ready,), _ = ray.wait(list(pending))
            item = pending.pop(ready)
            try:
                outcome = ray.get(ready)
            except UsageError as error:
                raise getattr(error, "cause", error) from None
            except ray.exceptions.RayError as error:
                outcome = Outcome(item, error=f"Ray could not run it ({type(error).__name__}).")
            answer = outcome.answer and item.folder / outcome.answer.name
            yield replace(outcome, work=item, answer=answer)
    finally:
        ray.shutdown()


def _absolute(work: Work) -> Work:
    paths = {name: getattr(work, name).absolute() for name in ("video", "folder")}
    return replace(work, **paths)


def _connect(address: str, folder: Path) -> Any:
    if address in ("", "local"):  # Ray would start a cluster of its own.
        raise UsageError(
            "--ray takes a running cluster's address. For this machine, use --workers."
        )
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise RmotError("--ray needs Ray. Install rmot with its `ray` extra.") from error
    try:
        # Workers import from the driver's folder, where a user's `schemas.py` would hide ours.
        with chdir(folder.absolute().anchor):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except ConnectionError as error:
        raise RmotError(f"No Ray cluster answers at {address}. Check `ray status`.") from error
    return ray
