"""The answers of all the videos in an output folder: two tables, and a page to browse them by."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.facts import Facts
from schemas.files import CACHE_FOLDER, Output, locked
from schemas.ledger import LEDGER_FOLDER
from stages.batch.register import read_register, readable, write_register
from stages.common.progress import log
from stages.common.tables.spreadsheet import write_csv
from stages.common.tracks.readings import Readings, gather_readings
from stages.common.tracks.summary import SUMMARY, summarise
from stages.pipeline import is_long, pictures_folder
from stages.render import clip_path, thumbnail_path

FILES = ("matches.parquet", "matches.csv", "index.html")
MATCHES = pa.schema(
    [
        pa.field("video", pa.string()),
        *SUMMARY.remove(7),
        pa.field("folder", pa.string()),
        SUMMARY.field("relevance"),
    ]
)
_PAGE = Path(__file__).with_name("index.html.jinja")


class Index:
    def __init__(self, output: Path) -> None:
        self._output = output
        self._table, self._csv, self._page = (Output(output / name) for name in FILES)

    @classmethod
    def update(cls, output: Path, answers: Sequence[Path]) -> None:
        """Take in these answers, each in place of its video's last one, and write the files."""
        register = output / LEDGER_FOLDER / "answers.json"
        with locked(output / CACHE_FOLDER / "index.lock", output):
            if (latest := read_register(register)) is None:
                latest = _latest_answers(output)
            latest |= {path.parent.relative_to(output).as_posix(): path.name for path in answers}
            write_register(register, latest)
            cls(output)._write([output / folder / name for folder, name in sorted(latest.items())])

    def _write(self, answers: Sequence[Path]) -> None:
        rows: list[dict[str, Any]] = []
        sentences: dict[str | None, list[dict[str, Any]]] = {}
        facts: list[Facts] = []
        for path in filter(Path.exists, answers):  # The user may have deleted a video's results.
            try:
                artifact = Artifact.open(path, "scores", "tracks")
                if "frames" not in artifact.facts:  # Or has put imported boxes in their place.
                    continue
                rows += self._rows(artifact)
                facts.append(artifact.facts)
                sentences |= {query: [] for query in artifact.facts.get("queries", [None])}
            except RmotError as error:
                log.warning("Left out of the index: %s", error)
        table = pa.Table.from_pylist(rows, MATCHES)
        with self._table.writing() as temporary, temporary.open("wb") as file:
            pq.write_table(table, file)
        with self._csv.writing() as temporary:
            write_csv(table, temporary)
        for row in rows:
            sentences[row["sentence"]].append(row)
        with self._page.writing() as temporary:
            temporary.write_text(_page(sentences, gather_readings(facts), len(answers)), "utf-8")

    def _rows(self, answer: Artifact) -> list[dict[str, Any]]:
        assert answer.source.path is not None
        pictures, long = pictures_folder(answer.path), is_long(answer)
        rows = summarise(answer).to_pylist()
        for row in rows:
            key = pictures, row["sentence"], row["track"]
            movie = self._link(clip_path(*key) if long else answer.path.with_suffix(".mp4"))
            row["video"] = _printable(os.path.relpath(answer.source.path, self._output.resolve()))
            row["folder"] = _printable(answer.path.parent.relative_to(self._output).as_posix())
            row["thumbnail"] = self._link(thumbnail_path(*key))
            row["movie"] = movie and (movie if long else f"{movie}#t={_offset(answer, row):.2f}")
        return rows

    def _link(self, file: Path) -> str | None:
        # "./" keeps a folder named like "javascript:" a path.
        relative = os.fsencode(file.relative_to(self._output).as_posix())
        return f"./{quote(relative)}" if file.exists() else None


def _latest_answers(output: Path) -> dict[str, str]:
    """What a damaged register held: of each folder's tracks and scores, those written last."""
    files = [*output.rglob("tracks.parquet"), *output.rglob("scores.parquet")]
    found = readable(sorted(files, key=lambda file: file.stat().st_mtime_ns))
    paths = (artifact.path for artifact in found if artifact.source.path)
    return {path.parent.relative_to(output).as_posix(): path.name for path in paths}


def _offset(answer: Artifact, row: dict[str, Any]) -> float:
    """Seconds into the drawn video, which starts where `--start` did."""
    start = answer.facts["frames"]["start"] / answer.source.rate
    time = row["first_frame"] / answer.source.rate if row["from"] is None else row["from"]
    return float(max(time - start, 0))


def _printable(name: str) -> str:
    """A file name as text, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def _page(
    sentences: dict[str | None, list[dict[str, Any]]], readings: dict[str, Readings], videos: int
) -> str:
    from jinja2 import Template

    template = Template(_PAGE.read_text("utf-8"), autoescape=True, trim_blocks=True)
    asked_first = dict(sorted(sentences.items(), key=lambda entry: entry[0] is None))
    return template.render(sentences=asked_first, readings=readings, videos=videos)
