"""All that is said after a noun, and the subject that they make together."""

from dataclasses import replace
from typing import Any

from stages.common.kinds import kinds
from stages.refer.language.adjectives import Adjective
from stages.refer.language.attachment import is_about, is_new_subject
from stages.refer.language.complements import is_object
from stages.refer.language.converses import done_by_us
from stages.refer.language.cursor import Cursor
from stages.refer.language.having import wearer
from stages.refer.language.logic import tidied
from stages.refer.language.noun_phrases import noun_phrase, peek
from stages.refer.language.nouns import NounPhrase
from stages.refer.language.phrases import Host, Phrase, combined
from stages.refer.language.predicates import predicate
from stages.refer.language.prepositions import is_us
from stages.refer.language.tree import (
    Colour,
    Has,
    Is,
    Motion,
    Or,
    Rank,
    Relation,
    Subject,
    Unjudged,
    walk,
)
from stages.refer.language.word_classes import is_a, is_infinitive
from stages.refer.language.words import Word
from stages.refer.language.zones import is_zoned

_DEEPEST = 4
"""Objects within objects. What is said beyond that depth goes to the last of them."""
_LEADS = ("joints", "operators", "words.auxiliary", "words.relative", "words.idle")
_CONTENT = ("phrases", "quantities", "links", "verbs", "adjectives")
_EVENTS = [Motion(how) for how in ("entering", "leaving", "returning", "stopping", "starting")]
_NOTHING_NEGATED = "Say what it is not."


def complete(cursor: Cursor, host: Host) -> Subject:
    return subject(host.phrase, said_of(cursor, host) if host.depth < _DEEPEST else [])


def said_of(cursor: Cursor, host: Host) -> list[Phrase]:
    """Read up to the next subject, or to what is about the host's parent."""
    phrases = _whole(cursor, host)
    by_us = False
    while not cursor.done and (
        not host.parent or is_about(cursor, host, host.parent) or _is_ordered(cursor, host, phrases)
    ):
        start = cursor.at
        if _is_ordered(cursor, host, phrases):
            by: Any = cursor.take("orders")
            phrases.append(Phrase([Rank(by, 0, 0)]))
            continue
        joint, lead, operators = _lead_in(cursor, host)
        if joint in ("and", "or", ",") and not (lead or operators) and is_new_subject(cursor, host):
            cursor.at = start
            break
        if (
            lead != "is"
            and is_us(cursor, cursor.at)
            and cursor.end("words.us") >= cursor.end("phrases")
        ):
            cursor.take("words.us")
            cursor.skip("words.auxiliary")
            by_us = True
        if cursor.done:
            doubts = [Unjudged(cursor.since(start), _NOTHING_NEGATED)] * bool(
                operators - {"always"}
            )
            phrases.append(Phrase([*doubts], operators=operators & {"always"}))
            break
        verb = cursor.word
        phrase = (by_us and done_by_us(cursor)) or predicate(cursor, host, lead)
        if phrase.operators and phrases and not phrases[-1].is_timeless:  # "The whole time".
            phrases[-1].operators |= phrase.operators
            continue
        if joint == "or" and phrases and phrases[-1].is_negated:  # Neither, nor.
            joint, operators = "and", operators | {"not"}
        phrase.joint, phrase.is_verb = joint, phrase.is_verb or bool(lead)
        phrase.operators |= operators
        phrase.is_event = _is_event(phrase, verb)
        if joint == "and" and phrases and _is_sequel(phrases[-1], phrase):
            phrase.joint = "then"
        if phrase.is_negated and not (phrase.conditions or phrase.duration):
            phrase = Phrase([Unjudged(cursor.since(start), _NOTHING_NEGATED)])
        phrases.append(phrase)
    return phrases


def _is_event(phrase: Phrase, verb: Word) -> bool:
    finite = verb.can_be("VBZ") and not verb.can_be("VBG") and phrase.is_verb
    return not phrase.operators and (finite or any(c in _EVENTS for c in phrase.conditions))


def _is_sequel(before: Phrase, phrase: Phrase) -> bool:
    plain = not (before.operators or phrase.operators or before.is_timeless or phrase.is_timeless)
    return plain and phrase.is_verb and (before.is_event or phrase.is_event)


def _whole(cursor: Cursor, host: Host) -> list[Phrase]:
    """Read the "of a kite" of "the tail of a kite"."""
    whole = peek(cursor, cursor.at + 1) if cursor.word.text == "of" else None
    if not whole or not whole.noun or cursor.has("words.idle") or not host.phrase.may_be("part"):
        return []
    cursor.at += 1
    noun_phrase(cursor)
    return [Phrase([Relation("part of", (host.other(cursor, whole, "near"),))])]


