"""Referrers that are trained: iKUN, and a product of attributes over geometry, motion and looks."""

import pkgutil
from collections.abc import Sequence

import pyarrow as pa

from schemas.errors import RmotError
from schemas.facts import Facts
from schemas.hashing import hash_file
from schemas.provenance import ModelRef
from stages.common.models.calibration import TRAINING
from stages.common.models.hub import model_ref
from stages.refer.base import Scorer
from stages.refer.checkpoint import DESIGNS, Checkpoint
from stages.refer.default import DefaultReferrer
from stages.refer.survey import Survey

_SCORERS = {
    "ikun": "stages.refer.ikun.scorer:scorer",
    "attributes": "stages.refer.attributes.product:scorer",
}
"""Functions of (checkpoint, survey, sentences). They are imported late, as iKUN needs torch."""


class TrainedReferrer:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, about = checkpoint, checkpoint.description
        own = ModelRef(checkpoint.path.name, hash_file(checkpoint.path))
        others = DefaultReferrer().models if about.design == "attributes" else ()
        self.models = list(dict.fromkeys([own, *frozen_models(checkpoint), *others]))
        self.facts: Facts = {"calibration": about.calibration}
        sentences, frequencies = list(about.frequencies), list(about.frequencies.values())
        self.sidecars = {TRAINING: pa.table({"sentence": sentences, "frequency": frequencies})}

    def scorer(self, survey: Survey, sentences: Sequence[str]) -> Scorer:
        scorer = pkgutil.resolve_name(_SCORERS[DESIGNS[self._checkpoint.description.design]])
        return scorer(self._checkpoint, survey, sentences)


def open_checkpoint(model: str) -> TrainedReferrer:
    """The referrer in a file of `rmot train refer`, or the shipped one of that name."""
    return TrainedReferrer(Checkpoint.open(model))


def frozen_models(checkpoint: Checkpoint) -> list[ModelRef]:
    """The models whose features the checkpoint reads, which must be those it was trained on."""
    trained_on = [ModelRef(*entry) for entry in checkpoint.description.encoders.items()]
    for model in trained_on:
        if model_ref(model.name) != model:
            raise RmotError(
                f"{model.name} has changed since {checkpoint.path} was trained on it. "
                "Put it back, or train again."
            )
    return trained_on
