"""A sentence's subjects, and which noun each phrase belongs to."""

from dataclasses import replace

from stages.common.kinds import senses
from stages.refer.language.converses import done_by_us
from stages.refer.language.cursor import Cursor
from stages.refer.language.having import wearer
from stages.refer.language.noun_phrases import ANY_ONE, NounPhrase, noun_phrase, peek
from stages.refer.language.phrases import Host, Phrase, combined, tidied
from stages.refer.language.predicates import predicate
from stages.refer.language.prepositions import is_zoned
from stages.refer.language.tree import Has, Or, Rank, Relation, Subject, Unjudged, walk
from stages.refer.language.word_classes import is_a, is_mover, is_open

_DEEPEST = 4
_ANYTHING = NounPhrase("", "thing")
_NOTHING_ASKED = 'Say what to follow, as in "the red car".'
_NOTHING_NEGATED = "Say what it is not."


def subjects(cursor: Cursor) -> list[Subject]:
    while not peek_named(cursor) and (cursor.take("words.asking") or cursor.take("joints.,")):
        pass
    fronted = _fronted(cursor)
    found: list[tuple[NounPhrase, list[Phrase]]] = []
    while not found or not cursor.done:
        phrase = _head(cursor)
        found.append((phrase, _phrases(cursor, Host(phrase, _complete))))
        cursor.skip("joints")
    _share(found)
    made = [_subject(phrase, [*fronted, *phrases]) for phrase, phrases in found]
    if made == [Subject("thing", caption="thing")] and not found[0][0].noun:
        return [Subject("thing", (Unjudged(cursor.since(0), _NOTHING_ASKED),), caption="thing")]
    return list(dict.fromkeys(made))


def peek_named(cursor: Cursor) -> bool:
    """Whether a name of several words begins here, as "track" begins "track suit"."""
    return (
        bool(senses(f"{cursor.word.text} {cursor[cursor.at + 1].text}"))
        and not cursor[cursor.at + 1].reason
    )


def _fronted(cursor: Cursor) -> list[Phrase]:
    """Read what comes before the subject: "on the left, there are", "we are following"."""
    phrases: list[Phrase] = []
    start = cursor.at
    if cursor.end("words.us") and cursor.word.text not in ("camera", "my"):
        cursor.take("words.us")
        cursor.skip("words.auxiliary", "verbs.travel")
        if (phrase := done_by_us(cursor)) and peek(cursor, cursor.at):
            return [phrase]
        cursor.at = start
    while not cursor.done:
        start = cursor.at
        cursor.skip("words.idle")
        end = cursor.end("phrases")
        placed = (
            end
            and cursor.end("words.auxiliary", end)
            and peek(cursor, cursor.end("words.auxiliary", end))
        )
        leads = (
            cursor.end("words.preposition")
            and not cursor.end("adjectives")
            and not peek_named(cursor)
        )
        if not (placed or leads or cursor.end("quantities") > start + 2):
            cursor.at = start
            break
        phrases.append(predicate(cursor, Host(_ANYTHING, _complete), ""))
        cursor.skip("joints.,", "words.auxiliary", "words.asking", "verbs.with")
    return phrases


def _head(cursor: Cursor) -> NounPhrase:
    start = cursor.at
    if cursor.word.text in ("what", "which") and cursor.end("words.article", start + 1):
        cursor.at += 1
        return NounPhrase("thing", "thing", senses("thing"), "one", "the")
    if not cursor.end("words.article") and not peek_named(cursor):
        cursor.skip("words.idle")
    phrase = noun_phrase(cursor)
    if (
        phrase is None
        and cursor.word.senses
        and (cursor.word.text == "orange" or not cursor.end("adjectives"))
        and is_open(cursor, cursor.at)
    ):
        word = cursor.step()
        return NounPhrase(word.senses[0].name, word.text, word.senses)
    phrase = phrase or _ANYTHING
    if (
        phrase.noun in ("", ANY_ONE)
        and cursor.word.text == "of"
        and (whole := peek(cursor, cursor.at + 1))
        and not cursor.end("words.idle")
    ):
        cursor.at += 1  # "The smaller of the two dogs".
        noun_phrase(cursor)
        kept = tuple(
            each
            for each in whole.adjectives
            if each.is_pictured or not each.text[:1].isdigit() and not cursor_number(each.text)
        )
        return replace(whole, adjectives=(*phrase.adjectives, *kept), number=phrase.number)
    return phrase.preferring("part") if phrase.article == "its" else phrase


def cursor_number(text: str) -> bool:
    from stages.refer.language.words import NUMBERS

    return text in NUMBERS


