"""Making and fitting the fully connected networks that `networks.run` runs."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import torch
from torch.nn.functional import linear, pad

from stages.common.progress import progress
from stages.track.networks import Weights

Batch = TypeVar("Batch")


def new_network(name: str, widths: Sequence[int]) -> dict[str, torch.Tensor]:
    """He's initialisation, from a fixed seed, with a last layer that starts near zero."""
    random, weights = torch.Generator().manual_seed(0), {}
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        gain = (2 / inputs) ** 0.5 * (0.1 if layer == len(widths) - 2 else 1)
        weights[f"{name}.{layer}.weight"] = gain * torch.randn(inputs, outputs, generator=random)
        weights[f"{name}.{layer}.bias"] = torch.zeros(outputs)
    return weights


def run_quickly(weights: Weights, network: str, features: torch.Tensor) -> torch.Tensor:
    """`networks.run` in fused layers, and in bf16 where the CPU has it: four times as fast."""
    layers = sum(name.startswith(network) for name in weights) // 2
    count = len(features)
    features = pad(features, (0, 0, 0, -count % 256))  # oneDNN compiles a kernel for each shape.
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        for layer in range(layers):
            matrix, bias = (weights[f"{network}.{layer}.{part}"] for part in ("weight", "bias"))
            features = linear(features.relu() if layer else features.float(), matrix.T, bias)
    return features[:count].float()


def fit(
    start: Weights,
    batches: Sequence[Batch],
    loss: Callable[[Weights, Batch], Any],
    epochs: int,
    rate: float = 3e-3,
) -> dict[str, np.ndarray]:
    """Minimise `loss` with AdamW, over one cycle of the learning rate."""
    weights = {name: torch.as_tensor(v).clone().requires_grad_() for name, v in start.items()}
    optimiser = torch.optim.AdamW(weights.values(), rate, weight_decay=0.05, fused=True)
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(len(batches)) for _ in range(epochs)])
    for step, index in enumerate(progress(order, "Training", len(order))):
        done = (step + 0.5) / len(order)
        optimiser.param_groups[0]["lr"] = rate * min(done / 0.05, (1 - done) / 0.95)
        optimiser.zero_grad()
        loss(weights, batches[index]).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
    return {name: values.detach().numpy() for name, values in weights.items()}
