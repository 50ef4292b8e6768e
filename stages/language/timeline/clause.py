"""What one clause of a sentence says."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from stages.language.grammar.encounters import PASSIVES
from stages.language.lexicon.words import Word
from stages.language.timeline.tagging import Place, Token
from stages.language.tree import (
    Action,
    Condition,
    During,
    For,
    InZone,
    Motion,
    Rank,
    Relation,
    Subject,
)

SUBORDINATE = ("before", "after", "while", "until")
PLAIN_JOINTS = ("", ",", "and", "but")
WEAK_VERBS = ("", "going", "in", "same")
"""A later verb in the same clause says more than these: "was seen entering"."""
STATES = ("still", "stopped", "moving", "loitering")
_GAZING = "look peer peek stare glance point"
_REACHING = f"""{_GAZING} throw toss hurl fling lob kick hit drop put place dump tip pour empty
spray hand pass load unload take grab snatch pick lift remove collect reach lean watch wave shine
film drink eat feed"""
"""With "to", "from" or "over" a place, these say where a thing or a glance goes. They are not in
the lexicon, whose words also decide which hyphens are split."""


@dataclass
class Clause:
    joint: str = ""
    """What joins it to the clause before: the value of a "joint" token, or nothing."""
    verb: str = ""
    verb_text: str = ""
    places: list[tuple[str, Place]] = field(default_factory=list)
    """Each with its preposition, or nothing."""
    preposition: str = ""
    """One that has had no place after it."""
    conditions: list[Condition] = field(default_factory=list)
    """How and when it is done, and what pictures must show."""
    denial: str = ""
    """ "not" may deny a state for a time, and "never" denies it for good."""
    adverbs: set[str] = field(default_factory=set)
    duration: For | None = None
    repeats: Sequence[int] | None = None
    within: float | None = None
    """The most seconds between it and the clause before."""
    others: list[Subject] = field(default_factory=list)
    """Whom it is about, if that is not the sentence's subject."""
    denies_pictured: bool = False
    """Whether its denial began with what pictures show."""

    def ends_before(self, token: Token) -> bool:
        """A denied look has no place of its own. An action may: "never runs through the gate"."""
        acts = any(isinstance(each, Action) for each in self.conditions)
        ends = ("verb",) if acts else ("verb", "prep", "place")
        return self.denies_pictured and token.tag in ends

    @property
    def says_what(self) -> bool:
        """Whether it says what is done, and not only when or how often."""
        is_done = any(not isinstance(each, During | Rank) for each in self.conditions)
        return bool(self.verb or self.places or is_done)

    @property
    def is_empty(self) -> bool:
        said = self.conditions or self.duration or self.repeats or "always" in self.adverbs
        return not (self.says_what or said or self.others)

    def add_place(self, place: Place, of_the_subject: list[Condition] | None) -> None:
        """What was said before it may take the place. Only a first clause has `of_the_subject`."""
        said = self.conditions or of_the_subject or []
        last, preposition, self.preposition = said[-1] if said else None, self.preposition, ""
        is_where = preposition in ("in", "at")
        if is_where and self.places and self.conditions and isinstance(last, Relation):
            there = InZone(place.name, "near" if place.is_line else "in")
            others = tuple(replace(o, conditions=(*o.conditions, there)) for o in last.others)
            self.conditions[-1] = replace(last, others=others)
            return  # In the yard, "next to a car in the bay".
        if is_where and isinstance(last, Action):
            is_seen = preposition == "at" and _is_one_of(last, _GAZING)
            preposition = "other" if is_seen or (self.places and last.target) else preposition
        if said and not self.verb and not self.places:
            if not preposition and isinstance(last, Action) and of_the_subject is not None:
                preposition = "other"  # "Painting the gate".
            elif preposition in ("to", "from", "via") and any(map(_reaches, said)):
                preposition = "near"
            elif any(getattr(each, "link", "") in PASSIVES.values() for each in said):
                preposition = "at" if preposition in ("to", "from") else preposition
            elif preposition == "away" and Motion("moving") in said:
                self.verb = "going"
        self.places.append((preposition, place))


def _reaches(node: Condition) -> bool:
    """Whether it takes a thing to or from a place, while the subject may stay outside."""
    if isinstance(node, Action):
        return _is_one_of(node, _REACHING)
    return isinstance(node, Relation) and node.link in PASSIVES


def _is_one_of(action: Action, verbs: str) -> bool:
    return any(f"{verb}~" in Word(action.words.split()[0]).keys for verb in verbs.split())
