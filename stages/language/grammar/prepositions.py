"""Phrases that place a thing: beside another object, or in its surroundings."""

from dataclasses import replace
from typing import Any

from stages.language.grammar.cursor import Cursor, conditions_for, is_a, is_mover, takes_object
from stages.language.grammar.having import having
from stages.language.grammar.nominals import POSSESSIVES, NounPhrase, in_file, named, same_kind
from stages.language.grammar.noun_phrases import noun_phrase, peek, phrase_end
from stages.language.grammar.phrases import Host, Phrase
from stages.language.lexicon.patterns import longest
from stages.language.lexicon.words import Word
from stages.language.tree import (
    Condition,
    Count,
    How,
    Motion,
    Place,
    Relation,
    Setting,
    Subject,
)

_NEED_A_TRACK = {
    "nearest", "farthest", "larger", "smaller", "faster", "slower", "following", "overtaking",
    "same way", "other way",
}  # fmt: skip
"""Links whose other object must be tracked, even if its noun may be scenery."""
_WAYS: dict[str, How] = {"toward": "towards", "towards": "towards", "away from": "away"}
"""Before "the camera"."""
_PLACING = {"far", "near", "left", "right"}
"""Said of a place, these also say where in the picture a thing in it is."""
_MIDDLES = {"middle", "centre", "center"}
_HANDED = 0.3
"""Metres of height. To "pass" a smaller thing is to hand it on, and not to go by it."""


def is_scenery(phrase: NounPhrase, link: str = "in") -> bool:
    """Whether it is a place, which has no track. After "on" or "in", an unknown noun is one."""
    word = Word(phrase.text)
    if link == "in" and longest("words.surroundings", [word], 0):
        return True
    if link in ("on", "in") and phrase.noun and not is_mover(phrase.kind):
        return phrase.may_be("scenery") or not phrase.senses
    if phrase.role == "scenery" and phrase.kind and phrase.kind.abstract:  # "Nearest the edge".
        return True
    abstract = not phrase.senses and phrase.noun and word.is_verb  # "The stop", "the finish".
    return bool(phrase.role == "scenery" or abstract) and link not in _NEED_A_TRACK


def is_camera(cursor: Cursor, at: int) -> bool:
    """Whether "the camera" is here, and not "the camera bag"."""
    end = cursor.end("words.us", at)
    return bool(end) and (
        cursor[end].is_verb or not cursor[end].senses or cursor.has("adjectives", at=end)
    )


def related(cursor: Cursor, host: Host, table: str = "links") -> Phrase | None:
    """Read a preposition or verb of `table` and its object, as a `Relation`."""
    start, end, word = cursor.at, cursor.end(table), cursor.word
    link: Any = cursor.meaning(table)
    ahead = peek(cursor, end)
    is_passive = word.can_be("VBN") and cursor.next.text == "by" and end == start + 1
    if not ahead or is_camera(cursor, end) or is_passive or takes_object(cursor):
        return None
    if word.text == "after" and _has_verb(cursor, end):
        return None  # "Runs after the dogs have gone".
    if link == "towards" and word.text == "at" and not is_mover(ahead.kind):
        return None  # "Goes straight on at the lights".
    if link in ("following", "meeting") and word.is_verb and is_scenery(ahead, "near"):
        return None  # "Follows the path".
    if link == "passing" and word.is_verb and ahead.kind and ahead.kind.height < _HANDED:
        return None
    if cursor[end].text in ("him", "them"):
        return setting(cursor, table)
    if ahead.text in ("left", "right", "side") and ahead.owner and is_mover(ahead.owner.kind):
        cursor.at = end  # Which side "the man's left" is depends on the way that he faces.
        noun_phrase(cursor)
        return Phrase([Relation("near", (ahead.owner.subject(),))])
    plain = word.text if end == start + 1 else ""
    if plain == "in" and (
        ahead.role == "garment" or (ahead.may_be("garment") and is_a(host.kind, "person"))
    ):
        cursor.at = end
        return having(cursor, host, "wearing", start)
    own_part = ahead.role == "part" and (
        ahead.article in POSSESSIVES or (not ahead.owner and link in ("on", "in"))
    )
    own_part |= link == "in" and is_mover(ahead.kind) and ahead.may_be("part")  # "In the cab".
    if word.is_verb and ahead.role == "part" and ahead.article in POSSESSIVES:
        return None  # "Chasing its tail".
    if own_part or is_scenery(ahead, "in" if plain == "at" else link) or _is_a_spot(cursor, end):
        return setting(cursor, table)
    if (link, word.text, table) == ("away", "away", "links") and _is_at_rest(cursor):
        link = "far"
    elif link == "part of" and is_mover(host.kind):  # "The dog belonging to the man".
        link = "near"
    cursor.at = end
    if ahead.role == "part" and ahead.owner and is_mover(ahead.owner.kind):
        noun_phrase(cursor)  # Its owner has a track, and the part has none.
        link = "held by" if link == "in" else link
        said = [Setting(cursor.since(start))] if ahead.adjectives else []
        relation = Relation(link, (ahead.owner.subject(),))
        return Phrase([relation, *said, *cursor.unjudged(start)], cursor.since(start))
    lead = cursor.since(start)
    others = [_landmark(cursor, host, link)]
    joint = "and" if link == "between" else "or"
    while cursor.word.text == joint and _is_noun(cursor, cursor.at + 1):
        cursor.at += 1
        others.append(_landmark(cursor, host, link))
    if link == "between" and len(others) == 1:  # "Between the two cars".
        conditions = tuple(c for c in others[0].conditions if not isinstance(c, Count))
        others = [replace(others[0], conditions=conditions)] * 2
    visual = link in ("on", "in", "under") or plain == "at"
    caption = f"{lead} {ahead.like(host.phrase).caption}" * (visual and len(others) == 1)
    found: list[Condition] = [Relation(link, tuple(others))]
    if link == "in" and {*lead.split()} & _MIDDLES:  # Boxes say only that it is somewhere within.
        found.append(Setting(cursor.since(start)))
    return Phrase(found, caption, is_verb=word.can_be("VBG", "VBZ"))


