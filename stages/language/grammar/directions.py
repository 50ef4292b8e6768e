"""Idioms of place and motion, and whether their words mean geometry where they stand."""

from stages.language.grammar.adjectives import is_colour
from stages.language.grammar.complements import is_object
from stages.language.grammar.cursor import (
    Cursor,
    conditions_for,
    is_a,
    is_adjective_verb,
    is_content_word,
    is_mover,
)
from stages.language.grammar.logic import all_of, any_of
from stages.language.grammar.nominals import POSSESSIVES
from stages.language.grammar.noun_phrases import peek
from stages.language.grammar.phrases import Host, Phrase
from stages.language.grammar.prepositions import is_camera, related, skip_noun
from stages.language.tree import Action, Condition, Count, Motion, Place, Setting

_TURNS = [Motion("turning left"), Motion("turning right")]
_BODILY = {"face~", "look~", "watch~", "talk~", "speak~", "see~"}
"""Whoever turns to do one of these turns on the spot, which boxes do not show."""
_ONWARDS = ("to", "toward", "towards", "over")
_LEFT_SO = ("by", "open", "shut", "closed", "lying", "standing")


def geometry(cursor: Cursor, host: Host) -> Phrase | None:
    """Read an idiom of `[phrases]`, unless it begins something longer: "on the right horse"."""
    if not cursor.has("phrases") or _is_part_of_longer_phrase(cursor, host):
        return None
    if _is_left_there(cursor, host):
        cursor.at += 1
        return Phrase([Motion("still")], is_verb=True)
    is_verb = _is_verb(cursor)
    conditions = conditions_for(cursor.take("phrases"))
    first = conditions[0]
    other_turn = cursor.word.text in ("and", "or") and cursor.next.text in ("left", "right")
    if first in _TURNS and other_turn:
        cursor.at += 2
        conditions = [any_of(_TURNS)]
    elif is_verb and isinstance(first, Motion) and cursor.word.text == "from":
        conditions += directions(cursor, host)  # "Enters from the left".
    elif first in (Motion("across"), Motion("leaving")) and cursor.word.text in _ONWARDS:
        conditions += directions(cursor, host)
    elif sense := _sense_for(cursor, host, first):
        conditions = [sense]
    caption = " ".join(each.words for each in conditions if isinstance(each, Action))
    return Phrase(conditions, caption, is_verb=is_verb and not isinstance(first, Place))


def _sense_for(cursor: Cursor, host: Host, read: Condition) -> Condition | None:
    """What an idiom that was just read means of this host, if not what it usually does."""
    is_player = host.phrase.text.startswith("player") or is_a(host.kind, "soccer player")
    if read == Motion("turning") and cursor[cursor.at - 1].text == "corner" and is_player:
        return Action("taking a corner")
    if read == Motion("unattended") and is_a(host.kind, "person", "animal"):
        return Count(1, 1, together=True)  # "Sitting alone".
    ends_in_left = cursor[cursor.at - 1].text == "left"
    if read == Motion("left behind") and ends_in_left and is_mover(host.kind):
        is_painted = is_colour(cursor, cursor.end("words.paint") or -1)
        is_placed = cursor.has("words.preposition") and not is_painted
        return Motion("still") if is_placed else Place("left")  # "Cars that are left".
    return None


def _is_left_there(cursor: Cursor, host: Host) -> bool:
    """Whether "left" is as in "the bag left on the bench"."""
    idiom = cursor.has("phrases", at=cursor.at + 1)
    placed = (cursor.has("links", at=cursor.at + 1) or cursor.next.text in _LEFT_SO) and not idiom
    if is_mover(host.kind):  # "A car left standing". Any other may have left, or be on the left.
        placed = (
            cursor.next.text in ("standing", "lying", "parked") and host.phrase.number != "many"
        )
    return cursor.word.text == "left" and placed and bool(host.phrase.noun)


def _is_verb(cursor: Cursor) -> bool:
    return cursor.word.can_be("VBG") or (cursor.word.is_verb and not cursor.has("adjectives"))


