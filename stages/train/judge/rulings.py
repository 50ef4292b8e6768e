"""Fitting the networks of the judge's ruling."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from stages.common.boxes import Array
from stages.judge.evidence import Features
from stages.judge.network import Network, Networks, design
from stages.judge.ruling import PROBES, STEPS, Review, rule

_SHAPES = {
    "verdict": (12, 20.0),
    "review": (8, 25.0),
    "anything": (8, 15.0),
    "phrase": (0, 10.0),
    "frame": (0, 3.0),
    "status": (8, 25.0),
}
"""Each network's units and the weight of its squared weights, set by cross-validation."""
_MEMBERS, _ITERATIONS = 12, 80
"""A network is the mean of some that start from different seeds. L-BFGS fits each."""
_UNREVIEWED = 0.25
"""The weight of an answer without its review, which searches and other verifiers leave out."""
_FOLDS = 3
"""A probe fits its own videos too well, so the status is fitted with the other folds' probes."""
_RIGHT = 0.5
"""The F1 from which an answer is right."""


@dataclass(frozen=True)
class Case:
    """What `rule` is given for one sentence, and what it should give."""

    video: str
    features: Features
    sentence: Features
    review: Review | None
    right: Array
    counts: Array
    weight: float
    f1: Callable[[Array], float]
    """From whether each candidate matches."""
    is_made_up: bool


def fit_networks(cases: Sequence[Case]) -> Networks:
    networks: dict[str, Network] = {}
    held_out = [dict[str, Network]() for _ in range(_FOLDS)]
    folds = [crc32(case.video.encode()) % _FOLDS for case in cases]
    for step in STEPS:
        examples = [
            (fold, each)
            for fold, case in zip(folds, cases, strict=True)
            for each in _examples(
                networks | held_out[fold] if step == "status" else networks, step, case
            )
        ]
        for fold, fitted in [(None, networks), *enumerate(held_out if step in PROBES else ())]:
            if taught := [each for own, each in examples if own != fold]:
                fitted[step] = fit_network(taught, *_SHAPES[step])
        if step == "verdict":
            cases = [_reviewed(networks, case) for case in cases]
    return networks


def _reviewed(networks: Networks, case: Case) -> Case:
    """The verdict decides which tracks the verifier sees, so it is asked only once."""
    if not case.review or not case.features:
        return case
    verdict = rule(networks, case.features, case.sentence).steps["verdict"][1]
    found = case.review(networks["verdict"](verdict))
    return replace(case, review=lambda _: found)


def _examples(networks: Networks, step: str, case: Case) -> Iterator[tuple[Features, Array, Array]]:
    """A network's inputs, targets and weights."""
    is_whole = step not in ("verdict", "review")
    for review in (case.review, None) if is_whole else (case.review if networks else None,):
        ruling = rule(networks, case.features, case.sentence, review)
        if step not in ruling.steps:
            return
        rows, features = ruling.steps[step]
        if not is_whole:
            yield features, case.right[rows], case.counts[rows]
            return
        weight = case.weight * (_UNREVIEWED if case.review and not review else 1)
        if step == "status":
            if case.is_made_up and not (ruling.logits > 0).any():
                weight = 0  # Most fit nothing, and would flatter an empty answer.
            target = case.f1(ruling.logits > 0) >= _RIGHT
        else:
            # A match is worth the F1 that it would earn, and so a wrong one is worth nothing.
            target = not case.f1(np.zeros(len(case.right), bool))
            weight *= case.f1(ruling.chosen) if target else 1
        yield features, np.array([target], float), np.array([weight])
        if "review" not in ruling.steps:
            return


def fit_network(
    examples: Sequence[tuple[Features, Array, Array]], units: int, ridge: float
) -> Network:
    inputs = tuple(sorted({name for features, _, _ in examples for name in features}))
    given = np.concatenate([design(inputs, features) for features, _, _ in examples])
    targets, counts = np.hstack([each[1:] for each in examples], dtype=np.float32)
    chance = np.concatenate([features["chance"] for features, _, _ in examples], dtype=np.float32)
    given, chance, targets, counts = (each[counts > 0] for each in (given, chance, targets, counts))
    mean = given.mean(0)
    spread = given.std(0) + 0.3  # The margin keeps a rare feature's weight small.
    scaled = np.column_stack([(given - mean) / spread, np.ones(len(given), np.float32)])

    def unpacked(values: Array) -> tuple[Array, Array]:
        values = values.astype(np.float32)
        return values[units:].reshape(-1, units + 1), values[:units]

    def loss(values: Array) -> tuple[float, Array]:
        weights, output = unpacked(values)
        sums = scaled @ weights
        hidden = np.tanh(sums[:, :-1])
        logits = chance + sums[:, -1] + hidden @ output
        slopes = counts * (expit(logits) - targets)
        inner = slopes[:, None] * np.column_stack([(1 - hidden**2) * output, np.ones_like(slopes)])
        entropy = counts @ (np.logaddexp(0, logits) - targets * logits)
        decayed = np.r_[values[:-1], 0]  # The last is the output's bias.
        gradient = np.r_[slopes @ hidden, (scaled.T @ inner).ravel()]
        return entropy + ridge / 2 * decayed @ decayed, gradient + ridge * decayed

    size = units + scaled.shape[1] * (units + 1)
    starts = np.random.default_rng(0).normal(0, 0.1, (_MEMBERS if units else 1, size))
    options = {"maxiter": _ITERATIONS}
    members = [
        unpacked(minimize(loss, x, jac=True, method="L-BFGS-B", options=options).x) for x in starts
    ]
    linear = np.mean([weights[:, -1] for weights, _ in members], 0)
    joined = np.column_stack([*(weights[:, :-1] for weights, _ in members), linear])
    joined[:-1] /= spread[:, None]
    joined[-1] -= mean @ joined[:-1]
    return Network(inputs, joined, np.concatenate([output for _, output in members]) / _MEMBERS)
