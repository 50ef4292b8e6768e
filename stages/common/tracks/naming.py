"""Giving each track one name: detectors' boxes are better than their names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.artifact import Artifact
from schemas.provenance import Source
from stages.common.boxes import Array, areas, boxes_of
from stages.common.models.encoders import SIGLIP_SCALE, embed_captions
from stages.common.models.vocabulary import COCO, captions, names_for
from stages.common.tables.spool import Chunks, labels_in
from stages.common.tracks.crops import crop_features
from stages.common.tracks.views import TrackSpans, best_views

UNNAMED = "object"
_VOTE_WEIGHT, _VOTE_FLOOR = 1.5, 0.02
"""SigLIP must lead by six logits to overturn a detector that never wavers."""
_CLEAR_PIXELS = 96
"""SigLIP's say shrinks with a crop's side below this: it guesses wildly at a blur."""
_VIEWS_AT_ONCE = 1024


def name_tracks(artifact: Artifact, chunks: Chunks, folder: Path) -> Chunks:
    """The same rows with one label for each track, less the tracks that `--classes` left out.

    Imported and prompted labels are put to a vote. A closed-set detector's votes are weighed
    against what SigLIP sees, which also names the tracks that have no label.

    Args:
        artifact: What the tracks were made from.
        folder: Where the cache is.
    """
    spans = TrackSpans.of(chunks())
    given = labels_in(chunks())
    closed = [] if artifact.facts.get("open_vocabulary") else artifact.facts.get("vocabulary", [])
    unlabelled = COCO if None in given else ()
    known = sorted(name for name in given if name is not None)
    names = list(dict.fromkeys([*known, *(closed or unlabelled), UNNAMED]))
    votes = _votes(chunks, spans, names)
    doubted = np.full(len(votes), bool(closed)) | ~votes.any(1)
    evidence = _VOTE_WEIGHT * np.log(votes + _VOTE_FLOOR)
    evidence[:, -1] += 1e-5  # With no evidence at all, a track stays unnamed.
    if doubted.any() and artifact.source.hash:
        views = best_views(artifact.source, chunks)
        views = views.filter(doubted[spans.find(views)])
        looks = _looks(artifact.source, views, spans, names[:-1], folder)
        evidence[:, :-1] += looks
        evidence[looks.any(1), -1] = -np.inf
    chosen = evidence.argmax(1)
    classes = artifact.facts.get("classes") if closed else None
    wanted = np.isin(names, names_for(classes, closed) if classes else names)

    def named(chunk: pa.Table) -> pa.Table:
        name, column = chosen[spans.find(chunk)], chunk.schema.get_field_index("label")
        return chunk.set_column(column, "label", pa.array(names).take(name)).filter(wanted[name])

    return lambda: map(named, chunks())


def _votes(chunks: Chunks, spans: TrackSpans, names: Sequence[str]) -> Array:
    """Each track's share of its boxes under each name; zeros if it has no label."""
    votes = np.zeros((len(spans.ids), len(names)), np.float32)
    for chunk in chunks():
        label = pc.index_in(chunk["label"], pa.array(names)).fill_null(-1).to_numpy()
        weights = (label >= 0).astype(np.float32)
        if "interpolated" in chunk.schema.names:  # Such a box only repeats another's label.
            weights[chunk["interpolated"].to_numpy()] *= 1e-9
        np.add.at(votes, (spans.find(chunk), label), weights)
    votes /= np.maximum(votes.sum(1, keepdims=True), 1e-9)
    return votes


def _looks(
    source: Source, views: pa.Table, spans: TrackSpans, names: Sequence[str], folder: Path
) -> Array:
    """SigLIP's logit for each track and name, over the track's views; zeros if it has none."""
    texts = [captions(name) for name in names]
    words = embed_captions([text for some in texts for text in some])
    looks, counts = np.zeros((len(spans.ids), len(names)), np.float32), np.zeros(len(spans.ids))
    for start in range(0, len(views), _VIEWS_AT_ONCE):
        some = views.slice(start, _VIEWS_AT_ONCE)
        boxes, track = boxes_of(some), spans.find(some)
        features, found = crop_features(folder, source, some["frame"].to_numpy(), boxes)
        best = np.maximum.reduceat(features @ words.T, np.cumsum([0, *map(len, texts[:-1])]), 1)
        trust = np.minimum(np.sqrt(areas(boxes)) / _CLEAR_PIXELS, 1)
        np.add.at(looks, track, SIGLIP_SCALE * trust[:, None] * best)
        np.add.at(counts, track, found)
    looks /= np.maximum(counts, 1)[:, None]
    return looks
