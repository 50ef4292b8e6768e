"""Verb phrases: the motion that geometry judges, and the action that an image model does."""

from typing import Any

from stages.language.grammar.adjectives import is_colour, known_adjective
from stages.language.grammar.complements import SLOPES, complements, is_object, takes_preposition
from stages.language.grammar.cursor import (
    POSSIBLE_VERB,
    Cursor,
    conditions_for,
    is_a,
    is_adjective_verb,
    is_content_word,
    is_infinitive,
    is_mover,
)
from stages.language.grammar.directions import directions
from stages.language.grammar.having import having, is_particle
from stages.language.grammar.logic import alternatives, any_of
from stages.language.grammar.nominals import POSSESSIVES, NounPhrase
from stages.language.grammar.noun_phrases import peek
from stages.language.grammar.phrases import Host, Phrase
from stages.language.grammar.prepositions import skip_noun
from stages.language.lexicon.words import Word
from stages.language.tree import Action, Always, Condition, Has, How, Motion, Not

_HAVING = ("wearing", "carrying", "with", "without")
_MOVING = ("travel", "gait", "motion", "moving another")
_PACES: dict[str, How] = {"travel": "moving", "gait": "moving", "still": "still"}
_PICTURED = ("walking", "strolling", "standing")
"""Geometry judges these verbs, and a caption tells them from cycling or sitting."""
_RESTING = ("sitting", "lying", "laying", "resting")
"""Of a thing that is not alive, these verbs say only that it stays there."""
_HELD_PARTS = ("hand", "head", "arm", "foot", "leg", "torso", "chest")
_SMALL = 0.5
"""Metres: the tallest thing that is moved with a hand or a head."""
_RIDING = {"ride~", "cycle~", "pedal~"}


def verb_phrase(cursor: Cursor, host: Host, lead: str) -> Phrase | None:
    """Read a verb and all that completes it. `lead` is as for `predicate`."""
    start, word, word_class = cursor.at, cursor.word, cursor.meaning("verbs")
    if done := light_verb(cursor, host):
        return done
    if (
        word.keys & _RIDING
        and is_a(host.kind, "two-wheeler", "rider")
        and not peek(cursor, start + 1)
    ):
        word_class = "travel"  # It has no other way to go.
    if word_class in _HAVING and (had := _possession(cursor, host)):
        return had
    if word_class == "wearing" and cursor.next.text == "not":  # "Wears neither red nor blue".
        cursor.at += 1
        return Phrase([])
    if not _is_verb(cursor, lead):
        return None
    is_shift = cursor.has("shifts") and not cursor.has("words.article", at=cursor.end("shifts"))
    shift = conditions_for(cursor.meaning("shifts")) if is_shift else []
    cursor.at = cursor.end("verbs") if word_class == "travel" else start + 1
    acts_on = is_object(cursor, cursor.at) and not cursor.has("ways")
    alive = host.kind is None or is_a(host.kind, "person", "animal") or host.kind.name == "thing"
    shown = word.participle * (alive and word.participle in _PICTURED)
    if word.participle == "waiting" and is_infinitive(cursor):  # It does not do that yet.
        cursor.at += 1
        cursor.take("phrases") or (cursor.step(), complements(cursor, host, ""))
        words = f"waiting {cursor.since(start + 1)}"
        return Phrase(
            [Motion("still"), Action(words), *cursor.unjudged(start)], words, is_verb=True
        )
    # Datasets say "cars parking", and "a car that is parking", of parked ones.
    is_parking = word.text == "parking" and lead != "is" and host.phrase.article in ("a", "an")
    if (is_parking or word.text == "parks") and not acts_on:
        return Phrase([Motion("stopping")], is_verb=True)
    waits = cursor.word.text == "for" and not cursor.has("quantities", "words.idle")
    rests = not alive and word.participle in _RESTING and not (acts_on or cursor.has("words.own"))
    if rests or (
        word_class == "still" and not waits and not (acts_on and word.participle == "parking")
    ):
        return Phrase([Motion("still")], shown, is_verb=True)
    if acts_on and word_class in _PACES and _moves_only_its_object(word, peek(cursor, cursor.at)):
        word_class = ""
    moving: list[Condition] = [Motion(_PACES[word_class])] if word_class in _PACES else []
    going = directions(cursor, host) if word_class in _MOVING[:-1] and not acts_on else []
    completed = takes_preposition(cursor, word_class, False) or cursor.word.text in SLOPES
    goes_down = "go~" in word.keys and cursor.since(start + 1) == "down"
    if goes_down and is_a(host.kind, "person") and host.phrase.number != "many":
        return Phrase([any_of([*going, Action("falling")])], is_verb=True)
    if word_class == "travel" and not acts_on and (going or not completed):
        return Phrase([*moving, *going], shown, is_verb=True)
    # "Who jumped" is jumping, but "who is covered in snow" is not covering.
    passive = word.can_be("VBN") and not word.can_be("VBG") and lead != "who"
    passive = passive and (lead == "is" or not acts_on)
    passive = passive and word_class not in _MOVING[:-1]
    passive = passive and (
        lead == "is" or cursor.word.text == "by" or not (word.can_be("VB") and alive)
    )
    passive = passive and word.text != "sat"
    rest = cursor.at
    target = None if going else complements(cursor, host, word_class)
    words = f"{word.text if passive else word.participle} {cursor.since(rest)}".strip()
    unjudged = cursor.unjudged(rest)
    if word_class in _MOVING and not going:
        going = directions(cursor, host)
    if word_class == "motion":  # What is "spinning around" may go nowhere.
        going = [each for each in going if each != Motion("moving")]
        if cursor.since(start + 1) in ("off", "in", "out"):  # "Jumps off" says no direction.
            going, words = [], f"{word.participle} {cursor.since(start + 1)}"
    return Phrase([*moving, Action(words, target), *shift, *going, *unjudged], words, is_verb=True)


