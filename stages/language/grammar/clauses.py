"""Reading all that is said after a noun, phrase by phrase, and making a `Subject` of it."""

import re
from dataclasses import replace

from stages.kinds import kinds
from stages.language.grammar.adjectives import Adjective
from stages.language.grammar.attachment import (
    further_object,
    is_about,
    is_new_subject,
    resolved,
    subordinate,
)
from stages.language.grammar.connectives import Connective, connective
from stages.language.grammar.cursor import Cursor, is_a, is_mover
from stages.language.grammar.having import wearer
from stages.language.grammar.logic import simplified
from stages.language.grammar.nominals import NounPhrase, in_file, same_kind
from stages.language.grammar.noun_phrases import noun_phrase, ordered, peek
from stages.language.grammar.passives import done_by_camera
from stages.language.grammar.phrases import Host, Phrase, combined
from stages.language.grammar.predicates import predicate
from stages.language.grammar.prepositions import is_camera
from stages.language.lexicon.words import Word
from stages.language.tree import (
    Colour,
    Condition,
    Has,
    Is,
    Look,
    Motion,
    Or,
    Rank,
    Relation,
    Setting,
    Subject,
    Unjudged,
    walk,
)

_DEEPEST = 4
"""Levels of objects within objects. What is said deeper goes to the last of them."""
_EVENTS = [Motion(how) for how in ("entering", "leaving", "returning", "stopping", "starting")]
_IN_A_QUEUE = re.compile(r"in (the |a )?(queue|line|row|convoy|procession)")
_NOTHING_NEGATED = "Say what it is not."


def complete(cursor: Cursor, host: Host) -> Subject:
    """Read what follows the host's noun, and give the whole subject."""
    return subject(host.phrase, phrases_about(cursor, host) if host.depth < _DEEPEST else [])


def phrases_about(cursor: Cursor, host: Host) -> list[Phrase]:
    """Read up to the next subject, or to what is about the host's parent."""
    phrases = _of_phrase(cursor, host)
    by_us = False
    while not cursor.done and (not host.parent or is_about(cursor, host, host.parent)):
        start, last = cursor.at, phrases[-1] if phrases else None
        if not host.parent and (clause := subordinate(cursor, host, last)):
            phrases.append(clause)
            continue
        joint, lead, operators = before = connective(cursor, host)
        if joint in ("and", "or", ",") and not (lead or operators) and is_new_subject(cursor, host):
            if last and further_object(cursor, host, last):
                continue
            cursor.at = start
            break
        if last and last.is_negated and not joint and cursor[cursor.at - 1].text == "to":
            operators.add("not")  # Whoever does not stop to pay does not pay.
        by_us |= lead != "is" and _skip_camera(cursor)
        verb = cursor.word
        if cursor.done or (_is_awaited(cursor, start) and cursor.take("phrases")):
            phrase = Phrase([])
        else:
            phrase = (by_us and done_by_camera(cursor)) or predicate(cursor, host, lead)
            phrase.conditions = ordered(cursor, phrase.conditions)  # "Second from the left".
            phrase.conditions = resolved(cursor, phrase, last)
        if operators & {"not", "never"} and not (phrase.conditions or phrase.duration):
            phrases.append(Phrase([Unjudged(cursor.since(start), _NOTHING_NEGATED)]))
        elif phrase.operators and phrases and not phrases[-1].is_timeless:  # "The whole time".
            phrases[-1].operators |= phrase.operators
        else:
            phrases.append(_joined(phrase, before, verb, last))
    return phrases


def _is_awaited(cursor: Cursor, start: int) -> bool:
    """Whether the verb here is not done yet, as in "waiting at the lights to turn"."""
    before = cursor.words[:start]
    return cursor[cursor.at - 1].text == "to" and any("wait~" in word.keys for word in before)


def _skip_camera(cursor: Cursor) -> bool:
    """Step over the "the camera is" of "whom the camera is following"."""
    if not is_camera(cursor, cursor.at) or cursor.end("phrases") > cursor.end("words.us"):
        return False
    cursor.take("words.us")
    cursor.skip("words.auxiliary")
    return True


def _joined(phrase: Phrase, before: Connective, verb: Word, last: Phrase | None) -> Phrase:
    phrase.joint = before.joint
    phrase.operators |= before.operators
    phrase.is_verb |= bool(before.lead)
    finite = phrase.is_verb and verb.can_be("VBZ") and not verb.can_be("VBG")
    phrase.is_event = finite or any(each in _EVENTS for each in phrase.conditions)
    if last and last.is_negated and phrase.joint == "or":  # "Not red or white" is neither.
        phrase.joint, phrase.operators = "and", phrase.operators | {"not"}
    elif last and phrase.joint in ("and", ",") and phrase.is_verb:
        in_turn = last.is_event or phrase.is_event
        lasting = last.operators or phrase.operators or last.is_timeless or phrase.is_timeless
        phrase.joint = "then" if in_turn and not lasting else phrase.joint
    return phrase


