"""Clauses in which the subject is acted on: "the sofa that the cat is lying on"."""

from dataclasses import replace
from typing import Any

from stages.refer.language.cursor import Cursor, meant
from stages.refer.language.noun_phrases import noun_phrase, peek
from stages.refer.language.phrases import Host, Phrase
from stages.refer.language.prepositions import is_scenery
from stages.refer.language.tree import Action, Condition, Motion, Relation, Subject
from stages.refer.language.word_classes import is_open

_OF_US = {
    "ahead": "Place: ahead + Motion: same way",
    "slower": "Motion: slower",
    "faster": "Motion: faster",
    "left": "Place: left",
    "right": "Place: right",
    "near": "Place: near",
}
"""What the subject is, by its link to the camera."""


def done_by_us(cursor: Cursor) -> Phrase | None:
    """Read the "follows" of "whom the camera follows"."""
    start = cursor.at
    link = cursor.take("converses")
    if link in _OF_US:
        return Phrase(meant(_OF_US[link]), is_verb=True)
    cursor.at = start
    return None


def done_by_other(cursor: Cursor, host: Host) -> Phrase | None:
    """Read "the cat is lying on" or "the boy kicks"."""
    start = cursor.at
    opens = (
        cursor.end("words.article")
        or cursor.end("pronouns")
        or cursor[start - 1].text in ("that", "which", "whom", "what")
    )
    if (
        not opens
        or cursor.word.text in ("who", "what", "which", "that")
        or cursor.word.can_be("VBG", "VBN", "VBZ")
        and not cursor.word.senses
    ):
        return None
    if (phrase := noun_phrase(cursor)) and phrase.noun:
        other = host.other(cursor, phrase, "object")
        noun_end = cursor.at
        cursor.skip("words.auxiliary", "words.idle")
        verb = cursor.word
        is_verb = verb.is_verb and is_open(cursor, cursor.at)
        if is_verb or cursor.at > noun_end:
            link, doing = _verb_and_link(cursor, is_verb)
            if cursor.at > noun_end and (link or doing):
                return Phrase([_relation(link or "near", other, doing)], is_verb=True)
    cursor.at = start
    return None


def passive(cursor: Cursor, host: Host) -> Phrase | None:
    """Read "carried by a woman"."""
    start, verb = cursor.at, cursor.word
    if (
        not verb.can_be("VBN")
        or cursor[start + 1].text != "by"
        or cursor.end("links")
        or cursor.end("phrases") > start + 2
    ):
        return None
    link = (cursor.find("converses", start) or ("", 0))[0]
    ahead = peek(cursor, start + 2)
    stays = cursor.end("verbs.still") or cursor.end("verbs.posture") or cursor.end("phrases")
    if not ahead or is_scenery(ahead, "near") or (stays and not link) or verb.can_be("VB"):
        return None
    cursor.at += 2
    phrase = noun_phrase(cursor)
    assert phrase
    doing: list[Condition] = (
        [] if link or verb.text == "surrounded" else [Action(verb.entry.participle or verb.text)]
    )
    return Phrase(
        [_relation(link or "near", host.other(cursor, phrase, "near"), doing)], is_verb=True
    )


def _verb_and_link(cursor: Cursor, is_verb: bool) -> tuple[str | None, list[Condition]]:
    if link := cursor.take("converses"):
        return link, []
    if not is_verb:
        return None, []
    sort = (cursor.find("verbs", cursor.at) or ("", 0))[0]
    verb = cursor.step()
    start = cursor.at
    while (
        cursor.end("words.particle")
        and not cursor.end("converses")
        and not peek(cursor, cursor.at + 1)
        and not cursor.end("phrases")
    ):
        cursor.at += 1
    words = cursor.since(start)
    stranded = (
        not peek(cursor, max(cursor.end("converses"), cursor.end("words.preposition")))
        and not cursor.end("phrases") > cursor.at + 2
    )
    link = cursor.take("converses") if stranded else None
    if stranded and not link:
        cursor.take("words.preposition")
        words = cursor.since(start)
    if sort in ("still", "travel") and not words:
        return link, [Motion("still" if sort == "still" else "moving")]
    return link, [Action(f"{verb.entry.participle or verb.text} {words}".strip())]


def _relation(link: Any, other: Subject, doing: list[Condition]) -> Relation:
    words = [each.words for each in doing if isinstance(each, Action)]
    caption = " ".join([other.caption, *words])
    return Relation(
        link, (replace(other, conditions=(*other.conditions, *doing), caption=caption),)
    )
