"""A long video on one core and on two: python -m benchmarks.cores DATA OUTPUT.json. Linux only."""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import av

from benchmarks.speed import PEOPLE, timed
from schemas.artifact import Artifact

_TURNS = 5


def looped(clip: Path, turns: int, path: Path) -> Path:
    """The clip's packets, so many times over."""
    with av.open(path, "w") as output:
        for turn in range(turns):
            with av.open(clip) as source:
                video = source.streams.video[0]
                stream = output.streams[0] if turn else output.add_stream_from_template(video)
                for packet in filter(lambda each: each.size, source.demux(video)):
                    packet.pts += turn * video.duration
                    packet.dts += turn * video.duration
                    packet.stream = stream
                    output.mux(packet)
    return path


def main(data: Path, output: Path) -> None:
    figures, tracks, cores = {}, [], sorted(os.sched_getaffinity(0))
    with TemporaryDirectory() as name:
        video = looped(data / "clips/MOT17-09.mp4", _TURNS, Path(name, "long.mp4"))
        timed("run", video, *PEOPLE, "--end", 1, "-o", Path(name, "warm"))
        for key, count in (("one", 1), ("two", 2)):
            os.sched_setaffinity(0, cores[:count])
            figures[key] = {"seconds": timed("run", video, *PEOPLE, "-o", Path(name, key))}
            figures[key]["ratio"] = figures["one"]["seconds"] / figures[key]["seconds"]
            tracks.append(Artifact.open(Path(name, key, "long/scores.parquet")).read())
            figures[key]["same"] = "yes" if tracks[0] == tracks[-1] else "no"
    output.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
