"""Every answer that one video has given. `scores.parquet` holds only the last command's."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.files import CACHE_FOLDER, Output, locked, written_by_rmot
from schemas.hashing import hash_file, hash_value
from schemas.overrides import overrides
from stages.common.tracks.summary import summarise
from stages.render import pictures_of, remove_pictures

ANSWERS, PICTURES = "answers.json", "scores.matches"
_FORMAT = 1


@dataclass(frozen=True)
class Answer:
    sentence: str | None
    """None stands for everything that was tracked."""
    rows: list[dict[str, Any]]
    """`summarise`'s."""
    reading: str | None = None
    unjudged: list[str] = field(default_factory=list)
    referrer: str | None = None
    basis: str = ""
    movie: str | None = None
    """The name, among the pictures, of the video that shows it, if that was drawn."""
    movie_start: float = 0
    """The seconds into the footage at which that begins."""


def basis(description: str, site: dict[str, Any], clock: str | None) -> str:
    """A hash of what an answer is about: the description's hash, the site's tables, the clock."""
    return hash_value([description, site, clock])


def answers_in(artifact: Artifact) -> list[Answer]:
    """Those of scores, or the one of tracks."""
    facts, rows = artifact.facts, summarise(artifact).to_pylist()
    movie = "tracks.mp4" if artifact.kind == "tracks" else f"{hash_file(artifact.path)[:16]}.mp4"
    start = facts["frames"]["start"] / artifact.source.rate if "frames" in facts else 0
    if artifact.kind == "tracks":
        return [Answer(None, rows, movie=movie, movie_start=start)]
    step, readings = artifact.provenance.steps[-1], facts.get("readings", [])
    site, clock = facts.get("site", {}).get("tables", {}), step.parameters.get("clock")
    own = {sentence: list[dict[str, Any]]() for sentence in facts.get("queries", ())}
    for row in rows:
        own.setdefault(row["sentence"], []).append(row)
    return [
        Answer(
            sentence,
            own[sentence],
            readings[n]["text"] if readings else None,
            readings[n]["unjudged"] if readings else [],
            step.parameters.get("model"),
            basis(step.inputs[0].hash if step.inputs else "", site, clock),
            movie,
            start,
        )
        for n, sentence in enumerate(own)
    ]


def held(folder: Path) -> AbstractContextManager[None]:
    """Hold this while changing a video's answers."""
    return locked(folder / CACHE_FOLDER / "answers.lock", folder)


@dataclass
class Answers:
    folder: Path
    answers: dict[str | None, Answer] = field(default_factory=dict)
    scores: str | None = None
    """The hash of the last `scores.parquet` that was taken in."""

    @classmethod
    def read(cls, folder: Path) -> "Answers | None":
        """None if the file is damaged."""
        if not (path := folder / ANSWERS).exists():
            return cls(folder)
        with suppress(ValueError, KeyError, TypeError):
            if (fields := json.loads(path.read_bytes()))["format"] > _FORMAT:
                raise RmotError(f"{path} was written by a newer rmot. Upgrade rmot to read it.")
            answers = {each["sentence"]: Answer(**each) for each in fields["answers"]}
            return cls(folder, answers, fields["scores"])
        return None

    def write(self) -> None:
        """Then the pictures that no answer has are removed."""
        answers = [asdict(answer) for answer in self.answers.values()]
        text = json.dumps({"format": _FORMAT, "scores": self.scores, "answers": answers})
        with overrides(force=True):
            file = Output(self.folder / ANSWERS, recipe=text)
        if not file.is_done():
            with file.writing() as temporary:
                temporary.write_text(text)
            self._tidy()

    def take_in_scores(self) -> bool:
        """Take in a `scores.parquet` that `rmot refer` or an earlier release wrote. Say if so."""
        path = self.folder / "scores.parquet"
        if not path.exists() or hash_file(path) == self.scores:
            return False
        if "frames" not in (scores := Artifact.open(path, "scores")).facts:
            return False  # The user has put imported boxes in its place.
        movie = path.with_suffix(".mp4")
        self.add(scores, drawn=movie.exists() and movie.stat().st_mtime >= path.stat().st_mtime)
        return True

    def add(self, artifact: Artifact, *, drawn: bool) -> list[Answer]:
        """Each of its answers replaces the one to the same sentence."""
        given = answers_in(artifact)
        self.answers.pop(None, None)
        for answer in given:
            earlier = self.answers.get(answer.sentence)
            if (
                earlier
                and not drawn
                and (earlier.rows, earlier.basis) == (answer.rows, answer.basis)
            ):
                answer = replace(answer, movie=earlier.movie)
            elif earlier and not drawn:
                remove_pictures(pictures_of(self.folder / PICTURES, answer.sentence))
            self.answers[answer.sentence] = answer
        if artifact.path.name == "scores.parquet":
            self.scores = hash_file(artifact.path)
            if drawn and written_by_rmot(movie := artifact.path.with_suffix(".mp4")):
                _keep(movie, self.folder / PICTURES / str(given[0].movie))
        return given

    def forget(self, sentences: Iterable[str | None]) -> None:
        for sentence in sentences:
            if self.answers.pop(sentence, None):
                remove_pictures(pictures_of(self.folder / PICTURES, sentence))

    def _tidy(self) -> None:
        movies = {answer.movie for answer in self.answers.values()}
        kept = (self.folder / PICTURES).glob(f"{'[0-9a-f]' * 16}.mp4")
        remove_pictures(path for path in kept if path.name not in movies)


def _keep(movie: Path, path: Path) -> None:
    """The next command draws over `scores.mp4`, so this one's gets a second name."""
    if not (kept := Output(path, recipe=hash_file(movie))).is_done():
        with kept.writing() as temporary:
            try:
                os.link(movie, temporary)
            except OSError:  # FAT and some shares have no links.
                shutil.copyfile(movie, temporary)
