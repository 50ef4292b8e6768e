"""One thing that is said of a noun: choosing which sort of phrase the next words are."""

from stages.language.grammar.adjectives import known_adjective
from stages.language.grammar.colours import coloured
from stages.language.grammar.cursor import Cursor, is_a, is_content_word, is_mover
from stages.language.grammar.directions import geometry
from stages.language.grammar.encounters import encounter
from stages.language.grammar.guard import NOT_EXACT
from stages.language.grammar.having import How, having, whose
from stages.language.grammar.heads import is_numbering
from stages.language.grammar.nominals import same_kind
from stages.language.grammar.noun_phrases import noun_phrase, peek
from stages.language.grammar.passives import object_relative, passive
from stages.language.grammar.phrases import Host, Phrase
from stages.language.grammar.prepositions import (
    is_scenery,
    placed_in,
    related,
    setting,
)
from stages.language.grammar.quantities import quantity
from stages.language.grammar.verbs import verb_phrase
from stages.language.tree import For, Is, Look, Relation, Setting, Unjudged

_NO_OBJECT = 'Name the other object, as in "behind the bus".'


def predicate(cursor: Cursor, host: Host, lead: str) -> Phrase:
    """Read at least one word. `lead` is "is" after a copula, "who" before a finite verb, or ""."""
    word = cursor.word
    if word.reason:
        return Phrase([Unjudged(cursor.step().text, word.reason)])
    if cursor.has("quantities") and cursor.end("quantities") >= cursor.end("phrases"):
        measure = quantity(cursor)
        if isinstance(measure, For):
            return Phrase([], duration=measure)
        return Phrase([measure]) if measure else Phrase([], operators={"always", "throughout"})
    if is_numbering(cursor):
        cursor.at += 2
        return Phrase([Setting(words := f"with the {cursor.since(cursor.at - 2)}")], words)
    ahead = peek(cursor, cursor.at) if lead == "is" and not host.phrase.noun else None
    if ahead and is_mover(ahead.kind):  # "On the left are moving cars".
        return _noun(cursor, host, lead) or _word(cursor, host, lead)
    return (
        encounter(cursor, host)
        or passive(cursor, host)
        or placed_in(cursor, host)
        or geometry(cursor, host)
        or coloured(cursor, host)
        or (related(cursor, host) if cursor.end("links") >= cursor.end("verbs") else None)
        or whose(cursor)
        or object_relative(cursor, host, lead)
        or verb_phrase(cursor, host, lead)
        or setting(cursor)
        or _noun(cursor, host, lead)
        or _word(cursor, host, lead)
    )


def _noun(cursor: Cursor, host: Host, lead: str) -> Phrase | None:
    """Read "(that is) a bus", or the "red shirt" of "man red shirt"."""
    start = cursor.at
    if not (ahead := peek(cursor, start)) or cursor.has("words.us", "words.tint"):
        return None
    if not ahead.noun or (ahead.role != "garment" and (lead == "is" or not host.phrase.noun)):
        noun_phrase(cursor)
        is_one = ahead.article in ("the", "those") and lead == "is"
        other = host.other(cursor, ahead.like(host.phrase), "clause" if is_one else "is")
        if other.noun == "thing" or (is_a(host.kind, other.noun) and other.conditions):
            return Phrase(list(other.conditions))
        return Phrase([Is(other)], f"that is {other.caption}")
    if is_scenery(ahead, "near"):
        noun_phrase(cursor)
        return Phrase([Setting(cursor.since(start)), *cursor.unjudged(start)], cursor.since(start))
    how: How = "wearing" if ahead.role == "garment" else "with"
    phrase = having(cursor, host, how, start)
    if phrase and phrase.caption and not phrase.caption.startswith(how):
        phrase.caption = f"{how} {phrase.caption}"
    return phrase


def _word(cursor: Cursor, host: Host, lead: str) -> Phrase:
    """Read an adjective, or a word that fits nowhere."""
    start, word = cursor.at, cursor.word
    if word.text == "back" and cursor[start - 1].text == "and":  # "There and back".
        cursor.at += 1
        return Phrase([])
    if found := known_adjective(cursor):
        return Phrase(list(found.conditions), f"that is {found.text}" * found.is_visual)
    if cursor.take("words.us") or cursor.take("words.tint"):
        return Phrase([])
    if word.text in ("inside", "outside", "indoors", "outdoors", "underwater"):
        return Phrase([Setting(cursor.step().text)], word.text)
    if cursor.has("links") and not cursor.has("words.particle") and word.text != "at":
        link = cursor.take("links")
        if cursor.at > start + 1 or cursor.has("words.article"):
            return Phrase([Unjudged(cursor.since(start), _NO_OBJECT)])
        if link == "behind" and (before := cursor[start - 1].kind) and before.role == "scenery":
            return Phrase([])  # "On the road behind".
        if link == "behind":  # "The dog behind".
            return Phrase([Relation("behind", (same_kind(host.phrase),))])
        return Phrase([Setting(word.text)], word.text)
    if cursor.take("words.exact"):
        return Phrase([Unjudged(cursor.since(start), NOT_EXACT)])
    cursor.at += 1
    caption = f"that is {word.text}" if lead == "is" else word.text
    describes = is_content_word(cursor, start) and word.text != "away"
    return Phrase([Look(word.text)], caption) if describes else Phrase([])
