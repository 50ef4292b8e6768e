"""Reading sentences about a site's places, and about the order and times of events.

Their words come in many orders, so they are tagged first, and then gathered into clauses. Whatever
is left over describes an object, and goes to the general grammar.
"""

from collections.abc import Sequence
from dataclasses import replace

from stages.language.grammar.cursor import Cursor
from stages.language.grammar.logic import simplified
from stages.language.lexicon.words import Word
from stages.language.timeline.clause import SUBORDINATE
from stages.language.timeline.combining import combined
from stages.language.timeline.descriptions import with_descriptions
from stages.language.timeline.runs import only_names, with_runs
from stages.language.timeline.sentence import Sentence, is_limit
from stages.language.timeline.tagging import Place, Token, tagged
from stages.language.tree import During, Is, Motion, Not, Rank, Subject, Unjudged

_OPERATORS = ("deny", "except", "duration", "repeats", "within")
_STATES = "empty", "busy", "crowded", "full"
"""Said of a place, these ask for no object."""
_NOTHING_ASKED = 'Say what to follow there, as in "cars that cross the gate".'


def timeline_subjects(words: Sequence[Word], places: Sequence[Place]) -> list[Subject] | None:
    """None for a sentence that names no place, and that the general grammar reads better."""
    tokens = tagged(words, places)
    names_place = any(token.tag == "place" for token in tokens)
    tokens = list(with_runs(list(with_descriptions(tokens)) if names_place else tokens))
    if not (names_place or _is_about_timing(tokens)):
        return None
    sentence = Sentence(tokens)
    if not (names_place or _is_plain(sentence)):
        return None
    conditions = [*(Not(Is(other)) for other in sentence.excepted), *combined(sentence.clauses)]
    conditions += map(Not, sentence.excepted_ranks)
    if [token.tag for token in tokens if token.tag != "filler" and token.text not in _STATES] == [
        "place"
    ]:
        conditions = [Unjudged(" ".join(word.text for word in words), _NOTHING_ASKED)]
    noun = "person" if any("person" in each.adverbs for each in sentence.clauses) else "thing"
    return [
        replace(subject, conditions=tuple(simplified([*subject.conditions, *conditions])))
        for subject in sentence.subjects or [Subject(noun, caption=noun)]
    ]


def _is_about_timing(tokens: Sequence[Token]) -> bool:
    """Whether it has a word of time, order or negation, and only verbs that boxes can judge."""
    for token in tokens:
        is_loose = token.tag in ("verb", "prep", "joint") or token.text == "no"
        if is_loose and Cursor(token.words).end("plain") < len(token.words):
            return False
        if token.tag == "words" and {word.text for word in token.words} & {"i", "we", "us"}:
            return False
    if [token.text for token in tokens[-2:-1]] == ["the"] and tokens[-1].tag == "verb":
        return False  # "Leaves the stop".
    if any(_sets_one_aside(*tokens[at:]) for at in range(len(tokens) - 1)):
        return False
    goes_away = any(token.value == "starting" and token.text.endswith("away") for token in tokens)
    if goes_away and not any(token.value in ("still", "stopped", "stopping") for token in tokens):
        return False  # With no stop before it, "drives away" is a direction.
    verbs = sum(token.tag == "verb" for token in tokens)
    return verbs > 1 or any(_is_operator(token, bool(verbs)) for token in tokens)


def _sets_one_aside(token: Token, following: Token, *rest: Token) -> bool:
    """Whether it is as "except the one on the left", where all that follows is about that one."""
    is_time = rest and rest[0].tag == "condition" and isinstance(rest[0].value[0], During)
    is_named = len(rest) == 1 and rest[0].text.startswith("the ") and rest[0].words[-1].senses
    excepts = token.tag == "except" or token.text in ("but", "not")
    return excepts and following.text == "the" and not (is_time or is_named)


def _is_operator(token: Token, has_verb: bool) -> bool:
    if token.tag == "condition":
        is_ranking = isinstance(token.value[0], Rank) and (has_verb or len(token.words) > 1)
        is_ranking |= token.value == [Motion("turning back")] and len(token.words) > 2
        return is_ranking or isinstance(token.value[0], During) or is_limit(token)
    if token.tag == "joint":
        return token.value == "but" or (
            has_verb and token.value in ("then", "without", *SUBORDINATE)
        )
    return token.tag in _OPERATORS or token.value in ("always", "loitering")


def _is_plain(sentence: Sentence) -> bool:
    """Whether its other words only name objects, so that the idioms cannot be about an action."""
    others = (other for clause in sentence.clauses for other in clause.others)
    if sentence.is_described or any(each.noun == "thing" for each in sentence.excepted):
        return False
    return all(map(only_names, (*sentence.subjects, *sentence.excepted, *others)))
