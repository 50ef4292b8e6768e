"""One thing that is said of a noun: choosing which sort of phrase the next words are."""

from stages.refer.language.adjectives import known_adjective
from stages.refer.language.converses import done_by_other, passive
from stages.refer.language.cursor import Cursor, meant
from stages.refer.language.having import colours, has, having, painted
from stages.refer.language.noun_phrases import noun_phrase, peek
from stages.refer.language.phrases import Host, Phrase
from stages.refer.language.prepositions import is_scenery, is_zoned, related, setting, zoned
from stages.refer.language.quantities import quantity
from stages.refer.language.tree import For, Is, Look, Motion, Place, Unjudged
from stages.refer.language.verbs import verb_phrase
from stages.refer.language.word_classes import is_a, is_open

_NO_OBJECT = 'Name the other object, as in "between the car and the bus".'


def predicate(cursor: Cursor, host: Host, lead: str) -> Phrase:
    """Read at least one word. `lead` is "is" after a copula, "who" after a bare relative, or ""."""
    word = cursor.word
    if word.reason:
        return Phrase([Unjudged(cursor.step().text, word.reason)])
    if is_zoned(cursor):
        return zoned(cursor)
    if cursor.end("quantities") >= max(cursor.end("phrases"), 1):
        measure = quantity(cursor)
        if isinstance(measure, For):
            return Phrase([], duration=measure)
        return Phrase([measure]) if measure else Phrase([], operators={"throughout"})
    return (
        passive(cursor, host)
        or _geometry(cursor, host)
        or painted(cursor, host)
        or related(cursor, host)
        or _whose(cursor, host)
        or colours(cursor, host)
        or (None if lead == "is" else done_by_other(cursor, host))
        or _verb(cursor, host, lead)
        or setting(cursor)
        or _noun(cursor, host, lead)
        or _word(cursor)
    )


def _geometry(cursor: Cursor, host: Host) -> Phrase | None:
    """Read an idiom of place or motion, unless its words run on: "on the right horse"."""
    start, word = cursor.at, cursor.word
    meaning, end = cursor.find("phrases", start) or ("", 0)
    link_end = cursor.end("links")
    if not end or (
        link_end >= end and peek(cursor, link_end) and not cursor.end("words.us", link_end)
    ):
        return None
    last, following = cursor[end - 1], cursor[end]
    named = (
        following.senses
        and is_open(cursor, end)
        and not cursor.end("adjectives", end)
        and not cursor.end("verbs", end)
        and not cursor.end("phrases", end)
    )
    if (
        named
        and host.phrase.noun
        and cursor[end - 2].text == "the"
        and cursor.end("adjectives", end - 1)
    ):
        return None
    takes_object = (
        cursor.end("words.article", end) and not cursor.end("words.relative", end) or named
    )
    if (
        takes_object
        and (last.is_verb and (end == start + 1) or cursor.end("words.preposition", end - 1))
        and not cursor.end("quantities", end)
        and peek(cursor, end)
    ):
        return None
    if following.text == "of" and peek(cursor, end + 1):
        return None
    if word.is_verb and end == start + 2 and cursor.end("ways", start + 1) > end:
        return None
    cursor.at = end
    conditions = meant(meaning)
    if (
        cursor.word.text in ("and", "or")
        and cursor[end + 1].text in ("left", "right")
        and last.text in ("left", "right")
        and "turning" in meaning
    ):
        from stages.refer.language.adjectives import any_of

        cursor.at += 2
        conditions = [any_of(meant("Motion: turning left + Motion: turning right"))]
    if conditions[0] in (
        Motion("across"),
        Motion("entering"),
        Motion("leaving"),
        Motion("upward"),
        Motion("downward"),
        Motion("returning"),
        Motion("reversing"),
    ):
        from stages.refer.language.verbs import _ways

        conditions += (
            _ways(cursor, host) if word.is_verb and cursor.word.text in ("from", "to") else []
        )
    return Phrase(
        conditions,
        is_verb=word.is_verb
        and not isinstance(conditions[0], Place)
        and not cursor.end("adjectives", start)
        or word.can_be("VBG"),
    )


