"""Verbs: which of them geometry knows, and which words go with the others to pixels."""

from stages.refer.language.cursor import Cursor, meant
from stages.refer.language.having import having, lacking
from stages.refer.language.noun_phrases import NounPhrase, noun_phrase, peek
from stages.refer.language.phrases import Host, Phrase
from stages.refer.language.prepositions import is_scenery, is_zoned, noun_words, related
from stages.refer.language.tree import Action, Condition, Motion, Subject, Unjudged
from stages.refer.language.word_classes import is_a, is_mover, is_open, is_verb_after

_MOVES = ("travel", "gait", "motion")
_PLACING = ("on", "in", "at", "by", "with", "against", "inside", "within", "outside", "among")
"""After a posture, or before scenery, these say where it is, and are no part of the verb."""
_NEVER_OF_THE_VERB = ("near", "behind", "between", "beside", "next", "close", "under", "below", "above", "beneath", "underneath", "alongside", "during", "than", "as")  # fmt: skip


def verb_phrase(cursor: Cursor, host: Host, finite: bool) -> Phrase:
    """Read a verb and all that completes it. A finite one is "who jumped", not "who is seated"."""
    start, word = cursor.at, cursor.word
    sort = cursor.take("verbs") or ""
    if sort in ("wearing", "carrying", "with", "without") and (
        had := _had(cursor, host, sort, start)
    ):
        return had
    cursor.at = max(cursor.at, start + 1) if sort in (*_MOVES, "still") else start + 1
    acts_on = _is_object(cursor, host) and not cursor.end("ways") and sort != "still"
    passive = word.can_be("VBN") and not word.can_be("VB", "VBG") and not finite and not acts_on
    verb = word.text if passive and sort not in _MOVES else word.entry.participle or word.text
    moving: list[Condition] = [Motion("moving")] if sort in ("travel", "gait") else []
    if sort == "still":
        return Phrase([Motion("still")], is_verb=True)
    ways = _ways(cursor, host) if sort in _MOVES and not acts_on else []
    if sort == "travel" and not acts_on and (ways or not _takes(cursor, sort, False)):
        return Phrase([*moving, *ways], is_verb=True)
    rest = cursor.at
    target, doubts = (None, []) if ways else _complements(cursor, host, sort)
    words = f"{verb} {cursor.since(rest)}".strip()
    if (
        sort in _MOVES
        and not ways
        or verb in ("pushing", "pulling", "leading", "dragging", "towing")
    ):
        ways = _ways(cursor, host)
    return Phrase([*moving, Action(words, target), *ways, *doubts], words, is_verb=True)


def _had(cursor: Cursor, host: Host, sort: str, start: int) -> Phrase | None:
    ahead = peek(cursor, cursor.at)
    if sort == "without":
        return lacking(cursor, host)
    if not ahead or (
        sort == "carrying" and ahead.role == "part" and ahead.kind and is_a(ahead.kind, "hand")
    ):
        return None
    if sort == "with" and cursor.since(start).endswith(" on"):
        sort = "wearing"
    phrase = having(cursor, host, sort, start)  # type: ignore[arg-type]
    verb = cursor[start]
    if phrase and phrase.caption and verb.can_be("VB", "VBZ", "VBD") and not verb.can_be("VBN"):
        lead = "with" if sort == "with" else verb.entry.participle
        phrase.caption = f"{lead} {phrase.caption.partition(' ')[2]}"
    return phrase


def _ways(cursor: Cursor, host: Host) -> list[Condition]:
    """Read where a thing is going: "up to the camera", "slowly off to the left"."""
    found: list[Condition] = []
    while not is_zoned(cursor):
        start = cursor.at
        meaning, end = cursor.find("ways", start) or ("", 0)
        idiom, idiom_end = cursor.find("phrases", start) or ("", 0)
        if (
            end
            and end >= idiom_end
            and end >= cursor.end("links")
            and not _has_noun(cursor, end, host)
        ):
            cursor.at = end
            found += meant(meaning)
        elif (
            idiom.startswith("Motion")
            and idiom_end > cursor.end("links")
            and not cursor.word.can_be("VBG", "VBZ")
        ):
            cursor.at = idiom_end
            found += meant(idiom)
        elif not (idiom_end or cursor.end("quantities")) and (
            path := related(cursor, host, "paths")
        ):
            found += path.conditions
        elif (
            cursor.word.text in ("and", "or")
            and found
            and cursor.end("ways", start + 1)
            and not cursor.end("phrases", start + 1) > start + 2
            and not _has_noun(cursor, cursor.end("ways", start + 1), host)
        ):
            from stages.refer.language.adjectives import all_of, any_of

            cursor.at += 1
            found[-1] = any_of([found[-1], all_of(meant(cursor.take("ways") or ""))])
        elif idiom_end or not cursor.take("words.idle"):
            break
    return found


def _has_noun(cursor: Cursor, end: int, host: Host) -> bool:
    """Whether an idiom that ends here is really the start of "up the hill" or "to the left of"."""
    if (
        cursor[end].text == "of"
        or (cursor.end("words.preposition", end - 1) > end and not cursor.end("phrases", end))
        and bool(peek(cursor, cursor.end("words.preposition", end - 1)))
    ):
        return True
    leads = (
        cursor.end("words.preposition", end - 1)
        or cursor.end("adjectives", end - 1)
        and cursor[end - 2].text == "the"
    )
    here, cursor.at = cursor.at, end
    follows = _is_object(cursor, host) or (
        cursor[end - 1].text == "in" and cursor.end("adjectives") > 0
    )
    cursor.at = here
    return bool(leads) and follows


