"""The `refer` stage: which tracks each sentence means, and when."""

import os
from dataclasses import dataclass
from pathlib import Path

from schemas.artifact import Artifact
from schemas.errors import UsageError
from schemas.job import Job
from stages.common.sentences import read_sentences
from stages.common.tracks.logits import Logits
from stages.refer.base import Referrer, Tracks
from stages.refer.survey import Survey

VERSION = 6


@dataclass(frozen=True)
class ReferSettings:
    queries: tuple[str, ...] = ()
    model: str | None = None
    """A checkpoint of `rmot train refer`, or `kitti`. The default needs no training."""


def refer(tracks: Path, output: Path, settings: ReferSettings) -> Path:
    """Score every track against every sentence, and write the tracks that match to `output`.

    Every (track, window, sentence) logit is kept beside it, as the `logits` sidecar.
    """
    queries = read_sentences(settings.queries)
    if not queries:
        raise UsageError('There is no sentence. Give one, as in -q "the red car".')
    parent = Artifact.open(tracks, "tracks")
    referrer = open_referrer(settings.model)
    job = Job("refer", VERSION, "scores", output, settings, parent=parent, models=referrer.models)
    if job.is_done():
        return output
    survey = Survey.of(parent, cache_folder(tracks, output))
    score = referrer.scorer(survey, queries)
    for sweep in survey.sweeps():
        logits = Logits(parent, queries, output.parent)
        for boxes in (Tracks(survey, stretch) for stretch in sweep):
            logits.add(boxes.windows[boxes.own], score(boxes)[boxes.own])
    return job.write(
        logits.score_rows(),
        facts={"queries": list(queries), **referrer.facts},
        sidecars={"logits": logits.logit_rows(), **referrer.sidecars},
    )


def cache_folder(tracks: Path, output: Path) -> Path:
    """Beside the tracks, where `track` has left most of what is needed, unless it is read-only."""
    return tracks.parent if os.access(tracks.parent, os.W_OK) else output.parent


def open_referrer(model: str | None) -> Referrer:
    if model is None:
        from stages.refer.default import DefaultReferrer

        return DefaultReferrer()
    from stages.refer.trained import open_checkpoint

    return open_checkpoint(model)
