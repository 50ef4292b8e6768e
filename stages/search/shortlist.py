"""How well each video may fit a sentence. It only sets the order of judging.

A rough guess picks a few tracks of each video. The judge's own leaves then weigh those, many
videos' at once, without what depends on time or on other tracks.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from schemas.facts import Facts
from schemas.provenance import Source
from schemas.tables import BOX
from stages.common.boxes import Array, groups
from stages.description.description import Description
from stages.description.motion import Motion
from stages.judge.captions import bare
from stages.judge.contest import crowd
from stages.judge.evidence import Evidence, Term, all_of, log_sigmoid, shipped_weights
from stages.judge.judge import Judge
from stages.judge.leaves import Leaves
from stages.judge.looks import Looks, embed_phrases
from stages.judge.nouns import ANYTHING, kind_named, noun_caption
from stages.judge.ruling import rule
from stages.judge.verdict import HOPELESS, Candidates
from stages.kinds import kind_of
from stages.language import Query, tree
from stages.search.index import LOOKS, MEASURES, SCENE, Index

_TRACKS = 24
"""How many of each video's tracks are weighed."""
_HOPELESS_PENALTY = -20.0
"""Added to the rough guess at a video whose best tracks are hopeless."""
_BEHIND = 2.0
"""Logits. A video that is this far from a good match is not worth a finer guess."""
_PICTURED = (tree.Subject, tree.Not, tree.And, tree.Or, tree.Is, tree.Has, tree.Colour, tree.Look)


def estimate_best(indexes: Sequence[Index], query: Query) -> Array:
    """For each video, about the logit of its best match. All must have the same embedder."""
    return np.max([_estimate(indexes, subject) for subject in query.subjects], 0)


def _estimate(indexes: Sequence[Index], subject: tree.Subject) -> Array:
    guesses = [_guess(index, subject) for index in indexes]
    estimates = _HOPELESS_PENALTY + np.array([guess.max() for guess in guesses])
    picks = [
        np.argsort(-guess)[: min(_TRACKS, max((guess > 2 * HOPELESS).sum(), 1))]
        for guess in guesses
    ]
    leaves, measures = _sample(indexes, picks)
    parts = Judge(leaves, {}).parts(replace(subject, conditions=_pictured(subject.conditions)))
    windows = np.arange(len(measures))
    terms = (
        Term("measured", {"logit": measures[:, MEASURES.index(condition)]}, windows, 1)
        for condition in filter(MEASURES.__contains__, subject.conditions)
    )
    evidence = all_of(
        [*(part for _, part in parts), *(Evidence.weighed(leaves.weights, t) for t in terms)]
    )
    odds, videos = evidence.logits, np.repeat(np.arange(len(picks)), [*map(len, picks)])
    candidates, least = np.flatnonzero(odds > HOPELESS), min(odds.max(), 1) - _BEHIND
    for video, rows in groups(videos[candidates]).items():
        best = odds[candidates[rows]].max()
        estimates[video] = best - crowd(len(guesses[video])) / 2
        if best < least:
            continue
        own = candidates[rows]
        features, sentence = Candidates(leaves, subject, evidence, own, own, odds[own]).features()
        sentence["ruled out"][:] = 0
        more = (guesses[video] > HOPELESS).sum() if len(rows) == _TRACKS else 0
        features["crowd"][:] = crowd(max(len(rows), more))
        estimates[video] = rule(leaves.networks, features, sentence).logits.max()
    return estimates


def _pictured(conditions: Sequence[tree.Condition]) -> tuple[tree.Condition, ...]:
    """The conditions that a track's mean embedding can judge."""
    return tuple(
        tree.Setting(each.words) if isinstance(each, tree.Action | tree.Setting) else each
        for each in conditions
        if isinstance(each, tree.Action | tree.Setting)
        or all(isinstance(node, _PICTURED) for node in tree.walk(each))
    )


class _Means(Looks):
    """Each track's mean embedding is its only view."""

    def every_view(self, tracks: Array, closely: Array) -> tuple[Array, Array]:
        return tracks, self.of(tracks)


def _sample(indexes: Sequence[Index], picks: Sequence[Array]) -> tuple[Leaves, Array]:
    """Some tracks of each video, as one video in which each has one window; and their measures."""
    known = {
        name: np.concatenate(
            [index[name][rows] for index, rows in zip(indexes, picks, strict=True)]
        )
        for name in (*LOOKS, *SCENE, "measures", "label")
    }
    ids, ones = np.arange(len(known["seen"])), np.ones(len(known["seen"]))
    tracks = pa.table({"track_id": ids, "label": pa.array(known["label"], pa.string())})
    windows: dict[str, Array] = dict.fromkeys(["track_id", "first_frame", "last_frame"], ids)
    windows |= dict.fromkeys(BOX, ones) | Motion.unknown(np.ones((len(ids), 3))).columns()
    source, facts = Source("sample", fps=1), Facts(vocabulary=[], picture=[1, 1])
    description = Description(
        source, facts, indexes[0].folder, tracks, pa.table(windows), list, list, indexes[0].embedder
    )
    weights = {**shipped_weights(), "measured": {"bias": 0, "logit": 1}}
    leaves = Leaves(
        _Means(description, owners=ids, **{name: known[name] for name in LOOKS}), weights
    )
    vars(leaves.scene).update({name: known[name] for name in SCENE})
    return leaves, known["measures"].astype(float)


def _guess(index: Index, subject: tree.Subject) -> Array:
    """A rough log-probability for each track, from its label, mean embedding and measures."""
    cosines = index.cosines(embed_phrases(space := index.space, *_phrases(subject)))
    whole, noun, general = (space.scale * cosines + space.bias).T
    labels = index.tracks["label"].chunk(0)
    by_label = [_kinship(label, subject.noun) for label in labels.dictionary.to_pylist()]
    kinship = np.array(by_label)[labels.indices.to_numpy()]
    guess = log_sigmoid(np.choose(kinship, [noun / 2 - 1, noun - general, noun / 4 + 4]))
    guess += log_sigmoid((whole - noun) / 2 - 1) + 0.3 * index["salience"].clip(max=-1)
    for condition in filter(MEASURES.__contains__, subject.conditions):
        guess += log_sigmoid(index["measures"][:, MEASURES.index(condition)].astype(np.float32))
    return guess


@cache
def _phrases(subject: tree.Subject) -> tuple[str, str, str]:
    """The whole phrase, its noun, and what the detector would call that."""
    noun, kind = noun_caption(subject.noun), kind_named(subject.noun)
    general = noun_caption(kind.coco) if kind and kind.coco else "object"
    return bare(subject.caption) or noun, noun, general


@cache
def _kinship(label: str | None, noun: str) -> int:
    """2 if a track with that label is what the noun names, 1 if it may be, and otherwise 0."""
    wanted, kind = kind_named(noun), kind_of(label)
    if noun in (ANYTHING, label) or (wanted and wanted.name in kind.ancestors):
        return 2
    return int(bool(wanted and kind.name in wanted.ancestors - {ANYTHING}))
