"""What a word is doing in its sentence, where the dictionary allows it several roles."""

from stages.common.kinds import Kind
from stages.refer.language.cursor import Cursor

_CLOSED = (
    "joints", "operators.not", "operators.never", "words.auxiliary", "words.relative",
    "words.article", "words.preposition", "words.whose", "words.idle", "words.object",
)  # fmt: skip
_VERBAL, _VERBAL_OF_MOVERS = 0.45, 0.15
"""A word that may be a noun or a verb is a verb above this `Entry.verbal`."""


def is_a(kind: Kind | None, *names: str) -> bool:
    return kind is not None and not kind.ancestors.isdisjoint(names)


def is_mover(kind: Kind | None) -> bool:
    return is_a(kind, "person", "animal", "vehicle")


def is_open(cursor: Cursor, at: int) -> bool:
    """Whether it is a noun, verb, adjective or adverb of its own, and no word of grammar."""
    word = cursor[at]
    if word.text in ("can", "down", "round", "well") and cursor.end("words.article", at - 1):
        return True
    return not word.reason and not any(cursor.end(table, at) for table in _CLOSED)


def is_verb_after(cursor: Cursor, at: int, kind: Kind | None, plural: bool) -> bool:
    """Whether the word after a noun says what it does: "dog walks", but not "dog bowls"."""
    word = cursor[at]
    if not word.is_verb:
        return False
    if not word.is_noun or (word.can_be("VBG", "VBN", "VBD") and not word.senses):
        return True
    if plural or cursor.end("words.article", at + 1) or cursor.end("words.object", at + 1):
        return True
    if word.can_be("VBG"):
        return is_mover(kind) or cursor.end("verbs", at) > 0
    ours = cursor.end("verbs", at) or cursor.end("phrases", at) or cursor.end("links", at)
    if not word.can_be("VBZ"):
        return is_mover(kind) and not word.senses and (ours > 0 or word.entry.verbal > _VERBAL)
    if ours or cursor[at - 2].text in ("a", "an", "this", "that"):
        return True
    person = is_a(kind, "person") and not word.senses
    sure = not word.senses or (is_mover(kind) and not cursor[at - 2].is_noun and at > 1)
    return person or (
        sure and word.entry.verbal > (_VERBAL_OF_MOVERS if is_mover(kind) else _VERBAL)
    )
