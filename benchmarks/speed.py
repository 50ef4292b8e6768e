"""All of `rmot run` against the clock: python -m benchmarks.speed DATA OUTPUT.json."""

import json
import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.bench import RMOT
from benchmarks.data import locate
from benchmarks.still_camera import write_still_camera
from schemas.artifact import Artifact
from stages.datasets import open_dataset
from stages.datasets.rules import counted
from stages.datasets.scoring import pool, score
from stages.fetching import fetch_models

FIRST_HALF, SECOND_HALF = range(263), range(263, 525)
ASK = ("-q", "the red car", "-q", "white cars", "-q", "a person on a bicycle")
PEOPLE = ("-q", "people in black")
_COLOURS = ("red", "white", "black", "silver", "blue")
_KINDS = ("car", "truck", "van", "vehicle")
_DOINGS = ("on the left", "on the right", "moving up", "that is parked", "turning left")
_STATES = "dented rusty shiny muddy broken striped wide narrow dusty wet".split()  # noqa: SIM905
_PARTS = "door roof bonnet bumper mirror window wheel spoiler aerial grille".split()  # noqa: SIM905


def timed(*arguments: object) -> float:
    """Seconds by the clock, from starting rmot to its exit."""
    start = time.perf_counter()
    subprocess.run([RMOT, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def hota(data: Path, tracks: pa.Table, part: range) -> float:
    """The HOTA of people's tracks on some frames of MOT17-09."""
    within = (pc.field("frame") >= part.start) & (pc.field("frame") < part.stop)
    if "label" in tracks.column_names:
        tracks = tracks.filter(pc.field("label") == "person")
    sequence = open_dataset(locate(data, "mot17/train")).sequence("MOT17-09-SDP")
    truth, tracks = (table.filter(within) for table in counted(sequence, tracks.filter(within)))
    return pool([score(truth, tracks, hota_only=True)])["HOTA"]


def against_the_clock(data: Path, scratch: Path) -> dict[str, dict[str, float]]:
    """First runs, with pictures."""
    cars = data / "clips/car-detection.mp4"
    runs = {
        "cars": (cars, ASK),
        "people": (data / "clips/MOT17-09.mp4", PEOPLE),
        "still": (write_still_camera(cars, scratch / "still.mp4"), ("-q", "the white car")),
    }
    figures = {}
    for name, (clip, ask) in runs.items():
        seconds = timed("run", clip, *ask, "-o", scratch)
        boxes = Artifact.open(scratch / clip.stem / "detections.parquet")
        playing = boxes.facts["frames"]["stop"] / boxes.source.rate
        figures[name] = {"seconds": seconds, "ratio": playing / seconds}
    return figures


def further_sentences(data: Path, scratch: Path) -> dict[str, dict[str, float]]:
    """About the car park and the crowd, which have been run in `scratch`."""
    run = ("run", data / "clips/car-detection.mp4", "-o", scratch)
    refer = ("refer", scratch / "car-detection/described.parquet", "-o", scratch / "new.parquet")
    crowd = ("refer", scratch / "MOT17-09/described.parquet", "-o", scratch / "crowd.parquet")
    mixes = [" ".join(words) for words in product(_COLOURS, _KINDS, _DOINGS)]
    details = [" ".join(words) for words in product(_STATES, _PARTS)]

    def hundred(opening: str, endings: list[str]) -> float:
        return timed(*refer, *(f"--query={opening} {ending}" for ending in endings))

    seconds = {
        "again": timed(*run, *ASK),
        "run_new": timed(*run, "-q", "a silver car going down"),
        "one": timed(*refer, "-q", "the black car on the left"),
        "unseen": timed(*refer, "-q", "the car with a sunroof"),
        "action": timed(*crowd, "-q", "a man scratching his chin"),
        "hundred_some_unseen": hundred("a", mixes),
        "hundred": hundred("the", mixes),
        "hundred_unseen": hundred("the car with a", details),
    }
    return {name: {"seconds": value} for name, value in seconds.items()}


def masks(data: Path, scratch: Path) -> dict[str, dict[str, float]]:
    """CPU seconds, on one thread, for every car of 11 s of a motorway."""
    timed("run", data / "everyday/motorway.mp4", "-q", "cars", "--no-render", "-o", scratch)
    before = os.times()
    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        timed("segment", scratch / "motorway/scores.parquet", "-o", scratch / "masks.parquet")
    return {"masks": {"seconds": sum(os.times()[2:4]) - sum(before[2:4])}}


def main(data: Path, output: Path) -> None:
    with TemporaryDirectory() as warm, TemporaryDirectory() as scratch:
        os.environ["RMOT_CACHE"] = warm  # So that no sentence has been read before.
        # Download and convert the models, which happens once on a machine.
        timed("run", data / "clips/highway.mp4", *ASK, "--end", 1, "-o", warm)
        fetch_models()
        figures = against_the_clock(data, Path(scratch))
        figures |= further_sentences(data, Path(scratch)) | masks(data, Path(scratch))
    output.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
