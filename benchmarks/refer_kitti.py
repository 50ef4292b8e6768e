"""Tracks of KITTI's videos, and rows that refer to them. Topics share these, and their crops."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from benchmarks.bench import Bench, Figures
from benchmarks.data import KITTI

V1, V2 = "refer-kitti", "refer-kitti-v2"
KITTI_TEST = ("0005", "0011", "0013", "0019")
TRAINING_VIDEOS = [video for number in range(21) if (video := f"{number:04}") not in KITTI_TEST]
TEST_VIDEOS = {V1: KITTI_TEST[:3], V2: KITTI_TEST}


def images(bench: Bench, video: str) -> Path:
    return bench.find(f"{KITTI}/image_02/{video}")


def import_neuralsort(bench: Bench, video: str, *options: object, to: str | Path) -> Path:
    files = [
        bench.find(f"results/neuralsort/{video}/{c}/predict.txt") for c in ("car", "pedestrian")
    ]
    layout = ("--format", "mot", "--first-frame", 0, "--label", "Car", "--label", "Pedestrian")
    return bench.rmot("import", *files, *layout, "--sequence", video, *options, to=to)


def neuralsort(bench: Bench, video: str) -> Path:
    """iKUN's released tracks."""
    options = ("--as", "tracks", "--video", images(bench, video))
    return import_neuralsort(bench, video, *options, to=f"neuralsort/{video}/tracks.parquet")


def permatrack(bench: Bench, video: str) -> Path:
    """rmot's tracks of PermaTrack's detections."""
    file = bench.find(f"boxes/kitti-permatrack/{video}.txt")
    options = ("--format", "kitti", "--as", "detections", "--video", images(bench, video))
    to = f"permatrack/{video}/detections.parquet"
    boxes = bench.rmot("import", file, *options, "--sequence", video, to=to)
    return bench.rmot("track", boxes, to=f"permatrack/{video}/tracks.parquet")


def refitted(bench: Bench, video: str) -> Path:
    """The same, redrawn as Refer-KITTI's training videos have their boxes."""
    refit, boxes = _refit(bench), permatrack(bench, video).with_name("detections.parquet")
    return bench.rmot("track", boxes, "--refit", refit, to=f"refitted/{video}/tracks.parquet")


@cache
def _refit(bench: Bench) -> Path:
    """Once for a row, and not for each of its videos."""
    options = tracks_to_learn_from(bench)
    return bench.rmot("train", "refit", bench.find(V2), *options, to="refit.safetensors")


def tracks_to_learn_from(bench: Bench) -> list[str]:
    """The `--tracks` options of `rmot train`."""
    return [f"--tracks={permatrack(bench, video)}" for video in TRAINING_VIDEOS]


def detected(bench: Bench, video: str) -> Path:
    """rmot's tracks of its own detections, on the frames that have images."""
    boxes = bench.rmot("detect", images(bench, video), to=f"detected/{video}/detections.parquet")
    return bench.rmot("track", boxes, to=f"detected/{video}/tracks.parquet")


def referred(
    dataset: str, tracker: Callable[[Bench, str], Path], options: tuple[str, ...], bench: Bench
) -> Figures:
    truth, scores = bench.find(dataset), []
    for video in TEST_VIDEOS[dataset]:
        bench.find(f"{dataset}/expression/{video}")
        tracks, queries = tracker(bench, video), bench.work / bench.row / f"{video}.txt"
        bench.python("sentences", truth, video, queries)
        to = f"{bench.row}/{video}.parquet"
        scores.append(bench.rmot("refer", tracks, "--queries", queries, *options, to=to))
    return bench.evaluate(scores, truth, *["--partial"] * (tracker is detected))


def referring_rows(*options: str) -> dict[str, Callable[[Bench], Figures]]:
    """The test videos through `rmot refer` with these options, after each tracker."""
    return {
        "v1-neuralsort": partial(referred, V1, neuralsort, options),
        "v1-permatrack": partial(referred, V1, permatrack, options),
        "v1-detected": partial(referred, V1, detected, options),
        "v2-permatrack": partial(referred, V2, permatrack, options),
    }
