"""A second opinion on the few tracks that are in doubt, from the default verifier.

It tells near misses apart ("falling off a horse", "riding a horse") better than captions do, but
takes most of a second to load, and a twentieth for a picture.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stages.common.boxes import Array
from stages.judge import questions
from stages.judge.evidence import Evidence, Features, Question
from stages.judge.leaves import Leaves
from stages.judge.ruling import FRAME
from stages.language.tree import Subject
from stages.models.verifier import VisualQuestion, verify

_DOUBT = 3.5
"""Logits. A track is in doubt if it is neither this far below even odds, nor below the best."""
_TRACKS, _FEW = 6, 3
"""The most that are reviewed for one sentence in one video. With under the second number, the
likeliest gets a second view."""
_SETTLED = {"named", "sex", "colour", "scenery"}
"""Topics on which the verifier adds little. They are asked about only in a close call."""
_CLOSE_CALL = -2.5, 0.5
"""The best track's log-odds between which looks alone leave it open whether anything fits."""
_ANSWERS = -6.0, 4.0
"""The log-odds beyond which an answer says no more."""
_IN_FRAME = "answer on the frame"


class Asked(NamedTuple):
    question: Question
    sign: int
    """1 if a yes speaks for the track, and -1 if a no does."""
    views: list[int]
    """The track's views, those that would show it best first."""


def review(
    leaves: Leaves, subject: Subject, evidence: Evidence, tracks: Array, peaks: Array, logits: Array
) -> tuple[Array, Features]:
    """The rows of the `tracks` that were reviewed, and the features of their answers."""
    doubtful = (logits > max(logits.max(), 0) - _DOUBT) & leaves.looks.seen[tracks]
    order = np.flatnonzero(doubtful)[np.argsort(-logits[doubtful], kind="stable")][:_TRACKS]
    # Pictures cannot end a doubt that comes from boxes. Only their terms have a "hold".
    is_close = _CLOSE_CALL[0] < logits.max() < _CLOSE_CALL[1]
    is_clear = not is_close or any("hold" in term.features for term in evidence.terms)
    asked = {
        row: _asked(leaves, subject, evidence, tracks[row], peaks[row], is_clear) for row in order
    }
    plan = {
        row: [a._replace(views=a.views[: 1 + (row == order[0] and len(order) < _FEW)]) for a in own]
        for row, own in asked.items()
        if own
    }
    if not plan:
        return np.empty(0, int), {}
    pairs = [(a.question.text, view) for own in plan.values() for a in own for view in a.views]
    answers, each = _answers(leaves, pairs), list[list[float]]()
    in_frame = _in_frame(leaves, subject, pairs[0][1]) if pairs else {_IN_FRAME: _ANSWERS[1] / 2}
    features = {name: np.repeat([value], len(plan), 0) for name, value in in_frame.items()}
    for row, own in enumerate(plan.values()):
        each.append([])
        for question, sign, views in own:
            said = [sign * answers[question.text, view] for view in views]
            # An optimistic review shows no picture.
            each[-1].append(np.clip(said or np.inf, *_ANSWERS).mean() / 2)
            for name, value in (("answer", each[-1][-1]), ("questions", 1)):
                features.setdefault(f"{name} on {question.topic}", np.zeros(len(plan)))[row] += (
                    value
                )
    means = np.array([np.mean(own) for own in each])
    return np.array(list(plan)), features | {
        "reviewed": np.ones(len(plan)),
        "mean answer": means,
        "worst answer": np.array([min(own) for own in each]),
        "answer behind": means - means.max(),
        "answer above": means - means.mean(),
    }


def _asked(
    leaves: Leaves, subject: Subject, evidence: Evidence, track: int, peak: int, is_clear: bool
) -> list[Asked]:
    terms = (term for term in evidence.terms if term.rows[peak] >= 0)
    parts = {q.text: (q, term.sign) for term in terms for q in term.questions}.values()
    own = [(q, sign) for q, sign in parts if q.topic not in _SETTLED]
    if not own and is_clear:
        return []
    if whole := questions.whole(subject):
        own.append((whole, 1))
    own = own or [(q, sign) for q, sign in parts if sign > 0]
    if leaves.optimistic:
        return [Asked(question, sign, []) for question, sign in own]
    timings = [q.timing for q, sign in own if q.timing is not None and sign > 0]
    usual = best_views(leaves, track, timings[0] if timings else None)
    return [
        Asked(q, sign, usual if q.timing is None else best_views(leaves, track, q.timing))
        for q, sign in own
    ]


def best_views(leaves: Leaves, track: int, timing: Array | None) -> list[int]:
    """By how clear they are, and how well they show the moment."""
    looks, windows = leaves.looks, leaves.scene.windows
    views = np.flatnonzero(looks.owners == track)
    merit = np.log(leaves.scene.description.views["clarity"].to_numpy()[views] + 1)
    if timing is not None:
        own = leaves.scene.owners == track
        merit += np.interp(looks.frames[views], windows.middles[own], timing[own])
    return views[np.argsort(-merit, kind="stable")].tolist()


def _answers(leaves: Leaves, pairs: Sequence[tuple[str, int]]) -> dict[tuple[str, int], float]:
    """The verifier's log-odds for each question about a view."""
    if not pairs:
        return {}
    description = leaves.scene.description
    texts, views = zip(*pairs, strict=True)
    jpegs = description.jpegs(np.array(views))
    asked = [VisualQuestion(text, (jpeg,)) for text, jpeg in zip(texts, jpegs, strict=True)]
    return dict(zip(pairs, verify(None, asked, description.folder).tolist(), strict=True))


def _in_frame(leaves: Leaves, subject: Subject, view: int) -> dict[str, float | Array]:
    """Features of the whole frame that is nearest to a view: surroundings are in no crop."""
    from stages.models.blip import answer_with_state

    description = leaves.scene.description
    for jpeg in filter(None, description.stills_near([leaves.looks.frames[view]])):
        said, state = answer_with_state(questions.anywhere(subject), jpeg, description.folder)
        return {_IN_FRAME: np.clip(said, *_ANSWERS) / 2, FRAME: state}
    return {}
