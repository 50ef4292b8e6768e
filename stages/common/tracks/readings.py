"""How sentences were read, gathered over the answers for several videos."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from schemas.facts import Facts


@dataclass
class Readings:
    """Of one sentence. Dictionaries stand for sets that keep their order."""

    texts: dict[str, None] = field(default_factory=dict)
    """Several, if the videos were asked with different referrers."""
    unjudged: dict[str, None] = field(default_factory=dict)
    """Each part that could not be judged in some video, with the reason."""


def gather_readings(answers: Iterable[Facts]) -> dict[str, Readings]:
    gathered: dict[str, Readings] = defaultdict(Readings)
    for facts in answers:
        # Imported scores have sentences, and no readings.
        pairs = zip(facts.get("queries", ()), facts.get("readings", ()), strict=False)
        for sentence, reading in pairs:
            gathered[sentence].texts[reading["text"]] = None
            gathered[sentence].unjudged |= dict.fromkeys(reading["unjudged"])
    return dict(gathered)
