"""What each shortcut saves and costs: python -m benchmarks.shortcuts DATA OUTPUT.json."""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks.speed import FIRST_HALF, hota
from schemas.artifact import Artifact
from stages.common.boxes import boxes_of, groups, iou
from stages.description.crops import crop_features
from stages.detect import DetectSettings, detect, key_frames
from stages.detect.cropping import RegionChooser
from stages.detect.motion_gate import MotionGate
from stages.fetching import fetch_models
from stages.models.embedder import EmbeddingSpace
from stages.models.hub import SIGLIP_1
from stages.track import track

Figures = dict[str, dict[str, float]]


def _detect(clip: Path, folder: Path, settings: DetectSettings) -> tuple[float, Artifact]:
    start = time.perf_counter()
    path = detect(clip, folder / "detections.parquet", settings)
    return time.perf_counter() - start, Artifact.open(path)


def key_intervals(data: Path, scratch: Path) -> Figures:
    """On the half of MOT17-09 that is for tuning."""
    figures: Figures = {}
    for name, interval in {"all": 0, "short": 0.2, "default": 0.4, "long": 0.8}.items():
        settings = DetectSettings(key_interval=interval, end=FIRST_HALF.stop / 30 - 0.001)
        seconds, boxes = _detect(data / "clips/MOT17-09.mp4", scratch / name, settings)
        figures[name] = {"seconds": seconds, "HOTA": _hota(data, boxes)}
        figures[name]["ratio"] = figures["all"]["seconds"] / seconds
    return figures


def _hota(data: Path, boxes: Artifact) -> float:
    tracks = track(boxes.path, boxes.path.with_name("tracks.parquet"))
    return hota(data, Artifact.open(tracks).read(), FIRST_HALF)


def _overlap(reference: pa.Table, other: pa.Table) -> float:
    """The mean best IoU of the reference's sure boxes with the other's."""
    sure = reference.filter(reference["score"].to_numpy() > 0.7)
    ours, theirs = groups(sure["frame"].to_numpy()), other["frame"].to_numpy()
    a, b = boxes_of(sure), boxes_of(other)
    best = [iou(a[rows], b[theirs == frame]).max(1, initial=0) for frame, rows in ours.items()]
    return float(np.concatenate(best).mean())


def switches(data: Path, scratch: Path) -> Figures:
    """Each against the detect stage without it, on the car park."""
    clip, figures = data / "clips/car-detection.mp4", {}
    seconds, boxes = _detect(clip, scratch / "with", DetectSettings())
    offs = {
        "sleep": patch.object(MotionGate, "needs_detector", lambda *_: True),
        "regions": patch.object(RegionChooser, "_around", lambda self, *_: self._whole),
        "ahead": patch.object(key_frames, "ahead", lambda items, _: (each for each in items)),
    }
    for name, off in offs.items():
        with off:
            without, reference = _detect(clip, scratch / name, DetectSettings())
        overlap = _overlap(reference.read(), boxes.read())
        figures[name] = {"ratio": without / seconds, "iou": overlap}
    return figures


def crop_sides(tracks: Artifact, scratch: Path) -> Figures:
    """SigLIP on 32 crops."""
    table = tracks.read()
    table = table.filter(table["frame"].to_numpy() < 20)
    table = table.take(np.linspace(0, len(table) - 1, 32).astype(int))
    seconds, features, figures = {}, {}, {}
    for side in (224, 160, 128):
        space = EmbeddingSpace(SIGLIP_1)
        space.side = space.model.side = side
        blank = np.zeros((16, side, side, 3), np.uint8)
        space.embed_images(blank)
        start = time.perf_counter()
        space.embed_images(blank)
        seconds[side] = time.perf_counter() - start
        place = table["frame"].to_numpy(), boxes_of(table)
        features[side] = crop_features(scratch, tracks.source, *place, space)
        cosine = float((features[side] * features[224]).sum(1).mean())
        figures[f"side{side}"] = {"ratio": seconds[224] / seconds[side], "cosine": cosine}
    return figures


def main(data: Path, output: Path) -> None:
    fetch_models()
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        figures = key_intervals(data, scratch) | switches(data, scratch)
        figures |= crop_sides(Artifact.open(scratch / "default/tracks.parquet"), scratch)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
