"""For each video, Arrow files that are read in place: what the judge works out for any sentence.

They are made from the description when that is new or has changed.
"""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import get_args

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.files import CACHE_FOLDER, atomic
from schemas.provenance import ModelRef
from stages import kinds
from stages.common.boxes import Array
from stages.description.description import DESCRIBED, Description, recorded_space
from stages.description.windows import smooth_logits
from stages.judge.evidence import SURE, shipped_weights
from stages.judge.judge import Judge
from stages.judge.leaves import Leaves
from stages.judge.looks import Looks
from stages.judge.nouns import ANYTHING
from stages.language import tree
from stages.models.embedder import EmbeddingSpace

MEASURES: list[tree.Condition] = [
    *map(tree.Motion, get_args(tree.How)),
    *map(tree.Place, get_args(tree.Where)),
]
"""The conditions whose best logit in each track is kept."""
LOOKS, SCENE = (
    ("codes", "seen", "clarity", "colours", "kind_sums"),
    ("lifetimes", "solidity", "salience"),
)
"""The properties of `Looks` and of `Scene` that are kept."""
_GREY = "colourless"
"""The property of `Looks` that is kept for each window."""
_VERSION = 5
"""Raise it when a column changes."""


@dataclass(frozen=True)
class Index:
    """One video's. A shortlist reads only `tracks`. Windows are read if the video is judged."""

    folder: Path

    def update(self) -> None:
        for name in _PARTS:
            self._part(name)

    @cached_property
    def tracks(self) -> pa.Table:
        return self._part("tracks")

    def __len__(self) -> int:
        return len(self.tracks)

    def __getitem__(self, name: str) -> Array:
        column, shape = self.tracks[name].chunk(0), [len(self)]
        while pa.types.is_fixed_size_list(column.type):
            column, shape = column.values, [*shape, column.type.list_size]
        return column.to_numpy(zero_copy_only=False).reshape(shape)

    @cached_property
    def embedder(self) -> ModelRef | None:
        named = self.tracks.schema.metadata
        return ModelRef(named[b"name"].decode(), named[b"revision"].decode()) if named else None

    @property
    def space(self) -> EmbeddingSpace:
        return recorded_space(self.embedder)

    def cosines(self, vectors: Array) -> Array:
        """(tracks, vectors): of each track's mean embedding with unit vectors of its `space`."""
        return self["codes"].astype(np.float32) @ vectors.T * self["scale"][:, None]

    def looks(self, described: Artifact, kind: type[Looks] = Looks) -> Looks:
        """The judge's appearance features, from the index. Views are read only if asked for."""
        tracks = self.tracks.select(["track_id", "label", "from", "to"])
        tracks = tracks.set_column(1, "label", tracks["label"].cast(pa.string()))
        windows = self._part("windows")
        known = {name: self[name] for name in LOOKS} | {_GREY: windows[_GREY].to_numpy()}
        tables = tracks, windows.drop_columns(_GREY)
        return kind(Description.read(described, self.folder, tables), **known)

    @cached_property
    def _source(self) -> int:
        described = (self.folder / DESCRIBED).read_bytes()
        return zlib.crc32(described, _recipe())

    def _part(self, name: str) -> pa.Table:
        path, source = self.folder / CACHE_FOLDER / f"search-{name}.arrow", self._source
        if (table := _mapped(path, source)) is not None:
            return table
        table, sink = _PARTS[name](self._whole).combine_chunks(), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        # The folder may be read-only, or on Windows another process may have the file mapped.
        with suppress(OSError), atomic(path) as temporary:
            written = sink.getvalue()
            temporary.write_bytes(written.to_pybytes() + _seal(written, source))
        return table

    @cached_property
    def _whole(self) -> Looks:
        described = Artifact.open(self.folder / DESCRIBED, "described")
        return Looks(Description.read(described, self.folder))


def _mapped(path: Path, source: int) -> pa.Table | None:
    """None if the file is stale. It is then left unmapped, or Windows could not replace it."""
    with suppress(OSError, ValueError, pa.ArrowException):
        with pa.memory_map(os.fsencode(path)) as file:
            stored = file.read_buffer()
        if stored[-8:].to_pybytes() == _seal(stored[:-8], source):
            return pa.ipc.open_stream(stored[:-8]).read_all()
    return None


@cache
def _recipe() -> int:
    return zlib.crc32(f"{_VERSION} {kinds.revision()} {shipped_weights()}".encode())


def _seal(content: pa.Buffer, source: int) -> bytes:
    """Differs if the file is damaged, or is of another description. A CRC would be slower."""
    return (np.frombuffer(content, "<u8").sum() ^ np.uint64(source)).tobytes()


def _tracks(looks: Looks) -> pa.Table:
    table = looks.description.tracks.select(["track_id", "label", "from", "to"])
    if not len(table):
        return table
    leaves, embedder = Leaves(looks), looks.description.embedder
    scene, judge = leaves.scene, Judge(leaves, {})
    each = (judge.parts(tree.Subject(ANYTHING, (condition,)))[1][1] for condition in MEASURES)
    measures = np.column_stack([scene.best(smooth_logits(scene.windows, e.logits)) for e in each])
    columns = {
        **{name: getattr(looks, name) for name in LOOKS},
        **{name: getattr(scene, name) for name in SCENE},
        "scale": np.abs(looks.pooled).max(1) / np.float32(127),
        "measures": measures.clip(-2 * SURE, SURE).astype(np.float16),
    }
    table = table.set_column(1, "label", table["label"].dictionary_encode("encode"))
    for name, values in columns.items():
        table = table.append_column(name, _column(values))
    return table.replace_schema_metadata(embedder and vars(embedder))


def _windows(looks: Looks) -> pa.Table:
    return looks.description.window_table.append_column(_GREY, pa.array(looks.colourless))


def _column(values: Array) -> pa.Array:
    column = pa.array(values.ravel())
    for size in values.shape[:0:-1]:
        column = pa.FixedSizeListArray.from_arrays(column, size)
    return column


_PARTS: dict[str, Callable[[Looks], pa.Table]] = {
    "tracks": _tracks,
    "windows": _windows,
}
