"""A GPU against the CPU of its machine: python -m benchmarks.gpu DATA OUTPUT.json."""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from pycocotools.mask import iou

from benchmarks.scale import repeat_clip
from benchmarks.speed import ASK, PEOPLE, SECOND_HALF, hota, timed
from schemas.artifact import Artifact
from stages.datasets.scoring import pool, score
from stages.description.answers import answers_to
from stages.media import open_video
from stages.models.device import device

_PEOPLE = ("-q", "people in black", "-q", "people walking to the left", "--no-render")


def on_both(*arguments: object, output: Path) -> dict[str, float]:
    """Time a command on each. It writes to `output`'s name, in the folders `cpu` and `gpu`."""
    cpu, gpu = sides(output)
    with patch.dict(os.environ, CUDA_VISIBLE_DEVICES=""):
        slow = timed(*arguments, "-o", cpu)
    fast = timed(*arguments, "-o", gpu)
    return {"cpu": slow, "gpu": fast}


def sides(path: Path) -> list[Path]:
    return [path.parent / side / path.name for side in ("cpu", "gpu")]


def run(clip: Path, *options: object, output: Path) -> dict[str, float]:
    """The agreement is the HOTA of the GPU's tracks and matches, with the CPU's as the truth."""
    figures = on_both("run", clip, *options, output=output)
    folders = [side / clip.stem for side in sides(output)]
    scores = [Artifact.open(folder / "scores.parquet") for folder in folders]
    answers = [answers_to(each, each.facts["queries"]).values() for each in scores]
    matches = (score(*pair, hota_only=True) for pair in zip(*answers, strict=True))
    tracks = score(*map(_tracks, folders), hota_only=True)
    return figures | {"tracks": pool([tracks])["HOTA"], "matches": pool(matches)["HOTA"]}


def segment(detections: Path, output: Path) -> dict[str, float]:
    figures = on_both("segment", detections, output=output)
    masks = (Artifact.open(side).read()["mask"].to_pylist() for side in sides(output))
    overlaps = [iou([a], [b], [False]) for a, b in zip(*masks, strict=True)]
    return figures | {"masks": 100 * float(np.mean(overlaps))}


def accuracy(data: Path, output: Path) -> dict[str, float]:
    cpu, gpu = (hota(data, _tracks(side / "MOT17-09"), SECOND_HALF) for side in sides(output))
    return {"cpu_hota": cpu, "gpu_hota": gpu}


def _tracks(folder: Path) -> pa.Table:
    return Artifact.open(folder / "tracks.parquet").read()


def main(data: Path, output: Path) -> None:
    if device() != "cuda":
        raise SystemExit("This needs a GPU with CUDA.")
    cars, people = data / "clips/car-detection.mp4", data / "clips/MOT17-09.mp4"
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        # Download and convert the models, which happens once on a machine.
        run(cars, *ASK, "--start", 6, "--end", 7, output=scratch / "warm")
        segment(scratch / "cpu/warm/car-detection/detections.parquet", scratch / "warm.parquet")
        repeat_clip(people, 10, scratch)
        figures = {
            "cars": run(cars, *ASK, output=scratch / "cars"),
            "people": run(people, *_PEOPLE, output=scratch / "people"),
            "long": run(scratch / "video.mp4", *PEOPLE, output=scratch / "long"),
            "every": run(people, *_PEOPLE, "--key-interval", 0, output=scratch / "every"),
            "segment": segment(
                scratch / "cpu/cars/car-detection/detections.parquet", scratch / "masks.parquet"
            ),
        }
        playing = 10 * len(open_video(people).numbers) / open_video(people).source.rate
        figures["long"]["ratio"] = playing / figures["long"]["gpu"]
        for name in ("people", "every"):
            figures[name] |= accuracy(data, scratch / name)
    output.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
