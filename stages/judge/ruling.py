"""From the features of a sentence's candidates to its answer, by six small networks.

"verdict" weighs each track among its rivals, and "review" weighs the likeliest again with the
verifier's answers. "anything" says whether the sentence means any of them. "phrase" corrects that
by the caption's embedding: some things are rare, and the models say yes to some words too readily.
"frame" corrects it by the verifier's state for the whole frame, which holds more than its yes or
no. "status" says whether the whole answer is right.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stages.common.boxes import Array
from stages.description.windows import sigmoid
from stages.judge.evidence import Features
from stages.judge.network import Networks

STEPS = "verdict", "review", "anything", "phrase", "frame", "status"
PROBES = "phrase", "frame"
"""The steps that are linear in one embedding, and see nothing else."""
CAPTION, FRAME = "caption's embedding", "frame's state"
_ANYTHING = -0.7
"""The log-odds that something fits, above which there is a match. Set by cross-validation, as are
all those below."""
_LEAST = -0.3
"""The log-odds below which only one track may match. A long video has many such."""
_TIE = 0.3
"""Logits. If anything fits, so do the tracks that are this near to the best."""
SURE_ODDS = 1.0
"""The log-odds of being right from which an answer is sure."""

Review = Callable[[Array], tuple[Array, Features]]
"""From the candidates' log-odds to the rows of those that were reviewed, and what was found."""


class Ruling(NamedTuple):
    logits: Array
    """For each candidate, above 0 if it matches."""
    chosen: Array
    """For each candidate, whether it matches if any does."""
    sureness: float
    """The log-odds that the answer is right."""
    steps: dict[str, tuple[Array, Features]]
    """The rows that each network weighed, and its input."""


def rule(
    networks: Networks, features: Features, sentence: Features, review: Review | None = None
) -> Ruling:
    """`features` has a row for each candidate, and `sentence` one row, and perhaps a `CAPTION`.

    A network that has not been fitted yet changes nothing.
    """
    steps: dict[str, tuple[Array, Features]] = {}
    caption = (sentence := dict(sentence)).pop(CAPTION, None)

    def weigh(step: str, rows: Array, chance: Array, given: Features) -> Array:
        if step not in PROBES:
            given = given | {name: x.repeat(len(chance)) for name, x in sentence.items()}
        steps[step] = rows, given | {"chance": chance}
        return networks[step](steps[step][1]) if step in networks else chance.copy()

    if not features:
        nothing = np.empty(0, int)
        return Ruling(np.empty(0), nothing, weigh("status", nothing, np.zeros(1), {})[0], steps)
    first = weigh("verdict", np.arange(len(features["own"])), features["own"], features)
    logits, (rows, found) = first.copy(), review(first) if review else (np.empty(0, int), {})
    frame = (found := dict(found)).pop(FRAME, None)
    if len(rows):
        logits[rows] = weigh("review", rows, first[rows], _taken(features, rows) | found)
    best = np.array([logits.argmax()])
    whole = _taken(features, best) | (_taken(found, rows == best) if best in rows else {})
    whole |= _row(
        verdict=first[best][0],
        expected=np.log(sigmoid(logits).sum().clip(0.01, 20)),
        hopefuls=np.log1p(min((logits > -1).sum(), 20)),
    )
    anything = weigh("anything", best, logits[best], whole)[0]
    for step, name, embeddings in zip(PROBES, (CAPTION, FRAME), (caption, frame), strict=True):
        if embeddings is not None:
            anything = weigh(step, best, np.array([anything]), {name: embeddings[:1]})[0]
    margins = logits - min(_threshold(logits), logits.max() - _TIE)
    lead = anything - _ANYTHING
    if lead > 0:
        final = np.where(margins > 0, margins * min(lead / margins.max(), 1), margins)
    else:
        final = margins - margins.max() + lead
    chance, doubts = _doubts(logits, final > 0, anything)
    sureness = weigh("status", best, chance, whole | doubts)[0]
    return Ruling(final, margins > 0, sureness, steps)


def _threshold(logits: Array) -> float:
    """The best expected F1 takes each track whose probability is over half of that F1."""
    chances = np.sort(sigmoid(logits))[::-1]
    half = (chances.cumsum() / (np.arange(1, len(chances) + 1) + chances.sum())).max()
    beyond = np.sort(logits[logits <= _LEAST])[:-1].max(initial=-np.inf)
    return max(np.log((half + 1e-9) / (1 - half)), beyond)


def _doubts(logits: Array, matches: Array, anything: float) -> tuple[Array, Features]:
    """The log-odds of a right answer if the networks so far were, and more features of that."""
    if not matches.any():
        return np.array([-anything]), _row(empty=1, empty_odds=-anything)
    chances = sigmoid(logits)
    f1 = 2 * chances[matches].sum() / (matches.sum() + chances.sum())
    return np.array([min(anything, 4)]), _row(
        matched=1,
        matched_odds=min(anything, 4),
        expected_f1=4 * (f1 - 0.7),
        matches=np.log(min(matches.sum(), 20)),
        weakest_match=min(logits[matches].min(), 3),
        best_miss=logits[~matches].max(initial=-4),
        top=logits.max(),
    )


def _row(**values: float) -> Features:
    return {name.replace("_", " "): np.array([value], float) for name, value in values.items()}


def _taken(features: Features, rows: Array) -> Features:
    return {name: values[rows] for name, values in features.items()}
