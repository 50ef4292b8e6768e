"""What the judge is fitted to: everyday clips, and Refer-KITTI's training videos."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.everyday.labelled import labelled_boxes
from benchmarks.everyday.made_up import made_up
from schemas.artifact import Artifact
from schemas.tables import BOX
from stages.common.boxes import Array, assign_by_frame, boxes_of, centres
from stages.datasets import Sequence
from stages.datasets.refer_kitti import rewording_for
from stages.description.logits import FOUND
from stages.judge.looks import Looks
from stages.judge.scene import Scene
from stages.language import Query, read
from stages.refer.inputs import open_input
from stages.refer.inquiry import Inquiry
from stages.train.judge import TrainingExample, Truth

_COLUMNS = ["frame", *BOX, "track_id"]
_Seen = tuple[int, str, str]
"""A track's row, a key frame, and the labelled object that it is on there, or nothing."""
_NEAR_MISS_WEIGHT = 0.5
"""A third of the sentences were written to fit nothing, and narrowly. Users ask for fewer such."""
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
    """For `absent`, see `made_up`."""
    labels = json.loads(labels_file.read_bytes())
    queries = read([sentence["text"] for sentence in labels["sentences"]])
    more = made_up(labels_file.stem, labels, queries, tracks, absent)
    sentences = [*labels["sentences"], *(answer for _, answer in more)]
    inquiry, boxes = inquire(tracks, [*queries, *(query for query, _ in more)], may_look)
    seen, ids = [], inquiry.leaves.scene.description.track_ids
    for frame, own, names in labelled_boxes(boxes, labels):
        ignored = np.reshape(labels.get("ignore", {}).get(frame, []), (-1, 4))
        rows = ids.searchsorted(own["track_id"].to_numpy()).tolist()
        for track, name, centre in zip(rows, names, centres(boxes_of(own)), strict=True):
            if name or not ((ignored[:, :2] <= centre) & (centre <= ignored[:, 2:])).all(1).any():
                seen.append((track, frame, name))
    truth = partial(_everyday_truth, sentences, labels["frames"], seen)
    return TrainingExample(labels_file.stem, inquiry, truth)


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