def _is_part_of_longer_phrase(cursor: Cursor, host: Host) -> bool:
    start, end, link_end = cursor.at, cursor.end("phrases"), cursor.end("links")
    if link_end >= end and peek(cursor, link_end) and not is_camera(cursor, link_end):
        return True
    if is_adjective_verb(cursor, end - 1):
        return True
    if cursor.word.text == "right" and end == start + 1 and cursor[end].text == "after":
        return cursor[start - 1].is_verb  # "Stops right after the bus".
    if cursor[end].text == "of" and peek(cursor, end + 1):
        return True
    goes_back = cursor[end - 1].text == "back" and cursor.has("verbs")
    if goes_back and peek(cursor, cursor.end("paths.towards", end - 1)):
        return True  # "Walks back to the car".
    swaying = cursor.meaning("phrases", start + 1) == "Motion: back and forth"
    further = cursor.end("phrases" if swaying else "ways", start + 1)
    is_idle = cursor.end("words.idle", end) == further  # "Turns left in the picture".
    if cursor.word.is_verb and end == start + 2 and further > end and not is_idle:
        return True
    if cursor[end - 1].text == "hand" and cursor[end - 3].text in POSSESSIVES:
        return True  # "In her right hand".
    if "turn~" in cursor.word.keys and end == start + 1:  # A card turns over, and a windmill turns.
        steered = host.kind is None or host.kind.name == "thing" or is_mover(host.kind)
        if not steered or cursor[end].text in ("over", "upside-down"):
            return True
        if cursor[end].text == "to" and cursor[end + 1].keys & _BODILY:
            return True
    if cursor.word.text == "left" and cursor[start - 1].text in ("who", "that", "has"):
        return cursor.has("words.article", at=start + 1)  # "Who left his suitcase".
    if not host.phrase.noun and not host.parent:  # The subject may yet follow.
        return False
    if end == start + 1 and _is_verb(cursor):
        return is_object(cursor, end) or is_colour(cursor, end)  # "Turns the page", "turns green".
    if cursor.has("words.preposition", at=end - 1):
        return is_object(cursor, end)
    only_a_noun = cursor[end].entry.frequency and {*cursor[end].entry.lemmas} <= {"NN", "NNS"}
    named = (cursor[end].senses or only_a_noun) and is_content_word(cursor, end)
    named = named and not cursor.has("adjectives", "verbs", "phrases", at=end)
    return bool(named) and (
        cursor[end - 1].text == "hand"  # "On the left-hand desk".
        or (cursor[end - 2].text in ("the", *POSSESSIVES) and cursor.has("adjectives", at=end - 1))
    )


def directions(cursor: Cursor, host: Host) -> list[Condition]:
    """Read where a thing is going: "up to the camera", "slowly off to the left"."""
    found: list[Condition] = []
    while True:
        word, idiom_end = cursor.word, cursor.end("phrases")
        manner = cursor.meaning("phrases").startswith("Motion") and not word.can_be("VBG", "VBZ")
        if _is_way(cursor, cursor.at):
            found += conditions_for(cursor.take("ways"))
        elif manner and idiom_end > cursor.end("links"):
            found += conditions_for(cursor.take("phrases"))
        elif found and word.text == "of" and (whole := peek(cursor, cursor.at + 1)) and whole.noun:
            start = cursor.at = cursor.at + 1  # "To the top of the tank".
            skip_noun(cursor)
            found += [Setting(f"in {cursor.since(start)}"), *cursor.unjudged(start)]
        elif idiom_end or cursor.has("quantities"):
            break
        elif path := related(cursor, host, "paths"):
            found += path.conditions
        elif found and word.text in ("and", "or") and _is_other_way(cursor):
            cursor.at += 1
            found[-1] = any_of([found[-1], all_of(conditions_for(cursor.take("ways")))])
        elif word.text == "once" or not cursor.take("words.idle"):
            break
    return found


def _is_other_way(cursor: Cursor) -> bool:
    at = cursor.at + 1
    may_be_more = cursor[at].can_be("VBZ") or cursor[at].text in ("back", "on", "in")
    return _is_way(cursor, at) and not may_be_more


def _is_way(cursor: Cursor, at: int) -> bool:
    """Whether `[ways]` has an idiom here that is not the start of "up the hill" or "left of"."""
    end = cursor.end("ways", at)
    if not end or end < max(cursor.end(table, at) for table in ("phrases", "links", "quantities")):
        return False
    if cursor[end].text == "of" or is_adjective_verb(cursor, end - 1):
        return False
    if cursor[at].text == "out" and cursor[end].text in ("from", "between", "into", "onto"):
        return False
    if preposition := cursor.end("words.preposition", end - 1):
        colour = cursor[end - 1].text == "in" and is_colour(cursor, end)
        manner = cursor[end - 1].text == "in" and cursor.has("words.manner", at=end)
        return not (colour or manner or is_object(cursor, preposition))
    described = cursor[end - 2].text == "the" and cursor.has("adjectives", at=end - 1)
    return not (described and cursor[end].senses and is_object(cursor, end))
