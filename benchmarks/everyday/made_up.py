"""Sentences that no labeller wrote about a clip, and whose answers follow from its labels."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

from benchmarks.everyday import FIELD
from benchmarks.everyday.labelled import labelled_boxes
from schemas.artifact import Artifact
from schemas.tables import BOX
from stages.kinds import kind_of
from stages.language import Query, read, spell, tree

_ABSENT, _ABSENT_WEIGHT = 2, 1.0
"""How many sentences of `absent.txt` each clip is asked, and the weight of each."""
_EVENTS = 5
"""How many of `events.toml` each clip is asked."""
_WORDS = "STAFF", "PRESS", "HERTZ", "OCADO", "SYSCO", "BAKERY", "VISITOR", "KRONE", "RESCUE", "IKEA"
_DETAILS = (tree.Relation, tree.Place, tree.Motion, tree.Rank, tree.Count, tree.Not, tree.Then)
_SETTINGS = {
    "on a beach": "beach|sand|sea|surf|shore",
    "in the snow": "snow|ski|ice|winter",
    "in a swimming pool": "pool|swim|water",
    "in a lake": "lake|water|river|swim|boat",
    "in the desert": "desert|sand|dust",
    "in a forest": "forest|wood|tree|trap",
    "in a tunnel": "tunnel|subway|corridor|passage",
    "on a railway track": "rail|train|tram|level",
    "in a ditch": "ditch|verge|crash",
    "on a stage": "stage|concert|perform|sing|play",
}
"""Surroundings that few clips have, each with the words that hint at it."""
_SPORT = "sport|player|ball|box|fenc|gym|swim|run|jog|race|court|pitch|match|lift|yoga|exerc|skat"
_ROLES = {
    **dict.fromkeys(["athletes", "a defender", "the referee", "goalkeeper"], _SPORT),
    "police officers": "polic|cop|officer|guard|security|uniform",
    "construction worker": "work|site|vest|helmet|hard hat|crew",
    "a cyclist": "cycl|bike|rid|street|road|junction|traffic|crossing",
    "nurses": "nurse|hospital|lab|medic|care|coat",
    "the waiter": "wait|cafe|restaurant|kitchen|bar|serv",
    "musicians": "music|play|drum|sing|stage|band",
}
"""Sorts of people that few clips have, each with the words that hint at it."""
_COMMON_NOUNS = {"person", "man", "woman", "car", "truck", "van", "bus", "dog", "animal", "bird"}
_DETAILED_WEIGHT = 0.4
_LOOKS, _DEEDS = {tree.Colour, tree.Has, tree.Look}, (tree.Action, tree.Setting)
_DENIED = 2
"""How many false denials each clip is asked, at most."""
_MIXED = 8, 2
"""How many false and true mixes of two sentences each clip is asked."""


def made_up(
    name: str, labels: dict, queries: list[Query], tracks: Path, absent: bool
) -> list[tuple[Query, dict]]:
    """Each with its answer and weight. Unless `absent`, only near misses of the clip's own."""
    tracked = set(Artifact.open(tracks).read(["label"])["label"].to_pylist())
    answers = _absent(name, tracked) if absent else []
    asked = read([each["text"] for each in answers])
    sentences, every = [*labels["sentences"], *answers], [*queries, *asked]
    false = [
        *_with_true_details(name, sentences, every),
        *_with_false_sequels(name, sentences, every),
    ]
    false += _in_false_settings(name, labels, every)
    mixed = _mixed(name, labels["sentences"], queries) if absent else []
    if absent:
        false += _from_elsewhere(name, labels) if "person" in tracked else ()
        false += _plain_events(name, labels, tracked)
        false += _denied(name, labels, queries, tracks)
        false += _false_writing(name, tracked)
    return [
        *zip(asked, answers, strict=True),
        *((query, {"yes": [], "weight": _DETAILED_WEIGHT}) for query in false),
        *((query, {"yes": yes, "weight": _DETAILED_WEIGHT}) for query, yes in mixed),
    ]


