"""The functions of `import rmot`. Each imports its stage when called, so the import is quick.

The docstring of each names the settings class that documents its keywords.
"""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rmot.keywords import PathLike, Paths, overridden, paths, queries_of, settings_of, taken
from schemas.errors import RmotError, UsageError

if TYPE_CHECKING:
    import pyarrow as pa

    from rmot.results import Result, Runs
    from stages.archive.forgetting import Forgotten
    from stages.corrections.file import Correction
    from stages.evaluate import Report

__all__ = [
    "calibrate", "correct", "count", "describe", "detect", "evaluate", "events", "export",
    "follow", "forget", "import_boxes", "inventory", "lift", "measure", "open", "refer",
    "render", "review", "run", "search", "segment", "site", "track", "train_kalman", "train_refer",
    "train_refit", "train_scores", "watch",
]  # fmt: skip


def run(videos: Paths, queries: Any = (), out: PathLike = "runs", **keywords: Any) -> "Runs":
    """Find what the sentences mean in some videos, follow it, and draw it.

    A video that fails is listed in the result's `failed`. If all fail, this raises.

    Args:
        videos: Video files, folders of frames, or folders of videos.
        queries: A sentence, a `Query`, the `Path` of a file of them, or a list of any of those.
        keywords: Those of `detect`, `track` and `refer`, whose `model` is `referrer` here; with
            `three_d=True`, those of `lift`; those of `RunSettings`; and `workers` and `ray`.
    """
    from rmot.results import Runs
    from stages import batch

    with overridden(keywords):
        workers = {"count": keywords.pop("workers", None), "ray": keywords.pop("ray", None)}
        settings = _run_settings(queries, keywords)
        done = batch.run_all(
            paths(videos), Path(out), settings, settings_of(batch.Workers, workers)
        )
    runs = Runs(Path(out), done)
    if len(runs.failed) == len(done):
        raise RmotError(runs.failure)
    return runs


def _run_settings(queries: Any, keywords: dict[str, Any]) -> Any:
    from stages import batch, detect, lift, refer, track

    own = {"site": keywords.pop("site", None), "embedder": keywords.pop("embedder", None)}
    for name, kind in (("detect", detect.DetectSettings), ("track", track.TrackSettings)):
        own[name] = settings_of(kind, taken(kind, keywords))
    asking = {"queries": queries, "model": keywords.pop("referrer", None)}
    own["refer"] = settings_of(refer.ReferSettings, asking | taken(refer.ReferSettings, keywords))
    geometry = taken(lift.LiftSettings, keywords)
    if keywords.pop("three_d", False):
        own["lift"] = settings_of(lift.LiftSettings, geometry)
    elif stray := [name for name, value in geometry.items() if value is not None]:
        raise UsageError(f"--{stray[0]} is for 3D. Add --3d, or in Python three_d=True.")
    return settings_of(batch.RunSettings, own | keywords)


def watch(sources: Paths, queries: Any = (), out: PathLike = "runs", **keywords: Any) -> "Runs":
    """Keep asking sentences of folders that grow, or of RTSP cameras, and alert on each match.

    The keywords are those of `run`, and of `stages.watch.WatchSettings`.
    """
    from rmot.results import Runs
    from stages.watch import WatchSettings, watch

    given = [sources] if isinstance(sources, str | os.PathLike) else sources
    with overridden(keywords):
        own = taken(WatchSettings, keywords)
        settings = settings_of(WatchSettings, own | {"run": _run_settings(queries, keywords)})
        watch([os.fspath(each) for each in given], Path(out), settings)
    return Runs(Path(out))


def open(runs: PathLike) -> "Runs":
    """A folder that `run` has written."""
    from rmot.results import Runs

    if not Path(runs, "matches.parquet").is_file():
        raise RmotError(f"{runs} has no results. Give a folder that `rmot run` wrote.")
    return Runs(Path(runs))


def _stage(name: str, kind: str, input: Any, out: PathLike, keywords: dict[str, Any]) -> "Result":
    """Call the function `name` in `stages`, with the settings class `kind` that lies beside it."""
    from rmot.results import Result

    package, _, function = name.rpartition(".")
    module = import_module(f"stages.{package}")
    own = taken(getattr(module, kind), keywords)
    with overridden(keywords):
        settings = settings_of(getattr(module, kind), own | keywords)
        getattr(module, function)(input, Path(out), settings)
    return Result(out)


