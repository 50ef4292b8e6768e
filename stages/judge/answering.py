"""From a subject to its verdict, so that a further condition does not make a poor track the best.

Candidates are weighed against each other. If a place or a motion ruled out the true one first, the
likeliest of the rest would often match in its stead.
"""

from dataclasses import replace
from functools import partial

from stages.common.boxes import Array
from stages.judge.evidence import Evidence, all_of
from stages.judge.judge import Judge, is_comparative
from stages.judge.verdict import Verdict, decide, unreviewed
from stages.language import tree
from stages.language.tree import Subject, own_nodes

Parts = list[tuple[str, Evidence]]
_DESCRIPTIVE = tree.Motion("still"), tree.Motion("moving")
"""Boxes settle these, and yet they tell which thing is meant: "the parked white car"."""
_LOOKS = tree.Colour, tree.Has, tree.Look, tree.Is, tree.Not, tree.And, tree.Or
_NARROWING = tree.Place, tree.Motion, tree.Relation, tree.During, tree.Rank


def answer(judge: Judge, subject: Subject, exact: bool, words: str) -> tuple[Parts, Verdict]:
    """With `exact`, what boxes settle picks among the matches of the rest."""
    settled, described = judge.divided(subject) if exact else (Subject(subject.noun), subject)
    asked, limits = subject, Parts()
    motions = [each for each in settled.conditions if each in _DESCRIPTIVE]
    if settled.conditions and described.conditions and not is_comparative(described):
        (_, noun), limit = judge.parts(settled)
        if ((noun.gate > 0) & (limit[1].gate > 0)).any():
            asked, limits = replace(subject, conditions=(*motions, *described.conditions)), [limit]
    parts = judge.parts(asked)
    verdict = decide(
        judge.leaves,
        described,
        all_of([part for _, part in parts]),
        is_settled=exact and not any(part.terms for _, part in parts[1:]),
        words=words,
        limit=limits[0][1] if limits else None,
        by_looks=partial(_by_looks, judge, asked),
    )
    return [parts[0], *limits, *parts[1 + bool(limits and motions) :]], verdict


def _by_looks(judge: Judge, subject: Subject) -> Array | None:
    """Each track's logit for the subject's looks alone, if it has both looks and geometry."""
    looks = [c for c in subject.conditions if all(isinstance(n, _LOOKS) for n in own_nodes(c))]
    nodes = (node for condition in subject.conditions for node in own_nodes(condition))
    if not (looks and any(isinstance(node, _NARROWING) for node in nodes)):
        return None
    alone = replace(subject, conditions=tuple(looks))
    return unreviewed(judge.leaves, alone, judge.whole(alone))
