"""Giving each track one label and one name: detectors' boxes are better than their names."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.artifact import Artifact
from schemas.provenance import ModelRef, Source
from stages import kinds
from stages.common.boxes import Array, areas, boxes_of
from stages.description.description import TAXONOMY
from stages.description.kind_probabilities import kind_probabilities, label_and_name, likeliest
from stages.description.snapshots import Snapshots
from stages.description.spans import TrackSpans
from stages.description.views import choose_views, embed_views, regions_of
from stages.models.embedder import EmbeddingSpace, embedding_space
from stages.models.encoders import unit
from stages.models.vocabulary import COCO, UNNAMED, captions, names_for
from stages.tables.parameters import tuned
from stages.tables.spool import Chunks, labels_in

_TUNED = tuned("description", "naming")
NAMES = pa.list_(pa.struct([("name", pa.string()), ("probability", pa.float32())]))
CLEAR_PIXELS = 96
"""An embedding's weight shrinks with its crop's side below this: models guess wildly at a blur."""
_FLICKER_SECONDS = 0.5
"""A track is dropped if it is briefer than this, and only its motion was ever detected."""
_TRACKS_AT_ONCE = 256


def naming_models(source: Source, embedder: str | None) -> list[ModelRef]:
    """What decides how tracks are named and described. With no footage, no model does."""
    taxonomy = ModelRef(TAXONOMY, kinds.revision())
    return [embedding_space(embedder).ref, taxonomy] if source.hash else [taxonomy]


def is_named_by_looks(artifact: Artifact) -> bool:
    """Whether `name_tracks` looks at pictures: for a closed-set detector, or a missing label."""
    return bool(artifact.source.hash) and (
        bool(_closed_set(artifact)) or None in labels_in(artifact.chunks(["frame", "label"]))
    )


def name_tracks(
    artifact: Artifact, chunks: Chunks, folder: Path, embedder: str | None = None
) -> Chunks:
    """The same rows with one `label` and `name` for each track, less those that `--classes` omits.

    Imported and prompted labels are put to a vote. A closed-set detector's votes are weighed
    against what the embedder sees, which also names the tracks that have no label.

    Args:
        artifact: What the tracks were made from.
        folder: Where the cache is.
    """
    spans, given, closed = TrackSpans.of(chunks()), labels_in(chunks()), _closed_set(artifact)
    known = [*dict.fromkeys([*sorted(filter(None, given)), *closed, UNNAMED])]
    votes, scores = _votes(chunks, spans, known)
    labels = np.array(known, object)[np.where(votes.any(1), votes.argmax(1), known.index(UNNAMED))]
    names = labels.copy()
    doubted = np.flatnonzero(np.full(len(votes), bool(closed)) | ~votes.any(1))
    if len(doubted) and artifact.source.hash:
        views, space = choose_views(artifact.source, chunks), embedding_space(embedder)
        for rows, looks in _mean_embeddings(
            space, artifact.source, views, spans.ids[doubted], folder
        ):
            rows = doubted[rows]
            if closed and not set(closed) >= set(COCO):
                labels[rows] = names[rows] = _among(space, known, votes[rows], looks)
            elif len(rows):
                found = kind_probabilities(space, looks, votes[rows], known, scores[rows])
                labels[rows], names[rows] = zip(*map(label_and_name, found), strict=True)
    classes = artifact.facts.get("classes") if closed else None
    wanted = np.isin(labels, names_for(classes, closed)) if classes else np.ones(len(labels), bool)
    if closed:
        brief = spans.lasts - spans.firsts < _FLICKER_SECONDS * artifact.source.rate
        wanted &= ~(brief & (votes[:, known.index(UNNAMED)] > 0.99))
    columns = {"label": pa.array(labels, pa.string()), "name": pa.array(names, pa.string())}

    def named(chunk: pa.Table) -> pa.Table:
        track, old = spans.find(chunk), dict(zip(chunk.column_names, chunk.columns, strict=True))
        return pa.table(old | {c: v.take(track) for c, v in columns.items()}).filter(wanted[track])

    return lambda: map(named, chunks())


def named_by_looks(
    space: EmbeddingSpace, source: Source, tracks: pa.Table, views: pa.Table, folder: Path
) -> pa.Array:
    """For each track, the kinds that its pictures alone make likeliest."""
    names: list[list[dict]] = [[] for _ in range(len(tracks))]
    for rows, looks in _mean_embeddings(
        space, source, views, tracks["track_id"].to_numpy(), folder
    ):
        found = kind_probabilities(space, looks, np.zeros((len(rows), 0)), [], np.ones(len(rows)))
        for row, each in zip(rows, found, strict=True):
            names[row] = [{"name": name, "probability": p} for name, p in likeliest(each)]
    return pa.array(names, NAMES)


def _closed_set(artifact: Artifact) -> list[str]:
    return [] if artifact.facts.get("open_vocabulary") else artifact.facts.get("vocabulary", [])


def _votes(chunks: Chunks, spans: TrackSpans, names: Sequence[str]) -> tuple[Array, Array]:
    """Each track's share of its boxes under each name (zeros if none), and their mean score."""
    scores = np.zeros(len(spans.ids))
    votes = np.zeros((len(spans.ids), len(names)), np.float32)
    for chunk in chunks():
        label = pc.index_in(chunk["label"], pa.array(names)).fill_null(-1).to_numpy()
        weights = (label >= 0).astype(np.float32)
        if "interpolated" in chunk.schema.names:  # Such a box only repeats another's label.
            weights[chunk["interpolated"].to_numpy()] *= 1e-9
        if "blurred" in chunk.schema.names:
            weights[chunk["blurred"].fill_null(False).to_numpy()] *= 1e-3
        np.add.at(votes, (spans.find(chunk), label), weights)
        np.add.at(
            scores, spans.find(chunk), weights * np.nan_to_num(chunk["score"].to_numpy(), nan=1)
        )
    counts = np.maximum(votes.sum(1), 1e-9)
    return votes / counts[:, None], np.where(votes.any(1), scores / counts, 1)


