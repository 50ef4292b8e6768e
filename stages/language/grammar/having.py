"""What a thing wears, carries or has, and where on it: "with a bag on her back"."""

from dataclasses import replace
from typing import Literal

from stages.kinds import Kind
from stages.language.grammar.adjectives import Adjective, adjective, conditions_of, look
from stages.language.grammar.colours import colours
from stages.language.grammar.cursor import Cursor, is_a, is_content_word, is_known_verb, is_mover
from stages.language.grammar.logic import all_of, any_of
from stages.language.grammar.nominals import POSSESSIVES, NounPhrase, named
from stages.language.grammar.noun_phrases import noun_phrase, peek
from stages.language.grammar.phrases import Host, Phrase
from stages.language.tree import (
    Action,
    Colour,
    Condition,
    Has,
    Look,
    Not,
    Relation,
    Setting,
    Subject,
    Unjudged,
)

How = Literal["wearing", "carrying", "with"]
_SIDES = ("side", "back", "front", "rear", "top")
_ON_BOARD = ("on its back", "on the back", "in the back")
_STATES = ("on", "off", "up", "down", "out")
_COVERED = ("upper", "lower", "whole")


def having(cursor: Cursor, host: Host, how: How, start: int) -> Phrase | None:
    """Read the things that follow "wearing", "carrying" or "with", which began at `start`."""
    noun = cursor.at
    if not (phrase := noun_phrase(cursor)):
        return None
    lead = cursor[start].participle if how == "carrying" else "wearing" * (how == "wearing")
    listed = [_possession(cursor, host, phrase, how)]
    if isinstance(listed[0], Relation) and is_aboard(cursor):
        return Phrase([replace(listed[0], link="under")], f"with {cursor.since(noun)}")
    # "With white spots on its back" is for pixels, as a whole.
    if is_placed(cursor, phrase.preferring("part") if how == "with" else phrase, host.kind):
        words = f"{lead or 'with'} {cursor.since(noun)}"
        is_on = phrase.role == "garment" and not words.endswith(" off")
        kept = listed if is_on or how == "carrying" else []
        return Phrase(
            [*kept, Action(words) if lead else Setting(words), *cursor.unjudged(start)], words
        )
    either = False
    while found := _next_listed(cursor):
        joint, phrase = found
        unworn = how == "wearing" and phrase.senses and not phrase.may_be("garment")
        listed.append(_possession(cursor, host, phrase, "with" if unworn else how))
        either |= joint == "or"
    visual = all(isinstance(each, Has) for each in listed)
    return Phrase([any_of(listed)] if either else listed, cursor.since(start) * visual)


def whose(cursor: Cursor) -> Phrase | None:
    """Read "whose jacket is green" as "with a green jacket"."""
    start = cursor.at
    if not cursor.take("words.whose") or not (phrase := noun_phrase(cursor)):
        cursor.at = start
        return None
    cursor.skip("words.auxiliary", "words.idle")
    is_denied = cursor.word.text == "not"
    state = cursor.at + is_denied
    is_switched = cursor[state].text in _STATES and not peek(cursor, state + 1)
    if is_switched or (cursor[state].can_be("VBN") and is_denied):
        cursor.at = state + 1
        held: Condition = Setting(words := f"with {phrase.caption} {cursor[state].text}")
    else:
        cursor.at = state
        said = colours(cursor) or filter(None, [adjective(cursor)])
        phrase = phrase.preferring("garment", "part")
        phrase = replace(phrase, adjectives=(*phrase.adjectives, *said))
        how: How = "wearing" if phrase.role == "garment" else "with"
        held, words = _has(phrase, how), f"{how} {phrase.caption}"
    unjudged = cursor.unjudged(start) if isinstance(held, Setting) else []
    return Phrase([Not(held), *unjudged]) if is_denied else Phrase([held, *unjudged], words)


