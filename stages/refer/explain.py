"""`--explain`: the default referrer's reasons."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from schemas.artifact import Artifact
from stages.common.site import site_of
from stages.refer.inputs import open_input
from stages.refer.inquiry import Inquiry
from stages.refer.judging.explanation import Explanation
from stages.refer.judging.looks import Looks
from stages.refer.language import read, spell


def explain(tracks: Path, output: Path, sentences: Sequence[str]) -> Iterator[Explanation]:
    """Explain what `refer` does on the way from `tracks` to `output`."""
    given = open_input(tracks, output)
    site = site_of(Artifact.open(output))
    inquiry = Inquiry(Looks(given.description()), given.tracks, read(sentences, site), site=site)
    scene, found = inquiry.leaves.scene, inquiry.leaves.found
    for query in inquiry.queries:
        for subject, parts, verdict in inquiry.judge(query)[0]:
            yield Explanation.of(scene, query.sentence, spell(subject), parts, verdict, found)
