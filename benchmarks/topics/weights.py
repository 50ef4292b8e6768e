"""Make again what rmot ships that was fitted to data. These rows write into `stages/`."""

import shutil

from benchmarks.bench import ROOT, Bench
from benchmarks.data import KITTI
from benchmarks.refer_kitti import KITTI_TEST, V1, V2, permatrack

ON_REQUEST = True
TRAINING_VIDEOS = [video for number in range(21) if (video := f"{number:04}") not in KITTI_TEST]


def referrer(bench: Bench) -> None:
    """The weights that `--model kitti` names."""
    datasets = bench.find(V1), bench.find(V2)
    tracks = [f"--tracks={permatrack(bench, video)}" for video in TRAINING_VIDEOS]
    options = ("--design", "attributes", *tracks)
    trained = bench.rmot("train", "refer", *datasets, *options, to="weights/kitti.safetensors")
    if not bench.dry_run:
        shutil.copyfile(trained, ROOT / "stages/refer/attributes/weights/kitti.safetensors")


def trackers(bench: Bench) -> None:
    """The neural Kalman filter, and the default tracker."""
    datasets = bench.find(KITTI), bench.find("dancetrack/train")
    boxes = [f"boxes/{name}" for name in ("kitti-rrc", "kitti-permatrack", "dancetrack-yolox")]
    for path in (*boxes, "dancetrack/val", "camera-motion"):
        bench.find(path)
    folder = ROOT / "stages/track/weights"
    bench.rmot("train", "kalman", *datasets, "--force", to=folder / "kalman.safetensors")
    bench.python("train_tracker", bench.data, folder / "offline.safetensors")


ROWS = {
    "referrer": referrer,
    "trackers": trackers,
    "detr-ceilings": lambda bench: bench.python("detr_ceilings", bench.data),
}