def _absent(name: str, tracked: set[str]) -> list[dict]:
    """Some sentences that fit nothing in any clip, about kinds that this one has.

    Whoever searches a folder asks most videos for what is not in them.
    """
    present = {above for label in tracked for above in kind_of(label).ancestors}
    queries = read(Path(__file__).with_name("absent.txt").read_text("utf-8").splitlines())
    nouns = {query.sentence: kind_of(query.subjects[0].noun) for query in queries}
    texts = [text for text, kind in nouns.items() if (kind.coco or kind.name) in present]
    chosen = Random(name).sample(texts, min(len(texts), _ABSENT))
    return [{"text": text, "yes": [], "weight": _ABSENT_WEIGHT} for text in chosen]


def _with_true_details(name: str, sentences: list[dict], queries: list[Query]) -> Iterator[Query]:
    """Sentences that fit nothing, each with the place, motion or rank of one that does.

    Labellers seldom write a false sentence with such detail, but a search asks one of most videos.
    """
    random, subjects = Random(name), [query.subjects[0] for query in queries]
    true = [subject for subject, each in zip(subjects, sentences, strict=True) if each["yes"]]
    for query, sentence in zip(queries, sentences, strict=True):
        subject = query.subjects[0]
        details = [
            (other.number, condition)
            for other in true
            if kind_of(other.noun).coco == kind_of(subject.noun).coco
            for condition in other.conditions
            if isinstance(condition, _DETAILS) and condition not in subject.conditions
        ]
        if details and not sentence["yes"]:
            number, detail = random.choice(details)
            detailed = replace(subject, conditions=(*subject.conditions, detail), number=number)
            yield Query(spell(detailed), (detailed,))


def _with_false_sequels(name: str, sentences: list[dict], queries: list[Query]) -> list[Query]:
    """A true action, "and then" one that nobody in the clip does.

    Nearly every order of events that a labeller writes is true, so its last step would be trusted.
    """
    true, false = list[tuple[tree.Subject, tree.Action]](), list[tuple[str, tree.Action]]()
    for query, sentence in zip(queries, sentences, strict=True):
        match subject := query.subjects[0]:
            case tree.Subject(conditions=(tree.Action() as action,)) if sentence["yes"]:
                true.append((subject, action))
            case tree.Subject(noun, (tree.Action() as action,)):
                false.append((noun, action))
    made = [
        replace(
            subject,
            conditions=(tree.Then((first, then)),),
            caption=f"{subject.caption} and {then.words}",
        )
        for subject, first in true
        for noun, then in false
        if noun in kind_of(subject.noun).ancestors
    ]
    return [Query(spell(each), (each,)) for each in Random(name).sample(made, min(len(made), 1))]


def _mixed(name: str, sentences: list[dict], queries: list[Query]) -> list[tuple[Query, list[str]]]:
    """One true sentence's looks with another's deeds, and the objects that have both.

    A labeller seldom gives one person's clothes and another's action, so the judge would take the
    action on trust wherever the clothes fit.
    """
    true = [
        (query.subjects[0], {*each["yes"]})
        for query, each in zip(queries, sentences, strict=False)
        if each["yes"] and len(query.subjects) == 1 and not each.get("either")
    ]
    looks = [
        (s, yes) for s, yes in true if {*map(type, s.conditions)} - _LOOKS == set() and s.conditions
    ]
    made = [
        (replace(who, conditions=who.conditions + what.conditions, caption=caption), has & does)
        for what, does in true
        if (words := [c.words for c in what.conditions if isinstance(c, _DEEDS)])
        and {*map(type, what.conditions)}.isdisjoint({*_LOOKS, tree.Rank, tree.Count})
        for who, has in looks
        if kind_of(who.noun).coco == kind_of(what.noun).coco
        and (caption := " ".join([who.caption, *words]))
    ]
    chosen: list[tuple[Query, list[str]]] = []
    for is_true in (False, True):
        own = [(Query(spell(s), (s,)), sorted(yes)) for s, yes in made if bool(yes) == is_true]
        chosen += Random(name).sample(own, min(len(own), _MIXED[is_true]))
    return chosen


