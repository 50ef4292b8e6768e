"""The small words between phrases: "and then", "which is", "does not"."""

from typing import NamedTuple

from stages.language.grammar.complements import is_object
from stages.language.grammar.cursor import (
    LIKELY_VERB,
    Cursor,
    is_a,
    is_adjective_verb,
    is_infinitive,
    is_mover,
)
from stages.language.grammar.noun_phrases import peek
from stages.language.grammar.phrases import Host

_LEADS = ("joints", "operators", "words.auxiliary", "words.relative", "words.idle")
_ASKERS = ("who", "whoever", "what", "whatever")
_SEEN = ("caught", "spotted", "filmed", "recorded", "busy")
"""These add nothing to the verb after them."""
_CONTENT = ("phrases", "quantities", "links", "verbs", "adjectives")


class Connective(NamedTuple):
    joint: str
    """A key of `[joints]`, or nothing."""
    lead: str
    """"is" after a copula, "who" before a finite verb, or else empty."""
    operators: set[str]
    """Keys of `[operators]`."""


def connective(cursor: Cursor, host: Host) -> Connective:
    joint, lead = "", "who" * (cursor[cursor.at - 1].text in _ASKERS)
    operators: set[str] = set()
    while not cursor.done:
        word, table = cursor.word.text, max(_LEADS, key=cursor.end)
        end, rival = cursor.end(table), max(map(cursor.end, _CONTENT))
        refers = joint or word in ("it", "they") or is_a(host.kind, "person")
        if _is_perfect(cursor):
            cursor.at, lead = cursor.at + 1, "is" if "get~" in cursor.word.keys else "who"
        elif word == "without" and not is_object(cursor, cursor.at + 1):  # "Without stopping".
            cursor.at, lead, operators = cursor.at + 1, "who", operators ^ {"not"}
        elif (
            (word == "to" and is_adjective_verb(cursor, cursor.at + 1))
            or is_infinitive(cursor)
            or (cursor.has("words.pronoun") and refers)
        ):
            cursor.at, lead = cursor.at + 1, "who"
        elif (lead and _says_nothing(cursor)) or (word in _SEEN and cursor.next.can_be("VBG")):
            cursor.at += 1
        elif (
            not end
            or rival > end
            or (rival == end and table != "joints")
            or _is_main_verb_do(cursor)
            or _starts_a_thing(cursor)
        ):
            break
        elif word == "but" and _is_all(cursor, host) and _is_bare_noun(cursor):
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
    return Connective(joint, lead, operators)


def _starts_a_thing(cursor: Cursor) -> bool:
    """Whether it is as in "starts the engine", where no other verb follows."""
    return "start~" in cursor.word.keys and cursor.has("words.article", at=cursor.at + 1)


def _is_all(cursor: Cursor, host: Host) -> bool:
    is_any = host.phrase.article in ("any", "all") or cursor[cursor.at - 1].text.startswith("any")
    return is_any or host.phrase.number == "many"


def _says_nothing(cursor: Cursor) -> bool:
    """Whether the word is as in "is still moving", "is going to dive" or "who first walks"."""
    if cursor.word.text == "first" and cursor[cursor.at - 1].text in ("who", "that", "which"):
        return any(word.text == "then" for word in cursor.words[cursor.at :])
    if cursor.word.text == "only" and cursor[cursor.at - 1].text in ("who", "that", "which"):
        return cursor.next.is_verb
    if (cursor.word.text, cursor.next.text) == ("going", "to"):
        verb = cursor[cursor.at + 2]
        return verb.can_be("VB") and verb.entry.verb_share > LIKELY_VERB
    return cursor.word.text == "still" and cursor.next.can_be("VBG")


def _is_main_verb_do(cursor: Cursor) -> bool:
    """Whether "does" is a verb of its own: "does a flip", but not "does stop"."""
    if "do~" not in cursor.word.keys or _is_inverted(cursor):
        return False
    following = cursor.next
    return cursor.has("words.article", at=cursor.at + 1) or not (
        following.can_be("VB") or following.text == "not" or not peek(cursor, cursor.at + 1)
    )


def _is_inverted(cursor: Cursor) -> bool:
    """Whether "does" is as in "what does the man drop"."""
    at = cursor.at + 1 + cursor.has("words.article", at=cursor.at + 1)
    at = cursor.end("adjectives", at) or at
    is_doer = is_mover(cursor[at].kind) or cursor.has("words.pronoun", at=at)
    return is_doer and cursor[at + 1].can_be("VB")


def _is_bare_noun(cursor: Cursor) -> bool:
    following = cursor.next
    return bool(peek(cursor, cursor.at + 1)) and not (following.is_verb or following.text == "not")


def _is_perfect(cursor: Cursor) -> bool:
    """Whether "has" or "gets" is an auxiliary: "has parked", but not "has striped socks"."""
    at = cursor.at + 1
    at = cursor.end("words.idle", at) or at  # "Has just passed".
    before_participle = cursor.has("words.perfect") and cursor[at].can_be("VBN")
    no_idiom = cursor.end("phrases") <= at or cursor.has("ways", at=at + 1)
    return before_participle and no_idiom and not peek(cursor, at)
