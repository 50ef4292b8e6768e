"""The answers of all the videos in a folder of runs: three tables, and a page to browse them by."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.files import CACHE_FOLDER, Output, locked, report_damage, unless_locked
from schemas.provenance import ASSUMED_FPS
from stages.archive.answers import ANSWERS, PICTURES, Answer, Answers
from stages.archive.page import Section, link, write_page
from stages.archive.register import read_register
from stages.common.progress import log
from stages.common.site import Site, site_of
from stages.common.tables.spreadsheet import write_csv
from stages.common.tracks.summary import SUMMARY
from stages.common.wall_clock import CLOCK, Clock, clock_of
from stages.render import clip_path, thumbnail_path

FILES = ("matches.parquet", "matches.csv", "asked.parquet", "index.html")
_VIDEO, _FOLDER = (pa.field(name, pa.string()) for name in ("video", "folder"))
_MISSING = pa.field("missing", pa.bool_())
MATCHES = pa.schema(
    [_VIDEO, *SUMMARY.remove(7), _FOLDER, SUMMARY.field("relevance"), CLOCK, _MISSING]
)
ASKED = pa.schema(
    [
        *(_VIDEO, SUMMARY.field("sentence"), ("matches", pa.int64())),
        *(("reading", pa.string()), ("unjudged", pa.string()), _FOLDER, CLOCK, _MISSING),
    ]
)


@dataclass(frozen=True)
class Footage:
    """What the tables say of one video."""

    columns: dict[str, Any]
    clock: Clock | None

    @classmethod
    def of(cls, artifact: Artifact, runs: Path, site: Site | None = None) -> "Footage":
        video = artifact.source.path
        try:
            clock = clock_of(artifact, site_of(artifact, site))
        except RmotError:  # The mistake in its site.toml is reported where that is used.
            clock = None
        columns = {
            "video": video and _printable(os.path.relpath(video, runs.resolve())),
            "folder": _printable(artifact.path.parent.relative_to(runs).as_posix()),
            "missing": video is not None and not video.exists(),
        }
        return cls(columns, clock)

    def row(self, match: dict[str, Any]) -> dict[str, Any]:
        clock = self.clock.at(match["from"]) if self.clock and match["from"] is not None else None
        return match | self.columns | {"clock": clock}


def check_index(runs: Path) -> list[Output]:
    """Refuse to replace the user's files."""
    return [Output(runs / name) for name in FILES]


def update_index(runs: Path) -> None:
    with locked(runs / CACHE_FOLDER / "index.lock", runs):
        table, csv, asked_table, page = check_index(runs)
        sections: dict[str | None, Section] = {}
        asked, videos = [], 0
        for footage, answers in _videos(runs):
            videos += 1
            for answer in answers.answers.values():
                section = sections.setdefault(answer.sentence, Section())
                rows = [
                    footage.row(r) | _links(runs, answers.folder, answer, r) for r in answer.rows
                ]
                section.add(footage.columns, rows, answer.reading, answer.unjudged)
                asked += [_asked(footage, answer)] * (answer.sentence is not None)
        rows = [row for section in sections.values() for row in section.rows]
        rows.sort(key=lambda row: row["folder"])
        matches = pa.Table.from_pylist(rows, MATCHES)
        for file, content in ((table, matches), (asked_table, pa.Table.from_pylist(asked, ASKED))):
            with file.writing() as temporary, temporary.open("wb") as stream:
                pq.write_table(content, stream)
        with csv.writing() as temporary:
            write_csv(matches, temporary)
        with page.writing() as temporary:
            write_page(temporary, sections, videos, tables=True)


def load_answers(runs: Path, folder: Path) -> Answers:
    """From the folder's own file or, if that is damaged, from the tables."""
    if (answers := Answers.read(folder)) is None:
        report_damage(folder / ANSWERS)
        answers = Answers(folder, {each.sentence: each for each in _indexed(runs, folder)})
    return answers


def _videos(runs: Path) -> Iterator[tuple[Footage, Answers]]:
    for name in sorted(read_register(runs)):
        if not (folder := runs / name).is_dir():  # The user may have deleted a video's results.
            continue
        with unless_locked(folder / CACHE_FOLDER / "answers.lock") as free:
            answers = load_answers(runs, folder)
            if free:
                _catch_up(answers)
        if answers.answers and (artifact := next(_readable(folder), None)):
            yield Footage.of(artifact, runs), answers


def _catch_up(answers: Answers) -> None:
    """What a kill, `rmot refer` or an earlier release left in a folder."""
    folder = answers.folder
    try:
        answers.take_in_scores()
        if not (folder / ANSWERS).exists() and not answers.answers:
            answers.add(Artifact.open(folder / "tracks.parquet", "tracks"), drawn=True)
    except RmotError as error:
        if (folder / "scores.parquet").exists():
            log.warning("%s `rmot run` on its video makes it again.", error)
    if answers.answers:
        answers.write()


def _readable(folder: Path) -> Iterator[Artifact]:
    for name in ("described", "tracks", "scores", "detections"):
        with suppress(RmotError):
            yield Artifact.open(folder / f"{name}.parquet")


def _indexed(runs: Path, folder: Path) -> Iterable[Answer]:
    """A folder's answers, as the tables last had them."""
    name = _printable(folder.relative_to(runs).as_posix())
    with suppress(OSError, pa.ArrowException, KeyError):
        tables = (pq.read_table(pa.py_buffer((runs / FILES[n]).read_bytes())) for n in (2, 0))
        asked, rows = (table.filter(pc.field("folder") == name).to_pylist() for table in tables)
        return [
            Answer(
                each["sentence"],
                [
                    {n: r[n] for n in SUMMARY.names}
                    for r in rows
                    if r["sentence"] == each["sentence"]
                ],
                each["reading"],
                (each["unjudged"] or "").splitlines(),
            )
            for each in asked
        ]
    return []


def _asked(footage: Footage, answer: Answer) -> dict[str, Any]:
    return footage.columns | {
        "sentence": answer.sentence,
        "matches": len(answer.rows),
        "reading": answer.reading,
        "unjudged": "\n".join(answer.unjudged) or None,
        "clock": footage.clock and footage.clock.at(0),
    }


def _links(runs: Path, folder: Path, answer: Answer, row: dict[str, Any]) -> dict[str, str | None]:
    pictures = folder / ("tracks.matches" if answer.sentence is None else PICTURES)
    key = pictures, answer.sentence, row["track"]
    whole = answer.movie and link(
        runs, (folder if answer.sentence is None else pictures) / answer.movie
    )
    time = row["first_frame"] / ASSUMED_FPS if row["from"] is None else row["from"]
    return {
        "thumbnail": link(runs, thumbnail_path(*key)),
        "movie": f"{whole}#t={max(time - answer.movie_start, 0):.2f}"
        if whole
        else link(runs, clip_path(*key)),
    }


def _printable(name: str) -> str:
    """A file name as text, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")
