"""A long video on one core and on two: python -m benchmarks.cores DATA OUTPUT.json. Linux only."""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scale import repeat_clip
from benchmarks.speed import PEOPLE, timed
from schemas.artifact import Artifact

_TURNS = 5


def main(data: Path, output: Path) -> None:
    figures, tracks, cores = {}, [], sorted(os.sched_getaffinity(0))
    with TemporaryDirectory() as name:
        repeat_clip(data / "clips/MOT17-09.mp4", _TURNS, Path(name))
        video = Path(name, "video.mp4")
        timed("run", video, *PEOPLE, "--end", 1, "-o", Path(name, "warm"))
        for key, count in (("one", 1), ("two", 2)):
            os.sched_setaffinity(0, cores[:count])
            figures[key] = {"seconds": timed("run", video, *PEOPLE, "-o", Path(name, key))}
            figures[key]["ratio"] = figures["one"]["seconds"] / figures[key]["seconds"]
            tracks.append(Artifact.open(Path(name, key, "video/scores.parquet")).read())
            figures[key]["same"] = "yes" if tracks[0] == tracks[-1] else "no"
    output.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