def wearer(phrase: NounPhrase, said: list[Adjective], listed: bool) -> Subject | None:
    """The person that a bare "red shirt" or "blonde hair" means.

    `said` came after the noun. Any garment means its wearer if it is `listed` with another.
    """
    kind = phrase.kind
    covers = phrase.role == "garment" and kind and (listed or kind.worn_on in _COVERED)
    owned = phrase.owner or phrase.article in POSSESSIVES
    if not (covers or is_a(kind, "hair")) or (owned and not said):
        return None
    how: How = "wearing" if covers else "with"
    person = (phrase.owner or named("person")).subject()
    rest = conditions_of([each for each in phrase.adjectives if not each.is_visual], False)
    worn = [each for each in (*phrase.adjectives, *said) if each.is_visual]
    thing = replace(phrase, adjectives=tuple(worn), owner=None)
    conditions = (*person.conditions, *rest, _has(thing, how))
    return Subject(person.noun, conditions, "any", f"a {person.noun} {how} {thing.caption}")


def _next_listed(cursor: Cursor) -> tuple[str, NounPhrase] | None:
    """Read the "and jeans" of "in a shirt and jeans"."""
    start = cursor.at
    joint = cursor.take("joints")
    joint = (joint == "," and cursor.take("joints")) or joint
    word, at = cursor.word, cursor.at
    phrase = noun_phrase(cursor) if joint in (",", "and", "or") else None
    is_towed = phrase and is_a(phrase.kind, "trailer") and phrase.number != "many"
    led = phrase and (phrase.article in ("a", "an") or is_towed) and not is_a(phrase.kind, "person")
    phrase = phrase and phrase.preferring("garment")
    if phrase and phrase.noun and (led or not is_mover(phrase.kind)):  # "With a hat and a dog".
        acts = is_known_verb(cursor, at) or word.can_be("VBG", "VBZ")
        if not acts or phrase.role == "garment" or (word.senses and not is_known_verb(cursor, at)):
            return joint, phrase
    cursor.at = start
    return None


def _possession(cursor: Cursor, host: Host, phrase: NounPhrase, how: How) -> Condition:
    if how == "with" and cursor[cursor.at - 1].text in ("others", "rest"):
        phrase = phrase.like(host.phrase)
    if how == "wearing":
        phrase = phrase.preferring("garment")
        if phrase.noun == "thing":
            phrase = replace(named("clothing"), adjectives=phrase.adjectives)
    elif (
        how == "with" and is_mover(phrase.kind) and not any(map(phrase.may_be, ("part", "garment")))
    ):
        return Relation("near", (host.other(cursor, phrase, "with"),))
    elif how == "with":
        phrase = phrase.belonging_to(host.kind)
    start = cursor.at
    if cursor.word.text in ("that", "which") or phrase.noun in ("thing", "clothing"):
        cursor.skip("words.relative", "words.auxiliary")
        if said := colours(cursor):  # "A coat that is red".
            return _has(replace(phrase, adjectives=(*phrase.adjectives, *said)), how)
        cursor.at = start
    if phrase.role == "garment" and cursor.word.text == "on" and is_particle(cursor):
        cursor.at += 1  # "With a hat on".
    return _has(phrase, how)


def _has(phrase: NounPhrase, how: How) -> Condition:
    """A `Has` of the phrase. An image model judges all its adjectives: "her left hand"."""
    if phrase.role == "scenery" or (how == "wearing" and is_mover(phrase.kind)):
        phrase = replace(phrase, noun=phrase.text, senses=())  # A bull bar is no pub.
    unjudged = [c for each in phrase.adjectives for c in each.conditions if isinstance(c, Unjudged)]
    adjectives = [
        each if each.has(Colour, Look) else replace(look(each.text), joint=each.joint)
        for each in phrase.adjectives
        if each.text and each.conditions and not each.has(Unjudged)
    ]
    owner = phrase.owner
    while owner:
        adjectives.insert(0, look(f"{owner.caption}'s"))
        unjudged += [c for a in owner.adjectives for c in a.conditions if isinstance(c, Unjudged)]
        owner = owner.owner
    thing = replace(phrase, adjectives=tuple(adjectives), owner=None, number="any").subject()
    return all_of([Has(replace(thing, number=phrase.number), how), *unjudged])


