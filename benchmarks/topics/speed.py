"""Timings, which need an idle machine. `runtimes` needs the `bench` extra and a C++ compiler."""

from functools import partial

from benchmarks.bench import OUTPUT, Bench, Figures

ON_REQUEST = True


def timed(script: str, bench: Bench) -> Figures:
    for path in ("clips/car-detection.mp4", "clips/MOT17-09.mp4", "mot17/train/MOT17-09-SDP"):
        bench.find(path)
    return bench.script(script, bench.data, OUTPUT)


ROWS = {name: partial(timed, name) for name in ("speed", "reads", "shortcuts", "scale", "runtimes")}
