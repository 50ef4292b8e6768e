"""What one clause means."""

from dataclasses import replace
from typing import Any

from stages.language.grammar.cursor import Cursor
from stages.language.grammar.logic import all_of, simplified
from stages.language.lexicon.words import Word
from stages.language.timeline.clause import STATES, Clause
from stages.language.timeline.tagging import Place
from stages.language.tree import (
    Always,
    Condition,
    During,
    Each,
    InZone,
    Motion,
    Not,
    Rank,
    Relation,
    Speed,
    Then,
    Times,
    Unjudged,
)  # fmt: skip

_MOTIONS = {
    "still": "still", "stopped": "still", "stopping": "stopping", "starting": "starting",
    "moving": "moving", "appearing": "entering", "vanishing": "leaving", "loitering": "loitering",
    "blocking": "still",
}  # fmt: skip
_WITHOUT_A_PLACE = {
    "entering": "entering",
    "leaving": "leaving",
    "crossing": "moving",
    "going": "moving",
}
_START, _END = During(0, 0, "share"), During(1, 1, "share")
_MOMENTS: dict[Condition, Condition] = {
    During(0, 0.25, "share"): _START,
    During(0.75, 1, "share"): _END,
}
"""To be somewhere "at the end" is to be there at the very end."""
_AT_A_PLACE = "Say who is in, near, entering, leaving or crossing it."


def meaning(clause: Clause, in_a_sequence: bool) -> list[Condition]:
    """The conditions of a clause, which hold at one time, and then its ranks."""
    ranks = [each for each in clause.conditions if isinstance(each, Rank)]
    rest = [each for each in clause.conditions if each not in ranks]
    if clause.verb == "in" or (clause.places and not clause.verb):
        rest = [_MOMENTS.get(each, each) for each in rest]
    match rest:
        case [Speed(None, most)] if clause.adverbs & {"limit", "always"} and not clause.places:
            return [Always(Not(Speed(most))), *ranks]
    denial, how = clause.denial, _motion(clause, in_a_sequence)
    if denial and how == "moving" and (clause.duration or ranks) and not rest:
        denial, how = "", "still"  # "Does not move for a minute".
    own = simplified([*_at_places(clause), *([Motion(how)] if how else []), *rest])
    if clause.duration and own and isinstance(own[0], Then) and clause.duration.least is None:
        own[0] = replace(own[0], within=clause.duration.most)
    elif clause.duration:
        held = all_of(own) if own else None
        own = [replace(clause.duration, condition=held, total="total" in clause.adverbs)]
    if clause.repeats and own:
        own = [Times(all_of(own), *clause.repeats)]
    if denial and own:
        is_state = clause.verb in ("", *STATES) or how == "moving"
        is_state = is_state and len(own) == 1 and isinstance(own[0], Motion | InZone)
        for_now = denial == "not" and is_state and not clause.adverbs & {"past", "always", "ever"}
        own = [Not(own[0]) if for_now else Always(Not(all_of(own)))]
    elif "always" in clause.adverbs:
        own = [Always(all_of(own)) if own else Then((_START, _END))]
    return [*own, *ranks]


def _motion(clause: Clause, in_a_sequence: bool) -> Any:
    """The `How` that a clause's verb means, or None."""
    ranks = {each.by for each in clause.conditions if isinstance(each, Rank)}
    if clause.verb in ("stopped", "stopping"):
        is_timed = any(isinstance(each, During | Relation) for each in clause.conditions)
        is_counted = (is_timed or ranks or clause.repeats) and not clause.adverbs & {
            "copula",
            "past",
        }
        is_event = clause.verb == "stopping" or in_a_sequence or is_counted
        lasts = clause.duration or ranks & {"longest stay", "shortest stay"}
        return "stopping" if is_event and not lasts else "still"
    if clause.places:
        is_route = any(preposition in ("from", "to") for preposition, _ in clause.places)
        if len(clause.places) == 1 and clause.places[0][0] in ("in", "at", "near"):
            if clause.verb == "going":
                return None if _arrives(clause) else "moving"
            if clause.verb_text.endswith(" away") and not in_a_sequence:
                return "away"
        return (
            None
            if (is_route and clause.verb not in STATES[:2]) or _particle(clause)
            else _MOTIONS.get(clause.verb)
        )
    if clause.verb == "going" and clause.preposition in ("from", "in"):
        return "leaving" if clause.preposition == "from" else "entering"
    return _MOTIONS.get(clause.verb) or _WITHOUT_A_PLACE.get(clause.verb)


def _arrives(clause: Clause) -> bool:
    """Whether its verb makes "in" mean "into"."""
    is_such = Cursor([*map(Word, clause.verb_text.split())]).has("words.arriving")
    return is_such and "inside" not in clause.adverbs and clause.verb not in ("starting", "moving")


def _particle(clause: Clause) -> str:
    """The preposition that a verb has taken from its place: "drives off the lawn"."""
    if clause.verb not in ("starting", "moving") or clause.places[0][0]:
        return ""
    return {"off": "from", "on": "in", "past": "via", "by": "by"}.get(
        clause.verb_text.split()[-1], ""
    )


def _at_places(clause: Clause) -> list[Condition]:
    steps = [_at_place(clause, word or _particle(clause), place) for word, place in clause.places]
    if len(steps) < 2:
        return steps
    zones = [step for step in steps if isinstance(step, InZone) and step.how != "crossing"]
    if sorted(step.how for step in zones) == ["in", "near"] and len(steps) == 2:
        return steps  # "In the yard, by the gate".
    if len(zones) < 2 or all(step.how in ("in", "near") for step in zones):
        return [Each(tuple(steps))]
    if zones[0].how == "in" and zones[-1].how == "entering":  # "Yard to lawn".
        steps[steps.index(zones[0])] = replace(zones[0], how="leaving")
    order = {"leaving": 0, "entering": 2}
    route = sorted(steps, key=lambda step: order.get(getattr(step, "how", ""), 1))
    return [
        Then(
            tuple(InZone(s.name) if isinstance(s, InZone) and s.how in order else s for s in route)
        )
    ]


def _at_place(clause: Clause, preposition: str, place: Place) -> Condition:
    verb, name = clause.verb, place.name
    passes = verb in ("entering", "leaving", "going", "crossing", "moving")
    if preposition == "other":
        return Unjudged(name, _AT_A_PLACE)
    if preposition == "towards" or (verb == "approaching" and preposition in ("", "to")):
        return InZone(name, "towards")
    if preposition == "near" or (preposition == "by" and not (place.is_line and passes)):
        return InZone(name, "near")
    if place.is_line and verb == "blocking":
        return InZone(name, "near")
    if place.is_line and (preposition == "away" or (preposition, verb) == ("from", "starting")):
        return InZone(name, "away") if passes or verb == "starting" else Not(InZone(name, "near"))
    if place.is_line:
        rests = not passes and preposition in ("at", "in", "outside")
        rests |= verb == "in" and not preposition  # "Hangs around the gate".
        return InZone(
            name, "near" if rests or (preposition == "to" and verb != "crossing") else "crossing"
        )
    if preposition in ("outside", "away"):
        return InZone(name, "leaving") if verb == "going" else Not(InZone(name))
    if preposition == "from" or (verb == "leaving" and preposition in ("", "at")):
        return InZone(name, "leaving")
    arrives = preposition == "in" and _arrives(clause)
    if (preposition == "to" and verb != "in") or (
        preposition != "via" and (verb == "entering" or arrives)
    ):
        return InZone(name, "entering")
    return InZone(name)