def _complete(cursor: Cursor, host: Host) -> Subject:
    return _subject(host.phrase, _phrases(cursor, host) if host.depth < _DEEPEST else [])


def _phrases(cursor: Cursor, host: Host) -> list[Phrase]:
    """Read all that is said of a host, up to the next subject or what belongs to its parent."""
    phrases: list[Phrase] = []
    by_us = False
    if (
        not host.parent
        and cursor.word.text == "of"
        and host.phrase.role == "part"
        or cursor.word.text == "of"
        and host.phrase.role == "part"
    ):
        if (whole := peek(cursor, cursor.at + 1)) and not cursor.end("words.idle"):
            cursor.at += 1
            noun_phrase(cursor)
            phrases.append(Phrase([Relation("part of", (host.other(cursor, whole, "near"),))]))
    while not cursor.done:
        start = cursor.at
        if (by := cursor.take("orders")) and _is_ordinal(host.phrase):
            phrases.append(Phrase([Rank(by, 0, 0)]))  # type: ignore[arg-type]
            continue
        cursor.at = start
        if host.parent and not _belongs(cursor, host, bool(phrases)):
            break
        joint, lead, operators = _lead_in(cursor)
        if joint and not lead and not operators and _is_subject(cursor, host, joint):
            cursor.at = start
            break
        if lead != "is" and (end := cursor.end("words.us")) and not cursor.end("phrases") > end:
            cursor.at = end
            cursor.skip("words.auxiliary")
            by_us = True
        if cursor.done:
            if "not" in operators:
                phrases.append(Phrase([Unjudged(cursor.since(start), _NOTHING_NEGATED)]))
            break
        phrase = (by_us and done_by_us(cursor)) or predicate(cursor, host, lead)
        if "throughout" in phrase.operators:
            if phrases:
                phrases[-1].operators.add("always")
            continue
        phrase.joint, phrase.operators = joint, operators
        phrase.is_verb |= bool(lead)
        phrases.append(phrase)
    return phrases


def _is_ordinal(phrase: NounPhrase) -> bool:
    return any(
        isinstance(c, Rank) and c.by == "first" for a in phrase.adjectives for c in a.conditions
    )


def _lead_in(cursor: Cursor) -> tuple[str, str, set[str]]:
    """Step over words such as "and then", "which is" and "does not"."""
    joint = lead = ""
    operators: set[str] = set()
    while not cursor.done:
        tables = ("joints", "operators", "words.auxiliary", "words.relative", "words.idle")
        table = max(tables, key=cursor.end)
        end = cursor.end(table)
        rival = max(
            cursor.end(name) for name in ("phrases", "quantities", "links", "verbs", "adjectives")
        )
        if not end or rival > end or (rival == end and table != "joints") or is_zoned(cursor):
            if not (
                cursor.word.text == "to"
                and cursor[cursor.at + 1].can_be("VB")
                and not cursor[cursor.at + 1].senses
                and not cursor.end("phrases")
                and is_open(cursor, cursor.at + 1)
            ):
                break
            cursor.at, lead = cursor.at + 1, "who"  # "The first car to stop".
            continue
        word = cursor.word.text
        meaning = cursor.take(table) or ""
        if table == "joints":
            joint = meaning if joint in ("", ",", "and") else joint
            lead = "who" if meaning in ("then",) else lead
        elif meaning == "not":
            operators ^= {"not"}
            lead = lead if word in ("not", "never", "no") and lead == "who" else "is"
        elif table == "operators":
            operators |= {meaning} - {"goes_on"}
            lead = lead or "who"
        elif table == "words.auxiliary":
            lead = "who" if word in ("do", "does", "did", "can", "will") else "is"
        elif table == "words.relative":
            lead = "who"
    return joint, lead, operators


def _is_subject(cursor: Cursor, host: Host, joint: str) -> bool:
    """Whether the words after "and", "or" or a comma name another thing to follow."""
    word, at = cursor.word, cursor.at
    phrase = peek(cursor, at)
    if (
        joint not in ("and", "or", ",")
        or not phrase
        or cursor.end("links")
        or cursor.end("quantities")
    ):
        return False
    if not phrase.noun:
        return False
    if not phrase.article and word.is_verb and not word.senses:
        adjective = (
            cursor.end("adjectives")
            and is_mover(phrase.kind)
            and not (
                word.can_be("VBG")
                and is_a(host.phrase.kind, "person")
                and not is_a(phrase.kind, "person")
            )
        )
        return bool(adjective)
    if (
        not phrase.article
        and word.can_be("VBZ")
        and host.phrase.number != "many"
        and word.entry.verbal > 0.15
    ):
        return False
    if not phrase.article and cursor.end("phrases") > at + 1:
        return False
    worn = phrase.role in ("garment", "part") and is_a(host.phrase.kind, "person", "animal")
    return not worn and (bool(phrase.senses) or not word.is_verb)