def detect(video: PathLike, out: PathLike, **keywords: Any) -> "Result":
    """Find every object in every frame. See `stages.detect.DetectSettings`."""
    return _stage("detect.detect", "DetectSettings", Path(video), out, keywords)


def segment(artifact: PathLike, out: PathLike, **keywords: Any) -> "Result":
    """Add a mask to every box, or to the matches. See `stages.segment.SegmentSettings`."""
    return _stage("segment.segment", "SegmentSettings", Path(artifact), out, keywords)


def lift(boxes: PathLike, out: PathLike, **keywords: Any) -> "Result":
    """Find the camera's path, and put each box in the world. See `stages.lift.LiftSettings`."""
    return _stage("lift.lift", "LiftSettings", Path(boxes), out, keywords)


def track(boxes: PathLike, out: PathLike, **keywords: Any) -> "Result":
    """Link boxes into tracks, and name each. See `stages.track.TrackSettings`."""
    return _stage("track.track", "TrackSettings", Path(boxes), out, keywords)


def inventory(tracks: PathLike, out: PathLike, **keywords: Any) -> "Result":
    """List the objects of lifted tracks. See `stages.inventory.InventorySettings`."""
    return _stage("inventory.inventory", "InventorySettings", Path(tracks), out, keywords)


def describe(tracks: PathLike, out: PathLike, **keywords: Any) -> "Result":
    """Write down how each track looks and moves. See `stages.describe.DescribeSettings`."""
    return _stage("describe.describe", "DescribeSettings", Path(tracks), out, keywords)


def refer(tracks: PathLike, out: PathLike, **keywords: Any) -> "Result":
    """Find the tracks that each of `queries` means. See `stages.refer.ReferSettings`."""
    return _stage("refer.refer", "ReferSettings", Path(tracks), out, keywords)


def calibrate(scores: PathLike, out: PathLike, **keywords: Any) -> "Result":
    """Shift a trained referrer's scores. See `stages.calibrate.CalibrateSettings`."""
    return _stage("calibrate.calibrate", "CalibrateSettings", Path(scores), out, keywords)


def import_boxes(files: Paths, out: PathLike, **keywords: Any) -> "Result":
    """Bring in other programs' boxes. See `stages.importing.ImportSettings`."""
    return _stage("importing.import_boxes", "ImportSettings", paths(files), out, keywords)


def export(artifact: PathLike, out: PathLike, **keywords: Any) -> "Result":
    """Write another program's format, or a training set. See `stages.exporting.ExportSettings`."""
    return _stage("exporting.export", "ExportSettings", Path(artifact), out, keywords)


def render(artifact: PathLike, out: PathLike, **keywords: Any) -> "Result":
    """Draw a video, a contact sheet or a 3D scene. See `stages.render.RenderSettings`."""
    return _stage("render.render", "RenderSettings", Path(artifact), out, keywords)


def site(video: PathLike, out: PathLike, **keywords: Any) -> "Result":
    """Make a page on which to draw `site.toml`. See `stages.site_page.PageSettings`."""
    return _stage("site_page.site_page", "PageSettings", Path(video), out, keywords)


def train_refer(datasets: Paths, out: PathLike, **keywords: Any) -> "Result":
    """Train a referrer. See `stages.train.referrer.TrainSettings`."""
    return _stage("train.referrer.train", "TrainSettings", paths(datasets), out, keywords)


def train_kalman(datasets: Paths, out: PathLike, **keywords: Any) -> "Result":
    """Train a neural Kalman filter. See `stages.train.tracker.kalman.KalmanSettings`."""
    function = "train.tracker.kalman.train_kalman"
    return _stage(function, "KalmanSettings", paths(datasets), out, keywords)


def train_refit(datasets: Paths, out: PathLike, *, tracks: Paths, force: bool = False) -> Path:
    """Learn how a dataset draws its boxes, from your detector's `tracks` of its videos."""
    from stages.train.tracker.refit import train_refit

    with overridden({"force": force}):
        return train_refit(paths(datasets), paths(tracks), Path(out))


def train_scores(videos: Paths, out: PathLike, **keywords: Any) -> "Result":
    """Map a detector's scores to the default's. See `stages.train.scores.ScoresSettings`."""
    from stages.batch.discover import find_videos

    footage = list(find_videos(paths(videos)))
    return _stage("train.scores.train_scores", "ScoresSettings", footage, out, keywords)


