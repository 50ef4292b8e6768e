"""Gathering tagged words into a sentence's subjects and clauses."""

from collections.abc import Sequence
from dataclasses import replace

from stages.kinds import kind_of
from stages.language import tree
from stages.language.grammar.attachment import CLOSE_BEHIND
from stages.language.grammar.cursor import Cursor, is_a
from stages.language.grammar.guard import CHANGED_LOOKS
from stages.language.grammar.subjects import subjects, with_a_subject
from stages.language.lexicon.words import Word
from stages.language.timeline.clause import PLAIN_JOINTS, STATES, SUBORDINATE, WEAK_VERBS, Clause
from stages.language.timeline.runs import nouns_in
from stages.language.timeline.tagging import Token
from stages.language.tree import Action, During, Is, Rank, Speed, Subject, Unjudged

_DO, _HAVING = ("do", "does", "did"), ("has", "have", "without", "with no", "has no", "have no")
_DEEDS = Action, tree.Motion, tree.Relation, tree.Setting
_SIGNAL = "rmot does not follow the changes of a traffic light. Give the times at which it is red."
_TWO_SUBJECTS = 'Ask about one sort of object, and name others after "before", "after" or "while".'


class Sentence:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self.subjects: list[Subject] = []
        self.excepted: list[Subject] = []
        self.excepted_ranks: list[Rank] = []
        self.clauses = [Clause()]
        self.is_described = False
        """Whether some of its words are neither idioms nor the name of an object."""
        self._is_excepting = False
        tokens = _regrouped(tokens)
        for at, token in enumerate(tokens):
            later = [t for t in tokens[at + 1 :] if t.tag not in ("filler", "adverb")]
            previous = tokens[at - 1].text if at else ""
            if (previous in _DO and token.text == "not") or not self._excepts(token, later):
                self._add(token, later, previous)

    def _excepts(self, token: Token, later: Sequence[Token]) -> bool:
        """Read "except cars and buses", or the start of "except those that stop"."""
        if self._is_excepting:
            if token.tag == "condition":
                self.excepted_ranks += token.value
                self._is_excepting = False
            elif token.tag == "words":
                self.excepted += nouns_in(token.words)
                self._is_excepting = [t.text for t in later[:2]] == ["and", "not"] or [
                    t.text for t in later[:1]
                ] == ["no"]
            return True
        is_but = token.text == "but" and self.subjects and len(later) > 0
        if not (token.tag == "except" or token.text in ("not", "non", "no") or is_but):
            return False
        if later and later[0].tag == "condition" and isinstance(later[0].value[0], Rank):
            self._is_excepting = token.text != "no" and len(later) <= 2  # "Except the first".
            if self._is_excepting:
                return True
        nouns = nouns_in(later[0].words) if later and later[0].tag == "words" else []
        if token.text == "no" and not (nouns and self.subjects and self.clauses[-1].joint == ","):
            return False
        is_all = is_but and self.subjects[0].number == "many" and self.clauses[0].is_empty
        if is_all and not nouns and later[0].tag != "deny":
            self.clauses[-1].denial = "never"
            return True
        has_clause = (
            len(later) > 1 and later[1].tag in ("verb", "deny", "prep") and token.tag != "deny"
        )
        own = {"thing", *(subject.noun for subject in self.subjects or nouns)}
        if nouns and has_clause and nouns[0].noun in own and not nouns[0].conditions:
            self._open("and").denial = "never"
        elif nouns and not (is_but and self.subjects[0].noun == nouns[0].noun):
            self._is_excepting = True
        return bool(nouns)

    def _open(self, joint: str = "") -> Clause:
        if not (last := self.clauses[-1]).is_empty:
            self.clauses.append(Clause(joint))
        elif not last.joint or (last.joint in PLAIN_JOINTS and joint not in ("", ",")):
            last.joint = joint
        return self.clauses[-1]

    def _add(self, token: Token, later: Sequence[Token], previous: str) -> None:
        if self.clauses[-1].ends_before(token):
            self._open("and")  # "People not wearing a hat who cross the gate" do cross it.
        clause, value = self.clauses[-1], token.value
        coming = later[0].tag if later else "joint"
        match token.tag:
            case "joint":
                self._add_joint(value, is_last=coming == "joint")
            case "except" if coming == "condition":  # "Skip the first minute".
                clause.adverbs.add("outside")
            case "deny" | "except":
                self.is_described |= token.tag == "except" and coming == "joint"
                is_done = clause.verb not in WEAK_VERBS or (clause.verb and clause.places)
                if coming != "joint" and (is_done or any(word for word, _ in clause.places)):
                    clause = self._open("and")
                clause.adverbs |= {"yet"} & {*token.text.split()}
                is_for_good = token.tag == "except" or clause.preposition or clause.verb
                denial = "never" if is_for_good else value
                clause.denial = (
                    "" if clause.denial and value == "never" else clause.denial or denial
                )
            case "verb":
                self._add_verb(token, later)
            case "prep" if value == "other" and coming != "place":
                self._add_words(token.words)
            case "prep" if (clause.preposition, value) != ("from", "in"):
                clause.preposition = value
                if (
                    value == "in"
                    and clause.verb == "going"
                    and not clause.verb_text.endswith(previous)
                ):
                    clause.adverbs.add("inside")  # "Goes left in the yard" does not go in.
            case "place":
                own = [each for subject in self.subjects for each in subject.conditions]
                clause.add_place(value, own if len(self.clauses) == 1 else None)
            case "adverb":
                is_another = value == "person" and clause.joint == "," and clause.is_empty
                if is_another and not any(is_a(kind_of(s.noun), "person") for s in self.subjects):
                    self._has_set_the_scene()
                clause.adverbs.add(value)
            case "filler" if token.text != "the":
                clause.adverbs.add("copula")
            case "condition":
                self._add_conditions(token, previous)
            case "duration":
                clause.duration = value
            case "repeats":
                clause.repeats = value
            case "within" if coming in ("verb", "words") and clause.says_what:
                self._open("after").within = value  # "Within 10 s of leaving".
            case "within":
                clause.within = value
            case "words" if value:
                self._add_description(token.words, later)
            case "words":
                self._add_words(token.words)

    def _add_joint(self, joint: str, is_last: bool) -> None:
        clause = self.clauses[-1]
        if is_last and not clause.is_empty and joint in ("then", "after", "before"):
            clause.adverbs.add(
                "earlier" if joint == "before" else "later"
            )  # "And left afterwards".
        elif joint == "behind":
            self._open("after").within = CLOSE_BEHIND
        elif joint == "without" and is_last:  # "And leaves without one".
            clause.conditions.append(Unjudged("without one", CHANGED_LOOKS))
        elif joint == "without":
            self._open("and").denial = "never"
        else:
            within = None
            if joint in ("before", "after") and clause.duration and clause.duration.least is None:
                within, clause.duration = clause.duration.most, None  # "Under 10 s after".
            elif joint in SUBORDINATE:
                within, clause.within = clause.within, None
            opened = self._open(joint)
            opened.within = within or opened.within

    def _add_conditions(self, token: Token, previous: str) -> None:
        clause, first = self.clauses[-1], token.value[0]
        if isinstance(first, During) and "outside" in clause.adverbs:
            clause.adverbs.remove("outside")
            clause.conditions.append(During(first.end, first.start, first.unit))
            return
        clause.conditions += token.value
        if is_limit(token):
            clause.adverbs.add("limit")
        if isinstance(first, Rank) and (
            previous == "the" or len(token.words) > 1 or not (self.subjects or clause.says_what)
        ):
            clause.adverbs.add("ranked")

    def _add_verb(self, token: Token, later: Sequence[Token]) -> None:
        clause, verb = self.clauses[-1], token.value
        ahead = [t.tag for t in later[:2]]
        has_place = ahead[:1] == ["place"] or ahead == ["prep", "place"]
        is_busy = clause.verb not in WEAK_VERBS or any(prep for prep, _ in clause.places)
        if verb in WEAK_VERBS and (is_busy or clause.places) and not has_place:
            return  # "Crossed the gate heading east".
        if verb == "in" and clause.verb in (*STATES, "stopping") and not clause.places:
            return  # "Stopped and stayed".
        if (is_busy and not (verb in STATES and clause.verb in WEAK_VERBS)) or (
            clause.places and has_place
        ):
            clause = self._open()
        if token.text in ("visitor", "visitors"):
            clause.adverbs.add("person")
        if verb == "avoiding":
            verb, clause.denial = "in", "never"
        clause.verb, clause.verb_text = verb, token.text

    def _has_set_the_scene(self) -> bool:
        """In "The bus leaves. Who crosses after that?", make the first clause the bus's."""
        if [each.number for each in self.subjects] != ["one"] or len(self.clauses) != 2:
            return False
        self.clauses[0].others, self.clauses[0].joint, self.subjects = self.subjects, "while", []
        self.clauses[0].conditions = [c for c in self.clauses[0].conditions if c != Rank("first")]
        return True

    def _add_description(self, words: Sequence[Word], later: Sequence[Token]) -> None:
        """What an object does belongs to its clause, if other clauses come before or after."""
        clause, cursor = self.clauses[-1], Cursor(words)
        is_a_name = cursor.has("words.article", "pronouns") and not cursor.has("words.relative")
        is_subordinate = clause.joint in SUBORDINATE and clause.is_empty
        if is_subordinate and (is_a_name or (words[0].senses and nouns_in(words))):
            clause.others = subjects(Cursor(words))
            if any(word.can_be("VBZ", "VBD") and not word.senses for word in words):
                clause.others = _without_deeds(clause.others, clause)
        elif not (self.subjects or is_subordinate or (clause.denial and words[0].is_verb)):
            is_person = "person" in clause.adverbs and words[0].text != "who"
            self.subjects = subjects(
                Cursor(with_a_subject([*[Word("someone")] * is_person, *words]))
            )
            tags = [token.tag for token in later]
            if "joint" in tags[:-1] and tags[0] in ("joint", "prep"):
                self.subjects = _without_deeds(self.subjects, clause)
        elif is_a_name:
            self._add_words(words)
        else:
            self._say_of_the_subject(words)

    def _say_of_the_subject(self, words: Sequence[Word]) -> None:
        """The words of a first clause join the caption, as if the place were not between them."""
        clause, noun = self.clauses[-1], self.subjects[0].noun if self.subjects else "person"
        clause.denies_pictured |= bool(clause.denial) and not clause.says_what
        said, *more = subjects(Cursor([*map(Word, ["a", *noun.split()]), *words]))
        text = " ".join(word.text for word in words)
        is_signal = Cursor(words).end("words.signal") == len(words)
        own = [Unjudged(text, _SIGNAL)] if is_signal else [*said.conditions, *map(Is, more)]
        is_of_both = clause.joint == "or" and clause.places and not (clause.denial or clause.verb)
        if is_of_both and self.subjects:  # "In the yard or on the porch, in a hood".
            self.subjects = [replace(s, conditions=(*s.conditions, *own)) for s in self.subjects]
        else:
            clause.conditions += own
        self.is_described = True
        _, found, tail = said.caption.partition(f"{noun} ")
        if found and len(self.clauses) == 1 and not clause.denial:
            self.subjects = [replace(s, caption=f"{s.caption} {tail}") for s in self.subjects]

    def _add_words(self, words: Sequence[Word]) -> None:
        clause, nouns = self.clauses[-1], nouns_in(words)
        is_asked = self.subjects or "person" in self.clauses[0].adverbs
        known = {"thing", *(subject.noun for subject in self.subjects)}
        if [word.text for word in words[:2]] == ["with", "the"] and not (
            self.subjects or clause.says_what
        ):
            self._open("while").others = nouns_in(words[1:])  # "With the bus in the yard, who".
        elif not nouns:
            self._say_of_the_subject(words)
        elif clause.joint in SUBORDINATE and not clause.others and (clause.is_empty or is_asked):
            clause.others = nouns
        elif not self.subjects:
            self.subjects = nouns
            is_landmark = words[0].text == "the" and clause.says_what  # "Waits by the wall".
            self.is_described |= bool(is_landmark and clause.joint not in SUBORDINATE)
            if clause.joint in SUBORDINATE:
                self._open()
        elif nouns[0].noun not in known and self._has_set_the_scene():
            self.subjects = nouns
        elif nouns[0].noun not in known or nouns[0].conditions:
            clause.conditions.append(Unjudged(" ".join(word.text for word in words), _TWO_SUBJECTS))
            self.is_described = True