def _is_ordered(cursor: Cursor, host: Host, phrases: list[Phrase]) -> bool:
    """Whether "from the left" is here, after an ordinal."""
    said: list[Adjective | Phrase] = [*host.phrase.adjectives, *phrases[-1:]]
    ranks = [c for each in said for c in each.conditions if isinstance(c, Rank)]
    return cursor.has("orders") and any(rank.by == "first" for rank in ranks)


def _lead_in(cursor: Cursor, host: Host) -> tuple[str, str, set[str]]:
    """Step over "and then", "which is" or "does not". Give the joint, the lead and operators."""
    joint = lead = ""
    operators: set[str] = set()
    while not cursor.done and not is_zoned(cursor):
        word, table = cursor.word.text, max(_LEADS, key=cursor.end)
        end, rival = cursor.end(table), max(map(cursor.end, _CONTENT))
        refers = joint or word in ("it", "they") or is_a(host.kind, "person")
        if (
            cursor.has("words.perfect")
            and cursor.next.can_be("VBN")
            and not peek(cursor, cursor.at + 1)
            and cursor.end("phrases") <= cursor.at + 1
        ):
            cursor.at, lead = cursor.at + 1, "is" if "get~" in cursor.word.keys else "who"
        elif word == "without" and not is_object(cursor, cursor.at + 1):  # "Without stopping".
            cursor.at, lead, operators = cursor.at + 1, "who", operators ^ {"not"}
        elif is_infinitive(cursor) or (cursor.has("words.pronoun") and refers):
            cursor.at, lead = cursor.at + 1, "who"
        elif not end or rival > end or (rival == end and table != "joints"):
            break
        elif word == "but" and host.phrase.number == "many" and _is_bare_noun(cursor):
            cursor.at, lead, operators = cursor.at + 1, "is", {"not"}  # "All cars but the red one".
        elif table == "joints":
            meaning = cursor.take(table)
            joint = meaning if joint in ("", ",", "and") else joint
            lead = "who" if meaning == "then" else lead
        elif (meaning := cursor.take(table)) == "not":
            operators ^= {"not"}
            lead = lead if lead == "who" and word == "not" else "is"
        elif table == "operators":
            operators |= {meaning} - {"goes_on"}
            lead = lead or "who"
        elif table != "words.idle":
            finite = table == "words.relative" or word in ("do", "does", "did", "can", "will")
            lead = "who" if finite else "is"
    return joint, lead, operators


def _is_bare_noun(cursor: Cursor) -> bool:
    following = cursor.next
    return bool(peek(cursor, cursor.at + 1)) and not (following.is_verb or following.text == "not")


def subject(phrase: NounPhrase, phrases: list[Phrase]) -> Subject:
    colours = [
        p
        for p in phrases
        if p.conditions and not p.operators and all(isinstance(c, Colour) for c in p.conditions)
    ]
    said = [Adjective(p.caption.removeprefix("that is "), tuple(p.conditions)) for p in colours]
    if worn := wearer(phrase, said):
        phrases = [each for each in phrases if each not in colours]
    plain = worn or phrase.subject()
    conditions = [*plain.conditions, *combined(phrases)]
    if order := next((c for c in conditions if isinstance(c, Rank) and not c.first), None):
        ordinal = [c for c in conditions if isinstance(c, Rank) and c.by == "first"]
        conditions = [
            c for c in conditions if c not in ordinal and not (isinstance(c, Rank) and not c.first)
        ]
        conditions += [replace(c, by=order.by) for c in ordinal]
    noun, number, caption = plain.noun, plain.number, worn.caption if worn else phrase.caption
    words = [each.caption for each in phrases if each.caption and not each.is_negated]
    if noun == "thing" and (named := next((c for c in conditions if isinstance(c, Is)), None)):
        # "On the left are red cars".
        noun, number, caption = named.subject.noun, named.subject.number, named.subject.caption
        conditions = [*named.subject.conditions, *(c for c in conditions if c != named)]
        words = [each for each in words if each != f"that is {caption}"]
        plain = named.subject
    elif noun == "thing" and any(isinstance(c, Has) and _is_worn(c) for c in conditions):
        noun, caption = "person", caption.replace("thing", "person")
    own = [node for c in conditions if not isinstance(c, Relation) for node in walk(c)]
    if any(isinstance(node, Or) for node in own) or (not words and plain.caption == plain.noun):
        return Subject(noun, tuple(tidied(conditions)), number, noun)
    return Subject(noun, tuple(tidied(conditions)), number, " ".join([caption, *words]))


def _is_worn(has: Has) -> bool:
    kind = kinds().get(has.thing.noun)
    return has.how == "wearing" or bool(kind and kind.role == "garment")
