"""A verb's complements, which stay in its action's text: "falling off the horse"."""

from stages.language.grammar.adjectives import is_colour
from stages.language.grammar.cursor import (
    LIKELY_VERB,
    Cursor,
    is_content_word,
    is_infinitive,
    is_known_verb,
    is_mover,
    takes_object,
)
from stages.language.grammar.heads import name_end
from stages.language.grammar.nominals import POSSESSIVES
from stages.language.grammar.noun_phrases import noun_phrase, peek, phrase_end
from stages.language.grammar.phrases import Host
from stages.language.grammar.prepositions import is_camera, is_scenery, skip_noun
from stages.language.tree import Subject

_PLACING = ("on", "in", "at", "by", "with", "against", "inside", "within", "outside", "among")
"""After a posture or an object, or before scenery, these say where the subject is."""
_NEVER_OF_THE_VERB = (
    "near", "behind", "between", "beside", "next", "close", "under", "below", "above", "beneath",
    "underneath", "alongside", "during", "than", "as",
)  # fmt: skip
_AIMS = ("Motion: leftward", "Motion: rightward", "Motion: towards", "Motion: away")
_ONES = "one", "ones"
SLOPES = ("uphill", "downhill", "upstairs", "downstairs", "upstream", "downstream")


def complements(
    cursor: Cursor, host: Host, word_class: str, has_object: bool = False
) -> Subject | None:
    """Step over a verb's particles, adverbs and objects. Give the first that may have a track.

    `word_class` is the verb's key in `[verbs]`, if it has one.
    """
    target: Subject | None = None
    verb_end = cursor.at
    while True:
        start = cursor.at
        if not has_object and is_infinitive(cursor):
            cursor.at = verb_end = start + 2
        elif cursor.word.text == "go" and "let~" in cursor[start - 1].keys:
            cursor.at += 1
        elif not has_object and start <= verb_end + 1 and is_object(cursor, start):
            target, has_object = _object(cursor, host), True
        elif target and cursor.word.text in ("a", "an"):
            if not skip_noun(cursor):  # "Hands the man a cup".
                return target
        elif takes_preposition(cursor, word_class, has_object):
            cursor.take("words.preposition")
            found, has_object = _object(cursor, host), True
            target = target or found
        else:
            cursor.at = _manner_end(cursor, word_class) or start
        if cursor.at == start:
            return target


def is_object(cursor: Cursor, at: int) -> bool:
    """Whether a noun phrase begins here, and not the next thing that is said of the host."""
    word = cursor[at]
    if name_end(cursor, at) > max(at + 1, cursor.end("phrases", at), cursor.end("links", at)):
        return not word.can_be("VBG")  # "Showing tail lights".
    idiom = max(cursor.end("phrases", at), cursor.end("words.idle", at)) > at + 1
    if idiom or cursor.has("quantities", "links", at=at):
        return False
    if cursor.has("words.object", at=at):
        return True
    if word.text in ("which", "who") or (word.text == "that" and not cursor[at + 1].senses):
        return False
    acts = word.can_be("VBG") or (word.can_be("VBZ") and word.entry.verb_share > LIKELY_VERB)
    if not word.senses and (acts or is_known_verb(cursor, at)):
        return False
    phrase = peek(cursor, at)
    if cursor.has("words.particle", at=at):
        return bool(phrase and phrase.role == "part" and word.text in ("left", "right"))
    return phrase is not None


def takes_preposition(cursor: Cursor, word_class: str, has_object: bool) -> bool:
    """Whether a preposition here belongs to the verb: "looking at her phone"."""
    word, end = cursor.word.text, cursor.end("words.preposition")
    if not end or word in _NEVER_OF_THE_VERB or cursor.has("quantities") or takes_object(cursor):
        return False
    longer = max(cursor.end("links"), cursor.end("words.idle")) > end
    if longer or cursor.meaning("phrases").startswith("Count"):
        return False
    if is_camera(cursor, end) or (cursor.has("words.object", at=end) and cursor[end].text != "her"):
        return word_class not in ("travel", "gait")
    phrase, idiom_end = peek(cursor, end), cursor.end("phrases")
    goes_on = phrase and phrase.role == "thing" and phrase_end(cursor, end) > idiom_end
    if idiom_end > end and not (goes_on or cursor.meaning("phrases").startswith("Action")):
        return False
    if not phrase or (is_known_verb(cursor, end) and not cursor[end].senses):
        return False
    is_put_there = has_object and not word_class and phrase.article in POSSESSIVES
    if word == "in" and ((phrase.role == "garment" and not is_put_there) or not phrase.noun):
        return False
    if word == "with" and phrase.kind and phrase.kind.worn_on and phrase.article not in POSSESSIVES:
        return False
    if word_class in ("travel", "gait"):
        linked = cursor.has("links") and (word, word_class) != ("over", "travel")
        return not (linked or word in _PLACING or is_scenery(phrase))
    if word not in _PLACING:
        return True
    aimed = word == "at" and is_mover(phrase.kind)
    own = aimed or phrase.role == "part" or phrase.article in POSSESSIVES
    if word_class == "posture" or (has_object and word != "with" and not own):
        return False
    return word in ("at", "with") or not (phrase.senses and is_scenery(phrase))


def _object(cursor: Cursor, host: Host) -> Subject | None:
    start = cursor.at
    if is_camera(cursor, start):
        cursor.take("words.us")
        return None
    phrase = noun_phrase(cursor)
    is_another = phrase and not phrase.noun and phrase.article == "the"
    if phrase and is_another and is_mover(host.kind) and cursor[cursor.at - 1].text in _ONES:
        return host.other(cursor, phrase.like(host.phrase), "near")  # "The one who is sitting".
    trackable = phrase and phrase.role in ("thing", "garment") and phrase.noun != "thing"
    if not phrase or not trackable or cursor.word.text == "of":
        cursor.at = start
        skip_noun(cursor)
        return None
    return host.other(cursor, phrase, "object") if is_mover(phrase.kind) else phrase.subject()


def _manner_end(cursor: Cursor, word_class: str) -> int:
    """The end of a particle or an adverb, or of "to the left" after "looking". Else 0."""
    word, at = cursor.word, cursor.at
    if (word.text, cursor.next.text) == ("right", "after"):
        return 0
    end = cursor.end("ways")
    aimed = cursor.meaning("ways") in _AIMS and word.text != "from" and cursor[end].text != "of"
    if not word_class and aimed and not peek(cursor, end):
        return end
    if not word_class and (word.text, cursor.next.text) == ("from", "behind"):
        return 0 if peek(cursor, at + 2) else at + 2
    if cursor.has("phrases", "quantities", "words.idle"):
        return 0
    if word.text in SLOPES:
        return at + 1
    if (word.number is not None or cursor.has("words.result")) and not is_object(cursor, at + 1):
        return at + 1
    if cursor.has("words.particle"):
        end = max(cursor.end("words.preposition"), cursor.end("links"))
        leads = end and (is_object(cursor, end) or is_colour(cursor, end))
        return at + 1 if not leads or (end > at + 1 and not cursor.has("links")) else 0
    adverb = word.can_be("RB") and not word.is_noun and not cursor.has("links")
    return at + 1 if adverb and is_content_word(cursor, at) else 0