def _whose(cursor: Cursor, host: Host) -> Phrase | None:
    """Read "whose jacket is green" as "with a green jacket"."""
    start = cursor.at
    if not cursor.take("words.whose") or not (phrase := noun_phrase(cursor)):
        cursor.at = start
        return None
    from dataclasses import replace

    cursor.skip("words.auxiliary", "words.idle")
    adjectives = list(phrase.adjectives)
    joint = ""
    while True:
        before = cursor.at
        adjective = known_adjective(cursor)
        if (
            not adjective
            and not adjectives
            and cursor.word.can_be("JJ", "VBN", "VBG")
            and is_open(cursor, before)
        ):
            from stages.refer.language.adjectives import look

            adjective = look(cursor.step().text)
        if not adjective or not adjective.is_pictured:
            cursor.at = before - bool(joint)
            break
        adjectives.append(replace(adjective, joint=joint))
        if cursor.word.text not in ("and", "or"):
            break
        joint = cursor.step().text
    phrase = replace(phrase.preferring("garment", "part"), adjectives=tuple(adjectives))
    how = "wearing" if phrase.role == "garment" else "with"
    return Phrase([has(phrase, how)], f"{how} {phrase.caption}")  # type: ignore[arg-type]


def _verb(cursor: Cursor, host: Host, lead: str) -> Phrase | None:
    word, at = cursor.word, cursor.at
    if cursor.end("verbs.with") or cursor.end("verbs.without"):
        start = cursor.at
        if peek(cursor, max(cursor.end("verbs.with"), cursor.end("verbs.without"))):
            return verb_phrase(cursor, host, False)
        cursor.at = start
    if not word.is_verb or not is_open(cursor, at):
        return None
    if word.can_be("VBG") or cursor.end("verbs"):
        return verb_phrase(cursor, host, lead == "who")
    described = word.can_be("JJ") and lead != "who" and not cursor.end("words.preposition", at + 1)
    if described or (word.senses and lead == "is") or (cursor.end("adjectives") and lead != "who"):
        return None
    if (
        word.senses
        and lead != "who"
        and word.entry.verbal < 0.15
        and not cursor.end("words.article", at + 1)
    ):
        return None
    return verb_phrase(cursor, host, lead == "who")


def _noun(cursor: Cursor, host: Host, lead: str) -> Phrase | None:
    """Read "(that is) a bus", or the "red shirt" of "man red shirt"."""
    start = cursor.at
    ahead = peek(cursor, start)
    if not ahead or (cursor.end("phrases", start + 1) and cursor.end("adjectives")):
        return None
    if not ahead.noun:
        noun_phrase(cursor)
        return Phrase(list(ahead.subject().conditions))
    if lead == "is" and ahead.role != "garment":
        noun_phrase(cursor)
        other = host.other(cursor, ahead, "is")
        same = other.noun in ("thing", host.phrase.noun) or is_a(host.phrase.kind, other.noun)
        return Phrase(
            list(other.conditions) if same and other.conditions else [Is(other)],
            cursor.since(start) * (not same),
        )
    if is_scenery(ahead, "near"):
        noun_phrase(cursor)
        from stages.refer.language.tree import Setting

        return Phrase([Setting(cursor.since(start))], cursor.since(start))
    how = "wearing" if ahead.role == "garment" else "with"
    phrase = having(cursor, host, how, start)  # type: ignore[arg-type]
    if phrase and phrase.caption:
        phrase.caption = f"{how} {phrase.caption}"
    return phrase


def _word(cursor: Cursor) -> Phrase:
    """Read an adjective, or a word that fits nowhere."""
    start = cursor.at
    if adjective := known_adjective(cursor):
        return Phrase(list(adjective.conditions), adjective.text * adjective.is_pictured)
    if cursor.take("words.us") or cursor.take("words.tint"):
        return Phrase([])
    if (
        cursor.end("links")
        and not cursor.end("words.particle")
        and cursor.word.text not in ("at", "by")
    ):
        cursor.take("links")
        return Phrase([Unjudged(cursor.since(start), _NO_OBJECT)])
    text = cursor.step().text
    return Phrase([Look(text)], text) if is_open(cursor, start) else Phrase([])
