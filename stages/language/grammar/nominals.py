"""A noun, with what has been said before it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from stages.kinds import Kind, is_plural, senses
from stages.language.grammar.adjectives import Adjective, conditions_of, text_of
from stages.language.grammar.cursor import is_a, is_mover
from stages.language.lexicon.words import Word
from stages.language.tree import Condition, Link, Not, Relation, Subject

POSSESSIVES = ("his", "her", "its", "their", "my", "your", "our")


@dataclass(frozen=True)
class NounPhrase:
    noun: str = ""
    """In the singular. It is "" in "the red one" and "the nearest", which name no kind."""
    text: str = "thing"
    """The noun as it was written."""
    senses: tuple[Kind, ...] = ()
    number: Literal["one", "many", "any"] = "any"
    article: str = ""
    adjectives: tuple[Adjective, ...] = ()
    owner: "NounPhrase | None" = None

    @property
    def kind(self) -> Kind | None:
        return self.senses[0] if self.senses else None

    @property
    def role(self) -> str:
        return self.kind.role if self.kind else ""

    def may_be(self, role: str) -> bool:
        return any(kind.role == role for kind in self.senses)

    def preferring(self, *roles: str) -> "NounPhrase":
        """A copy with the senses in these roles first: a cap that is worn, a trunk as a part."""
        order = (*roles, "thing", "scenery", "garment", "part")
        if not any(map(self.may_be, roles)):
            return self
        return replace(self, senses=tuple(sorted(self.senses, key=lambda k: order.index(k.role))))

    def belonging_to(self, owner: Kind | None) -> "NounPhrase":
        """A copy with the likeliest sense first: a man's boot is a garment, a car's a part."""
        if owner is None or owner.name == "thing" or is_a(owner, "person"):
            return self.preferring("garment")
        foreign = [f"{whole} part" for whole in ("vehicle", "animal") if not is_a(owner, whole)]
        foreign += ["garment part"] * is_a(owner, "animal")  # A dog's collar is on no shirt.
        fitting = tuple(kind for kind in self.senses if not is_a(kind, *foreign))
        return replace(self, senses=fitting or self.senses).preferring("part")

    def like(self, other: "NounPhrase") -> "NounPhrase":
        """This phrase with the noun of `other`, if it has none of its own."""
        if self.noun:
            return self
        return replace(self, noun=other.noun, text=other.noun or "thing", senses=other.senses)

    @property
    def caption(self) -> str:
        words = f"{text_of([a for a in self.adjectives if a.is_visual])} {self.text}".strip()
        if self.article in ("a", "an") and self.number == "many":  # "A group of boys".
            return words
        if self.article in ("a", "an") and not all(a.is_visual for a in self.adjectives):
            return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"
        return f"{self.article} {words}" if self.article in ("a", "an", "the") else words

    def subject(self) -> Subject:
        several = self.number == "many" and self.role not in ("garment", "part")
        conditions = conditions_of(self.adjectives, several)
        if self.owner:
            conditions.append(Relation(self._link_to(self.owner), (self.owner.subject(),)))
        noun = self.kind.name if self.kind else self.noun or "thing"
        visual = any(each.is_visual for each in self.adjectives)
        caption, word = self.caption if visual else noun, self.text.removesuffix("s")
        is_open = noun == self.noun and homonyms(word) and senses(word)[0] == self.kind
        return Subject(word if is_open else noun, tuple(conditions), self.number, caption)

    def _link_to(self, owner: "NounPhrase") -> Link:
        if is_mover(self.kind):
            return "near"
        return "held by" if self.role == "thing" and is_a(owner.kind, "person") else "part of"


def homonyms(word: str) -> list[Kind]:
    """The people, animals and vehicles that a word may mean in place of its usual sense.

    Only the footage can settle it, so a subject keeps such a word as its noun.

    >>> [kind.name for kind in homonyms("mouse")]
    ['house mouse']
    """
    found = senses(word)
    if not found or found[0].role != "thing" or is_a(found[0], "person"):
        return []
    others = (kind for kind in found if is_mover(kind) and kind.coco != found[0].coco)
    return [kind for kind in others if found[0].name not in kind.ancestors]


def same_kind(phrase: NounPhrase) -> Subject:
    """A subject of the same broad kind as the phrase: "pig" for a piglet, "person" for a nurse."""
    kind = phrase.kind
    if kind is None:
        return Subject(phrase.noun or "thing", caption=phrase.noun or "thing")
    noun = kind.coco or (kind.parents[0] if kind.facet == "age" else kind.name)
    return Subject(noun, caption=noun)


def in_file(link: Any, others: Subject) -> list[Condition]:
    """At the front ("ahead"), at the back ("behind") or in the middle ("between") of others."""
    if link == "between":
        return [Relation(link, (others, others))]
    last = Not(Relation("behind" if link == "ahead" else "ahead", (others,)))
    return [Relation(link, (others,)), last]


def named(text: str) -> NounPhrase:
    """The noun phrase of a noun alone."""
    if found := senses(text):
        return NounPhrase(found[0].name, text, found, "many" if is_plural(text) else "any")
    singular = Word(text).entry.lemmas.get("NNS", text)
    return NounPhrase(singular, text, (), "any" if singular == text else "many")
