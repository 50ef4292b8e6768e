"""What is said of a noun, phrase by phrase, and how the phrases' conditions combine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from stages.kinds import Kind
from stages.language import tree
from stages.language.grammar.cursor import Cursor
from stages.language.grammar.logic import all_of, alternatives, any_of, simplified
from stages.language.grammar.nominals import NounPhrase
from stages.language.grammar.quantities import AGES
from stages.language.tree import Condition, For, Motion, Not, Subject

_TIMELESS = (
    tree.Colour, tree.Size, tree.Look, tree.Has, tree.Is, tree.Rank, tree.During, tree.Unjudged,
)  # fmt: skip
_HAPPENINGS = [
    Motion(how)
    for how in ("stopping", "starting", "slowing", "turning", "turning left", "turning right")
]
_EXCLUSIVE: list[set[Condition]] = [
    {tree.Place("left"), tree.Place("right"), tree.Place("centre"), tree.Place("ahead")},
    {tree.Place("top"), tree.Place("bottom")},
    {Motion("leftward"), Motion("rightward")},
    {Motion("turning left"), Motion("turning right")},
]
"""Conditions that exclude each other, so that "and" between two of them means "or"."""


@dataclass(frozen=True)
class Host:
    """The noun that a phrase is about."""

    phrase: NounPhrase
    complete: Callable[[Cursor, "Host"], Subject]
    """Reads all that is said of a host. Passed in, so that phrases can read nested objects."""
    parent: "Host | None" = None
    link: str = ""
    """How its parent relates to it."""

    @property
    def kind(self) -> Kind | None:
        return self.phrase.kind

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    def other(self, cursor: Cursor, phrase: NounPhrase, link: str) -> Subject:
        return self.complete(cursor, Host(phrase, self.complete, self, link))


@dataclass
class Phrase:
    conditions: list[Condition]
    caption: str = ""
    """The phrase's words, if one picture of the host would show what they say."""
    is_verb: bool = False
    joint: str = ""
    """What joins it to the phrase before: a key of `[joints]`, or nothing."""
    operators: set[str] = field(default_factory=set)
    """Keys of `[operators]`."""
    duration: For | None = None
    is_event: bool = False
    """Whether it is over before the next begins: "gets up (and walks away)"."""

    @property
    def is_timeless(self) -> bool:
        return all(isinstance(condition, _TIMELESS) for condition in self.conditions)

    @property
    def is_negated(self) -> bool:
        return bool(self.operators & {"not", "never"})


def combined(phrases: Sequence[Phrase]) -> list[Condition]:
    groups: list[list[Condition]] = []
    in_order = False
    last: Phrase | None = None
    for phrase in _clauses(phrases):
        if not (conditions := _with_operators(phrase)):
            continue
        exclusive = groups and any({*groups[-1], *conditions} <= each for each in _EXCLUSIVE)
        if groups and (phrase.joint == "or" or (phrase.joint == "and" and exclusive)):
            groups[-1] = [any_of([all_of(groups[-1]), all_of(conditions)])]
        elif last and phrase.joint in ("then", "after") and not last.is_timeless:
            first = groups[-1][0]
            steps = (
                first.steps if in_order and isinstance(first, tree.Then) else (all_of(groups[-1]),)
            )
            step = (all_of(conditions),)
            groups[-1] = [tree.Then(steps + step if phrase.joint == "then" else step + steps)]
        else:
            groups.append(conditions)
        last, in_order = phrase, phrase.joint in ("then", "after")
    return [condition for group in groups for condition in group]


def _clauses(phrases: Sequence[Phrase]) -> list[Phrase]:
    """Join each verb with the places and manners that follow it, for "not", "then" and "for"."""
    clauses: list[Phrase] = []
    aside: list[Phrase] = []
    for phrase in filter(lambda each: each.conditions or each.duration or each.operators, phrases):
        last = clauses[-1] if clauses else None
        follows = last and not phrase.joint and not phrase.is_verb and not phrase.operators
        if not last or not follows or (last.is_timeless and last.conditions):
            clauses.append(replace(phrase))
        elif not phrase.conditions:
            last.duration = last.duration or phrase.duration
        elif phrase.is_timeless or last.joint == "or" or _is_beside_negation(last, phrase):
            aside.append(phrase)
        elif last.is_verb or last.operators - {"throughout"} == {"always"} or not last.conditions:
            last.conditions = last.conditions + phrase.conditions
        else:
            clauses.append(replace(phrase))
    return clauses + aside


def _is_beside_negation(verb: Phrase, phrase: Phrase) -> bool:
    """Cars "not moving on the left" are on the left."""
    return verb.is_negated and isinstance(phrase.conditions[0], tree.Place)


def _with_operators(phrase: Phrase) -> list[Condition]:
    conditions = simplified(phrase.conditions)
    if phrase.is_negated and phrase.caption == "standing" and conditions == [Motion("still")]:
        conditions = [Not(tree.Action("standing"))]  # Whoever sits is still too.
    elif phrase.is_negated and len(conditions) > 1 and conditions[0] in _HAPPENINGS:
        return [tree.Always(Not(all_of(conditions)))]  # "Does not stop at the junction".
    elif conditions and phrase.is_negated:
        conditions = [Not(each) for each in alternatives(all_of(conditions))]
    elif not conditions and "throughout" in phrase.operators:
        return [tree.Then((tree.During(0, 0, "share"), tree.During(1, 1, "share")))]
    elif not conditions and "always" in phrase.operators and not phrase.duration:
        return [For(None, AGES)]
    if phrase.duration:
        return [replace(phrase.duration, condition=all_of(conditions) if conditions else None)]
    if phrase.operators & {"always", "never"} and conditions and not phrase.is_timeless:
        return [tree.Always(all_of(conditions))]
    return conditions
