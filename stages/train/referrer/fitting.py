"""The training loop that every design shares, and the fit of calibration's `a` and `b`."""

import math
import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import safetensors.torch
import torch

from schemas.facts import Calibration
from stages.common.boxes import Array
from stages.common.cache import Cache
from stages.common.models.calibration import pseudo_frequencies
from stages.common.progress import log, task
from stages.refer.checkpoint import DESIGNS, Checkpoint
from stages.train.referrer.examples import Example, frequencies

_WARM_UP = 30
_FINE_TUNING = 0.3
"""The share of the learning rate for weights that are already trained."""
_SHIFTS = 121
_LARGEST_SHIFT = 3.0


class Learner(Protocol):
    """A design's network with its training data. Made from (examples, config, first weights)."""

    network: Any
    encoders: list[str]
    config: dict[str, Any]
    epochs: int
    steps: int
    """In an epoch."""
    rate: float

    def loss(self, rng: np.random.Generator) -> torch.Tensor:
        """Of a random batch."""

    def logits(self, example: Example) -> Array:
        """(windows, sentences), as `refer` would give them."""


def fit(
    examples: Sequence[Example],
    config: Mapping[str, Any],
    start: Checkpoint | None,
    epochs: int | None,
    seed: int,
    store: Cache,
) -> Learner:
    """AdamW with cosine annealing, from the last epoch that `store` holds."""
    weights = {name: w.astype(np.float32) for name, w in start.weights.items()} if start else {}
    torch.manual_seed(seed)
    family = pkgutil.resolve_name(f"{__package__}.{DESIGNS[config['design']]}")
    learner: Learner = family.Learner(examples, config, weights)
    learner.epochs, network = epochs or learner.epochs, learner.network
    if start:
        network.load_state_dict({name: torch.from_numpy(w) for name, w in weights.items()})
        learner.rate *= _FINE_TUNING
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    for epoch in range(_resume(store, network, optimiser), learner.epochs):
        loss = _epoch(learner, optimiser, epoch, np.random.default_rng([seed, epoch]))
        _remember(store, network, optimiser, epoch + 1)
        log.info("Epoch %d of %d: loss %.4f.", epoch + 1, learner.epochs, loss)
    return learner


def _epoch(learner: Learner, optimiser: Any, epoch: int, rng: np.random.Generator) -> float:
    torch.manual_seed(int(rng.integers(2**63)))
    learner.network.train()
    total, last = 0.0, learner.epochs * learner.steps
    with task(f"Epoch {epoch + 1}", learner.steps) as advance:
        for step in range(epoch * learner.steps, (epoch + 1) * learner.steps):
            share = min((step + 1) / _WARM_UP, (1 + math.cos(math.pi * step / last)) / 2)
            optimiser.param_groups[0]["lr"] = learner.rate * share
            optimiser.zero_grad()
            loss = learner.loss(rng)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(learner.network.parameters(), 1.0)
            optimiser.step()
            total += loss.item()
            advance(1)
    return total / learner.steps


def _remember(store: Cache, network: Any, optimiser: Any, epochs: int) -> None:
    moments = {
        f"{index} {name}": value
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }
    store.put(
        {
            "epochs": str(epochs).encode(),
            "network": safetensors.torch.save(network.state_dict()),
            "moments": safetensors.torch.save(moments),
        }
    )


def _resume(store: Cache, network: Any, optimiser: Any) -> int:
    """Load what `_remember` kept, and give the number of epochs that are done."""
    epochs, weights, moments = store.get(["epochs", "network", "moments"])
    if not (epochs and weights and moments):
        return 0
    network.load_state_dict(safetensors.torch.load(weights))
    state: dict[int, dict[str, Any]] = {}
    for key, value in safetensors.torch.load(moments).items():
        index, name = key.split()
        state.setdefault(int(index), {})[name] = value
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    log.info("Going on after epoch %d.", int(epochs))
    return int(epochs)


def fit_calibration(examples: Sequence[Example], learner: Learner) -> Calibration:
    """The `a` and `b` with which the matched boxes overlap the true ones most.

    A tracker's output is used where there is some. A video's pseudo-frequencies come from the other
    videos, as a new video's will.
    """
    tried = [example for example in examples if not example.is_truth] or examples
    shares, logits = [], []
    for example in tried:
        known = frequencies([e for e in examples if e.video != example.video] or examples)
        values = np.array(list(known.values()))
        shares.append(pseudo_frequencies(example.sentences, list(known), values))
        logits.append(learner.logits(example))
    return best_line(tried, logits, np.concatenate(shares))


def best_line(examples: Sequence[Example], logits: Sequence[Array], shares: Array) -> Calibration:
    """Search a grid for the line from pseudo-frequency to shift with the best Jaccard index."""
    reach = min(max(float(np.abs(part).max()) for part in logits), _LARGEST_SHIFT) + 1e-6
    shifts = np.linspace(-reach, reach, _SHIFTS)
    curves = (
        _counts(example, part, shifts) for example, part in zip(examples, logits, strict=True)
    )
    right, matched = np.concatenate(list(curves), 1)
    true, sentences = sum(example.totals.sum() for example in examples), np.arange(len(shares))

    def overlap(line: tuple[float, float]) -> float:
        nearest = np.rint((line[0] * shares + line[1] + reach) / (shifts[1] - shifts[0]))
        at = sentences, nearest.astype(int).clip(0, _SHIFTS - 1)
        return float(right[at].sum() / (true + matched[at].sum() - right[at].sum()))

    steps = np.array(sorted(range(-20, 21), key=abs)) * reach / 20  # A tie goes to the smallest.
    a, b = max(((a / shares.max(), b) for a in steps for b in steps), key=overlap)
    before, after = 100 * overlap((0, 0)), 100 * overlap((a, b))
    log.info("Overlap with the true boxes: %.1f%%, and %.1f%% when calibrated.", before, after)
    return {"a": float(f"{a:.3g}"), "b": float(f"{b:.3g}")}


def _counts(example: Example, logits: Array, shifts: Array) -> Array:
    """(2, sentences, shifts): the boxes that are rightly matched, and all that are matched."""
    counts, sizes = np.zeros((2, logits.shape[1], len(shifts) + 1)), example.sizes[:, None]
    first = np.arange(logits.shape[1]), np.searchsorted(shifts, -logits, "right")
    np.add.at(counts[0], first, sizes * example.targets)
    np.add.at(counts[1], first, np.broadcast_to(sizes, logits.shape))
    return counts.cumsum(2)[..., :-1]