def _regrouped(tokens: Sequence[Token]) -> list[Token]:
    """Give runs of words what the general grammar needs, and the idioms around them have taken."""
    kept: list[Token] = []
    for token in tokens:
        before = [each.text for each in kept[-2:]]
        has = " ".join(before).endswith(_HAVING)
        is_place = token.tag == "condition" and isinstance(token.value[0], tree.Place)
        if is_place and [each.tag for each in kept[-3:]] == ["except", "filler", "words"]:
            last = kept.pop()  # "Except the man on the left".
            token = replace(last, words=last.words + token.words)
        elif token.tag == "words" and has and nouns_in(token.words):
            token = replace(token, words=(Word("with"), *token.words))
        elif token.tag == "words" and before[-1:] == ["not"] and before[0] in _DO:
            token = replace(token, words=(Word("who"), *token.words))
        kept.append(token)
    return kept


def _without_deeds(named: list[Subject], clause: Clause) -> list[Subject]:
    """Move what they do into a clause."""
    done = [c for subject in named for c in subject.conditions if isinstance(c, _DEEDS)]
    clause.conditions += dict.fromkeys(done)
    return [replace(s, conditions=tuple(c for c in s.conditions if c not in done)) for s in named]


def is_limit(token: Token) -> bool:
    """Whether it is a speed that is never to be exceeded: "no faster than 50 km/h"."""
    return isinstance(token.value[0], Speed) and bool({"no", "not", "most"} & {*token.text.split()})
