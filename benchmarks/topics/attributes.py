"""Ways to tell gender, colours and clothes, on Market-1501's people. Times are one thread's."""

from functools import partial

from benchmarks.bench import OUTPUT, Bench, Figures
from benchmarks.data import MARKET

ON_REQUEST = True
METHODS = ("refer", "siglip-1", "siglip-2", "halves", "masked", "pixels", "blip")


def method(name: str, bench: Bench) -> Figures:
    for path in ("query", "market_attribute.mat"):
        bench.find(f"{MARKET}/{path}")
    return bench.script("attributes", bench.find(MARKET), name, OUTPUT, OMP_NUM_THREADS="1")


def same_person(bench: Bench) -> Figures:
    folder = bench.find(f"{MARKET}/bounding_box_test")
    return bench.script("same_person", folder.parent, folder.name, OUTPUT, OMP_NUM_THREADS="1")


ROWS = {name: partial(method, name) for name in METHODS} | {"same-person": same_person}