def is_aboard(cursor: Cursor) -> bool:
    """Step over the "on it" of "with a rider on it"."""
    words = [word.text for word in cursor.words[cursor.at : cursor.at + 3]]
    if words[:2] in (["on", "it"], ["in", "it"]) or " ".join(words) in _ON_BOARD:
        cursor.at += 2 if words[1] == "it" else 3
        return True
    return False


def is_placed(cursor: Cursor, phrase: NounPhrase, owner: Kind | None) -> bool:
    """Step over "on its back", "in her hand" or the "open" of "with its mouth open"."""
    start, word = cursor.at, cursor.word
    label = word.number is not None or (len(word.text) == 1 and phrase.text == "letter")
    if label and not cursor.has("quantities") and not cursor.next.senses:  # "The number 10".
        cursor.at += 1
    elif word.text == "of" and not cursor.has("words.idle", "phrases") and peek(cursor, start + 1):
        cursor.at += 1  # "A tray of drinks".
        noun_phrase(cursor)
    elif phrase.article in POSSESSIVES or phrase.role == "part":
        own = phrase.role == "part" and phrase.article in POSSESSIVES
        acts = own and word.can_be("VBG") and not cursor.has("verbs.travel", "verbs.carrying")
        describes = word.can_be("JJ") and not cursor.has("phrases", "adjectives")
        is_free = is_content_word(cursor, start) and not cursor.has(
            "links", "verbs.still", "verbs.wearing"
        )
        posed = is_free and (word.can_be("VBN") or acts or describes)
        cursor.at += posed
        particles = ("up", "down", "out", "on", "off", *["back"] * posed)
        cursor.at += cursor.word.text in particles and is_particle(cursor)
        if own and not cursor.has("phrases"):
            _skip_place(cursor, acts)
    if (cursor.word.text, cursor.next.text) == ("on", "top") and cursor[cursor.at + 2].text != "of":
        cursor.at += 2
    elif (end := cursor.end("words.own")) > cursor.end("phrases"):
        cursor.at = end - 1
        if cursor.word.text in ("it", "them", "him") or not noun_phrase(cursor):
            cursor.at = end
    elif _is_on_a_part(cursor, owner):
        cursor.at += 1
        if not noun_phrase(cursor):
            cursor.at += 2
    return cursor.at > start


def _is_on_a_part(cursor: Cursor, owner: Kind | None) -> bool:
    """Whether "the" means "its" here, as in "a car with a ladder on the roof"."""
    link, article, noun, after = (cursor[cursor.at + n].text for n in range(4))
    if link not in ("on", "in", "around", "round", "over") or article != "the" or after == "of":
        return False
    if is_a(owner, "conveyance") and link == "on" and noun in _SIDES:
        return True
    ahead = peek(cursor, cursor.at + 1)
    return bool(ahead and ahead.noun and ahead.belonging_to(owner).role == "part")


def _skip_place(cursor: Cursor, after_verb: bool) -> None:
    """Step over the "in a bun" of "with her hair in a bun"."""
    start = cursor.at
    if cursor.word.text not in ("with", "by", "of") and not cursor.has("words.own", "quantities"):
        led = cursor.take("words.preposition") or after_verb
        ahead = peek(cursor, cursor.at) if led else None
        if ahead and ahead.noun and ahead.role != "garment":
            noun_phrase(cursor)
            return
    cursor.at = start


def is_particle(cursor: Cursor) -> bool:
    """Whether "on" or "up" ends a phrase here, and does not begin one."""
    return not (cursor.has("phrases", "words.own") or peek(cursor, cursor.at + 1))
