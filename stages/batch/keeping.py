"""Running one video, and adding its answers to those that it has given before."""

import shutil
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.files import CACHE_FOLDER
from schemas.hashing import hash_file
from stages.archive.answers import PICTURES, Answer, Answers, basis, held
from stages.archive.index import load_answers
from stages.common.progress import log
from stages.common.site import site_of
from stages.common.tracks.description import DESCRIBED
from stages.common.wall_clock import clock_of
from stages.pipeline import RunSettings, is_long, run
from stages.refer import ReferSettings, refer
from stages.render import RenderSettings, render, thumbnails
from stages.search.index import Index


def run_and_keep(
    video: Path, runs: Path, folder: Path, settings: RunSettings
) -> tuple[Path, list[Answer]]:
    """Gives the artifact and the answers of this command: the next may replace the artifact."""
    with held(folder):
        answers = load_answers(runs, folder)
        with suppress(RmotError):  # Scores that are damaged are about to be made again.
            if answers.take_in_scores() and answers.answers.keys() - set(settings.refer.queries):
                answers.write()
        artifact = Artifact.open(run(video, folder, settings))
        given = answers.add(artifact, drawn=settings.render)
        _ask_again(answers, settings)
        answers.write()
        Index(folder).update()
        return artifact.path, given


def _ask_again(answers: Answers, settings: RunSettings) -> None:
    """The sentences whose answers are of other footage or tracks, or of another site."""
    described, scratch = (
        answers.folder / DESCRIBED,
        answers.folder / CACHE_FOLDER / "again",
    )
    site = site_of(artifact := Artifact.open(described))
    clock = clock_of(artifact, site)
    now = basis(hash_file(described), site.tables(), str(clock.at(0)) if clock else None)
    outdated = defaultdict[str | None, list[str]](list)
    for answer in answers.answers.values():
        if answer.sentence is not None and answer.basis != now:
            outdated[answer.referrer].append(answer.sentence)
    for referrer, sentences in outdated.items():
        try:
            scores = refer(
                described, scratch / "again.parquet", ReferSettings(tuple(sentences), referrer)
            )
        except RmotError as error:
            log.warning("%s Answers from %s are left as they were.", error, referrer or "before")
            continue
        answers.add(artifact := Artifact.open(scores), drawn=False)
        if settings.render:
            pictures, movie = answers.folder / PICTURES, answers.answers[sentences[0]].movie
            thumbnails(scores, pictures, others=True)
            if is_long(artifact):
                render(
                    scores,
                    pictures,
                    RenderSettings(True, others=True, clip_seconds=settings.clip_seconds),
                )
            else:
                render(scores, pictures / str(movie))
    shutil.rmtree(scratch, ignore_errors=True)
