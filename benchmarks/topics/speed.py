"""Timings, which need an idle machine. `peer` needs the `bench` extra."""

from functools import partial

from benchmarks.bench import OUTPUT, Bench, Figures
from benchmarks.everyday import run_clip

ON_REQUEST = True
_STREETS = ("mall", "motorway", "crossing")


def timed(script: str, bench: Bench) -> Figures:
    for path in ("clips/car-detection.mp4", "clips/MOT17-09.mp4", "mot17/train/MOT17-09-SDP"):
        bench.find(path)
    return bench.script(script, bench.data, OUTPUT)


def search(bench: Bench) -> Figures:
    runs = [run_clip(bench, bench.find(f"everyday/{name}.mp4")) for name in _STREETS]
    return bench.script("archive", 1000, OUTPUT, *runs)


ROWS = {"search": search} | {
    name: partial(timed, name)
    for name in ("peer", "speed", "cores", "reads", "shortcuts", "scale", "runtimes")
}
