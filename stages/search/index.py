"""For each video, an Arrow file with a row for each track: all that choosing among videos needs.

It is made from the description when that is new or has changed, and is read in place.
"""

import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.files import CACHE_FOLDER, atomic
from schemas.hashing import hash_file
from stages.common.boxes import Array
from stages.common.models.encoders import to_bytes
from stages.common.tracks.description import Description
from stages.refer.judging.contest import salience
from stages.refer.judging.looks import Looks
from stages.refer.judging.motions import MOTIONS
from stages.refer.judging.places import PLACES
from stages.refer.judging.scene import Scene
from stages.refer.language import tree

DESCRIBED = "described.parquet"
MEASURES: list[tree.Condition] = [
    *(tree.Motion(how) for how in get_args(tree.How) if how in MOTIONS),
    *map(tree.Place, get_args(tree.Where)),
]
"""The conditions whose best logit in each track is kept."""
_NAME = "search-1.arrow"
"""Raise the number when the columns change."""


@dataclass(frozen=True)
class Index:
    table: pa.Table

    @classmethod
    def of(cls, folder: Path) -> "Index":
        path, content = folder / CACHE_FOLDER / _NAME, hash_file(folder / DESCRIBED)
        with suppress(OSError, pa.ArrowException):
            with pa.memory_map(os.fsencode(path)) as file:
                stored = file.read_buffer()
            if stored[-8:].to_pybytes() == _seal(stored[:-8], content):
                return cls(pa.ipc.open_stream(stored[:-8]).read_all())
        table, sink = _indexed(folder), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        with suppress(PermissionError), atomic(path) as temporary:  # An archive may be read-only.
            written = sink.getvalue()
            temporary.write_bytes(written.to_pybytes() + _seal(written, content))
        return cls(table)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, name: str) -> Array:
        column = self.table[name].chunk(0)
        if pa.types.is_fixed_size_list(column.type):
            return column.values.to_numpy().reshape(len(column), -1)
        return column.to_numpy(zero_copy_only=False)

    def cosines(self, vectors: Array) -> Array:
        """Of each track's mean embedding with some unit vectors."""
        return self["looks"].astype(np.float32) @ vectors.T * self["scale"][:, None]


def _seal(content: pa.Buffer, source: str) -> bytes:
    """It differs if the file is damaged, or is of another description."""
    return b"%08x" % zlib.crc32(content, int(source[:8], 16))


def _indexed(folder: Path) -> pa.Table:
    description = Description.read(Artifact.open(folder / DESCRIBED, "described"), folder)
    table = description.tracks.select(["track_id", "label", "from", "to"])
    if not len(table):
        return table
    scene, pooled = Scene(description), Looks(description).pooled
    logits = [
        MOTIONS[each.how](scene) if isinstance(each, tree.Motion) else PLACES[each.where](scene)  # type: ignore[union-attr]
        for each in MEASURES
    ]
    columns = {
        "looks": to_bytes(pooled),
        "scale": np.abs(pooled).max(1) / np.float32(127),
        "measures": np.column_stack([*map(scene.best, logits)]).clip(-8, 8).astype(np.float16),
        "salience": salience(scene).astype(np.float32),
    }
    for name, values in columns.items():
        flat = pa.array(values.ravel())
        wide = pa.FixedSizeListArray.from_arrays(flat, values.shape[1]) if values.ndim > 1 else flat
        table = table.append_column(name, wide)
    return table.combine_chunks()
