"""What a clause leaves to its neighbours: its verb, its place, or all but its time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from stages.language.grammar.cursor import Cursor
from stages.language.grammar.logic import all_of, any_of
from stages.language.lexicon.words import Word
from stages.language.timeline.clause import STATES, Clause
from stages.language.tree import Bearing, During, Motion, Rank, Speed

_WAYS = [Motion(how) for how in ("leftward", "rightward", "upward", "downward")]


def completed(clauses: Sequence[Clause]) -> list[Clause]:
    """Clauses that each stand alone."""
    whole = _without_fragments(clauses)
    for at, clause in enumerate(whole):
        if at:
            _inherit(clause, whole[at - 1])
        neighbours = [*whole[:at][::-1], *whole[at + 1 :]]
        model = next((each for each in neighbours if each.says_what), None)
        if model and (clause.verb == "same" or not clause.says_what) and not clause.places:
            clause.verb, clause.verb_text, clause.places = (
                model.verb,
                model.verb_text,
                [*model.places],
            )
            clause.conditions += [c for c in model.conditions if not isinstance(c, During | Rank)]
        elif not clause.places:
            _borrow_place(clause, neighbours)
    for clause, following in pairwise(whole):  # "Yard or lawn exits".
        is_bare = not clause.verb and [word for word, _ in clause.places] == [""]
        sorts = {place.is_line for _, place in (*clause.places, *following.places)}
        if is_bare and following.joint in ("or", "and") and following.places and len(sorts) == 1:
            clause.verb, clause.verb_text = following.verb, following.verb_text
    return whole


def _without_fragments(clauses: Sequence[Clause]) -> list[Clause]:
    """A clause that says only when or how belongs to the one before it, or else to the next."""
    kept: list[Clause] = []
    waiting = Clause()
    for clause in clauses:
        last = kept[-1] if kept else None
        if last and _belongs_to(clause, last):
            _absorb(last, clause)
        elif clause.says_what or clause.others or (last and clause.denial and not clause.is_empty):
            kept.append(clause)
            if not clause.others:
                _absorb(clause, waiting)
                waiting = Clause()
        elif (
            last
            and not last.others
            and clause.duration
            and clause.duration.least is None
            and last.places
            and clause.joint != ","
        ):
            waiting.within = clause.duration.most  # "And, at most 30 s on, crosses".
            waiting.duration, waiting.adverbs = clause.duration, {"gap"}
        else:
            _absorb(last if last and not (last.others and last is kept[0]) else waiting, clause)
    if "gap" in waiting.adverbs:
        _absorb(kept[-1], replace(waiting, within=None, adverbs=set()))
    elif not waiting.is_empty:
        kept.append(waiting)
    for clause in (each for each in kept if "gap" in each.adverbs):
        clause.duration = None
    return kept


def _belongs_to(clause: Clause, last: Clause) -> bool:
    """Whether two clauses that each say something are about one moment."""
    if clause.others or clause.denial or not clause.says_what:
        return False
    is_how = all(
        isinstance(c, During | Speed | Bearing | Rank) or c in _WAYS for c in clause.conditions
    )
    has_more = clause.conditions or clause.repeats or clause.duration
    if clause.verb in ("", "same", "going") and not (clause.places or clause.preposition):
        is_next = clause.joint in ("then", "before", "after", "or") and not last.places
        return bool(is_how and has_more and not is_next and (last.places or clause.verb != "going"))
    if clause.joint in ("", ",", "while") and not last.denial:  # "In the yard, standing".
        pair = sorted([clause, last], key=lambda each: len(each.places))
        return (
            not pair[0].places
            and pair[0].verb in STATES
            and bool(pair[1].places)
            and pair[1].verb in ("", "in")
        )
    ways = [word for word, _ in (*last.places, *clause.places)]
    return clause.joint == "and" and not clause.verb and ways == ["from", "to"]


def _absorb(clause: Clause, fragment: Clause) -> None:
    ranks = [c for c in (*clause.conditions, *fragment.conditions) if isinstance(c, Rank)]
    if len(ranks) == 2 and ranks[0].by == ranks[1].by:  # "The first and the second".
        rest = (c for c in (*clause.conditions, *fragment.conditions) if c not in ranks)
        clause.conditions = [*rest, replace(ranks[0], last=max(each.last for each in ranks))]
    elif fragment.joint == "or" and fragment.conditions and clause.conditions:
        clause.conditions[-1] = any_of([clause.conditions[-1], all_of(fragment.conditions)])
    else:
        clause.conditions += fragment.conditions
    if fragment.verb in STATES:
        clause.verb, clause.verb_text = fragment.verb, fragment.verb_text
    clause.places += fragment.places
    clause.adverbs |= fragment.adverbs
    for name in ("duration", "repeats", "within"):
        setattr(clause, name, getattr(clause, name) or getattr(fragment, name))
    clause.denial = clause.denial or (fragment.denial if fragment.joint in ("", ",") else "")


def _inherit(clause: Clause, last: Clause) -> None:
    """Supply the verb of "but not the barrier", and the "never" of "never in one or the other"."""
    is_listed = False
    if clause.places and last.places and not clause.verb:
        (preposition, place), (earlier, other) = clause.places[0], last.places[-1]
        if is_listed := other.is_line == place.is_line and preposition in ("", earlier):
            clause.verb, clause.verb_text = last.verb, last.verb_text
            clause.places[:1] = [*last.places[:-1], (earlier, place)]
            clause.adverbs |= last.adverbs & {"past"}
    if clause.others:
        return
    if last.denial and (
        clause.joint == "or" or (is_listed and (clause.joint == "and" or clause.denial))
    ):
        is_for_good = "never" in (last.denial, clause.denial) or clause.adverbs & {"ever", "always"}
        clause.joint = "and"
        clause.denial = last.denial = "never" if is_for_good else last.denial
    if (clause.joint == "or" or is_listed) and clause.verb == last.verb and not last.conditions:
        last.conditions += [each for each in clause.conditions if isinstance(each, During)]


def _borrow_place(clause: Clause, neighbours: Sequence[Clause]) -> None:
    """Supply the place of "and never left"."""
    verb, preposition = clause.verb, clause.preposition
    wants_line = verb == "crossing" or preposition == "via"
    wants_zone = verb in ("entering", "leaving", "in") or preposition in (
        "from",
        "in",
        "to",
        "outside",
        "away",
    )
    is_about_the_view = Cursor([*map(Word, clause.verb_text.split())]).has("words.appearing")
    if is_about_the_view and "there" not in clause.adverbs:
        return
    if "there" in clause.adverbs and verb in (*STATES, "stopping"):
        wants_zone, preposition = True, "in"
    if verb == "going" and "again" in clause.adverbs and not (wants_line or wants_zone):
        wants_zone, preposition = True, "to"
    for place in (place for other in neighbours for _, place in other.places[::-1]):
        if wants_line if place.is_line else wants_zone:
            clause.places.append((preposition, place))
            return