def _is_object(cursor: Cursor, host: Host) -> bool:
    """Whether a noun phrase begins here, and not the next thing that is said of the host."""
    word, at = cursor.word, cursor.at
    if (
        cursor.end("quantities")
        or cursor.end("phrases") > at + 1
        or cursor.end("links")
        or cursor.end("words.idle") > at + 1
    ):
        return False
    if cursor.end("words.object"):
        return True
    if word.text in ("that", "which", "who") and not (
        word.text == "that" and cursor[at + 1].senses
    ):
        return False
    if (
        word.is_verb
        and not word.senses
        and (cursor.end("verbs") or cursor.end("phrases") or word.can_be("VBG"))
    ):
        return False
    phrase = peek(cursor, at)
    if cursor.end("words.particle") and not (
        phrase and phrase.senses and word.text in ("left", "right")
    ):
        return False
    return bool(phrase and (phrase.noun or phrase.article)) and not (
        is_open(cursor, at)
        and not word.senses
        and word.entry.verbal > 0.45
        and is_verb_after(cursor, at, host.phrase.kind, False)
    )


def _takes(cursor: Cursor, sort: str, has_object: bool) -> NounPhrase | None:
    """The noun after a preposition here that belongs to the verb: "looking at her phone"."""
    word, end = cursor.word.text, cursor.end("words.preposition")
    if not end or word in _NEVER_OF_THE_VERB or cursor.end("quantities") or is_zoned(cursor):
        return None
    link, link_end = cursor.find("links", cursor.at) or ("", 0)
    if (link_end > end) or (cursor.end("phrases") > end and not cursor.end("words.us", end)):
        return None
    if cursor.end("words.us", end) or (cursor.end("words.object", end) and not peek(cursor, end)):
        return NounPhrase("", "")
    if not (phrase := peek(cursor, end)) or cursor.end("verbs", end) and not cursor[end].senses:
        return None
    if word == "in" and (phrase.role == "garment" or not phrase.noun):
        return None
    if sort in ("travel", "gait"):
        return None if link or word in _PLACING or is_scenery(phrase) else phrase
    if word in _PLACING:
        own = phrase.role == "part" or phrase.article in ("his", "her", "its", "their")
        placed = sort == "posture" or (has_object and word != "with" and not own)
        return (
            None
            if placed or (is_scenery(phrase) and phrase.senses and word != "at" and word != "with")
            else phrase
        )
    return phrase


def _complements(cursor: Cursor, host: Host, sort: str) -> tuple[Subject | None, list[Unjudged]]:
    """Step over a verb's particles, adverbs and objects. Give the first that may have a track."""
    target: Subject | None = None
    doubts: list[Unjudged] = []
    has_object, first = False, cursor.at
    while True:
        start, word = cursor.at, cursor.word
        if (
            word.text == "to"
            and cursor[start + 1].can_be("VB")
            and not cursor[start + 1].senses
            and is_open(cursor, start + 1)
            and not cursor.end("phrases")
            and not has_object
        ):
            cursor.at += 2
            first = cursor.at
        elif (
            direct := not has_object and start <= first + 1 and _is_object(cursor, host)
        ) or _takes(cursor, sort, has_object):
            cursor.at = start if direct else cursor.end("words.preposition")
            noun = cursor.at
            phrase = None if cursor.end("words.us") else noun_phrase(cursor)
            if (
                phrase
                and not target
                and phrase.noun
                and phrase.role not in ("scenery", "part")
                and (phrase.senses or phrase.article)
                and cursor.word.text != "of"
            ):
                target = (
                    host.other(cursor, phrase, "object")
                    if is_mover(phrase.kind)
                    else phrase.subject()
                )
                doubts += [
                    Unjudged(w.text, w.reason) for w in cursor.words[noun : cursor.at] if w.reason
                ]
                target = target if phrase.senses else None
            elif phrase or not cursor.take("words.us"):
                cursor.at = noun
                doubts += noun_words(cursor) or []
            has_object = True
            if cursor.at == start:
                break
        elif _is_manner(cursor, sort):
            cursor.at = max(start + 1, _gaze_end(cursor, sort))
        else:
            break
    return target, doubts


def _gaze_end(cursor: Cursor, sort: str) -> int:
    """The end of "to the left", which is no place or motion after "looking" or "pointing"."""
    meaning, end = cursor.find("ways", cursor.at) or ("", 0)
    aimed = meaning.removeprefix("Motion: ") in ("leftward", "rightward", "towards", "away")
    return (
        end if not sort and aimed and cursor[end].text != "of" and cursor.word.text != "from" else 0
    )


def _is_manner(cursor: Cursor, sort: str) -> bool:
    """Whether the word is a particle or an adverb: "lying down", "waving wildly"."""
    word, at = cursor.word, cursor.at
    if _gaze_end(cursor, sort):
        return True
    if (
        cursor.end("phrases")
        or is_zoned(cursor)
        or cursor.end("quantities")
        or cursor.end("words.idle")
    ):
        return False
    if cursor.end("words.particle"):
        end = max(cursor.end("words.preposition"), cursor.end("links"))
        here, cursor.at = cursor.at, end or at
        leads = end and (
            peek(cursor, end) and not cursor.word.can_be("VBG") or cursor.end("adjectives")
        )
        cursor.at = here
        return not leads or (end > at + 1 and not cursor.end("links"))
    return (
        word.can_be("RB") and not word.is_noun and is_open(cursor, at) and not cursor.end("links")
    )
