"""What the functions of `import rmot` return. In a notebook, these show their pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from rmot import api
from schemas.artifact import Artifact, is_ours
from schemas.tables import SCHEMAS

if TYPE_CHECKING:
    from stages.batch import Outcome
    from stages.corrections.file import Correction


class Result(type(Path())):  # type: ignore[misc]
    """The path that a stage wrote. Give it to the next stage, or read its `table`."""

    @property
    def table(self) -> pa.Table:
        return Artifact.open(Path(self)).read()

    def _repr_png_(self) -> bytes | None:
        """A picture itself, or the first page of an artifact's contact sheet."""
        if self.suffix == ".png":
            return self.read_bytes()
        if not (self.is_file() and is_ours(self) and Artifact.open(Path(self)).kind in SCHEMAS):
            return None
        with TemporaryDirectory() as folder:
            return api.render(self, Path(folder, "sheet.png")).read_bytes()


@dataclass(frozen=True)
class Runs:
    """A folder of runs. Its tables are read from disk each time that they are asked for."""

    folder: Path
    outcomes: Sequence["Outcome"] = field(default=(), repr=False)
    """For each video of the `run` that returned this, its answers or its error."""

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def failed(self) -> dict[Path, str]:
        """The videos of that run that failed, each with the cause."""
        return {each.work.video: each.error for each in self.outcomes if each.error}

    @property
    def failure(self) -> str | None:
        """One line about `failed`; None if every video was run."""
        if len(self.outcomes) == 1 or not self.failed:
            return next(iter(self.failed.values()), None)
        some = f"{len(self.failed)} of {len(self.outcomes)}"
        return f"{some} videos failed. Mend them and run this again."

    @property
    def matches(self) -> pa.Table:
        """A row for each video, sentence and track that matches."""
        return self._read("matches.parquet")

    @property
    def spells(self) -> pa.Table:
        """A row for each unbroken time in which a track matches."""
        return self._read("spells.parquet")

    @property
    def asked(self) -> pa.Table:
        """A row for each video and sentence, matched or not."""
        return self._read("asked.parquet")

    @property
    def candidates(self) -> pa.Table:
        """The near misses: for each video and sentence, the likeliest tracks that do not match."""
        return self._read("candidates.parquet")

    def _read(self, name: str) -> pa.Table:
        with (self.folder / name).open("rb") as file:
            return pq.read_table(pa.py_buffer(file.read()))

    def boxes(self, sentence: str) -> pa.Table:
        """Every box that matches a sentence that was asked, with its `video` and `folder`."""
        from stages.search.boxes import matching_boxes

        return matching_boxes(self.folder, sentence)

    def tracks(self, folder: str | Path) -> pa.Table:
        """All the boxes in one video's folder, such as "may/a", also those of second looks."""
        from stages.search.boxes import all_boxes

        return pa.concat_tables(all_boxes(self.folder / folder)).sort_by("frame")

    def search(self, queries: Any = (), **keywords: Any) -> pa.Table:
        """`rmot.search` in this folder."""
        return api.search(self, queries, **keywords)

    def correct(
        self, folder: str | Path, query: str | None = None, **keywords: Any
    ) -> "Correction":
        """`rmot.correct` in one video's folder, such as "may/a"."""
        return api.correct(self.folder / folder, query, **keywords)

    def events(self, **keywords: Any) -> pa.Table:
        """`rmot.events` in this folder."""
        return api.events(self, **keywords)

    def count(self, **keywords: Any) -> pa.Table:
        """`rmot.count` in this folder."""
        return api.count(self, **keywords)

    def measure(self, **keywords: Any) -> pa.Table:
        """`rmot.measure` in this folder."""
        return api.measure(self, **keywords)

    def _repr_html_(self) -> str:
        from stages.search.boxes import gallery

        return gallery(self.folder)