def _of_phrase(cursor: Cursor, host: Host) -> list[Phrase]:
    """Read the "of a kite" of "the tail of a kite", or the "of soup" of "a bowl of soup"."""
    whole = peek(cursor, cursor.at + 1) if cursor.word.text == "of" else None
    if not whole or not whole.noun or cursor.has("words.idle", "phrases"):
        return []
    owns = host.phrase.text in ("owner", "owners")
    if is_a(host.kind, "person") and (owns or is_mover(whole.kind)):  # "The driver of the van".
        cursor.at += 1
        noun_phrase(cursor)
        return [Phrase([Relation("near", (host.other(cursor, whole, "near"),))])]
    if not host.phrase.may_be("part") and (is_mover(host.kind) or not host.phrase.noun):
        return []
    start, cursor.at = cursor.at, cursor.at + 1
    noun_phrase(cursor)
    if not host.phrase.may_be("part"):
        words = cursor.since(start + 1 + bool(whole.article))
        return [Phrase([Look(words), *cursor.unjudged(start)], cursor.since(start))]
    return [Phrase([Relation("part of", (host.other(cursor, whole, "near"),))])]


def subject(phrase: NounPhrase, phrases: list[Phrase]) -> Subject:
    """Combine a noun phrase and the phrases about it into a subject, with its caption."""
    own, start, phrases = _actual_subject(phrase, phrases)
    conditions = [*own.conditions, *combined(phrases)]
    visual = [each for each in phrases if each.caption and not each.is_negated]
    words = [
        f"and {each.caption}" if at and each.joint and each.is_verb else each.caption
        for at, each in enumerate(visual)
    ]
    if own.noun == "thing" and (named := next((c for c in conditions if isinstance(c, Is)), None)):
        own, start = named.subject, named.subject.caption  # "On the left are red cars".
        conditions = [*own.conditions, *(c for c in conditions if c != named)]
        words = [each for each in words if each != f"that is {start}"]
    elif own.noun == "thing" and any(
        _is_worn(getattr(c, "condition", c)) for c in conditions
    ):  # "The one in the hat".
        own, start = replace(own, noun="person"), start.replace("thing", "person")
    elif (own.noun, own.number) == ("thing", "any") and any(map(_is_on, conditions)):
        own = replace(own, number="many")  # "What is on the desk" asks for all of it.
    nodes = [node for c in conditions if not isinstance(c, Relation) for node in walk(c)]
    plain = any(isinstance(node, Or) for node in nodes) or (not words and own.caption == own.noun)
    caption = own.noun if plain else " ".join([start, *words])
    return Subject(own.noun, tuple(simplified(_queued(phrase, conditions))), own.number, caption)


def _queued(phrase: NounPhrase, conditions: list[Condition]) -> list[Condition]:
    """The first in a queue is at its front, and not the first to come into view."""
    files = [c for c in conditions if isinstance(c, Setting) and _IN_A_QUEUE.fullmatch(c.words)]
    for rank, link in (Rank("first"), "ahead"), (Rank("last"), "behind"):
        if files and rank in conditions:
            rest = (each for each in conditions if each not in (rank, *files))
            return [*rest, *in_file(link, same_kind(phrase))]
    return conditions


def _is_on(condition: Condition) -> bool:
    return isinstance(condition, Relation) and condition.link == "on"


def _actual_subject(phrase: NounPhrase, phrases: list[Phrase]) -> tuple[Subject, str, list[Phrase]]:
    """What the noun phrase means, its caption, and the phrases that are left to add.

    "The shirt is red" and "red shirt" are about its wearer, who is not red. "A lab coat" and "the
    shirt that he holds" are about themselves.
    """
    links = {c.link for each in phrases for c in each.conditions if isinstance(c, Relation)}
    colours = [each for each in phrases if _is_colour(each)]
    said = [Adjective(p.caption.removeprefix("that is "), tuple(p.conditions)) for p in colours]
    terse = not phrase.article and any(each.is_colour for each in phrase.adjectives)
    describes = phrases or terse or phrase.role == "part"
    listed = any(_is_worn(n) for each in phrases for c in each.conditions for n in walk(c))
    person = wearer(phrase, said, listed)
    if describes and links.isdisjoint({"part of", "held by"}) and person:
        return person, person.caption, [each for each in phrases if each not in colours]
    return phrase.subject(), phrase.caption, phrases


def _is_colour(phrase: Phrase) -> bool:
    return not phrase.operators and {type(each) for each in phrase.conditions} == {Colour}


def _is_worn(condition: object) -> bool:
    if not isinstance(condition, Has):
        return False
    kind = kinds().get(condition.thing.noun)
    return condition.how == "wearing" or bool(kind and kind.role == "garment") or is_a(kind, "hair")