def trust_in(views: pa.Table) -> Array:
    """From 0 to 1: how far each view's picture can be trusted, by the size of its box."""
    return np.minimum(np.sqrt(areas(boxes_of(views))) / CLEAR_PIXELS, 1)


def _mean_embeddings(
    space: EmbeddingSpace, source: Source, views: pa.Table, ids: Array, folder: Path
) -> Iterator[tuple[Array, Array]]:
    """Some of `ids` at a time: those that have pictures, and the mean of their embeddings.

    A mean is shorter than 1 by how little its pictures can be trusted.
    """
    views = views.filter(views["best"].to_numpy() & np.isin(views["track_id"].to_numpy(), ids))
    owners, snapshots = ids.searchsorted(views["track_id"].to_numpy()), Snapshots(folder, source)
    for start in range(0, len(ids) if len(views) else 0, _TRACKS_AT_ONCE):
        rows = np.flatnonzero((owners >= start) & (owners < start + _TRACKS_AT_ONCE))
        some, track = views.take(rows), owners[rows] - start
        jpegs = snapshots.get(some["frame"].to_numpy(), regions_of(some))
        trust = trust_in(some)
        sums, best = np.zeros((_TRACKS_AT_ONCE, space.width), np.float32), np.zeros(_TRACKS_AT_ONCE)
        np.add.at(sums, track, trust[:, None] * embed_views(space, folder, some, jpegs))
        np.maximum.at(best, track, trust)
        seen = np.flatnonzero(sums.any(1))
        yield start + seen, unit(sums[seen]) * best[seen, None].astype(np.float32)


def _among(space: EmbeddingSpace, names: Sequence[str], votes: Array, looks: Array) -> Array:
    """A detector with classes of its own may only be overruled by another of them."""
    texts = [captions(name) for name in names]
    words = space.embed_captions([text for some in texts for text in some])
    seen = np.maximum.reduceat(looks @ words.T, np.cumsum([0, *map(len, texts[:-1])]), 1)
    evidence = space.scale * seen + _TUNED.vote_exponent * np.log(votes + _TUNED.vote_floor)
    evidence[:, names.index(UNNAMED)] = -np.inf
    return np.array(names, object)[evidence.argmax(1)]
