"""Keeping one box of an object that a detector boxed under several classes.

Suppression within each class, and a sigmoid head such as RT-DETR's, both give a van a box as a car
and another as a truck. Each would be the other's rival for every link.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.artifact import Artifact
from schemas.tables import BOX
from stages.common.boxes import Array, areas, boxes_of
from stages.common.progress import log
from stages.tables.parameters import tuned
from stages.track.arrays import Detections
from stages.track.offline.neighbours import self_overlaps

_TUNED, _NESTED = tuned("track", "duplicates"), tuned("track", "nested_boxes")
_PERSON = re.compile(
    r"\b(persons?|people|pedestrians?|humans?|(wo)?m[ae]n|child(ren)?|riders?|drivers?|\w*cyclists?)\b"
)


@dataclass(frozen=True)
class Duplicates:
    """What a first pass over all of a video's boxes tells about their duplicates."""

    kinds: dict[str, str]
    """For each class, the one that stands for all those that the detector confuses with it."""
    are_annotations: bool
    """Boxes that all have one score were drawn by hand: each is an object."""

    @classmethod
    def of(cls, artifact: Artifact) -> "Duplicates":
        wanted = ("frame", *BOX, "score", "label", "class_id")
        return cls.among(artifact.chunks([c for c in wanted if c in artifact.schema.names]))

    @classmethod
    def among(cls, chunks: Iterable[pa.Table]) -> "Duplicates":
        kinds, lowest, highest = dict[str, str](), np.inf, -np.inf
        for table in filter(len, chunks):
            scores, (names, codes) = table["score"].to_numpy(), _classes(table)
            lowest = np.fmin.reduce(scores, initial=lowest)
            highest = np.fmax.reduce(scores, initial=highest)
            kinds = {name: name for name in names} | kinds
            if len(names) > 1:
                weaker, stronger, overlap = _pairs(table)
                pairs = np.stack([codes[weaker], codes[stronger]], 1)
                same = (overlap > _TUNED.iou) & ~_may_ride(names, *pairs.T)
                for pair in np.array(names)[np.unique(pairs[same], axis=0)].tolist():
                    if all(pair):
                        kept, joined = sorted(kinds[name] for name in pair)
                        kinds |= {name: kept for name in kinds if kinds[name] == joined}
        are_annotations = not lowest < highest
        return cls({} if are_annotations else kinds, are_annotations)

    def removed_from(self, chunks: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """The chunks with only the highest-scoring box of each object."""
        count = 0
        for table in chunks:
            kept = self.kept(table)
            count += len(table) - kept.sum()
            yield table.filter(kept)
        if count:
            log.info("Left out %s boxes that repeat a surer one of the same object.", f"{count:,}")

    def kept(self, table: pa.Table) -> Array:
        kept = np.ones(len(table), bool)
        if self.are_annotations or not len(table):
            return kept
        (names, codes), (weaker, stronger, overlap) = _classes(table), _pairs(table)
        a, b = codes[weaker], codes[stronger]
        kinds = np.array([self.kinds[name] for name in names])
        least = np.where((a != b) & (kinds[a] == kinds[b]), _TUNED.confused_iou, _TUNED.iou)
        kept[weaker[overlap > np.where(_may_ride(names, a, b), _TUNED.rider_iou, least)]] = False
        return kept

    def labels(self, table: pa.Table) -> pa.Array:
        """The labels to link by: the surer of two confused classes may change at every frame."""
        coded = table["label"].combine_chunks().dictionary_encode()
        kinds = [self.kinds.get(name, name) for name in coded.dictionary.to_pylist()]
        return pa.array(kinds, pa.string()).take(coded.indices)


def _classes(table: pa.Table) -> tuple[list[str], Array]:
    """The distinct classes (labels, else imported numbers, else ""), and each box's index."""
    columns = [table[c].cast(pa.string()) for c in ("label", "class_id") if c in table.column_names]
    coded = pc.coalesce(*columns, "").combine_chunks().dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def _may_ride(names: list[str], a: Array, b: Array) -> Array:
    """Whether one of each pair of classes is a person, and the other is not."""
    people = np.array([bool(_PERSON.search(name.casefold().replace("_", " "))) for name in names])
    return people[a] != people[b]


def _pairs(table: pa.Table) -> tuple[Array, Array, Array]:
    """The weaker and the stronger row of each two boxes that overlap in a frame, and their IoU."""
    frames, boxes = table["frame"].to_numpy().astype(int), boxes_of(table)
    rank = np.argsort(np.argsort(-table["score"].to_numpy(), kind="stable"))
    found = self_overlaps(frames, boxes)
    found = found.where(rank[found.queries] > rank[found.rows])
    return found.queries, found.rows, found.iou


def nested_detections(detections: Detections) -> Array:
    """Which boxes are only a part of a surer box's object, or only hold several surer boxes.

    The 3D tracker leaves these out: it never merges two tracklets that are seen side by side.
    """
    scores, found = detections.scores, self_overlaps(detections.frames, detections.boxes)
    weaker = scores[found.queries] < np.minimum(scores[found.rows], _NESTED.sure_score)
    a, b, shared, own, other = found.where(weaker)
    part = shared > _NESTED.inside * np.minimum(own, other)
    part &= shared > _NESTED.min_iou * (own + other - shared)
    part &= detections.label_conflict(a, b) == 0
    held = shared > _NESTED.inside * other
    count, covered = (np.bincount(a[held], w, len(scores)) for w in (None, shared[held]))
    group = (count > 1) & (covered > _NESTED.group_cover * areas(detections.boxes))
    return group | np.isin(np.arange(len(scores)), a[part])
