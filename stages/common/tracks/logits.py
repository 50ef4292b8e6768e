"""A referrer's logit for each (track, window, sentence), and the tables that are made from them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.hashing import hash_file
from schemas.tables import MASK, POINTS
from stages.common.boxes import Array
from stages.common.tables.spool import Spool
from stages.common.tables.stretches import Stretch, stretches
from stages.common.tracks.windows import CONTEXT_SECONDS, Windows, sigmoid, smooth_logits

LOGITS_AT_ONCE = 2**17


class Logits:
    """The logits of the tracks in an artifact, kept on `folder`'s disk."""

    def __init__(self, tracks: Artifact, queries: Sequence[str], folder: Path) -> None:
        self._tracks, self._queries = tracks, queries
        self._spool, self._ids = Spool(folder=folder), np.empty(0, np.int64)
        self.add(Windows(self._ids, self._ids, self._ids, np.empty(0, object)), np.empty(0))

    def add(self, windows: Windows, logits: Array) -> None:
        """Keep the (windows, sentences) logits of some more windows."""
        values = pa.array(logits.astype(np.float32).ravel())
        columns = {
            "track_id": pa.array(windows.track_ids, pa.int64()),
            "label": pa.array(windows.labels, pa.string()),
            "frame": pa.array(windows.firsts, pa.int32()),
            "last_frame": pa.array(windows.lasts, pa.int32()),
            "logits": pa.FixedSizeListArray.from_arrays(values, len(self._queries)),
        }
        self._spool.add(pa.table(columns))
        self._ids = np.union1d(self._ids, windows.track_ids)

    def logit_rows(self) -> Iterator[pa.Table]:
        """The `logits` sidecar. Of one window's rows, an earlier sentence's is the earlier."""
        for chunk in self._spool.chunks():
            spans = chunk.drop_columns("logits").rename_columns({"frame": "first_frame"})
            for query, column in zip(self._queries, _matrix(chunk).T, strict=True):
                asked = spans.append_column("query", pa.repeat(query, len(spans)))
                yield asked.append_column("logit", pa.array(column))

    def score_rows(self) -> Iterator[pa.Table]:
        """A row for each box and sentence, for each track that the sentence ever matches."""
        ever = np.zeros((len(self._ids), len(self._queries)), bool)
        for stretch, windows, logits in self._smoothed():
            window, query = np.nonzero((logits > 0) & stretch.owns(windows.firsts)[:, None])
            ever[np.searchsorted(self._ids, windows.track_ids[window]), query] = True
        smoothed = self._smoothed()
        stretch, windows, logits = next(smoothed)
        columns = [n for n in self._tracks.schema.names if n not in (MASK.name, POINTS.name)]
        for table in self._tracks.chunks(columns, min(2**20 // len(self._queries), 8192)):
            while (count := np.searchsorted(table["frame"].to_numpy(), stretch.stop)) < len(table):
                yield self._scored(table.slice(0, count), windows, logits, ever)
                table, (stretch, windows, logits) = table.slice(count), next(smoothed)
            yield self._scored(table, windows, logits, ever)

    def _smoothed(self) -> Iterator[tuple[Stretch, Windows, Array]]:
        margin = int(CONTEXT_SECONDS * self._tracks.source.rate) + 1
        rows = LOGITS_AT_ONCE / max(len(self._queries), 16)
        for stretch in stretches(self._spool.chunks(), rows, margin):
            table = stretch.table.sort_by("track_id")
            windows = _windows(table)
            yield stretch, windows, smooth_logits(windows, _matrix(table))

    def _scored(self, table: pa.Table, windows: Windows, logits: Array, ever: Array) -> pa.Table:
        """A box's logit lies on the line between those of the two nearest windows."""
        frames, ids = table["frame"].to_numpy(), table["track_id"].to_numpy()
        own, centres = windows.find(ids, frames), (windows.firsts + windows.lasts) / 2
        before, after = windows.neighbour(-1), windows.neighbour(1)
        other = np.where(frames < centres[own], before[own], after[own])
        gap = np.abs(centres[other] - centres[own])
        # The box nearest a window's centre takes its logit whole, so a matched track has a match.
        share = (np.abs(frames - centres[own]) - 0.5).clip(0) / np.maximum(gap - 1, 1)
        row, query = np.nonzero(ever[np.searchsorted(self._ids, ids)])
        logit = logits[own[row], query] * (1 - share[row]) + logits[other[row], query] * share[row]
        labels = pa.array(windows.labels, pa.string()).take(own[row])
        return (
            table.take(row)
            .set_column(table.schema.get_field_index("label"), "label", labels)
            .append_column("query", pa.array(self._queries, pa.string()).take(query))
            .append_column("relevance", pa.array(sigmoid(logit), pa.float32()))
            .append_column("match", pa.array(logit > 0))
        )


def referred_tracks(scores: Artifact) -> Artifact:
    """The tracks that a scores artifact was made from."""
    step = next(step for step in reversed(scores.provenance.steps) if step.stage == "refer")
    tracks = step.inputs[0]
    if not tracks.path.is_file() or hash_file(tracks.path) != tracks.hash:
        raise RmotError(
            f"{tracks.path} is missing or has changed since {scores.path} was made. "
            "Put it back, or run `rmot refer` again."
        )
    return Artifact.open(tracks.path, "tracks")


def read_logits(scores: Artifact, folder: Path) -> Iterator[tuple[Windows, Array]]:
    """The `logits` sidecar, as some windows at a time with their (windows, sentences) logits."""
    count = len(scores.facts["queries"])
    rows = (chunk.drop_columns("query") for chunk in scores.sidecar_chunks("logits"))
    spool = Spool((chunk.rename_columns({"first_frame": "frame"}) for chunk in rows), folder)
    for chunk in (chunk.sort_by("track_id") for chunk in spool.chunks()):
        spans = chunk.take(np.arange(0, len(chunk), count))
        yield _windows(spans), chunk["logit"].to_numpy().reshape(-1, count)


def _windows(table: pa.Table) -> Windows:
    return Windows(*(table[n].to_numpy() for n in ("track_id", "frame", "last_frame", "label")))


def _matrix(table: pa.Table) -> Array:
    column = table["logits"].combine_chunks()
    return column.flatten().to_numpy().reshape(-1, column.type.list_size)