def _is_a_spot(cursor: Cursor, at: int) -> bool:
    """Whether the noun phrase at `at` is as "the front" or "pump 3", which no track is known as."""
    phrase, end = peek(cursor, at), phrase_end(cursor, at)
    assert phrase
    is_side = not phrase.noun and cursor[end - 1].text in ("front", "back", "top", "bottom")
    return is_side or (_is_label(cursor, end) and not is_mover(phrase.kind))


def _is_label(cursor: Cursor, at: int) -> bool:
    """Whether a number at `at` is that of the noun before it, as in "lane 4"."""
    is_number = cursor[at].number is not None and cursor[at].text != "one"
    return is_number and not cursor.has("quantities", at=at) and not cursor[at + 1].senses


def _is_at_rest(cursor: Cursor) -> bool:
    """Whether no verb of motion leads up to here, as in "the cow away from the others"."""
    at = cursor.at - 1
    is_noun = cursor[at].senses and not cursor[at].can_be("VBG", "VBZ")
    return bool(is_noun) or cursor.has("words.auxiliary", "verbs.still", "verbs.posture", at=at)


def _has_verb(cursor: Cursor, at: int) -> bool:
    """Whether the noun phrase at `at` begins a clause."""
    end = phrase_end(cursor, at)
    is_finite = cursor.has("words.auxiliary", at=end) or cursor[end].can_be("VBZ", "VB", "VBD")
    return is_finite and not cursor.has("words.preposition", "joints", at=end)


def _is_noun(cursor: Cursor, at: int) -> bool:
    return (
        not cursor[at].can_be("VBG") and not cursor.has("links", at=at) and bool(peek(cursor, at))
    )


def _landmark(cursor: Cursor, host: Host, link: str) -> Subject:
    phrase = noun_phrase(cursor)
    assert phrase
    if is_a(host.kind, "animal") and longest("words.kin", [Word(phrase.text)], 0):
        phrase = replace(named(same_kind(host.phrase).noun), adjectives=phrase.adjectives)
    return host.other(cursor, phrase.like(host.phrase), link)


def setting(cursor: Cursor, table: str = "words.preposition") -> Phrase | None:
    """Read a preposition and its noun as a `Setting`, which an image model judges."""
    start = cursor.at
    link = cursor.take(table)
    if link and is_camera(cursor, cursor.at):
        word = cursor.since(start)
        cursor.take("words.us")
        if word in _WAYS:
            return Phrase([Motion(_WAYS[word])])
        return Phrase(
            [Place("near")] * (word not in ("of", "to", "from", "than", "as", "with", "for"))
        )
    ahead = peek(cursor, start + 1) if cursor[start].text in ("in", "on", "at") else None
    if not link or not skip_noun(cursor):
        cursor.at = start
        return None
    is_off = link == "away" and cursor[start].is_verb
    moving: list[Condition] = [Motion("moving")] if link in ("towards", "passing") or is_off else []
    if ahead and ahead.article == "the":  # "On the far pavement", but not "at the back door".
        placed = (each for each in ahead.adjectives if {*each.text.split()} & _PLACING)
        moving += [c for each in placed for c in each.conditions if isinstance(c, Place)]
    words = cursor.since(start)
    return Phrase([*moving, Setting(words), *cursor.unjudged(start)], words)


def skip_noun(cursor: Cursor) -> bool:
    """Step over a noun phrase that is only passed on as text, if there is one."""
    if cursor.has("words.object") and (cursor.word.text != "her" or not peek(cursor, cursor.at)):
        return bool(cursor.take("words.object"))
    if not noun_phrase(cursor):
        numeral = cursor.word.number is not None and not cursor.has("quantities")
        cursor.at += numeral
        return numeral
    while cursor.word.text == "of" and (whole := peek(cursor, cursor.at + 1)) and whole.noun:
        cursor.at += 1
        noun_phrase(cursor)
    cursor.at += _is_label(cursor, cursor.at)
    return True


def placed_in(cursor: Cursor, host: Host) -> Phrase | None:
    """Read "at the back of the herd" or "at the bottom of the tank"."""
    start, end = cursor.at, max(cursor.end("files"), cursor.end("ends"))
    if end <= cursor.end("phrases"):
        return None
    has_object = cursor[end - 1].text == "behind" and peek(cursor, end)  # "Falls behind the sofa".
    if cursor.has("files") and not (has_object or (cursor[end].senses and not cursor[end].is_verb)):
        link: Any = cursor.take("files")
        if cursor.word.text == "of" and (members := peek(cursor, cursor.at + 1)):
            cursor.at += 1
            noun_phrase(cursor)
            other = members.like(host.phrase).subject()
        else:
            other = same_kind(host.phrase)
        return Phrase(in_file(link, other))
    if not peek(cursor, cursor.end("ends")):
        return None
    place = conditions_for(cursor.take("ends"))
    skip_noun(cursor)
    return Phrase(
        [*place, Setting(cursor.since(start)), *cursor.unjudged(start)], cursor.since(start)
    )
