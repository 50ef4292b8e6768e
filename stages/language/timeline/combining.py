"""Joining a sentence's clauses: their order, their logic, and other objects' events."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from stages.language.grammar.logic import all_of, any_of
from stages.language.timeline.clause import PLAIN_JOINTS, SUBORDINATE, Clause
from stages.language.timeline.ellipsis import completed
from stages.language.timeline.meaning import meaning
from stages.language.tree import (
    Always,
    Condition,
    During,
    Each,
    Not,
    Rank,
    Relation,
    Then,
    Unjudged,
)

_UNCLEAR_ORDER = "Say what happens first, and what happens then."
_ORDINALS = Rank("first"), Rank("last"), Rank("first", 2, 2)


def combined(clauses: Sequence[Clause]) -> list[Condition]:
    """The conditions on the sentence's subject."""
    own = _with_other_objects(completed(clauses))
    if len(own) > 1:
        _settle_order(own)
    elif own[0].within and len(own[0].places) > 1:
        return [
            replace(c, within=own[0].within) if isinstance(c, Then) else c
            for c in meaning(own[0], False)
        ]
    elif own[0].within:
        own[0].conditions.append(During(None, own[0].within))
    # Each sequence is a list of steps, and each step a list of conditions that hold together.
    sequences: list[list[list[Condition]]] = []
    ranks, gaps, at = list[Condition](), dict[int, float](), 0
    for clause, following in pairwise([*own, Clause()]):
        step = meaning(clause, bool({clause.joint, following.joint} & {"then", "after", "before"}))
        ranks += [each for each in step if isinstance(each, Rank)]
        if not (step := [each for each in step if each not in ranks]):
            continue
        if not sequences or clause.joint in PLAIN_JOINTS:
            sequences.append([step])
            at = 0
        elif clause.joint == "or":
            sequences[-1][at] = [any_of([all_of(sequences[-1][at]), all_of(step)])]
        elif clause.joint == "while":
            sequences[-1][at] += step
        else:
            at = len(sequences[-1]) if clause.joint == "before" else at + (clause.joint == "then")
            sequences[-1].insert(at, step)
            gaps |= {len(sequences) - 1: clause.within} if clause.within else {}
    parts = [_in_order(steps, gaps.get(number)) for number, steps in enumerate(sequences)]
    lasting = [part for part in parts if isinstance(part[0], Always | Not)]
    unique = (part for n, part in enumerate(parts) if part not in (*lasting, *parts[:n]))
    if len(happening := list(unique)) > 1:
        happening = [[Each(tuple(map(all_of, happening)))]]
    return [*(each for part in (*happening, *lasting) for each in part), *ranks]


def _in_order(steps: list[list[Condition]], within: float | None) -> list[Condition]:
    if len(steps) == 1:
        return steps[0]
    wholes = [all_of(step) for step in steps]
    match wholes:
        case [Always(Not(first)), second]:  # "Enters without first crossing".
            return [second, Always(Not(Then((first, second), within)))]
    if any(isinstance(step, Always | Not) for step in wholes[:-1]):
        return [Unjudged("an order with a step that does not happen", _UNCLEAR_ORDER)]
    flat = [s for step in wholes for s in (step.steps if isinstance(step, Then) else [step])]
    return [Then(tuple(flat), within)]


def _with_other_objects(clauses: list[Clause]) -> list[Clause]:
    """Each clause about another object becomes a condition of the one that it depends on."""
    own = [clause for clause in clauses if not clause.others] or [Clause()]
    for at, clause in enumerate(clauses):
        if not clause.others:
            continue
        host = next((each for each in clauses[:at][::-1] if not each.others), own[0])
        link: Any = clause.joint
        if clause.places and not (host.says_what or clause.verb):  # "Follows him through it".
            host.places = clause.places
        if link == "until" and host.denial:  # "Did not cross until the bus came".
            link, host.denial = "after", ""
        elif link == "while" and "earlier" in host.adverbs:
            link = "before"
        elif link == "while" and ("later" in host.adverbs or "earlier" in clause.adverbs):
            link = "after"
        elif link == "while" and clause.denial and "yet" in clause.adverbs:
            link, clause.denial = "before", ""
        theirs = meaning(clause, link != "while")
        others = tuple(replace(o, conditions=(*o.conditions, *theirs)) for o in clause.others)
        host.conditions.append(Relation(link, others, clause.within))
    return own


def _settle_order(clauses: list[Clause]) -> None:
    """Leave each joint as "then", "before", "after", "while", "or" or a plain one."""
    first, second = clauses[:2]
    if first.joint in SUBORDINATE:  # "After crossing the gate, who entered?"
        second.joint = {"after": "then", "while": "while"}.get(first.joint, "after")
        second.within, first.joint = second.within or first.within, ""
    for clause in (each for each in clauses if "ranked" not in each.adverbs):
        for ordinal in (each for each in _ORDINALS if each in clause.conditions):
            clause.conditions.remove(ordinal)  # "Crosses first, and then enters".
            clause.adverbs.add("earlier" if ordinal == Rank("first") else "later")
    for last, clause in pairwise(clauses):
        is_gap = (
            clause.duration
            and clause.duration.least is None
            and clause.verb not in ("in", "still", "stopped", "stopping")
        )
        if (
            clause.duration
            and is_gap
            and clause.places
            and last.places
            and not (clause.verb == "" and clause.places[0][0] == "in")
        ):
            clause.within, clause.duration = clause.duration.most, None
        if clause.joint == "until":
            clause.joint = "then"
        elif clause.joint in (*PLAIN_JOINTS, "while") and "earlier" in clause.adverbs:
            clause.joint = "after"
        elif clause.joint in (*PLAIN_JOINTS, "while"):
            is_next = not clause.denial and (clause.within or "earlier" in last.adverbs)
            clause.joint = "then" if is_next or "later" in clause.adverbs else clause.joint
    adverbs = set[str]().union(*(clause.adverbs for clause in clauses))
    is_ordered = "ordered" in adverbs or any(clause.joint == "then" for clause in clauses)
    is_ordered |= not any(clause.places for clause in clauses) and "unordered" not in adverbs
    for last, clause in pairwise(clauses):
        places = [[place for _, place in each.places] for each in (last, clause)]
        is_same_place = places[0] and places[0] == places[1] and clause.verb != "in"
        is_open = clause.joint in (",", "and") and not (clause.denial or last.denial)
        if is_open and (is_ordered or is_same_place):
            clause.joint = "then"
