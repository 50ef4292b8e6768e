"""A noun with the words before it: "the two big brown dogs"."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from stages.common.kinds import Kind, is_plural, senses
from stages.refer.language.adjectives import (
    Adjective,
    conditions_of,
    known_adjective,
    look,
    text_of,
)
from stages.refer.language.cursor import Cursor, meant
from stages.refer.language.tree import Condition, Count, Is, Link, Relation, Subject
from stages.refer.language.word_classes import is_a, is_mover, is_open, is_verb_after

_DEFINITE = {"the", "this", "that", "his", "her", "its", "their", "my", "your", "our", "which"}
_EVERY = {"all", "every", "each", "both", "these", "those"}
_LONGEST_NAME = 4
_MOST_OWNERS = 3
ANY_ONE = "one"
"""The noun of "the red one", until it is known what that stands for."""


@dataclass(frozen=True)
class NounPhrase:
    noun: str
    """In the singular. It is "" if there are only adjectives."""
    text: str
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

    def preferring(self, *roles: str) -> "NounPhrase":
        """With its senses in these roles first: a cap that is worn, a trunk that is a part."""
        return replace(self, senses=tuple(sorted(self.senses, key=lambda k: k.role not in roles)))

    @property
    def caption(self) -> str:
        pictured = text_of([each for each in self.adjectives if each.is_pictured])
        article = self.article if self.article in ("a", "an", "the") else ""
        words = " ".join(filter(None, [pictured, self.text]))
        if article in ("a", "an") and len(pictured) < len(text_of(self.adjectives)):
            article = "an" if words[:1] in "aeiou" else "a"
        return f"{article} {words}".strip()

    def subject(self) -> Subject:
        several = self.number == "many" and self.role not in ("garment", "part")
        conditions: list[Condition] = conditions_of(self.adjectives, several)
        if self.owner:
            conditions.append(Relation(self._link_to(self.owner), (self.owner.subject(),)))
        noun = (
            self.kind.name
            if self.kind
            else self.noun
            if self.noun not in ("", ANY_ONE)
            else "thing"
        )
        plain = not any(each.is_pictured for each in self.adjectives)
        return Subject(noun, tuple(conditions), self.number, noun if plain else self.caption)

    def _link_to(self, owner: "NounPhrase") -> Link:
        if is_mover(self.kind):
            return "near"
        return "held by" if self.role == "thing" and is_a(owner.kind, "person") else "part of"


def noun_phrase(cursor: Cursor) -> NounPhrase | None:
    """Read one, if one begins here. It may lack its noun only after an article."""
    start = cursor.at
    phrase = _simple(cursor)
    for _ in range(_MOST_OWNERS):
        before = cursor.at
        if not (phrase and phrase.noun and cursor.take("words.owner")):
            break
        says = cursor.end("words.article") or (cursor.word.can_be("VBG") and not cursor.word.senses)
        if says or not (owned := _simple(cursor)) or not owned.noun:
            cursor.at = before
            break
        number = owned.number if owned.number == "many" else phrase.number
        owned = owned.preferring("part") if is_a(phrase.kind, "person", "animal") else owned
        phrase = replace(owned, owner=phrase, number=number)
    if phrase is None or not (phrase.noun or (phrase.article and phrase.adjectives)):
        cursor.at = start
        return None
    return phrase


def peek(cursor: Cursor, at: int) -> NounPhrase | None:
    """The noun phrase at `at`, without moving."""
    here, cursor.at = cursor.at, at
    phrase = noun_phrase(cursor)
    cursor.at = here
    return phrase


def _simple(cursor: Cursor) -> NounPhrase | None:
    articles = _articles(cursor)
    adjectives: list[Adjective] = []
    ends = [cursor.at]
    head: NounPhrase | None = None
    while head is None:
        joint = (cursor.take("joints") or "") if adjectives else ""
        joint = (joint == "," and cursor.take("joints")) or joint
        if joint not in ("", ",", "and", "or"):
            break
        if not (cursor.end("adjectives") or cursor.word.senses) and (adjectives or articles):
            cursor.skip("words.idle")
        if joint in ("", ",") and (head := _head(cursor, adjectives)):
            break
        if not (adjective := _adjective(cursor, adjectives)):
            break
        adjectives.append(replace(adjective, joint=joint))
        ends.append(cursor.at)
    if head is None:
        head, kept = _without_noun(cursor, adjectives, ends, articles)
        adjectives = adjectives[:kept]
    article = articles[-1] if articles else ""
    number: Any = "one" if _DEFINITE & set(articles) and head.number == "any" else head.number
    counted = any(isinstance(c, Count) and c.least > 1 for a in adjectives for c in a.conditions)
    number = "many" if counted or _EVERY & set(articles) else number
    return replace(head, number=number, article=article, adjectives=(*adjectives, *head.adjectives))


def _articles(cursor: Cursor) -> list[str]:
    articles = []
    while cursor.end("words.article") or (
        cursor.word.text in ("one", "of")
        and "of" in (cursor.word.text if articles else "", cursor[cursor.at + 1].text)
    ):
        articles.append(cursor.step().text)
    return articles


def _adjective(cursor: Cursor, before: list[Adjective]) -> Adjective | None:
    word, start = cursor.word, cursor.at
    if (
        word.number and word.number > 1 and word.number.is_integer()
        if isinstance(word.number, float)
        else (word.number or 0) > 1
    ):
        if cursor.end("quantities"):
            return None
        return Adjective(cursor.step().text, (Count(int(word.number or 0), None, False),))
    if adjective := known_adjective(cursor):
        return adjective
    if cursor.take("words.portion"):
        return look(cursor.since(start))
    if not is_open(cursor, start) or cursor.end("phrases") > start + 1 or cursor.end("links"):
        return None
    if word.can_be("VBG", "VBN") and not word.can_be("JJ"):
        worn = (
            cursor.end("verbs.wearing") or cursor.end("verbs.carrying") or cursor.end("verbs.with")
        )
        return None if worn else look(cursor.step().text)
    describes = word.can_be("JJ", "JJR", "JJS") or cursor.end("words.material")
    modifies = word.can_be("RB") and cursor[start + 1].can_be("JJ", "VBN")
    return look(cursor.step().text) if describes or modifies else None


def _name(cursor: Cursor, at: int) -> int:
    """Where the longest name of a kind that begins here ends. It is 0 if there is none."""
    for end in range(min(at + _LONGEST_NAME, len(cursor.words)), at + 1, -1):
        words = cursor.words[at:end]
        if senses(" ".join(w.text for w in words)) and not any(w.reason for w in words):
            if not (
                cursor[end - 1].can_be("VBG", "VBZ") and cursor[end].text in ("a", "an", "the")
            ):
                return end
    return at + 1 if cursor[at].senses and is_open(cursor, at) else 0


def _head(cursor: Cursor, adjectives: list[Adjective]) -> NounPhrase | None:
    """Read a run of nouns. All but the last name in it describe that one."""
    start, word = cursor.at, cursor.word
    if not (adjectives and word.text in ("who", "what", "he", "she")) and (
        meaning := cursor.take("pronouns")
    ):
        noun, number = meaning.split(", ")
        text = word.text if word.text.startswith("some") or word.is_noun else f"a {noun}"
        text = "thing" if noun == ANY_ONE else text
        return NounPhrase(noun, text, () if noun == ANY_ONE else senses(noun), number)  # type: ignore[arg-type]
    if not (end := _name(cursor, start)) > start + 1 and _describes(cursor):
        return None
    if not end and not (word.is_noun and is_open(cursor, start)):
        return None
    cursor.at = end or start + 1
    phrase = _named(cursor, start)
    before: list[Adjective] = []
    while end := _continues(cursor, phrase):
        if is_a(phrase.kind, "male", "female") and is_a(
            next(iter(cursor.word.senses), None), "person"
        ):
            before.append(Adjective(phrase.text, (Is(phrase.subject()),)))
        else:
            before.append(look(phrase.text))
        cursor.at, part = end, cursor.at
        phrase = _named(cursor, part)
    if not phrase.senses and before:  # An unknown noun keeps all its words.
        front = text_of(before)
        return replace(phrase, noun=f"{front} {phrase.noun}", text=f"{front} {phrase.text}")
    if group := cursor.find("groups", cursor.at - 1):
        before.append(Adjective("", tuple(meant(group[0]))))
        phrase = replace(phrase, noun="person", senses=senses("person"), number="many")
    return replace(phrase, adjectives=tuple(before))


def _describes(cursor: Cursor) -> bool:
    """Whether a word that might be a noun is an adjective here."""
    word, at = cursor.word, cursor.at
    if any(kind.role == "garment" for kind in word.senses) and cursor[at - 1].text != "the":
        return cursor.end("words.shade") > 0 or (at == 0 and cursor.end("adjectives") > 0)
    tables = ("adjectives", "words.shade", "words.portion")
    if any(cursor.end(table) for table in tables) or word.number is not None:
        return not (is_mover(next(iter(word.senses), None)) and not is_open(cursor, at + 1))
    if cursor.end("words.tone") and cursor.end("adjectives", at + 1):
        return cursor.find("adjectives", at + 1)[0].startswith("Colour")  # type: ignore[index]
    if word.senses and not cursor.end("words.material"):
        return False
    return word.can_be("JJ", "VBG", "VBN") or cursor.end("words.material") > 0


def _named(cursor: Cursor, start: int) -> NounPhrase:
    text, last = cursor.since(start), cursor[cursor.at - 1]
    if found := senses(text):
        return NounPhrase(found[0].name, text, found, "many" if is_plural(text) else "any")
    singular = last.entry.lemmas.get("NNS", text)
    return NounPhrase(singular, text, (), "any" if singular == text else "many")


def _continues(cursor: Cursor, phrase: NounPhrase) -> int:
    """The end of a further noun in the same run, as in "cafe counter", or 0."""
    at, word = cursor.at, cursor.word
    end = _name(cursor, at)
    if word.text == "can" and not (cursor[at + 1].can_be("VB") or is_mover(phrase.kind)):
        return at + 1
    if phrase.number == "many" and is_mover(phrase.kind):
        return 0
    if end > at + 1:
        return 0 if is_mover(phrase.kind) and word.can_be("VBG", "JJ") else end
    if (
        not (word.is_noun and is_open(cursor, at))
        or cursor.end("links")
        or cursor.end("quantities")
    ):
        return 0
    if cursor.end("adjectives") or cursor.end("words.shade") or cursor.end("phrases"):
        garment = any(kind.role == "garment" for kind in word.senses)
        return at + 1 if garment and not is_mover(phrase.kind) else 0
    if word.can_be("JJ") and not word.senses:
        return 0
    return (
        0
        if is_verb_after(cursor, at, phrase.kind, phrase.number == "many" and not word.senses)
        else at + 1
    )


def _without_noun(
    cursor: Cursor, adjectives: list[Adjective], ends: list[int], articles: list[str]
) -> tuple[NounPhrase, int]:
    """The head of a phrase whose words might all be adjectives, and how many of them are."""
    for kept in range(len(adjectives) - 1, -1, -1):
        word, adjective = cursor[ends[kept + 1] - 1], adjectives[kept]
        if ends[kept + 1] - ends[kept] > 1 or word.reason or word.number is not None:
            continue
        ours = cursor.end("adjectives", ends[kept]) or cursor.end("words.shade", ends[kept])
        colour = adjective.is_colour and not (articles and word.senses)
        verb = word.can_be("VBG", "VBN") and not word.senses
        known = (
            word.senses and (articles or kept)
            if ours
            else word.is_noun and (articles or word.senses)
        )
        if known and not colour and not verb:
            cursor.at = ends[kept + 1]
            return _named(cursor, ends[kept]), kept
    verbs = [at for at in range(len(adjectives)) if cursor[ends[at]].can_be("VBG")]
    kept = verbs[0] if verbs else len(adjectives)
    cursor.at = ends[kept]
    if (
        articles
        and articles[-1] in ("those", "these", "all", "what", "whatever", "whichever")
        and not kept
    ):
        return NounPhrase("thing", "thing", senses("thing")), 0
    return NounPhrase("", "thing"), kept
