"""A GPU against the CPU of its machine."""

from functools import partial

from benchmarks.topics.speed import timed

ON_REQUEST = True
ROWS = {"gpu": partial(timed, "gpu")}
