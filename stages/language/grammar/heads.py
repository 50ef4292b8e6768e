"""Finding the noun of a phrase, among words that may also be adjectives or verbs."""

from dataclasses import replace
from typing import Any

from stages.kinds import senses
from stages.language.grammar.adjectives import Adjective, is_colour, is_filed, look, text_of
from stages.language.grammar.cursor import (
    PLAIN_PEOPLE,
    Cursor,
    conditions_for,
    is_a,
    is_content_word,
    is_known_verb,
    is_mover,
    is_verb_after,
)
from stages.language.grammar.nominals import POSSESSIVES, NounPhrase, named
from stages.language.tree import Count, Is, Rank

_LONGEST_NAME = 4  # Words in the name of a kind, at most.
_STAND_ALONE = ("those", "these", "all", "what", "whatever", "whichever", "which")


def head(cursor: Cursor, described: bool) -> NounPhrase | None:
    """Read a pronoun or a run of nouns, in which all but the last name describe that one."""
    start, word = cursor.at, cursor.word
    end = name_end(cursor, start)
    if (described or cursor.has("links", at=start - 1)) and is_numbering(cursor):
        return named("thing")
    if end <= start + 1 and cursor.has("pronouns"):
        return None if described and word.text in ("who", "what", "he", "she") else _pronoun(cursor)
    if end <= start + 1 and (
        _describes(cursor) or not (word.is_noun and is_content_word(cursor, start))
    ):
        return None
    cursor.at = end or start + 1
    phrase = named(cursor.since(start))
    before: list[Adjective] = []
    while end := _next_noun(cursor, phrase):
        sexed = is_a(phrase.kind, "male", "female") and is_a(cursor.word.kind, "person")
        before.append(
            Adjective(phrase.text, (Is(phrase.subject()),)) if sexed else look(phrase.text)
        )
        start, cursor.at = cursor.at, end
        phrase = named(cursor.since(start))
    if before and not phrase.senses:  # An unknown noun keeps all its words.
        front = text_of(before)
        return replace(phrase, noun=f"{front} {phrase.noun}", text=f"{front} {phrase.text}")
    if cursor.at == start + 1 and (group := cursor.meaning("groups", start)):
        before.append(Adjective("", tuple(conditions_for(group))))
        phrase = replace(named("people"), text=phrase.text)
    return replace(phrase, adjectives=tuple(before))


def name_end(cursor: Cursor, at: int) -> int:
    """Where the longest name of a kind that begins here ends. It is 0 if there is none."""
    for end in range(min(at + _LONGEST_NAME, len(cursor.words)), at + 1, -1):
        words = cursor.words[at:end]
        found = senses(" ".join(word.text for word in words))
        if not found or any(word.reason for word in words):
            continue
        # "The horse jumps" and "a zebra crossing the road" are no names.
        last = words[-1]
        doing = last.can_be("VBG") and is_a(words[-2].kind, "person") and at <= 1
        mover_verb = is_mover(words[-2].kind) and is_known_verb(cursor, end - 1)
        acts = (last.can_be("VBZ") or doing) and mover_verb
        acts = acts and not cursor.has("words.preposition", at=at - 1)  # "On roller skates".
        if is_colour(cursor, at) and last.kind and last.kind.name == last.kind.coco:
            acts = not is_a(found[0], last.kind.name)  # "Red kite".
        if not acts and not (last.can_be("VBG", "VBZ") and cursor[end].text in ("a", "an", "the")):
            return end
    return at + 1 if cursor[at].senses and is_content_word(cursor, at) else 0


def _pronoun(cursor: Cursor) -> NounPhrase:
    word = cursor.word
    number: Any
    noun, number = cursor.take("pronouns").split(", ")
    if noun == "one":
        return NounPhrase(number=number)
    text = word.text if word.text.startswith("some") or word.can_be("NNS") else noun
    return replace(named(noun), text=text, number=number)


def _describes(cursor: Cursor) -> bool:
    """Whether a word that might be a noun is an adjective here."""
    word, at = cursor.word, cursor.at
    if is_colour(cursor, at) or cursor.has("counts"):
        return True
    if any(kind.role == "garment" for kind in word.senses) and at and cursor[at - 1].text != "the":
        return cursor.end("adjectives") > at + 1  # "A pink top", but "the top left donut".
    if cursor.has("adjectives", "words.portion", "words.material") or is_filed(cursor):
        return True
    return not word.senses and word.can_be("JJ", "VBG", "VBN")


