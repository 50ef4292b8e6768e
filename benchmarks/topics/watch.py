"""How soon and how well `watch` alerts, and its memory. They need the machine to themselves."""

import shutil
from functools import partial
from pathlib import Path

from benchmarks.bench import OUTPUT, Absent, Bench, Figures

ON_REQUEST = True


def watching(row: str, bench: Bench) -> Figures:
    if row.isdigit() and not (bench.dry_run or shutil.which("mediamtx")):
        raise Absent(Path("mediamtx"))
    clip = bench.find("work" if row == "sentences" else "clips/car-detection.mp4")
    return bench.script("watching", row, clip, bench.work / f"watch/{row}", OUTPUT)


ROWS = {row: partial(watching, row) for row in ("1", "4", "day", "sentences")}
