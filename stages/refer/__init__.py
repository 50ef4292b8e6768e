"""The `refer` stage: which tracks each sentence means, and when."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from schemas.errors import UsageError
from schemas.facts import Facts
from schemas.hashing import hash_value
from schemas.job import Job
from stages.clocks import clock_of
from stages.common.threads import blas_alone
from stages.corrections.answers import Guidance
from stages.description.logits import FOUND, Logits
from stages.language import Query
from stages.language.parsers import DEFAULT_PARSER, Questions
from stages.refer.base import Referrer
from stages.refer.guided import guided, unguided, with_decided
from stages.refer.inputs import missed_a_look, open_input
from stages.site import Site, site_as_drawn
from stages.site.finding import site_fact

VERSION = 22


@dataclass(frozen=True)
class ReferSettings:
    queries: tuple[str | Query, ...] = ()
    """Sentences, and readings that need no parser."""
    model: str | None = None
    """A checkpoint of `rmot train refer`, or `kitti`. The default suits any footage."""
    site: Site | None = None
    """By default, the one that `run` used for the video, or the `site.toml` that lies with it."""
    parser: str | None = None
    """Another package's parser, in place of rmot's grammar."""
    verifier: str | None = None
    """A model's name or a server's URL, for second opinions in place of BLIP."""


@dataclass(frozen=True)
class _Recipe(ReferSettings):
    given: tuple[str, ...] = ()
    """The sentences whose readings were given."""
    clock: str | None = None
    """When the video begins by the clock, which may depend on this machine's time zone."""
    guidance: str | None = None
    """A hash of what people have said that bears on the sentences."""


@blas_alone()
def refer(tracks: Path, output: Path, settings: ReferSettings) -> Path:
    """Score every track against every sentence, and write the tracks that match to `output`.

    `tracks` is what `describe` wrote, or tracks, which are then described first. Every (track,
    window, sentence) logit is kept beside the output, as the `logits` sidecar. The answers obey
    the corrections that lie with the tracks, and what was taught in their folder of runs.
    """
    questions = Questions(settings.queries, settings.parser)
    if not (queries := questions.sentences):
        raise UsageError('There is no sentence. Give one, as in -q "the red car".')
    referrer = open_referrer(settings)
    given = open_input(tracks, output)
    drawn = site_as_drawn(given.tracks, settings.site)
    site = drawn.scaled_to(given.tracks.source.width, given.tracks.source.height)
    clock, guidance = clock_of(given.tracks, site), Guidance(given.tracks, given=questions.given)
    said = {sentence: own for sentence in queries if (own := guidance.revision(sentence))}
    chosen: dict[str, Any] = vars(settings) | {"queries": queries, "site": site or None}
    chosen |= {"given": (*questions.given,), "guidance": hash_value(said) if said else None}
    recipe = _Recipe(**chosen, clock=str(clock.at(0)) if clock else None)
    job = Job(
        "refer", VERSION, "scores", output, recipe, parent=given.parent, models=referrer.models
    )
    if not missed_a_look(output) and job.is_done():
        return output
    description = given.description()
    if said:
        asked = [
            *dict.fromkeys(each for sentence in queries for each in guidance.to_judge(sentence))
        ]
        referrer = open_referrer(
            replace(settings, queries=tuple(questions.given.get(each, each) for each in asked))
        )
        answers = referrer.answer(description, given.tracks, asked, site)
        answers = guided(answers, asked, description, guidance, queries)
    else:
        answers = unguided(referrer.answer(description, given.tracks, queries, site), description)
    logits = Logits(answers.windows, queries, output.parent)
    for number, values in enumerate(answers.logits):
        logits.put(number, values)
    facts = referrer.facts | Facts(queries=list(queries), readings=answers.readings)
    if site:
        facts["site"] = site_fact(drawn, output.parent)
    sidecars = {"logits": logits.logit_rows(), **referrer.sidecars, **answers.found}
    rows = logits.score_rows(given.tracks, answers.found.get(FOUND))
    return job.write(with_decided(rows, guidance, queries), facts=facts, sidecars=sidecars)


def open_referrer(settings: ReferSettings) -> Referrer:
    questions = Questions(settings.queries, settings.parser)
    if settings.model is None:
        from stages.refer.default import DefaultReferrer

        return DefaultReferrer(questions, settings.verifier)
    if questions.given or questions.name != DEFAULT_PARSER:
        raise UsageError(
            "A trained referrer reads sentences itself. Give it plain ones, and no parser."
        )
    from stages.refer.trained import TrainedReferrer

    return TrainedReferrer(settings.model, settings.verifier)
