"""Each stage at two lengths, one ten times the other: python -m benchmarks.scale DATA OUTPUT.json.

The stages that read pixels get the car park. Those that read tables get a crowd too: the people of
MOT17-09, again and again, up to two million boxes.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av

from benchmarks.bench import RMOT
from benchmarks.data import locate

_ASK = "-q cars -q white_cars -q moving_people -q the_first_person -q people_on_the_left"
_SITE = """
zones.left = [[0, 0], [300, 0], [300, 432], [0, 432]]
zones.right = [[400, 0], [768, 0], [400, 432]]
lines = { gate = [[384, 0], [384, 432]] }
ground.pixels = [[0, 432], [768, 432], [600, 0], [168, 0]]
ground.metres = [[0, 0], [9, 0], [9, 9], [0, 9]]
"""
_TABLES = {
    "track": "track detections.parquet -o tracks.parquet",
    "describe": "describe tracks.parquet -o described.parquet",
    "refer": f"refer described.parquet {_ASK} -o scores.parquet",
    "kitti": f"refer described.parquet {_ASK} --model kitti -o kitti.parquet",
    "calibrate": "calibrate kitti.parquet -o calibrated.parquet",
    "count": "count scores.parquet --line gate=384,0,384,1080",
    "events": "events tracks.parquet --site site.toml -o events.parquet",
    "export": "export tracks.parquet --format mot -o tracks.txt",
    "import": "import tracks.txt --format mot --as tracks -o in.parquet",
    "export_coco": "export tracks.parquet --format coco -o tracks.json",
    "import_coco": "import tracks.json --format coco --as tracks -o coco.parquet",
    "evaluate": "evaluate tracks.parquet --truth truth.txt",
}
CAR_PARK = {
    "detect": "detect video.mp4 -o detections.parquet",
    "segment": "segment detections.parquet -o masks.parquet",
    **_TABLES,
    "evaluate": "evaluate tracks.parquet --truth tracks.txt",
    "movie": "render scores.parquet -o scores.mp4",
    "sheet": "render scores.parquet -o scores.png",
}
CROWD = {
    "boxes": "import truth.txt --format mot --as detections --label person --fps 30 "
    "--size 1920x1080 -o detections.parquet",
    **_TABLES,
}

Figures = dict[str, dict[str, float]]


def repeat_clip(clip: Path, times: int, folder: Path) -> None:
    """Copy a clip's packets again and again, with no new encoding."""
    with av.open(clip) as source, av.open(folder / "video.mp4", "w") as target:
        video = source.streams.video[0]
        stream = target.add_stream_from_template(video)
        for turn in range(times):
            source.seek(0)
            for packet in source.demux(video):
                if packet.pts is not None and packet.dts is not None:
                    packet.pts += turn * (video.duration or 0)
                    packet.dts += turn * (video.duration or 0)
                    packet.stream = stream
                    target.mux(packet)


def repeat_people(truth: Path, times: int, folder: Path) -> None:
    """The pedestrians of a MOT17 truth, with new ids each time round."""
    rows = [line.split(",") for line in truth.read_text().splitlines()]
    people = [(int(row[0]), int(row[1]), ",".join(row[2:6])) for row in rows if row[6] == "1"]
    frames, ids, _ = map(max, zip(*people, strict=True))
    with (folder / "truth.txt").open("w") as file:
        for turn in range(times):
            file.writelines(f"{f + turn * frames},{i + turn * ids},{box}\n" for f, i, box in people)


def measure(command: str, folder: Path) -> tuple[float, float]:
    """Seconds by the clock, and peak megabytes. An underscore in `command` is a space in a word.

    A child's peak starts at its parent's, which is why this module imports so little.
    """
    arguments = [word.replace("_", " ") for word in command.split()]
    start = time.perf_counter()
    process = subprocess.Popen([RMOT, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"rmot {command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def growth(stages: Mapping[str, str], make: Callable[[int, Path], None], times: int) -> Figures:
    runs = []
    # The first run is not counted: it leaves the models and the words' embeddings on disk.
    for length in (1, times, 10 * times):
        with TemporaryDirectory() as folder:
            make(length, Path(folder))
            Path(folder, "site.toml").write_text(_SITE)
            runs.append({name: measure(command, Path(folder)) for name, command in stages.items()})
    _, short, long = runs
    return {
        name: {
            "seconds": long[name][0],
            "megabytes": round(long[name][1]),
            "time": long[name][0] / short[name][0],
            "memory": long[name][1] / short[name][1],
        }
        for name in stages
    }


def main(data: Path, output: Path) -> None:
    figures = growth(CAR_PARK, partial(repeat_clip, data / "clips/car-detection.mp4"), 1)
    people = partial(repeat_people, locate(data, "mot17/train/MOT17-09-SDP/gt/gt.txt"))
    figures |= {f"crowd_{name}": row for name, row in growth(CROWD, people, 40).items()}
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
