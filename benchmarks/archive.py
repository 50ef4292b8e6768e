"""`rmot search` in a large archive: python -m benchmarks.archive VIDEOS OUTPUT.json RUN...

Each video repeats the tracks of one real run until it has a thousand, each time with other noise
in its embeddings and speeds. Only the first and last box of each window are kept.
"""

import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from benchmarks.scale import measure
from schemas.artifact import Artifact
from schemas.facts import FrameRange
from schemas.job import Job
from schemas.tables import SCHEMAS
from stages.describe import DescribeSettings
from stages.description.description import (
    EMBEDDING,
    embedder_of,
    pack_embeddings,
    recorded_space,
    unpack_embeddings,
)
from stages.models.encoders import unit
from stages.search.index import Index

TRACKS = 1000
SENTENCES = {
    "colour": "a red car",
    "motion": "people walking to the left",
    "dress": "a woman in black",
    "action": "people shopping",
}
_NOISE = 0.25
"""The length of what is added to a unit embedding."""


def multiply(run: Path, folder: Path, seed: int) -> None:
    real, random = Artifact.open(run / "described.parquet"), np.random.default_rng(seed)
    turns, length = -(-TRACKS // real.rows), real.facts["frames"]["stop"]
    most = pc.max(real.read()["track_id"]).as_py()
    steps = dict.fromkeys(["frame", "first_frame", "last_frame"], length) | {"track_id": most}
    steps |= dict.fromkeys(["time", "from", "to"], length / real.source.rate)

    def repeated(table: pa.Table) -> pa.Table:
        turn, rows = np.divmod(np.arange(turns * len(table)), len(table))
        table = table.take(rows)
        for name in steps.keys() & set(table.column_names):
            table = _with(table, name, table[name].to_numpy() + turn * steps[name])
        return table.filter(table["track_id"].to_numpy() <= last)

    last = (np.arange(turns)[:, None] * most + real.read()["track_id"].to_numpy()).flat[TRACKS - 1]
    windows, views = real.sidecar("windows"), repeated(real.sidecar("views"))
    boxes = Artifact.open(run / "tracks.parquet").read(SCHEMAS["tracks"].names)
    ends = [_keys(windows, name) for name in ("first_frame", "last_frame")]
    boxes, windows = repeated(boxes.filter(np.isin(_keys(boxes, "frame"), ends))), repeated(windows)
    pace = random.lognormal(0, 0.2, last + 1)[windows["track_id"].to_numpy()]
    for name in ("velocity_x", "velocity_z", "onward", "pace"):
        windows = _with(windows, name, windows[name].to_numpy() * pace)
    stored = views[EMBEDDING].is_valid().to_numpy()
    width = recorded_space(embedder_of(real)).width
    embeddings = np.zeros((len(views), width), np.float32)
    noise = unit(random.standard_normal((last + 1, width), np.float32)) * _NOISE
    embeddings[stored] = (
        unpack_embeddings(views[EMBEDDING], width) + noise[views["track_id"].to_numpy()[stored]]
    )
    views = _with(views, EMBEDDING, pack_embeddings(embeddings))
    source = replace(real.source, sequence=folder.name, frame_count=turns * length)
    facts = real.facts | {"frames": FrameRange(start=0, stop=turns * length, step=1)}
    job = Job("multiply", 1, "tracks", folder / "tracks.parquet", DescribeSettings(), source=source)
    tracks = Artifact.open(job.write(boxes, facts=facts))
    job = Job(
        "describe",
        1,
        "described",
        folder / "described.parquet",
        DescribeSettings(),
        parent=tracks,
        models=real.provenance.steps[-1].models,
    )
    sidecars = {"windows": windows, "views": views, "stills": real.sidecar("stills")[:0]}
    job.write(repeated(real.read()), sidecars=sidecars)
    Index(folder).update()


def _with(table: pa.Table, name: str, values: object) -> pa.Table:
    field = table.schema.field(name)
    return table.set_column(
        table.schema.get_field_index(name), field, pa.array(values).cast(field.type)
    )


def _keys(table: pa.Table, frame: str) -> np.ndarray:
    return table["track_id"].to_numpy() * 2**32 + table[frame].to_numpy()


def main(videos: int, runs: list[Path]) -> dict[str, dict[str, float]]:
    figures = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["RMOT_CACHE"] = str(folder / "cache")  # So that no sentence has been read.
        folders = [folder / f"runs/{number}" for number in range(videos)]
        with ProcessPoolExecutor(initializer=threadpool_limits, initargs=[1]) as pool:
            list(pool.map(multiply, cycle(runs), folders, range(videos)))
        measure("cache --fetch", folder)
        measure("search runs -q a_rusty_bus --top 1", folder)  # The index is in the file cache.
        for key, sentence in SENTENCES.items():
            command = f"search runs -q {sentence.replace(' ', '_')}"
            seconds, megabytes = measure(f"{command} -o best.parquet", folder)
            figures[key] = {"seconds": seconds, "megabytes": round(megabytes)}
            if key == "action":  # Reviewing every video would take ten minutes.
                continue
            every, _ = measure(f"{command} --top 0 -o all.parquet", folder)
            best, true = (pq.read_table(folder / f"{n}.parquet") for n in ("best", "all"))
            # Ties at the hundredth place are as good as each other.
            least = true["relevance"][:100][-1].as_py()
            found = int((best["relevance"].to_numpy() >= least).sum())
            figures[key]["every"] = every
            figures[key]["found"] = round(100 * found / min(len(true), 100))
    return figures


if __name__ == "__main__":
    count, output, *real = sys.argv[1:]
    Path(output).write_text(json.dumps(main(int(count), [*map(Path, real)])))