def evaluate(artifacts: Paths, out: PathLike | None = None, **keywords: Any) -> "Report":
    """Score tracks or answers against a `truth`. See `stages.evaluate.EvaluateSettings`."""
    from stages.evaluate import EvaluateSettings, Report, evaluate, measure

    with overridden(keywords):
        inputs, settings = paths(artifacts), settings_of(EvaluateSettings, keywords)
        return (
            Report.read(evaluate(inputs, Path(out), settings)) if out else measure(inputs, settings)
        )


def events(input: PathLike, out: PathLike | None = None, **keywords: Any) -> "pa.Table":
    """Each visit, crossing and stop in tracks, scores or a folder of runs. It takes `site`."""
    from stages.events import EventsSettings, list_events

    with overridden(keywords):
        return list_events(
            Path(input), Path(out) if out else None, settings_of(EventsSettings, keywords)
        )


def count(
    input: PathLike, out: PathLike | None = None, *, pictures: bool = False, **keywords: Any
) -> "pa.Table":
    """Count crossings, visits and movements. See `stages.count.CountSettings`.

    With `pictures`, the counts are also drawn, beside `out` or else beside the input.
    """
    from stages.count import Counts, CountSettings

    with overridden(keywords):
        counts = Counts(input := Path(input), settings_of(CountSettings, keywords))
        if out:
            counts.write(Path(out))
        if pictures:
            counts.draw(
                Path(out or (input / "counts" if input.is_dir() else input)).with_suffix("")
            )
        return counts.table


def measure(input: PathLike, out: PathLike | None = None, **keywords: Any) -> "pa.Table":
    """Each object's times, distance and speeds. See `stages.measure.MeasureSettings`."""
    from stages.measure import MeasureSettings, measure

    with overridden(keywords):
        settings = settings_of(MeasureSettings, keywords)
        return measure(Path(input), Path(out) if out else None, settings)


def search(
    runs: PathLike, queries: Any = (), out: PathLike | None = None, **keywords: Any
) -> "pa.Table":
    """The best matches in a folder of runs. See `stages.search.SearchSettings`."""
    from stages.common.sentences import say_reading
    from stages.search import SearchSettings, hits_table, search

    with overridden(keywords):
        settings = settings_of(SearchSettings, keywords | {"queries": queries})
        hits = search(Path(runs), Path(out) if out else None, settings)
    for sentence, section in hits.items():
        say_reading(sentence, section.readings, section.unjudged)
    return hits_table(hits)


def correct(folder: PathLike, query: str | None = None, **keywords: Any) -> "Correction":
    """Put right one video's tracks, or its answer to a sentence, and bring the tables up to date.

    `folder` is the video's, in a folder of runs. See `stages.correct.CorrectSettings`.
    """
    from stages.correct import CorrectSettings, correct

    with overridden(keywords):
        return correct(Path(folder), settings_of(CorrectSettings, keywords | {"query": query}))


def follow(video: PathLike, out: PathLike = "runs", **keywords: Any) -> "Result":
    """Follow the thing at a `box` or a `point`, and give the video's `scores.parquet`.

    See `stages.correct.following.FollowSettings`.
    """
    from rmot.results import Result
    from stages.correct.following import FollowSettings, follow

    with overridden(keywords):
        return Result(follow(Path(video), Path(out), settings_of(FollowSettings, keywords)))


def review(runs: PathLike, *, port: int = 0, browser: bool = True, **keywords: Any) -> None:
    """Serve the page on which to review and correct a folder of runs, until interrupted.

    Its address is printed. With `port` 0, a free one is taken.
    """
    from stages.review import serve

    with overridden(keywords):
        for name in keywords:
            raise UsageError(f"`{name}` is not a setting here. They are: port, browser.")
        serve(open(runs).folder, port, browser, lambda address: print(address, flush=True))


def forget(
    runs: PathLike, queries: Any = (), *, force: bool = False, **keywords: bool
) -> "Forgotten":
    """Remove sentences' answers. It takes the command's `missing`, `unplugged` and `dry_run`."""
    from stages.archive.forgetting import forget
    from stages.language.parsers import Questions

    with overridden({"force": force}):
        return forget(Path(runs), Questions(queries_of(queries)).sentences, **keywords)