def is_numbering(cursor: Cursor) -> bool:
    """Whether "number 7" is here."""
    return cursor.word.text == "number" and cursor.next.number is not None


def _next_noun(cursor: Cursor, phrase: NounPhrase) -> int:
    """The end of a further noun in the same run, as in "cafe counter", or 0."""
    at, word, mover = cursor.at, cursor.word, is_mover(phrase.kind)
    if word.text == "can" and not (cursor.next.can_be("VB") or mover):
        return at + 1
    if (mover and phrase.number == "many") or is_numbering(cursor):
        return 0
    if phrase.text in PLAIN_PEOPLE and word.kind and word.kind.role in ("part", "scenery"):
        return 0  # "Person face down".
    if at == 1 and phrase.text in PLAIN_PEOPLE and word.kind and not is_a(word.kind, "person"):
        return 0  # "Man ladder".
    if (end := name_end(cursor, at)) > at + 1:
        return 0 if mover and word.can_be("VBG", "JJ") else end
    if not (word.is_noun and is_content_word(cursor, at)) or cursor.has("links", "quantities"):
        return 0
    if cursor.has("adjectives", "words.shade", "phrases"):
        garment = word.kind and word.kind.role == "garment" and cursor.end("phrases") <= at + 1
        return at + 1 if garment and not mover else 0
    within = cursor.next.senses and not mover  # "Video game remote".
    if word.number is not None or (word.can_be("JJ") and not (word.senses or within)):
        return 0
    return 0 if is_verb_after(cursor, at, phrase.kind, phrase.number == "many") else at + 1


def without_noun(
    cursor: Cursor, adjectives: list[Adjective], ends: list[int], articles: list[str]
) -> tuple[NounPhrase | None, list[Adjective]]:
    """The head and adjectives of a phrase whose words might all be adjectives: "a red light"."""
    owned = bool(articles) and articles[-1] in ("'s", *POSSESSIVES)
    for last in reversed(range(len(adjectives))):
        at = ends[last + 1] - 1
        word = cursor[at]
        if adjectives[last].text in ("left hand", "right hand"):
            cursor.at = at + 1
            return named("hand"), [*adjectives[:last], look(cursor[at - 1].text)]
        if owned and word.text == "back":  # As a listed noun it would be taken for one too often.
            cursor.at = at + 1
            return replace(named("torso"), text="back"), adjectives[:last]
        if adjectives[last].text != word.text or word.reason or word.number is not None:
            continue
        if adjectives[last].is_colour:
            is_lamp = word.text == "light" and last > 0 and not adjectives[last].joint
            is_noun = bool(word.senses and (articles or is_lamp)) and (
                word.text != "light"
                or articles[-1:] != ["the"]
                or last > 0
                or cursor.has("words.relative", at=at + 1)
            )
        elif cursor.has("adjectives", at=at):
            is_noun = bool(word.senses and (articles or last)) or (owned and word.is_noun)
        else:
            is_noun = bool(word.senses) or (
                word.is_noun and bool(articles or last) and not word.can_be("VBG")
            )
        if is_noun and is_content_word(cursor, at):
            cursor.at = at + 1
            return named(word.text), adjectives[:last]
    verbs = [at for at, each in enumerate(adjectives) if cursor[ends[at + 1] - 1].can_be("VBG")]
    kept = adjectives[: verbs[0]] if verbs else adjectives
    if articles and articles[-1] in _STAND_ALONE:
        cursor.at = ends[0]
        return replace(named("thing"), number="any"), []
    cursor.at = ends[len(kept)]
    needs_noun = articles[-1:] in (["the"], ["a"]) and not adjectives
    is_event = cursor.word.is_noun and not cursor.next.is_noun  # "In the meeting".
    is_verb = cursor.word.can_be("VB", "VBZ", *["VBG"] * is_event)
    if needs_noun and is_content_word(cursor, cursor.at) and is_verb:
        return named(cursor.step().text), []  # The dictionary has "the shallows" only as a verb.
    picks_some = cursor.word.text == "of" and any(each.has(Rank, Count) for each in kept)
    stands_for_one = picks_some or (articles and (kept or articles[-1] in ("another", "other")))
    return (NounPhrase() if stands_for_one else None), kept
