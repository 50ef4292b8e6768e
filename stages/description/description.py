"""What `rmot describe` wrote about a video's tracks, in memory. All referrers read this."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.facts import Facts
from schemas.provenance import ModelRef, Source
from stages.common.boxes import Array, boxes_of
from stages.description.logits import with_found
from stages.description.motion import Motion
from stages.description.windows import Windows
from stages.models.embedder import EmbeddingSpace, embedding_space
from stages.models.encoders import to_bytes, unit

DESCRIBED = "described.parquet"
"""What `run` calls it."""
JPEG, EMBEDDING = "jpeg", "embedding"
TAXONOMY = "rmot/kinds"
"""The taxonomy's name among the models of a recipe."""
Parts = Callable[[], Iterable[pa.Table]]
"""Gives a table some rows at a time, and at least one part."""


@dataclass(frozen=True)
class Description:
    """Memory holds a row for each window and each view, but no box and no picture."""

    source: Source
    facts: Facts
    folder: Path
    """Where the cache is."""
    tracks: pa.Table
    """In order of `track_id`."""
    window_table: pa.Table
    """In order of track and then time, as are the views."""
    view_parts: Parts
    still_parts: Parts
    embedder: ModelRef | None
    """What embedded the views. None if there was no footage."""

    @classmethod
    def read(
        cls, artifact: Artifact, folder: Path, tables: tuple[pa.Table, pa.Table] | None = None
    ) -> "Description":
        """Give the `tables` of tracks and of windows, if they are at hand."""
        tables = tables or (artifact.read(), artifact.sidecar("windows"))
        views, stills = (
            partial(artifact.sidecar_chunks, name, 1024) for name in ("views", "stills")
        )
        return cls(
            artifact.source, artifact.facts, folder, *tables, views, stills, embedder_of(artifact)
        )

    def joined(self, others: Sequence["Description"]) -> "Description":
        """With more tracks, which take their places by id."""
        if not others:
            return self
        every = [self, *others]
        tracks, windows = (
            pa.concat_tables(
                [getattr(each, name) for each in every], promote_options="default"
            ).sort_by("track_id")
            for name in ("tracks", "window_table")
        )

        def view_parts() -> Iterator[pa.Table]:
            schema = next(iter(self.view_parts())).schema
            more = pa.concat_tables(p.cast(schema) for each in others for p in each.view_parts())
            return with_found(self.view_parts(), more.sort_by("track_id"), "track_id")

        return replace(self, tracks=tracks, window_table=windows, view_parts=view_parts)

    def lacks(self, track_ids: Array) -> Array:
        """Which of some ids are none of its tracks'."""
        return ~np.isin(track_ids, self.track_ids)

    @cached_property
    def space(self) -> EmbeddingSpace:
        """The only one in which its embeddings may be compared with anything."""
        return recorded_space(self.embedder)

    @cached_property
    def size(self) -> Array:
        return np.array(self.facts["picture"])

    @cached_property
    def track_ids(self) -> Array:
        return self.tracks["track_id"].to_numpy()

    @cached_property
    def labels(self) -> Array:
        """A label, or None, for each track."""
        return self.tracks["label"].to_numpy()

    @cached_property
    def windows(self) -> Windows:
        names = ("track_id", "first_frame", "last_frame")
        ids, firsts, lasts = (self.window_table[name].to_numpy() for name in names)
        return Windows(ids, firsts, lasts, self.labels[self.track_ids.searchsorted(ids)])

    @cached_property
    def boxes(self) -> Array:
        """(windows, 4): the mean box in each window."""
        return boxes_of(self.window_table)

    @cached_property
    def motion(self) -> Motion:
        return Motion.from_table(self.window_table)

    @cached_property
    def views(self) -> pa.Table:
        """A row for each view, with every column but its JPEG."""
        return pa.concat_tables(part.drop_columns(JPEG) for part in self.view_parts())

    def embeddings(self, rows: Array) -> Array:
        """The unit embeddings of some views that have one."""
        return unpack_embeddings(self.views[EMBEDDING].take(rows), self.space.width)

    def stills_near(self, frames: Iterable[float]) -> list[bytes]:
        """The whole frames that are nearest to some, each once. Empty if it keeps none."""
        kept = np.array([each for part in self.still_parts() for each in part["frame"].to_numpy()])
        if not len(kept):
            return []
        rows = np.unique([np.abs(kept - frame).argmin() for frame in frames])
        return take_rows(self.still_parts, rows)[JPEG].to_pylist()

    def jpegs(self, rows: Array) -> list[bytes]:
        """The pictures of some views."""
        return take_rows(self.view_parts, rows)[JPEG].to_pylist()


def embedder_of(described: Artifact) -> ModelRef | None:
    models = described.provenance.steps[-1].models
    return next((model for model in models if model.name != TAXONOMY), None)


def recorded_space(embedder: ModelRef | None) -> EmbeddingSpace:
    """The embedder that a description names, which must not have changed since."""
    space = embedding_space(embedder.name if embedder else None)
    if embedder and space.ref.revision != embedder.revision:
        raise RmotError(
            f"The embedder {embedder.name} has changed since the tracks were described. "
            "Put it back, or describe them again."
        )
    return space


def take_rows(parts: Parts, rows: Array) -> pa.Table:
    """Rows by their numbers, in the order given."""
    wanted, places = np.unique(rows, return_inverse=True)
    found, start = [], 0
    for part in parts():
        own = wanted[slice(*wanted.searchsorted([start, start + len(part)]))]
        found.append(part.take(pa.array(own - start, pa.int64())))
        if (start := start + len(part)) > wanted.max(initial=-1):
            break
    return pa.concat_tables(found).take(pa.array(places, pa.int64()))


def pack_embeddings(embeddings: Array) -> pa.Array:
    """As signed bytes. A row of zeros becomes null."""
    values, present = to_bytes(embeddings), embeddings.any(1)
    offsets = np.append(0, np.cumsum(present) * embeddings.shape[1]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, values[present].ravel(), mask=pa.array(~present))


def unpack_embeddings(column: pa.ChunkedArray, width: int) -> Array:
    values = column.combine_chunks().flatten().to_numpy().reshape(-1, width)
    return unit(values.astype(np.float32))
