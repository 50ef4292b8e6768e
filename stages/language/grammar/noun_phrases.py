"""Reading a noun with the words before it: "the two big brown dogs", "the rider's boots"."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from stages.language.grammar.adjectives import Adjective, adjective, goes_in_file, look
from stages.language.grammar.cursor import Cursor, is_a, is_mover
from stages.language.grammar.heads import head, without_noun
from stages.language.grammar.nominals import POSSESSIVES, NounPhrase, in_file, named, same_kind
from stages.language.lexicon.patterns import longest
from stages.language.lexicon.words import Word
from stages.language.tree import Action, Condition, Count, Look, Motion, Rank

_DEFINITE = {"the", "this", "that", "which", *POSSESSIVES}
_EVERY = {"all", "every", "each", "both", "these", "those"}
_FIXTURE = 1.0
"""Metres. Before a taller thing that stays put, "front" and "back" are part of its name."""
_MOST_OWNERS = 3  # These two bound the work on an absurd sentence.
_MOST_ADJECTIVES = 20


def noun_phrase(cursor: Cursor) -> NounPhrase | None:
    """Read a noun phrase, if one begins at the cursor."""
    phrase, cursor.at = _read(cursor, cursor.at)
    return phrase


def peek(cursor: Cursor, at: int) -> NounPhrase | None:
    """The noun phrase at `at`, without moving. 0 gives None: `Cursor.end` gives it for no idiom."""
    return _read(cursor, at)[0] if at else None


def phrase_end(cursor: Cursor, at: int) -> int:
    """Where the noun phrase at `at` ends, without moving. It is `at` if there is none."""
    return _read(cursor, at)[1]


def ordered(cursor: Cursor, conditions: Sequence[Condition]) -> list[Condition]:
    """If the conditions are an ordinal, read the "from the left" that says what it counts by."""
    match conditions:
        case [Rank("first", first, last)] if cursor.has("orders"):
            by: Any = cursor.take("orders")
            return [Rank(by, first, last)]
    return list(conditions)


@lru_cache(maxsize=64)
def _read(cursor: Cursor, start: int) -> tuple[NounPhrase | None, int]:
    """The phrase and its end. Many rules look ahead at the same one."""
    here, cursor.at = cursor.at, start
    phrase = _simple(cursor, [])
    for _ in range(_MOST_OWNERS):
        if not (phrase and _may_own(cursor, phrase) and (owned := _owned(cursor, phrase))):
            break
        phrase = owned
    if phrase and phrase.role == "garment" and cursor.word.text == "of":  # "The hat of the man".
        of, cursor.at = cursor.at, cursor.at + 1
        if (owner := _simple(cursor, [])) and is_a(owner.kind, "person"):
            phrase = replace(phrase, owner=owner)
        else:
            cursor.at = of
    end, cursor.at = cursor.at if phrase else start, here
    return phrase, end


def _may_own(cursor: Cursor, phrase: NounPhrase) -> bool:
    """With no noun, "'s" is a verb, but not in "another's tail"."""
    kind = cursor.next.kind
    return bool(phrase.noun or (kind and kind.role in ("part", "garment")))


def _owned(cursor: Cursor, owner: NounPhrase) -> NounPhrase | None:
    start, word = cursor.at, cursor.word
    animate = is_a(owner.kind, "person", "animal")
    belonging = word.kind and word.kind.role in ("garment", "part") and not word.is_verb
    unmarked = animate and owner.text.endswith("s") and (belonging or is_a(word.kind, "clothing"))
    if not (cursor.take("words.owner") or unmarked):
        return None
    says = cursor.has("words.article") or (cursor.word.can_be("VBG") and not cursor.word.senses)
    owned = None if says else _simple(cursor, ["'s"])
    if not owned or not owned.noun:
        cursor.at = start
        return None
    owned = owned.belonging_to(owner.kind)
    owned = replace(owned, number="many" if owned.number == "many" else owner.number)
    if is_mover(owned.kind) and owner.noun and not is_mover(owner.kind):  # "The shop's customers".
        whose = look(f"{replace(owner, article='').caption}'s")
        return replace(owned, adjectives=(whose, *owned.adjectives), article=owner.article)
    return replace(owned, owner=owner)


def _simple(cursor: Cursor, articles: list[str]) -> NounPhrase | None:
    while _is_article(cursor, articles):
        articles.append(cursor.step().text)
    cursor.at += bool(articles) and cursor.word.text == "own"
    adjectives: list[Adjective] = []
    ends = [cursor.at]
    phrase, verb = None, cursor.word.can_be("VBZ", "VBD") and not cursor.word.senses
    if verb and articles[-1:] in (["what"], ["whatever"]):  # "Whatever knocks it over".
        return named("thing")
    while len(adjectives) < _MOST_ADJECTIVES:
        joint = cursor.take("joints") if adjectives else ""
        joint = (joint == "," and cursor.take("joints")) or joint
        acts = joint and cursor.word.can_be("VBZ") and not is_mover(cursor.word.kind)
        is_aside = joint == "," and cursor[ends[0] - 1].text == "is"  # "Who is bald, drinks".
        if acts and (is_aside or (not adjectives[-1].is_colour and cursor[ends[-1] - 1].is_noun)):
            break  # "Turns his back, points".
        if (adjectives or articles) and not (cursor.has("adjectives") or cursor.word.senses):
            cursor.skip("words.idle")
        if joint in ("", ",") and (phrase := head(cursor, bool(adjectives))):
            break
        if joint in ("then", "after", "while") or not (found := adjective(cursor)):
            break
        adjectives.append(replace(found, joint=joint))
        ends.append(cursor.at)
    if phrase is None:
        phrase, adjectives = without_noun(cursor, adjectives, ends, articles)
    if phrase is None:
        return None
    number: Any = "one" if _DEFINITE & set(articles) and phrase.number == "any" else phrase.number
    if phrase.role == "garment" or phrase.noun == phrase.text:  # "A pair of pliers" is one thing.
        adjectives = [each for each in adjectives if each.text != "pair of"]
    adjectives = [_suited(each, phrase, articles) for each in adjectives]
    if _EVERY & set(articles) or any(map(_is_several, adjectives)):
        number = "many"
    if articles[:2] in (["one", "of"], ["which", "of"]):
        number = "one"
        adjectives = [each for each in adjectives if not _is_several(each)]
    article = articles[-1] if articles else ""
    phrase = phrase.preferring("garment", "part") if article in ("his", "her") else phrase
    phrase = phrase.preferring("part") if article == "its" else phrase
    adjectives = [
        replace(each, conditions=tuple(ordered(cursor, each.conditions))) for each in adjectives
    ]
    adjectives += phrase.adjectives
    return replace(phrase, number=number, article=article, adjectives=tuple(adjectives))


def _suited(adjective: Adjective, phrase: NounPhrase, articles: list[str]) -> Adjective:
    """An adjective's meaning before this noun: "four door car", "front wheel", "sleeping cat"."""
    text, word = adjective.text, Word(adjective.text)
    is_label = articles[-1:] in (["a"], ["an"]) or is_a(phrase.kind, "sign")
    is_label |= bool(phrase.noun and not phrase.senses)  # "The three point line".
    if word.number is not None and is_label and phrase.number != "many":
        return look(text)
    is_fixture = phrase.kind and not phrase.kind.moves and phrase.kind.height > _FIXTURE
    if text in ("front", "back") and (phrase.may_be("part") or is_fixture):
        return look(text)
    if goes_in_file(phrase.kind) and (filed := longest("filed", [word], 0)):
        return replace(adjective, conditions=tuple(in_file(filed[0], same_kind(phrase))))
    if text == "next" or (text in ("opposing", "opposite") and is_a(phrase.kind, "athlete")):
        return replace(adjective, conditions=())
    alive = is_a(phrase.kind, "person", "animal")
    if alive and adjective.conditions == (Motion("unattended"),):
        return replace(adjective, conditions=(Count(1, 1, together=True),))
    if alive and adjective.conditions == (Look(text),) and word.can_be("VBG") and not word.senses:
        moving = [Motion("moving")] if longest("verbs.gait", [word], 0) else []
        return replace(adjective, conditions=(*moving, Action(text)))
    return adjective


def _is_several(adjective: Adjective) -> bool:
    return any(isinstance(each, Count) and each.most != 1 for each in adjective.conditions)


def _is_article(cursor: Cursor, before: list[str]) -> bool:
    """Whether the word is a determiner, as is the "one" of "one of the dogs" or "one wheel"."""
    word, following = cursor.word, cursor.next
    if word.text == "one":
        before_noun = following.senses and not following.can_be("VBG", "VBZ")
        numeral = before_noun and before in ([], ["the"])
        return (following.text == "of" and not before) or bool(numeral)
    if word.text == "all" and before:  # "An all white goat".
        return False
    if word.text == "of":
        return bool(before) and before[-1] not in ("the", "a", "'s")
    # "What the cat is lying on" and "that a man holds" are clauses.
    determiners = ("the", "a", "an", *POSSESSIVES)
    opens = word.text in ("what", "whatever", "which", "that") and following.text in determiners
    return cursor.has("words.article") and not opens
