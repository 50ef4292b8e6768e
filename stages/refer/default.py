"""The referrer that needs no training: it reads a sentence into parts, and measures each."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

import numpy as np
import pyarrow as pa

from schemas.facts import Facts
from schemas.hashing import hash_file
from schemas.provenance import ModelRef
from stages.common.boxes import Array
from stages.common.models.hub import MINILM, SIGLIP, model_ref
from stages.refer.base import Scorer, Tracks
from stages.refer.judging.advice import advise_on_kinds, advise_on_looks
from stages.refer.judging.judge import Judge
from stages.refer.judging.scene import Scene
from stages.refer.language import read
from stages.refer.language.tagger import WEIGHTS
from stages.refer.survey import Survey


class DefaultReferrer:
    facts = Facts()
    sidecars: Mapping[str, pa.Table] = MappingProxyType({})

    @cached_property
    def models(self) -> Sequence[ModelRef]:
        return model_ref(SIGLIP), model_ref(MINILM), ModelRef("rmot tagger", hash_file(WEIGHTS))

    def scorer(self, survey: Survey, sentences: Sequence[str]) -> Scorer:
        readings = read(sentences)
        advise_on_kinds(survey, sentences, readings)
        advise_on_looks(survey, readings)

        def score(tracks: Tracks) -> Array:
            judge = Judge(Scene(tracks))
            logits = np.empty((len(tracks.windows), len(sentences)), np.float32)
            for column, phrases in enumerate(readings):
                logits[:, column] = np.max([judge.phrase(phrase) for phrase in phrases], 0)
            return logits

        return score
