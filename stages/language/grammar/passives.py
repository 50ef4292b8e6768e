"""Clauses in which the subject is acted on: "the sofa that the cat is lying on"."""

from dataclasses import replace
from typing import Any

from stages.language.grammar.complements import is_object
from stages.language.grammar.cursor import Cursor, conditions_for, is_content_word
from stages.language.grammar.directions import directions
from stages.language.grammar.encounters import PASSIVES, is_portable
from stages.language.grammar.nominals import same_kind
from stages.language.grammar.noun_phrases import noun_phrase, peek
from stages.language.grammar.phrases import Host, Phrase
from stages.language.grammar.prepositions import is_scenery
from stages.language.tree import Action, Condition, Motion, Relation, Subject

_NO_SUBJECTS = ("who", "what", "which", "that", "those")
_TO_CAMERA = {
    "ahead": "Place: ahead",
    "slower": "Motion: slower",
    "faster": "Motion: faster",
    "other way": "Motion: other way",
    "left": "Place: left",
    "right": "Place: right",
    "near": "Place: near",
}
"""The subject's own condition, for each relation that the camera may have to it."""


def done_by_camera(cursor: Cursor) -> Phrase | None:
    """Read the "follows" of "whom the camera follows"."""
    if meaning := cursor.take("by_us"):
        return Phrase(conditions_for(meaning), is_verb=True)
    if cursor.meaning("converses") not in _TO_CAMERA:
        return None
    return Phrase(conditions_for(_TO_CAMERA[cursor.take("converses")]), is_verb=True)


def object_relative(cursor: Cursor, host: Host, lead: str) -> Phrase | None:
    """Read "the cat is lying on" or "the boy kicks", which lack their objects."""
    start, word = cursor.at, cursor.word
    asked = lead == "is" and host.phrase.noun in ("thing", "person")  # "What is he kicking?"
    asked = asked and cursor.has("words.auxiliary", at=start - 1)
    opens = cursor.has("words.article", "pronouns") or (
        lead == "who" and word.senses and (not word.is_verb or word.text == "people")
    )
    if (lead == "is" and not asked) or not opens or word.text in _NO_SUBJECTS:
        return None
    if (phrase := noun_phrase(cursor)) and (phrase.noun or phrase.number == "many"):
        other = host.other(cursor, phrase.like(host.phrase), "object")
        noun_end = cursor.at
        cursor.skip("words.auxiliary", "words.idle")
        is_verb = cursor.word.is_verb and is_content_word(cursor, cursor.at)
        if is_verb or cursor.at > noun_end or asked:
            moves = cursor.has("verbs") and not cursor.has("verbs.still", "verbs.posture")
            link, doing = _handled(cursor, host) or _verb_and_link(cursor, is_verb)
            if (link or doing) and not is_object(cursor, cursor.at):
                going = directions(cursor, host) if moves else []
                return Phrase([_relation(link or "near", other, doing), *going], is_verb=True)
    cursor.at = start
    return None


def passive(cursor: Cursor, host: Host) -> Phrase | None:
    """Read "carried by a woman"."""
    start, verb = cursor.at, cursor.word
    by = start + 1 + (cursor.next.text != "by" and cursor.has("words.particle", at=start + 1))
    is_outdone = cursor.meaning("converses") in ("ahead", "slower") and by == len(cursor.words)
    if is_outdone and verb.can_be("VBN") and cursor.has("words.passive", at=start - 1):
        link = cursor.take("converses")  # "The car being chased".
        return Phrase([_relation(link, same_kind(host.phrase), [])], is_verb=True)
    if not verb.can_be("VBN") or cursor[by].text != "by" or cursor.end("phrases") > by + 1:
        return None
    link, ahead = cursor.meaning("converses"), peek(cursor, by + 1)
    if not ahead or is_scenery(ahead, "near") or cursor.end("links") > start + 1:
        return None
    if not link and (verb.can_be("VB") or cursor.has("verbs.still", "verbs.posture", "phrases")):
        return None  # "Parked by the bus".
    cursor.at = by
    words = f"{verb.participle} {cursor.since(start + 1)}".strip()
    cursor.at += 1
    noun_phrase(cursor)
    doing: list[Condition] = [] if link else [Action(words)]
    other = host.other(cursor, ahead.like(host.phrase), "near")
    return Phrase([_relation(link or "near", other, doing)], is_verb=True)


def _handled(cursor: Cursor, host: Host) -> tuple[str, list[Condition]] | None:
    """Read the "put down" of "the bag that the woman put down"."""
    if not (cursor.has("handling") and host.phrase.noun and is_portable(host.phrase)):
        return None
    return PASSIVES[cursor.take("handling")], []


def _verb_and_link(cursor: Cursor, is_verb: bool) -> tuple[str, list[Condition]]:
    if (link := cursor.take("converses")) or not is_verb:
        return link, []
    word_class, verb = cursor.meaning("verbs"), cursor.step()
    start = cursor.at
    while cursor.has("words.particle") and not cursor.has("converses") and _is_stranded(cursor):
        cursor.at += 1
    words = cursor.since(start)
    boards = "get~" in verb.keys  # Whoever is getting on is not on it yet.
    if _is_stranded(cursor) and (boards or not (link := cursor.take("converses"))):
        cursor.take("words.preposition")
        words = cursor.since(start)
    if word_class in ("still", "travel") and not words:
        return link, [Motion("still" if word_class == "still" else "moving")]
    return link, [Action(f"{verb.participle} {words}".strip())]


def _is_stranded(cursor: Cursor) -> bool:
    """Whether a preposition here has no noun after it."""
    end = max(cursor.end("converses"), cursor.end("words.preposition"), cursor.at + 1)
    return (
        not is_object(cursor, end) and max(cursor.end("phrases"), cursor.end("quantities")) <= end
    )


def _relation(link: Any, other: Subject, doing: list[Condition]) -> Relation:
    caption = " ".join([other.caption, *(each.words for each in doing if isinstance(each, Action))])
    return Relation(
        link, (replace(other, conditions=(*other.conditions, *doing), caption=caption),)
    )
