"""Fitting the default judge to sentences whose right tracks are known.

A track's probability is a product of logistic leaves, so the leaves are fitted together, from
answers to whole sentences alone. They are drawn towards `prior.json`, which holds what one would
guess with no data. The networks of the ruling are then fitted one after another.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from stages.common.boxes import Array
from stages.judge.evidence import Weights, log_odds, log_sigmoid, weigh
from stages.judge.measures import facing_features
from stages.judge.motions import course
from stages.judge.network import Networks
from stages.judge.scene import Scene
from stages.judge.verdict import Candidates
from stages.refer.inquiry import Inquiry
from stages.train.judge.regression import Factors, fit_product
from stages.train.judge.rulings import Case, fit_networks

PRIOR: Weights = json.loads(Path(__file__).with_name("prior.json").read_bytes())
_RIDGE = 4.0
"""The weight of the squared distance from the prior, where a sentence's loss has weight 1."""


@dataclass(frozen=True)
class Truth:
    """A sentence's answer in one video."""

    right: Array
    """For each track, the probability that it is meant."""
    counts: Array
    """For each track, its weight in the loss, which is 0 if its answer is unknown."""
    weight: float
    """Of the answer as a whole."""
    f1: Callable[[Array], float]
    """Of matching these tracks. It is 1 for none, if nothing fits."""
    is_made_up: bool = False
    """Whether a program put the sentence to this video, and no labeller."""


@dataclass(frozen=True)
class TrainingExample:
    """One video, with its sentences' answers."""

    name: str
    inquiry: Inquiry
    truth: Callable[[int, Scene, Array], Truth]
    """From a sentence's number, the scene, and the windows that would match."""


@dataclass(frozen=True)
class Labelled:
    """One sentence's candidates in one video."""

    video: str
    candidates: Candidates
    truth: Truth

    def factors(self) -> Factors:
        """What each candidate's probability is made of, in the window where it fits best."""
        factors, tracks = Factors(), self.candidates.tracks
        rows = factors.add_examples(self.truth.right[tracks], self.truth.counts[tracks])
        for term in self.candidates.evidence.terms:
            own = term.rows[self.candidates.peaks]
            features = {name: values[own[own >= 0]] for name, values in term.features.items()}
            factors.add(rows[own >= 0], term.leaf, features, term.sign)
        return factors

    def reweighed(self, weights: Weights) -> "Labelled":
        """The same candidates and windows, with other weights for the leaves."""
        self.candidates.leaves.weights, log_p = weights, np.zeros(len(self.candidates.tracks))
        for rows, leaf, features, sign in self.factors().blocks:
            log_p[rows] += log_sigmoid(sign * weigh(weights, leaf, features))
        return replace(self, candidates=replace(self.candidates, odds=log_odds(log_p)))

    def case(self, reviews: bool = True) -> Case:
        candidates, truth, tracks = self.candidates, self.truth, self.candidates.tracks
        return Case(
            self.video,
            *candidates.features(),
            candidates.review if reviews else None,
            truth.right[tracks],
            truth.counts[tracks],
            truth.weight,
            partial(_f1_of_rows, truth.f1, tracks),
            truth.is_made_up,
        )


def fit(examples: Sequence[TrainingExample], rounds: int = 2) -> tuple[Weights, Networks]:
    """Each round chooses every "or" and every best window again, by the last round's weights."""
    weights: Weights = {**PRIOR, "from behind": fit_facing(examples)}
    for _ in range(rounds):
        weights = fit_leaves(labelled(examples, weights), weights)
    return weights, fit_networks([each.case() for each in labelled(examples, weights)])


def fit_leaves(sentences: Iterable[Labelled], weights: Weights) -> Weights:
    return {**weights, **fit_product([each.factors() for each in sentences], PRIOR, _RIDGE)}


def fit_facing(examples: Sequence[TrainingExample]) -> dict[str, float]:
    """Which way a thing faces needs no labels: what clearly goes away is seen from behind."""
    factors = Factors()
    for example in examples:
        leaves = example.inquiry.leaves
        onward = leaves.scene.mean(course(leaves.scene).real)
        for tracks, features in facing_features(leaves, np.abs(onward) > 0.6):
            rows = factors.add_examples(onward[tracks] > 0, np.ones(len(tracks)))
            factors.add(rows, "from behind", features, 1)
    return fit_product([factors], PRIOR, 1.0)["from behind"]


def labelled(examples: Iterable[TrainingExample], weights: Weights) -> Iterator[Labelled]:
    """The sentences that have one subject, and no part that is unjudged or that boxes settle."""
    for example in examples:
        leaves = example.inquiry.leaves
        leaves.weights, leaves.networks, leaves.reviews = weights, {}, False
        for number, query in enumerate(example.inquiry.queries):
            judged, unjudged = example.inquiry.judge(query)
            verdict = judged[0].verdict
            if (
                len(judged) == 1
                and not unjudged
                and verdict.candidates.subject == judged[0].subject
            ):
                truth = example.truth(number, leaves.scene, verdict.timing > 0)
                yield Labelled(example.name, verdict.candidates, truth)


def _f1_of_rows(f1: Callable[[Array], float], tracks: Array, matches: Array) -> float:
    return f1(tracks[matches])
