"""Tracking in 3D from RGB alone. True poses are read only to score the path."""

from functools import partial
from pathlib import Path

from benchmarks.bench import OUTPUT, Bench, Figures

VIDEOS = ("kitchen", "hololens", "desk")
TRACKERS = (
    *("lasting", "ego3dt", "ego3dt-no-memory", "ego3dt-full-memory"),
    *("offline", "bytetrack", "deepsort"),
)


def run(bench: Bench, video: str) -> Path:
    """Gives the folder of its results."""
    footage = bench.find(f"ego/{video}.mp4")
    return bench.rmot("run", footage, "--3d", "--no-render", to=f"ego/{video}") / video


def lifted(bench: Bench, video: str) -> Path:
    """The given boxes. They go beside the run, whose cache has the geometry."""
    file, footage = bench.find(f"ego/{video}/det.txt"), bench.find(f"ego/{video}.mp4")
    options = ("--format", "mot", "--as", "detections", "--label", "object", "--video", footage)
    to = run(bench, video) / "given.parquet"
    boxes = bench.rmot("import", file, *options, "--sequence", video, to=to)
    return bench.rmot("lift", boxes, to=to.with_stem("given-lifted"))


def camera_path(video: str, bench: Bench) -> Figures:
    poses = bench.find(f"ego/{video}/poses.txt")
    return bench.script("trajectory", lifted(bench, video), poses, OUTPUT)


def tracked(tracker: str, video: str, bench: Bench) -> Figures:
    truth = bench.find(f"ego/{video}/gt.txt")
    return _scored(bench, lifted(bench, video), tracker, truth)


def from_pixels(video: str, bench: Bench) -> Figures:
    truth = bench.find(f"ego/{video}/gt.txt")
    return bench.script("ego_pixels", run(bench, video), truth, OUTPUT)


def street(tracker: str, bench: Bench) -> Figures:
    """Where everything moves, on rmot's own detections."""
    truth, clip = bench.find("mot17/train/MOT17-09-SDP"), bench.find("clips/MOT17-09.mp4")
    boxes = bench.rmot("detect", clip, "--classes", "person", to="ego/MOT17-09/detections.parquet")
    boxes = bench.rmot("lift", boxes, to="ego/MOT17-09/lifted.parquet")
    return _scored(bench, boxes, tracker, truth)


def _scored(bench: Bench, boxes: Path, tracker: str, truth: Path) -> Figures:
    to = boxes.with_stem(tracker)
    return bench.evaluate([bench.rmot("track", boxes, "--tracker", tracker, to=to)], truth)


ROWS = {
    **{f"{video}-path": partial(camera_path, video) for video in VIDEOS},
    **{f"pixels-{video}": partial(from_pixels, video) for video in VIDEOS},
    **{f"{t}-{video}": partial(tracked, t, video) for t in TRACKERS for video in VIDEOS},
    **{f"{tracker}-MOT17-09": partial(street, tracker) for tracker in ("lasting", "offline")},
}
