"""What the judge is fitted to: everyday clips, and Refer-KITTI's training videos."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa

from benchmarks.everyday import FIELD
from schemas.artifact import Artifact
from schemas.tables import BOX
from stages.common.boxes import Array, assign_by_frame, boxes_of, centres, iou
from stages.datasets import Sequence
from stages.datasets.refer_kitti import rewording_for
from stages.description.logits import FOUND
from stages.judge.looks import Looks
from stages.judge.scene import Scene
from stages.kinds import kind_of
from stages.language import Query, read, spell, tree
from stages.refer.inputs import open_input
from stages.refer.inquiry import Inquiry
from stages.train.judge import TrainingExample, Truth

_COLUMNS = ["frame", *BOX, "track_id"]
_Seen = tuple[int, str, str]
"""A track's row, a key frame, and the labelled object that it is on there, or nothing."""
_FOUND_IOU = 0.3
"""The overlap at which a box is on a labelled object. It is low, as the labels are rough."""
_NEAR_MISS_WEIGHT = 0.5
"""A third of the sentences were written to fit nothing, and narrowly. Users ask for fewer such."""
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
_KITTI_WEIGHT = 0.6
"""The weight of a Refer-KITTI sentence, where an everyday one has 1. They are many, and alike."""


def inquire(tracks: Path, queries: list[Query], may_look: bool = True) -> tuple[Inquiry, pa.Table]:
    """The sentences put to a video, and the boxes of all its tracks, old and new."""
    given = open_input(tracks, tracks.with_name("scores.parquet"))
    inquiry = Inquiry(Looks(given.description()), given.tracks, queries, may_look=may_look)
    found = [inquiry.found[FOUND].select(_COLUMNS)] if inquiry.found else []
    return inquiry, pa.concat_tables([given.tracks.read(_COLUMNS), *found])


def everyday(
    labels_file: Path, tracks: Path, may_look: bool = True, absent: bool = True
) -> TrainingExample:
    """With some sentences of `absent.txt`, if `absent`."""
    labels = json.loads(labels_file.read_bytes())
    tracked = set(Artifact.open(tracks).read(["label"])["label"].to_pylist())
    sentences = [*labels["sentences"], *(_absent(labels_file.stem, tracked) if absent else ())]
    queries = read([sentence["text"] for sentence in sentences])
    harder = list(_with_true_details(labels_file.stem, sentences, queries))
    harder += _with_false_sequels(labels_file.stem, sentences, queries)
    harder += _in_false_settings(labels_file.stem, labels, queries)
    harder += _from_elsewhere(labels_file.stem, labels) if absent and "person" in tracked else ()
    harder += _plain_events(labels_file.stem, labels, tracked) if absent else ()
    harder += _false_writing(labels_file.stem, tracked) if absent else ()
    sentences += [{"yes": [], "weight": _DETAILED_WEIGHT}] * len(harder)
    inquiry, boxes = inquire(tracks, [*queries, *harder], may_look)
    seen, ids = [], inquiry.leaves.scene.description.track_ids
    for frame, objects in labels["frames"].items():
        own = boxes.filter(boxes["frame"].to_numpy() == int(frame))
        overlaps = iou(boxes_of(own), np.reshape(list(objects.values()), (-1, 4)))
        ignored = np.reshape(labels.get("ignore", {}).get(frame, []), (-1, 4))
        rows = ids.searchsorted(own["track_id"].to_numpy()).tolist()
        for track, row, centre in zip(rows, overlaps, centres(boxes_of(own)), strict=True):
            if row.max(initial=0) >= _FOUND_IOU:
                seen.append((track, frame, list(objects)[row.argmax()]))
            elif not ((ignored[:, :2] <= centre) & (centre <= ignored[:, 2:])).all(1).any():
                seen.append((track, frame, ""))
    truth = partial(_everyday_truth, sentences, labels["frames"], seen)
    return TrainingExample(labels_file.stem, inquiry, truth)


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
    tables = tomllib.loads(Path(__file__).with_name("events.toml").read_text("utf-8"))
    texts = [
        text
        for label in sorted(tables.keys() & tracked)
        for text, hints in tables[label].items()
        if not re.search(rf"\b(?:{hints})|(?:{hints})\b", words.lower())
    ]
    return read(Random(name).sample(texts, min(len(texts), _EVENTS)))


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


def _everyday_truth(
    sentences: list[dict], frames: dict, seen: list[_Seen], number: int, scene: Scene, _: Array
) -> Truth:
    """A track is right in the share of its key frames in which it is on a right object."""
    sentence, count = sentences[number], len(scene.starts)
    yes, either = {*sentence["yes"]}, {*sentence.get("either", [])} - {*sentence["yes"]}
    judged = [each for each in seen if each[2] not in either]
    rows = np.array([track for track, _, _ in judged], int)
    counts = np.bincount(rows, minlength=count)
    right = np.bincount(rows, [name in yes for _, _, name in judged], count) / np.maximum(counts, 1)
    weight = sentence.get("weight", 1.0)
    weights = _crowded((counts > 0) | (not yes)) * weight * (1 if yes else _NEAR_MISS_WEIGHT)
    wanted = sum(len(yes & {*objects}) for objects in frames.values())
    f1 = partial(_everyday_f1, judged, yes, wanted)
    return Truth(right, weights, weight, f1, is_made_up="about" not in sentence)


def _everyday_f1(judged: list[_Seen], yes: set[str], wanted: int, tracks: Array) -> float:
    if not yes:
        return float(not len(tracks))
    chosen = {*tracks.tolist()}
    given = [(frame, name) for track, frame, name in judged if track in chosen]
    return 2 * len({each for each in given if each[1] in yes}) / max(len(given) + wanted, 1)


def kitti(sequence: Sequence, tracks: Path) -> TrainingExample:
    texts = [sentence.text for sentence in sequence.sentences]
    reword = rewording_for(Artifact.open(tracks).source)
    inquiry, boxes = inquire(tracks, read(texts, reword=reword))
    frames, true = boxes["frame"].to_numpy(), sequence.boxes
    partners, _ = assign_by_frame(
        frames, boxes_of(boxes), true["frame"].to_numpy(), boxes_of(true), 0.4
    )
    windows = inquiry.leaves.scene.windows.find(boxes["track_id"].to_numpy(), frames)

    def truth(number: int, scene: Scene, matching: Array) -> Truth:
        """A track is right in the share of its labelled boxes that it would give."""
        given, owners = matching[windows] & (partners >= 0), scene.owners[windows]
        meant = np.isin(partners, sequence.sentences[number].rows)
        counts, hits = (
            np.bincount(owners, each, len(scene.starts)) for each in (given, given & meant)
        )
        labelled = np.isin(
            np.arange(len(counts)),
            owners[np.isin(partners, np.concatenate([s.rows for s in sequence.sentences]))],
        )
        known = (counts > 0) & labelled
        weights = _KITTI_WEIGHT * _crowded(known) * np.minimum(counts / 20, 1)
        f1 = partial(_kitti_f1, hits, counts, len(sequence.sentences[number].rows))
        return Truth(hits / np.maximum(counts, 1), weights, _KITTI_WEIGHT, f1)

    return TrainingExample(sequence.name, inquiry, truth)


def _kitti_f1(hits: Array, counts: Array, wanted: int, tracks: Array) -> float:
    total = counts[tracks].sum() + wanted
    return 2 * hits[tracks].sum() / total if total else 1.0


def _crowded(known: Array) -> Array:
    """A sentence about a crowd counts for more than one about a lone thing, up to a point."""
    return known / np.sqrt(1 + known.sum() / 8)
