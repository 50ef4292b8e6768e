"""The default referrer: it reads a sentence into a tree, and weighs the evidence for each part."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.facts import Facts, Reading
from schemas.hashing import hash_file, hash_value
from schemas.provenance import ModelRef
from stages.common.boxes import Array
from stages.common.models.hub import BLIP, OWL, SIGLIP, model_ref
from stages.common.site import Site
from stages.common.tracks.description import Description
from stages.refer import language
from stages.refer.base import Answers
from stages.refer.judging.captions import RIVALS
from stages.refer.judging.evidence import WEIGHTS


class DefaultReferrer:
    facts = Facts()
    sidecars: Mapping[str, pa.Table] = MappingProxyType({})

    @cached_property
    def models(self) -> Sequence[ModelRef]:
        judge = ModelRef("rmot/judge", hash_value([hash_file(WEIGHTS), hash_file(RIVALS)]))
        return (
            model_ref(SIGLIP),
            model_ref(OWL),
            model_ref(BLIP),
            ModelRef("rmot/reader", language.revision()),
            judge,
        )

    def answer(
        self, description: Description, tracks: Artifact, sentences: Sequence[str], site: Site
    ) -> Answers:
        from stages.refer.inquiry import Inquiry  # Scores that are up to date need none of SciPy.
        from stages.refer.judging.looks import Looks

        inquiry = Inquiry(Looks(description), tracks, language.read(sentences, site), site=site)
        readings: list[Reading] = []

        def logits() -> Iterator[Array]:
            for query in inquiry.queries:
                judged, unjudged = inquiry.judge(query)
                text, tree = language.spell(query), language.to_json(query)
                readings.append(Reading(text=text, tree=tree, unjudged=unjudged))
                yield np.max([each.verdict.logits for each in judged], 0)

        return Answers(inquiry.leaves.scene.windows, logits(), readings, inquiry.found)
