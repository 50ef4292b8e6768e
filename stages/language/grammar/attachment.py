"""Attachment: which noun, or which earlier phrase, the next words belong to."""

from dataclasses import replace
from typing import Any

from stages.language.grammar.adjectives import is_colour
from stages.language.grammar.cursor import (
    POSSIBLE_VERB,
    Cursor,
    is_a,
    is_content_word,
    is_known_verb,
    is_mover,
)
from stages.language.grammar.heads import is_numbering
from stages.language.grammar.nominals import POSSESSIVES, named, same_kind
from stages.language.grammar.noun_phrases import noun_phrase, peek
from stages.language.grammar.phrases import Host, Phrase
from stages.language.lexicon.words import Word
from stages.language.lexicon.writing import WRITTEN
from stages.language.tree import Action, Condition, Look, Motion, Rank, Relation, Setting

_COMPARED = ("Motion: same way", "Motion: other way")
"""After "passes the bus", these motions are relative to the bus, and not to the camera."""
CLOSE_BEHIND = 5.0
"""Seconds after another, within which one comes right after it."""
_PACES = [Motion("fast")], [Motion("slow")]
_TRAVELLING = "verbs.travel", "verbs.gait", "verbs.motion", "verbs.moving another"
_GOING = "Motion: towards", "Motion: away", "Motion: reversing"
_SOON = ("just", "shortly", "directly", "immediately")
_TIMES = {
    "after": "after", "once": "after", "before": "before", "until": "before", "till": "before",
    "while": "while", "whilst": "while", "when": "while", "as": "while",
}  # fmt: skip


def is_new_subject(cursor: Cursor, host: Host) -> bool:
    """Whether the words after "and", "or" or a comma name another thing to follow."""
    word, at = cursor.word, cursor.at
    phrase = peek(cursor, at)
    if not phrase or cursor.has("links", "quantities"):
        return False
    if not phrase.noun:
        visual = any(each.is_visual for each in phrase.adjectives)  # "And the blue one".
        return visual and phrase.article not in ("", "that") and not cursor.has("phrases")
    if not phrase.article:
        if word.is_verb and not word.senses:  # "And parked cars", but "and riding bikes".
            other_sort = is_a(host.kind, "person") and not is_a(phrase.kind, "person")
            acts_on = word.can_be("VBG") and other_sort
            return cursor.has("adjectives") and is_mover(phrase.kind) and not acts_on
        agrees = word.can_be("VB" if host.phrase.number == "many" else "VBZ")
        if agrees and cursor.has("words.object", at=at + 1):
            return False  # "And grooms itself".
        acts = agrees and (is_known_verb(cursor, at) or word.entry.verb_share > POSSIBLE_VERB)
        if (acts or cursor.end("phrases") > at + 1) and not is_mover(phrase.kind):
            return False
        goes_on = cursor.has("ways", "words.preposition", at=at + 1)
        if acts and goes_on and host.phrase.number != "many":
            return False  # "And flies away".
    bare_garment = host.phrase.role == "garment" and not host.phrase.article
    wearer = bare_garment or is_a(host.kind, "person", "animal", "hair")
    return not (phrase.role in ("garment", "part") and wearer)


def is_about(cursor: Cursor, host: Host, parent: Host) -> bool:
    """Whether the next phrase is about another object, and not about that object's parent."""
    word, at, mover = cursor.word, cursor.at, is_mover(host.kind)
    person, parent_person = is_a(host.kind, "person"), is_a(parent.kind, "person")
    if is_numbering(cursor) or _is_writing(cursor):
        return True
    if host.link == "clause":
        return not cursor.has("joints", "quantities")
    if cursor.has("quantities", "joints", "words.idle"):
        return False
    if host.link == "passing" and cursor.meaning("phrases", at + 1) in _COMPARED:
        return False
    close = host.link in ("on", "in", "object", "with")
    if _is_about_clothing(cursor):
        return person or (not parent_person and not close)
    if word.text in ("with", "without") and not cursor.has("phrases"):
        if cursor.next.text in POSSESSIVES and is_mover(parent.kind):
            return mover and not close
        return person or not parent_person or (mover and not close)
    if word.text == "of":
        return host.link != "object"
    if close:
        is_borne = host.link == "on" and parent.phrase.role == "garment"  # "The hat on the man".
        follows = word.text == "who" or (word.can_be("VBG") and (host.link == "with" or is_borne))
        only_person = word.text == "who" and person and not parent_person
        return only_person or (follows and mover and not is_mover(parent.kind))
    meaning = cursor.meaning("phrases")
    if meaning.startswith(("Place", "Rank")):
        return True
    if word.text in ("on", "in"):
        return mover and not meaning
    if word.text in ("who", "that", "which"):
        return person if word.text == "who" else mover or not is_mover(parent.kind)
    participle = word.can_be("VBG") or word.text == "parked"
    return mover and participle and is_content_word(cursor, cursor.at)


