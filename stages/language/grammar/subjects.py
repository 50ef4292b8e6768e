"""The parser's entry: a sentence's opening words of request, fronted phrases, and subjects."""

from dataclasses import replace

from stages.language.grammar.clauses import complete, phrases_about, subject
from stages.language.grammar.cursor import POSSIBLE_VERB, Cursor, is_a
from stages.language.grammar.heads import is_numbering, name_end
from stages.language.grammar.nominals import NounPhrase, named
from stages.language.grammar.noun_phrases import noun_phrase, peek
from stages.language.grammar.passives import done_by_camera
from stages.language.grammar.phrases import Host, Phrase
from stages.language.grammar.predicates import predicate
from stages.language.lexicon.words import Word
from stages.language.tree import Count, Has, Subject, Unjudged

_NOTHING_ASKED = 'Say what to follow, as in "the red car".'


def with_a_subject(words: list[Word]) -> list[Word]:
    lead = [Word("something"), Word("that")] if _begins_with_a_verb(Cursor(words)) else []
    return [*lead, *words]


def subjects(cursor: Cursor) -> list[Subject]:
    while not _is_name(cursor) and (cursor.take("words.asking") or cursor.take("joints.,")):
        pass
    fronted = _by_us(cursor) or _fronted(cursor)
    found: list[tuple[NounPhrase, list[Phrase]]] = []
    while not found or not cursor.done:
        phrase = _head(cursor).like(found[-1][0] if found else NounPhrase())
        if (
            not phrase.noun
            and (phrase.number == "one" or phrase.adjectives)
            and cursor.word.text == "who"
        ):
            phrase = phrase.like(named("person"))
        found.append((phrase, phrases_about(cursor, Host(phrase, complete))))
        cursor.skip("joints", "words.idle")
    _share(found)
    made = [subject(phrase, [*fronted, *phrases]) for phrase, phrases in found]
    if not found[0][0].noun and made[0].noun == "thing" and not made[0].conditions:
        return [Subject("thing", (Unjudged(cursor.since(0), _NOTHING_ASKED),), caption="thing")]
    return list(dict.fromkeys(made))


def main_clause_first(words: list[Word]) -> list[Word]:
    """Turn "when the door opens, who comes in" round, so that its subject leads."""
    texts = [word.text for word in words]
    if "," not in texts[:-1] or texts[0] not in ("after", "before", "when", "while", "once"):
        return words
    return words[texts.index(",") + 1 :] + words[: texts.index(",")]


def _begins_with_a_verb(cursor: Cursor) -> bool:
    """Whether the subject is left out, as in "lifts its head" and "walks in from the left"."""
    word = cursor.word
    if not word.can_be("VBZ") or cursor.has("words.asking", "words.auxiliary") or _is_name(cursor):
        return False
    acts_on = cursor.has("words.article", "words.object", "pronouns", at=1)
    acts_on = acts_on and not cursor.has("words.relative", "operators", at=1)
    leads_on = cursor.has("words.preposition", "words.particle", "joints", at=1)
    is_likely = not word.senses and word.entry.verb_share > POSSIBLE_VERB
    return acts_on or (is_likely and (leads_on or cursor.next.can_be("JJ", "RB")))


def _is_name(cursor: Cursor) -> bool:
    """Whether a name of several words begins here, as "track" begins "track suit"."""
    return name_end(cursor, cursor.at) > cursor.at + 1


def _by_us(cursor: Cursor) -> list[Phrase]:
    """Read the "we are following" of "we are following a truck"."""
    start = cursor.at
    is_someone = is_a(cursor[cursor.end("words.us") - 1].kind, "person")
    if cursor.word.text not in ("camera", "my") and not is_someone and cursor.take("words.us"):
        cursor.skip("words.auxiliary", "words.idle")
        if not cursor.has("converses", "by_us"):
            cursor.take("verbs.travel")
        if (phrase := done_by_camera(cursor)) and peek(cursor, cursor.at):
            return [phrase]
    cursor.at = start
    return []


def _fronted(cursor: Cursor) -> list[Phrase]:
    """Read "on the left, there are" and "the left side has"."""
    phrases: list[Phrase] = []
    while not cursor.done and not _is_name(cursor):
        start = cursor.at
        if not (cursor.has("words.article") and cursor.next.text == "of"):  # "All of the dogs".
            cursor.skip("words.idle")
        end = cursor.end("phrases")
        verb_follows = end and cursor.has("words.auxiliary", "verbs.with", at=end)
        placed = verb_follows and cursor[end].text != "with"
        describes = cursor.has("adjectives", "verbs.with", "verbs.without")
        leads = cursor.has("words.preposition") and not describes
        if not (placed or leads) or cursor.has("counts", at=start):
            cursor.at = start
            break
        phrases.append(predicate(cursor, Host(NounPhrase(), complete), ""))
        cursor.skip("joints.,", "words.auxiliary", "words.asking")
        if cursor.word.text != "with":
            cursor.take("verbs.with")
    return phrases


def _head(cursor: Cursor) -> NounPhrase:
    if not cursor.has("words.article", "counts") and not _is_name(cursor):
        cursor.skip("words.idle")
    if is_numbering(cursor):
        return named("thing")
    phrase = noun_phrase(cursor)
    if phrase is None:
        is_fruit = cursor.word.text == "orange"
        return named(cursor.step().text) if is_fruit else NounPhrase()
    if phrase.role == "scenery" and phrase.kind and phrase.kind.abstract:  # "The picture".
        phrase = phrase.preferring("thing")
    whole = peek(cursor, cursor.at + 1) if cursor.word.text == "of" else None
    if phrase.noun or not whole or cursor.has("words.idle"):
        return phrase
    cursor.at += 1  # "The smaller of the two dogs".
    noun_phrase(cursor)
    kept = [each for each in whole.adjectives if not each.has(Count)]
    number = "many" if any(each.has(Count) for each in phrase.adjectives) else phrase.number
    return replace(whole, adjectives=(*phrase.adjectives, *kept), number=number)


def _share(found: list[tuple[NounPhrase, list[Phrase]]]) -> None:
    """Share words among subjects: "parked cars and trucks on the left" says both of both."""
    for at in range(1, len(found)):
        (before, said), (phrase, phrases) = found[at - 1], found[at]
        if _alike(before, phrase) and not (said or phrase.adjectives or phrase.article):
            found[at] = replace(phrase, adjectives=before.adjectives), phrases
    for at in reversed(range(1, len(found))):
        (before, said), (phrase, phrases) = found[at - 1], found[at]
        bare = phrase.adjectives in ((), before.adjectives) and phrase.article in ("", "a", "an")
        worn = any(isinstance(c, Has) for each in phrases for c in each.conditions)
        if bare and not said and (_alike(before, phrase) or not worn):
            found[at - 1] = before, phrases


def _alike(a: NounPhrase, b: NounPhrase) -> bool:
    """Whether both are people, or neither. In "white cars and people", only cars are white."""
    return is_a(a.kind, "person") == is_a(b.kind, "person")