def _moves_only_its_object(verb: Word, phrase: NounPhrase | None) -> bool:
    """Whether it is as "crosses her legs" or "passes the ball", which may be done on the spot."""
    if not phrase or not phrase.kind:
        return False
    if phrase.role == "part":
        return phrase.article in POSSESSIVES
    is_small = phrase.role == "thing" and phrase.kind.height < _SMALL and not is_mover(phrase.kind)
    return is_small and bool(verb.keys & {"move~", "pass~", "head~"})


def _is_verb(cursor: Cursor, lead: str) -> bool:
    word, at = cursor.word, cursor.at
    if not word.is_verb or not is_content_word(cursor, at) or word.text == "number":
        return False
    if lead == "is" and word.senses and not word.can_be("VBG", "VBN"):
        return False  # "That are not bears".
    if word.can_be("VBG") or cursor.has("verbs") or lead == "who" or is_adjective_verb(cursor, at):
        return True
    if cursor.has("adjectives") or (word.senses and lead == "is"):
        return False
    if word.can_be("VBN") and (ahead := peek(cursor, at)) and ahead.role == "garment":
        return False  # "Mirrored sunglasses".
    if word.can_be("JJ") and (word.can_be("VBN") or not word.can_be("VBD")):  # Not "fell".
        return cursor.has("words.preposition", "words.article", at=at + 1) and word.can_be("VBN")
    return not word.senses or word.entry.verb_share > POSSIBLE_VERB or is_object(cursor, at + 1)


def _possession(cursor: Cursor, host: Host) -> Phrase | None:
    start, word = cursor.at, cursor.word
    how: Any = cursor.take("verbs")
    ahead = peek(cursor, cursor.at)
    # "Holding hands" and "having a fight" are things done.
    holds_part = ahead and how == "carrying" and is_a(ahead.kind, *_HELD_PARTS)
    if not ahead or holds_part or (word.text == "having" and not ahead.senses):
        cursor.at = start
        return None
    lead = cursor.since(start)
    phrase = having(cursor, host, "with" if how == "without" else how, start)
    assert phrase
    if how == "carrying" and cursor.has("words.result") and not peek(cursor, cursor.at + 1):
        cursor.at = start  # "Holding the door open".
        return None
    is_brought = how == "carrying" and cursor.word.text in ("back", "away", "over")
    cursor.at += is_brought and is_particle(cursor)
    if how == "without":
        absent = [Not(each) for c in phrase.conditions for each in alternatives(c)]
        return Phrase(
            [Always(n) if getattr(n.condition, "link", "") == "near" else n for n in absent]
        )
    if all(isinstance(each, Has) for each in phrase.conditions) and word.can_be("VB", "VBZ", "VBD"):
        verb = word.participle if how == "carrying" else how
        phrase.caption = phrase.caption.replace(lead, verb, 1)
    return phrase


def light_verb(cursor: Cursor, host: Host) -> Phrase | None:
    """Read a verb whose meaning is in what follows: "does a downward dog", "has a bath"."""
    start, word = cursor.at, cursor.word
    if end := cursor.end("words.event"):
        if cursor[end].senses and not cursor[end].is_verb:  # "Has a bath towel".
            return None
        cursor.at = end
    elif "do~" in word.keys and word.text != "done" and _names_an_action(cursor, start + 1):
        cursor.at += 1
        cursor.at += cursor.word.can_be("VBG", "VBZ") and not cursor.word.senses
        if cursor.at == start + 1 or is_object(cursor, cursor.at):
            skip_noun(cursor)
            is_last = cursor.at + 1 == len(cursor.words)
            cursor.at += is_last and cursor.word.can_be("NNS")  # "Star jumps".
            is_bare = cursor.at == start + 2 and cursor[start + 1].kind
            cursor.at += bool(is_bare and is_bare.role == "part" and cursor.word.can_be("VBG"))
    elif word.keys & {"turn~", "become~"} and is_colour(cursor, start + 1):
        cursor.at += 1
        known_adjective(cursor)
    else:
        return None
    if not end:
        complements(cursor, host, "", has_object=True)
    words = f"{word.participle} {cursor.since(start + 1)}"
    return Phrase([Action(words), *cursor.unjudged(start)], words, is_verb=True)


def _names_an_action(cursor: Cursor, at: int) -> bool:
    if cursor.has("quantities", at=at - 1):  # "Doing 50 km/h".
        return False
    return is_object(cursor, at) or (
        cursor[at].can_be("VBG", "VBZ") and is_content_word(cursor, at)
    )
