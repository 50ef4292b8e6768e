"""Speeds, dwell times and turning counts, on a simulated crossroads. It needs no data."""

from benchmarks.bench import OUTPUT

ROWS = {"junction": lambda bench: bench.script("junction", OUTPUT)}