def _belongs(cursor: Cursor, host: Host, has_phrases: bool) -> bool:
    """Whether the next phrase is about another object, and not about that object's parent."""
    word, at, kind = cursor.word, cursor.at, host.phrase.kind
    assert host.parent
    person, parent_person = is_a(kind, "person"), is_a(host.parent.phrase.kind, "person")
    if cursor.end("quantities") or cursor.end("joints") or is_zoned(cursor):
        return False
    dressed = (
        cursor.end("verbs.wearing") or cursor.end("verbs.carrying") or cursor.end("words.whose")
    )
    ahead = peek(cursor, at + 1)
    if word.text == "in" and (
        ahead
        and ahead.role == "garment"
        or cursor.end("adjectives", at + 1)
        and not cursor.end("phrases")
        and not (ahead and ahead.noun and not cursor[at + 2].is_verb)
    ):
        dressed = at + 1
    if (
        dressed
        or (cursor.end("verbs.with") or cursor.end("verbs.without"))
        and not cursor.end("phrases")
        and not word.is_verb
    ):
        carried = host.link in ("on", "in", "object") and not person
        return (
            person
            or (not parent_person and not carried)
            or (is_mover(kind) and not carried and not dressed)
        )
    if host.link in ("object", "on", "in", "with"):
        return person and word.text == "who" and not parent_person
    if word.text == "of" and not cursor.end("words.idle"):
        return True
    meaning = (cursor.find("phrases", at) or ("", 0))[0]
    if meaning.startswith(("Place", "Rank")) or (word.text in ("on", "in") and not meaning):
        return not cursor.end("words.idle") and (is_mover(kind) or bool(meaning))
    if word.text in ("who", "that", "which"):
        return (
            person
            if word.text == "who"
            else is_mover(kind) or not is_mover(host.parent.phrase.kind)
        )
    if word.can_be("VBG") and is_open(cursor, at) or (word.text == "parked"):
        return is_mover(kind) and (host.link == "is" or not has_phrases or person)
    return False


def _share(found: list[tuple[NounPhrase, list[Phrase]]]) -> None:
    """In "parked cars and trucks on the left", both are parked, and both on the left."""
    for at in range(1, len(found)):
        (before, said), (phrase, phrases) = found[at - 1], found[at]
        if phrase.noun == ANY_ONE:
            found[at] = (
                replace(phrase, noun=before.noun, text=before.noun, senses=before.senses),
                phrases,
            )
        alike = is_a(before.kind, "person") == is_a(phrase.kind, "person")
        if alike and not said and not phrase.adjectives and not phrase.article:
            found[at] = replace(phrase, adjectives=before.adjectives), phrases
    for at in range(len(found) - 1, 0, -1):
        (before, said), (phrase, phrases) = found[at - 1], found[at]
        if (
            not said
            and phrase.adjectives in ((), before.adjectives)
            and phrase.article in ("", "a", "an")
        ):
            worn = any(isinstance(c, Has) for each in phrases for c in each.conditions)
            if not worn or is_a(before.kind, "person") == is_a(phrase.kind, "person"):
                found[at - 1] = before, phrases


def _subject(phrase: NounPhrase, phrases: list[Phrase]) -> Subject:
    subject = wearer(phrase) or phrase.subject()
    conditions = [*subject.conditions, *combined(phrases)]
    if order := next((c for c in conditions if isinstance(c, Rank) and not c.first), None):
        conditions = [
            replace(c, by=order.by) if isinstance(c, Rank) and c.by == "first" else c
            for c in conditions
            if c != order
        ]
    noun = subject.noun
    if noun == "thing" and any(isinstance(c, Has) and c.how == "wearing" for c in conditions):
        noun, phrase = "person", replace(phrase, text="person")
    said = [each.caption for each in phrases if each.caption and not each.is_negated]
    either = any(
        isinstance(node, Or) for c in conditions if not isinstance(c, Relation) for node in walk(c)
    )
    head = subject.caption if wearer(phrase) else phrase.caption
    caption = (
        noun
        if either or (not said and subject.caption == subject.noun)
        else " ".join([head, *said])
    )
    return Subject(noun, tuple(tidied(conditions)), subject.number, caption)