def _denied(name: str, labels: dict, queries: list[Query], tracks: Path) -> list[Query]:
    """The denial of a look that every thing of its kind has.

    Nearly every denial that a labeller writes is true, so someone would always lack a helmet.
    """
    boxes, made = Artifact.open(tracks).read(["frame", *BOX, "label"]), []
    owners: dict[str | None, set[str]] = {}
    for _, own, names in labelled_boxes(boxes, labels):
        for label, found in zip(own["label"].to_pylist(), names, strict=True):
            owners.setdefault(kind_of(label).coco, set()).add(found)
    for query, each in zip(queries, labels["sentences"], strict=False):
        subject = query.subjects[0]
        is_of_all = owners.get(kind_of(subject.noun).coco or "", {""}) <= {*each["yes"]}
        if is_of_all and len(query.subjects) == 1:
            made += [
                replace(subject, conditions=(tree.Not(look),), caption=subject.noun)
                for look in subject.conditions
                if type(look) in _LOOKS
            ]
    return [Query(spell(s), (s,)) for s in Random(name).sample(made, min(len(made), _DENIED))]


def _in_false_settings(name: str, labels: dict, queries: list[Query]) -> Iterator[Query]:
    """The nouns of true sentences, in surroundings that the labels give no hint of.

    Nearly every setting that a labeller names is true, so the judge would take any on trust.
    """
    random, words = Random(name), json.dumps(labels).lower()
    settings = [text for text, hints in _SETTINGS.items() if not re.search(hints, name + words)]
    true = (q for q, each in zip(queries, labels["sentences"], strict=False) if each["yes"])
    nouns = sorted({query.subjects[0].noun for query in true} & _COMMON_NOUNS)
    for setting in random.sample(settings, min(len(settings), 2)) if nouns else ():
        yield from read([f"{random.choice(nouns)} {setting}"])


def _from_elsewhere(name: str, labels: dict) -> list[Query]:
    """Roles, and other clips' true actions, that the labels give no hint of.

    Otherwise a phrase that is true wherever a labeller wrote it would be taken on trust.
    """
    random, words = Random(name), f"{name} {labels}".lower()
    roles = [text for text, hints in _ROLES.items() if not re.search(hints, words)]
    actions = [query for query, hints in _true_actions() if not re.search(hints, words)]
    return [*read(random.sample(roles, min(len(roles), 1))), *random.sample(actions, 2)]


def _plain_events(name: str, labels: dict, tracked: set[str]) -> list[Query]:
    """Some of `events.toml` that the labels give no hint of.

    Labellers name so plain an event only where it happens, and one picture hardly shows it.
    """
    words = f"{name} {labels.get('scene')} {[s['text'] for s in labels['sentences'] if s['yes']]}"
    tables = _events()
    texts = [
        text
        for label in sorted(tables.keys() & tracked)
        for text, hints in tables[label].items()
        if not re.search(rf"\b(?:{hints})|(?:{hints})\b", words.lower())
    ]
    return read(Random(name).sample(texts, min(len(texts), _EVENTS)))


@cache
def _events() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("events.toml").read_text("utf-8"))


def _false_writing(name: str, tracked: set[str]) -> list[Query]:
    """Labellers name only writing that is there."""
    random, bearers = Random(name), sorted(tracked & {"person", "car", "truck", "bus"})
    texts = [f"a {noun} with the word {random.choice(_WORDS)} on it" for noun in bearers]
    return read(random.sample(texts, min(len(texts), 1)))


@cache
def _true_actions() -> list[tuple[Query, str]]:
    """What people do to a named thing in the working footage, with the words that hint at it."""
    every = (
        s for file in sorted(FIELD.iterdir()) for s in json.loads(file.read_bytes())["sentences"]
    )
    return [
        (query, "|".join(re.escape(word[:4]) for word in (node.words.split()[0], node.target.noun)))
        for query in read([each["text"] for each in every if each["yes"]])
        for subject in query.subjects[:1]
        for node in subject.conditions
        if isinstance(node, tree.Action) and node.target and kind_of(subject.noun).coco == "person"
        if kind_of(node.target.noun).coco != "person"
    ]
