"""Reading artifacts."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from schemas import limits
from schemas.errors import RmotError
from schemas.facts import Facts
from schemas.hashing import hash_file
from schemas.overrides import current
from schemas.paths import is_writable
from schemas.provenance import METADATA_KEY, Provenance, Source
from schemas.record import Record
from schemas.tables import MADE_BY, SCHEMAS


@dataclass(frozen=True)
class Artifact:
    """A Parquet file that rmot wrote. Opening it reads only its metadata."""

    path: Path
    provenance: Provenance
    schema: pa.Schema
    rows: int
    derivation: str = field(default="", kw_only=True)
    """If its rows are worked out from the file's, a hash of all else that decides them."""

    @classmethod
    def open(cls, path: Path, *kinds: str) -> "Artifact":
        """Open `path`, which must be one of `kinds` if any are given."""
        if not path.is_file():
            problem = "is a folder" if path.is_dir() else "does not exist"
            raise RmotError(f"{path} {problem}. Give the path of a .parquet file that rmot wrote.")
        with _parquet(path) as file:
            text = (file.metadata.metadata or {}).get(METADATA_KEY)
            schema, rows = file.schema_arrow.remove_metadata(), file.metadata.num_rows
        if text is None:
            raise RmotError(f"{path} was not written by rmot. Bring boxes in with `rmot import`.")
        try:
            provenance = Provenance.from_json(text, path)
        except (ValueError, KeyError, TypeError) as error:
            raise RmotError(f"{path} has damaged metadata. Run its stage again.") from error
        provenance = replace(provenance, source=Record.read(path.parent).locate(provenance.source))
        if moved := current().video:
            provenance = replace(provenance, source=replace(provenance.source, path=moved))
        artifact = cls(path, provenance, schema, rows)
        artifact._check(kinds)
        return artifact

    def _check(self, kinds: Sequence[str]) -> None:
        if kinds and self.kind not in kinds:
            raise RmotError(
                f"{self.path} holds {self.kind}, not {' or '.join(kinds)}. "
                f"Give the file that `rmot {MADE_BY.get(kinds[0], 'run')}` writes."
            )
        if self.rows > limits.ROWS:
            raise RmotError(f"{self.path} has over {limits.ROWS:,} rows. Split the video.")
        for name in SCHEMAS.get(self.kind, pa.schema([])).names:
            if name not in self.schema.names:
                raise RmotError(f"{self.path} has lost its `{name}` column. Run its stage again.")

    @property
    def kind(self) -> str:
        return self.provenance.kind

    @property
    def source(self) -> Source:
        return self.provenance.source

    @property
    def facts(self) -> Facts:
        return self.provenance.facts

    def cache_folder(self, output: Path) -> Path:
        """Beside this artifact, where earlier stages left their work, unless that is read-only."""
        return self.path.parent if is_writable(self.path.parent) else output.parent

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        with _parquet(self.path) as file:
            return file.read(columns).replace_schema_metadata()

    def chunks(self, columns: Sequence[str] | None = None, rows: int = 16384) -> Iterator[pa.Table]:
        """Yield the rows in order, about `rows` at a time, never splitting a frame.

        `columns` must include `frame`. An empty artifact yields one empty table.
        """
        held = self.schema.empty_table().select(columns or self.schema.names)
        with _parquet(self.path) as file:
            for batch in _batches(file, rows, columns):
                held = pa.concat_tables([held, pa.table(batch).cast(held.schema)])
                frames = held["frame"].to_numpy()
                if (np.diff(frames) < 0).any():
                    raise RmotError(f"{self.path} is not in order of `frame`. Sort its rows by it.")
                if whole := int(np.searchsorted(frames, frames[-1])):
                    yield held.slice(0, whole)
                    held = held.slice(whole)
        yield held

    def sidecar(self, name: str) -> pa.Table:
        """Read a table kept beside this artifact or one of its ancestors."""
        return pa.concat_tables(self.sidecar_chunks(name)).combine_chunks()

    def sidecar_chunks(self, name: str, rows: int = 16384) -> Iterator[pa.Table]:
        """The same, some rows at a time. The first table is empty."""
        reference = self.provenance.sidecars.get(name)
        if reference is None:
            raise RmotError(f"{self.path} has no {name}. See `rmot show` for what it holds.")
        if not reference.path.is_file() or hash_file(reference.path) != reference.hash:
            raise RmotError(
                f"{reference.path} is missing or has changed since {self.path} was made. "
                "Put it back, or run the stages again."
            )
        with _parquet(reference.path) as file:
            yield file.schema_arrow.remove_metadata().empty_table()
            yield from (pa.table(some).replace_schema_metadata() for some in _batches(file, rows))


def is_ours(path: Path) -> bool:
    """Whether `path` is an artifact or a sidecar."""
    try:
        with _parquet(path) as file:
            return METADATA_KEY in (file.metadata.metadata or {})
    except RmotError:
        return False


def has_arrow_schema(path: Path) -> bool:
    """pyarrow, pandas and Polars store one by default, and rmot does not."""
    with _parquet(path) as file:
        return b"ARROW:schema" in (file.metadata.metadata or {})


def is_parquet(path: Path) -> bool:
    """Whether `path` has a Parquet file's footer, whoever wrote it."""
    try:
        with _parquet(path):
            return True
    except RmotError:
        return False


def is_readable(path: Path) -> bool:
    """Whether every page of a Parquet file can be read, and has the checksum that it states."""
    try:
        with _parquet(path) as file:
            return sum(map(len, _batches(file, 16384))) == file.metadata.num_rows
    except RmotError:
        return False


def _batches(
    file: pq.ParquetFile, rows: int, columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    # Each thread would keep memory of its own, and saves no time on so few rows.
    return file.iter_batches(rows, columns=columns, use_threads=False)


@contextmanager
def _parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # Not a Python file: Arrow's threads may still hold one at exit, which aborts the process.
        with pa.OSFile(os.fsencode(path)) as stream:
            yield pq.ParquetFile(stream, page_checksum_verification=True)
    except PermissionError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise RmotError(
            f"{path} is not a whole Parquet file. Give a .parquet file that rmot wrote, or run "
            "its stage again if it is damaged."
        ) from error
