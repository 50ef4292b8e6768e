"""Make again what rmot ships that was fitted to data. These rows write into `stages/`.

Each builds on those before it.
"""

import json
import shutil
from pathlib import Path

from benchmarks.bench import ROOT, Bench, Figures
from benchmarks.data import KITTI
from benchmarks.everyday import FIELD, HELD_OUT, LABELS, run_clip
from benchmarks.refer_kitti import TRAINING_VIDEOS, V1, V2, permatrack, tracks_to_learn_from
from stages.models.hub import OWL
from stages.models.vocabulary import COCO

ON_REQUEST = True
_ALONE = {"OMP_NUM_THREADS": "1"}
"""On several threads the order of sums varies, and with it the weights."""


def referrer(bench: Bench) -> None:
    """The weights that `--model kitti` names."""
    datasets = bench.find(V1), bench.find(V2)
    options = ("--design", "attributes", *tracks_to_learn_from(bench))
    trained = bench.rmot(
        "train", "refer", *datasets, *options, to="weights/kitti.safetensors", **_ALONE
    )
    if not bench.dry_run:
        shutil.copyfile(trained, ROOT / "stages/refer/attributes/weights/kitti.safetensors")


def judge(bench: Bench) -> None:
    """How the default referrer weighs its evidence."""
    from benchmarks.everyday import examples
    from stages.datasets import open_dataset
    from stages.judge.evidence import WEIGHTS
    from stages.judge.network import NETWORKS, save_networks
    from stages.train.judge import fit

    everyday = [p for p in sorted(bench.find("everyday").glob("*.json")) if p.stem not in HELD_OUT]
    videos = {labels: labels.with_suffix(".mp4") for labels in everyday}
    videos |= {labels: bench.find(f"more/{labels.stem}.mp4") for labels in sorted(LABELS.iterdir())}
    clips = {labels: run_clip(bench, video) / "tracks.parquet" for labels, video in videos.items()}
    field = _field_tracks(bench)
    truth = bench.find(V1)
    named = [video for video in TRAINING_VIDEOS if (truth / "expression" / video).exists()]
    streets = {video: permatrack(bench, video) for video in named}
    if not bench.dry_run:
        dataset = open_dataset(truth)
        training = [examples.everyday(*each) for each in (clips | field).items()]
        training += [examples.kitti(dataset.sequence(v), tracks) for v, tracks in streets.items()]
        weights, networks = fit(training)
        WEIGHTS.write_text(json.dumps(weights, indent=1) + "\n", "utf-8")
        save_networks(networks, NETWORKS)


def judge_curve(bench: Bench) -> Figures:
    """It changes no weights."""
    from benchmarks.everyday.curve import field_curve

    field = _field_tracks(bench)
    return {} if bench.dry_run else field_curve(field)


def _field_tracks(bench: Bench) -> dict[Path, Path]:
    videos = {labels: bench.find(f"field/{labels.stem}.mp4") for labels in sorted(FIELD.iterdir())}
    return {
        labels: bench.rmot("run", video, "--no-render", to="field") / video.stem / "tracks.parquet"
        for labels, video in videos.items()
    }


def trackers(bench: Bench) -> None:
    """The neural Kalman filter, and the default tracker."""
    datasets = bench.find(KITTI), bench.find("dancetrack/train")
    boxes = [f"boxes/{name}" for name in ("kitti-rrc", "kitti-permatrack", "dancetrack-yolox")]
    for path in (*boxes, "dancetrack/val", "camera-motion"):
        bench.find(path)
    folder = ROOT / "stages/track/weights"
    noise = bench.rmot("train", "kalman", *datasets, to="weights/kalman.safetensors", **_ALONE)
    if not bench.dry_run:
        shutil.copyfile(noise, folder / noise.name)
    bench.python("train_tracker", bench.data, folder / "offline.safetensors", **_ALONE)


def owl_scores(bench: Bench) -> None:
    """OWL-ViT's scores on DETR's scale, with COCO's classes as its prompt."""
    videos = [bench.find(f"more/{labels.stem}.mp4") for labels in sorted(LABELS.iterdir())]
    options = ("--model", OWL, "--classes", ",".join(COCO))
    table = bench.rmot("train", "scores", *videos, *options, to="weights/owl_vit_scores.json")
    if not bench.dry_run:
        shutil.copyfile(table, ROOT / "stages/models/detectors" / table.name)


ROWS = {
    "detr-ceilings": lambda bench: bench.python("detr_ceilings", bench.data),
    "owl-scores": owl_scores,
    "trackers": trackers,
    "judge": judge,
    "judge-curve": judge_curve,
    "referrer": referrer,
}