def _is_writing(cursor: Cursor) -> bool:
    return cursor[cursor.end("words.relative") or cursor.at].reason == WRITTEN


def _is_about_clothing(cursor: Cursor) -> bool:
    if cursor.word.text != "in" or cursor.has("phrases"):
        end = max(cursor.end("verbs.wearing"), cursor.end("verbs.carrying"))
        return cursor.has("words.whose") or bool(peek(cursor, end)) or is_colour(cursor, end or -1)
    ahead = peek(cursor, cursor.at + 1)
    return is_colour(cursor, cursor.at + 1) or bool(ahead and ahead.may_be("garment"))


def subordinate(cursor: Cursor, host: Host, last: Phrase | None) -> Phrase | None:
    """Read "after the horses have gone", or "before the bus does", which repeats the last verb."""
    start, is_soon = cursor.at, cursor.word.text in _SOON
    is_close = (is_soon or cursor.word.text == "right") and cursor.next.text == "after"
    is_close &= cursor.word.text != "shortly"
    at = start + (is_close or (is_soon and cursor.next.text in ("before", "after")))
    link: Any = _TIMES.get(cursor[at].text)
    if not link or cursor.has("quantities", "phrases", at=at):
        return None
    ahead = None if cursor.has("words.pronoun", at=at + 1) else peek(cursor, at + 1)
    if not ahead or cursor[at + 1].can_be("VBG") or not (ahead.article or is_mover(ahead.kind)):
        return None
    cursor.at = at + 1
    noun_phrase(cursor)
    acts = cursor.has("words.auxiliary") or (
        cursor.word.is_verb and is_content_word(cursor, cursor.at)
    )
    repeats = cursor.done or ("do~" in cursor.word.keys and cursor.at + 1 == len(cursor.words))
    is_thing = ahead.senses and ahead.role != "scenery"
    in_turn = is_mover(host.kind) and is_mover(ahead.like(host.phrase).kind)  # "The car after it".
    if not (acts or (link != "while" and (in_turn or (last and last.is_verb and is_thing)))):
        cursor.at = start
        return None
    if ahead.number == "many" and not ahead.noun:  # "The others".
        ahead = named(same_kind(host.phrase).noun)
    other = host.other(cursor, ahead.like(host.phrase), "clause")
    if last and last.is_verb and (repeats or not acts):
        other = replace(other, conditions=(*other.conditions, *last.conditions))
    return Phrase([Relation(link, (other,), CLOSE_BEHIND if is_close else None)])


def further_object(cursor: Cursor, host: Host, last: Phrase) -> bool:
    """Read the noun of "looking at a kid and a man" or "by a table and chairs" into `last`."""
    ahead, start = peek(cursor, cursor.at), cursor.at
    ended, joint = cursor[start - 2], cursor[start - 1].text
    if not ahead or not last.conditions or not ended.is_noun or joint not in ("and", "or"):
        return False
    fellow_subject = is_mover(ahead.kind) or not is_mover(host.kind)
    if fellow_subject and (ahead.article or host.phrase.number == "many"):
        return False
    match last.conditions[-1]:
        case Action(words) | Setting(words) | Look(words) as node if words.endswith(ended.text):
            noun_phrase(cursor)
            more = f" {joint} {cursor.since(start)}"
            last.conditions[-1:] = [replace(node, words=words + more), *cursor.unjudged(start)]
            last.caption += more * last.caption.endswith(ended.text)
        case Relation(link, (other,)) if ended.kind and ended.kind.name == other.noun:
            noun_phrase(cursor)
            last.conditions.append(Relation(link, (host.other(cursor, ahead, link),)))
        case _:
            return False
    return True


def resolved(cursor: Cursor, phrase: Phrase, last: Phrase | None) -> list[Condition]:
    """A phrase's conditions, given the one before it and the words after it."""
    follows = cursor.meaning("joints", cursor.at + (cursor.word.text in ("and", ",")))
    if phrase.conditions == [Rank("first")] and last and follows == "then":
        return []  # "Stops first and then turns".
    if _is_pace_of_a_gesture(cursor, phrase, last):
        return []
    match last and last.conditions[-1:], phrase.conditions[-1:]:
        case [Relation("passing", others)], [Motion("same way" | "other way" as link)]:
            return [Relation(link, others)]
    return phrase.conditions


def _is_pace_of_a_gesture(cursor: Cursor, phrase: Phrase, last: Phrase | None) -> bool:
    """Whether "slowly" is as in "slowly raises an arm", which says nothing of a box's speed."""
    if phrase.conditions not in _PACES or not cursor[cursor.at - 1].text.endswith("ly"):
        return False
    if cursor.word.can_be("VBG", "VBZ") and not cursor.word.senses:
        return not cursor.has(*_TRAVELLING, "links") and cursor.meaning("phrases") not in _GOING
    verb = last.caption.split()[:1] if last and last.is_verb else []
    return bool(verb) and not Cursor([Word(verb[0])]).has(*_TRAVELLING)
