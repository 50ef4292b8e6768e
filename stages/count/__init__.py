"""Count: how many objects cross a line, by direction, sentence and interval."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.artifact import Artifact
from schemas.errors import RmotError, UsageError
from schemas.files import Output
from schemas.hashing import hash_file
from schemas.job import Job
from stages.common.boxes import Array
from stages.common.site.lines import Line
from stages.common.tables.spreadsheet import write_csv
from stages.count.crossings import crossings

__all__ = ["CountSettings", "Line", "count", "draw", "tally"]

VERSION = 2
MOST_ROWS = 1_000_000
_KINDS = ("tracks", "scores", "calibrated")


@dataclass(frozen=True)
class CountSettings:
    lines: tuple[Line, ...]
    per: float | None = None
    """The seconds in an interval, counted from the video's start. By default there is one."""

    def __post_init__(self) -> None:
        if not self.lines or len({line.name for line in self.lines}) < len(self.lines):
            raise UsageError("Give one or more of --line NAME=X1,Y1,X2,Y2, each with its own name.")
        if self.per is not None and not 0 < self.per < np.inf:
            raise UsageError("--per must be longer than nothing. Give one like 30s, 15m or 1h.")


def tally(input: Path, settings: CountSettings) -> pa.Table:
    """Count in tracks or scores: `line`, `query`, `from`, `to` (seconds), `direction`, `count`.

    There is a row for every combination, so zeros are included. Plain tracks have a null `query`.
    """
    artifact = _open(input, settings)
    queries = _queries(artifact)
    edges = _edges(artifact, settings.per, 2 * len(settings.lines) * len(queries))
    parts = []
    for line, found in _crossings(input, hash_file(input), tuple(settings.lines)).items():
        counts = np.zeros((len(queries), len(edges) - 1, 2), np.int64)
        interval = np.searchsorted(edges[1:-1], found["time"].to_numpy(), "right")
        np.add.at(counts, (found["query"].to_numpy(), interval, found["direction"].to_numpy()), 1)
        query, interval, direction = np.indices(counts.shape).reshape(3, -1)
        columns = {
            "line": pa.repeat(line.name, counts.size),
            "query": pa.array(queries, pa.string()).take(query),
            "from": pa.array(edges[interval], from_pandas=True),
            "to": pa.array(edges[interval + 1], from_pandas=True),
            "direction": pa.array(line.directions).take(direction),
        }
        parts.append(pa.table(columns | {"count": counts.ravel()}))
    return pa.concat_tables(parts)


def count(input: Path, output: Path, settings: CountSettings) -> Path:
    """Write `tally`'s table as `.parquet` or `.csv`."""
    artifact = _open(input, settings)
    if output.suffix.lower() == ".parquet":
        job = Job("count", VERSION, "counts", output, settings, parent=artifact)
        return output if job.is_done() else job.write(tally(input, settings))
    if output.suffix.lower() != ".csv":
        raise UsageError(f"{output} is no kind of table. End it in .parquet or .csv.")
    if not (file := _output(artifact, output, settings)).is_done():
        with file.writing() as temporary:
            write_csv(tally(input, settings), temporary)
    return output


def draw(input: Path, output: Path, settings: CountSettings) -> Path:
    """Draw the lines and their totals on a frame, as a PNG."""
    from stages.count.picture import draw_lines

    artifact = _open(input, settings)
    if not (file := _output(artifact, output, settings)).is_done():
        found = _crossings(input, hash_file(input), tuple(settings.lines))
        with file.writing() as temporary:
            draw_lines(artifact, found, temporary)
    return output


def _open(input: Path, settings: CountSettings) -> Artifact:
    artifact = Artifact.open(input, *_KINDS)
    size = artifact.source.width or np.inf, artifact.source.height or np.inf
    for line in settings.lines:
        if (line.ends < 0).all(0).any() or (line.ends > size).all(0).any():
            raise UsageError(
                f"The line {line.name} is outside the {size[0]}x{size[1]} frame. Give its pixels."
            )
        if abs(line.ends).max() <= 1:
            raise UsageError(f"The line {line.name} lies in one pixel. Give pixels, not fractions.")
    return artifact


@lru_cache(maxsize=1)
def _crossings(input: Path, _content: str, lines: tuple[Line, ...]) -> dict[Line, pa.Table]:
    """Remembered, since one command prints them, writes them and draws them."""
    artifact = Artifact.open(input)
    queries = _queries(artifact)
    return {line: crossings(artifact, line, queries) for line in lines}


def _output(artifact: Artifact, path: Path, settings: CountSettings) -> Output:
    inputs = [artifact.path, *filter(None, [artifact.source.path])]
    return Output(path, inputs, [VERSION, hash_file(artifact.path), asdict(settings)])


def _queries(artifact: Artifact) -> list[str | None]:
    if "query" not in artifact.schema.names:
        return [None]
    asked = artifact.facts.get("queries")
    return [*asked] if asked else pc.unique(artifact.read(["query"])["query"]).to_pylist()


def _edges(artifact: Artifact, per: float | None, rows_each: int) -> Array:
    """The bounds of the intervals that cover what was looked at, in seconds."""
    source, part = artifact.source, artifact.facts.get("frames")
    if source.fps is None:
        if per:
            raise RmotError(f"{artifact.path} has no times for --per. Make it again with --fps.")
        return np.full(2, np.nan)
    first, last = (part["start"], part["stop"]) if part else (0, source.frame_count or 0)
    start, end = first / source.fps, last / source.fps
    for chunk in artifact.chunks(["frame", "time"]):
        times = chunk["time"].to_numpy()
        start, end = times.min(initial=start), np.max(times + 1 / source.fps, initial=end)
    start, end = round(start, 6), round(max(start, end), 6)
    if not per:
        return np.array([start, end])
    if (end - start) / per * rows_each > MOST_ROWS:
        raise UsageError(f"--per gives over {MOST_ROWS:,} rows. Give a longer one.")
    inner = (np.arange(start // per, end // per + 1) * per).round(6)
    return np.r_[start, inner[(inner > start) & (inner < end)], end]
