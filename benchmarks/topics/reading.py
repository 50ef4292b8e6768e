"""How many sentences the reader gets right. It needs no data."""

from benchmarks.bench import OUTPUT

ROWS = {"sentences": lambda bench: bench.script("reading", "-o", OUTPUT)}
