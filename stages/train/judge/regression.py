"""Logistic regression for a probability that is a product of logistic factors."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import coo_array

from stages.common.boxes import Array
from stages.judge.evidence import Features, Weights, log_sigmoid

_LABEL_NOISE = 0.002
"""The probability that a label is wrong, which keeps one wrong label from bending a weight."""
_LEAST = {"miss, steady": 0.2, "miss, shaky": 0.2}
"""Bounds on weights: the further geometry misses, the less likely a track must be."""


class Factors:
    """Examples, each with a target and a weight, and the factors of each one's probability."""

    def __init__(self) -> None:
        self.targets, self.counts = np.empty(0), np.empty(0)
        self.blocks: list[tuple[Array, str, Features, int]] = []

    def add_examples(self, targets: Array, counts: Array) -> Array:
        """Takes their (n,) probabilities and weights in the loss, and gives their indices."""
        self.targets, self.counts = np.append(self.targets, targets), np.append(self.counts, counts)
        return np.arange(len(self.targets) - len(targets), len(self.targets))

    def add(self, examples: Array, leaf: str, features: Features, sign: int) -> None:
        if len(examples):
            self.blocks.append((examples, leaf, {"bias": np.ones(len(examples)), **features}, sign))


def fit_product(
    parts: Sequence[Factors], prior: Weights, ridge: float
) -> dict[str, dict[str, float]]:
    """The likeliest weights of the leaves that occur, with a normal prior around `prior`."""
    columns: dict[tuple[str, str], int] = {}
    entries, owners, factors, start = [], [], 0, 0
    for part in parts:
        for examples, leaf, features, sign in part.blocks:
            rows = factors + np.arange(len(examples))
            for name, values in features.items():
                column = columns.setdefault((leaf, name), len(columns))
                entries.append(np.stack([sign * values, rows, np.full(len(rows), column)]))
            owners.append(start + examples)
            factors += len(examples)
        start += len(part.targets)
    values, rows, places = np.concatenate(entries, 1)
    design = coo_array((values, (rows.astype(int), places.astype(int)))).tocsr()
    owner = np.concatenate(owners)
    targets, counts = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("targets", "counts")
    )
    centre = np.array([prior[leaf].get(name, 0.0) for leaf, name in columns])
    ridges = ridge * np.array([0.25 if name == "bias" else 1 for _, name in columns])

    def loss(weights: Array) -> tuple[float, Array]:
        logits = design @ weights
        product = np.exp(np.bincount(owner, log_sigmoid(logits), len(targets)))
        p = _LABEL_NOISE + (1 - 2 * _LABEL_NOISE) * product
        entropy = -counts @ (targets * np.log(p) + (1 - targets) * np.log1p(-p))
        slopes = counts * (p - targets) / (p * (1 - p)) * (1 - 2 * _LABEL_NOISE) * product
        gradient = design.T @ (slopes[owner] * np.exp(log_sigmoid(-logits)))
        return entropy + ridges @ (weights - centre) ** 2, gradient + 2 * ridges * (
            weights - centre
        )

    bounds = [(_LEAST.get(name), None) for _, name in columns]
    best = minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds).x
    fitted = {leaf: dict(prior[leaf]) for leaf, _ in columns}
    for (leaf, name), value in zip(columns, best.tolist(), strict=True):
        fitted[leaf][name] = round(value, 3)
    return fitted
