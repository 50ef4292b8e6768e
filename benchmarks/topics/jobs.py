"""What users hand over: blurred footage, surveys and measurements."""

from pathlib import Path

from benchmarks.bench import OUTPUT, Bench, Figures
from benchmarks.blurring import CLIPS


def _tracks(bench: Bench, video: str) -> Path:
    runs = bench.rmot("run", bench.find(video), "--no-render", to=f"jobs/{Path(video).stem}")
    return runs / Path(video).stem / "tracks.parquet"


def blur_mot17(bench: Bench) -> Figures:
    truth = bench.find("mot17/train/MOT17-09-SDP/gt/gt.txt")
    return bench.script("blurring", OUTPUT, _tracks(bench, "clips/MOT17-09.mp4"), truth)


def blur_work(bench: Bench) -> Figures:
    pairs = [(_tracks(bench, f"work/{c}.mp4"), bench.find(f"work/{c}.json")) for c in CLIPS]
    return bench.script("blurring", OUTPUT, *(path for pair in pairs for path in pair))


def arms(bench: Bench) -> Figures:
    return bench.script("arms", OUTPUT, _tracks(bench, "work/junction.mp4"))


def classes(bench: Bench) -> Figures:
    kitti = bench.find("refer-kitti/KITTI/training")
    return bench.script("vehicle_classes", kitti, bench.work / "jobs/kitti", OUTPUT)


ROWS = {
    "blur-mot17": blur_mot17,
    "blur-work": blur_work,
    "arms": arms,
    "arms-simulated": lambda bench: bench.script("arms", OUTPUT),
    "classes": classes,
    "arena": lambda bench: bench.script("arena", OUTPUT),
}
