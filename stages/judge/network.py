"""The judge's small networks, from named features to log-odds."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from stages.common.boxes import Array
from stages.judge.evidence import Features

NETWORKS = Path(__file__).with_name("networks.safetensors")


@dataclass(frozen=True)
class Network:
    """It corrects the feature "chance", by a linear term and one layer of tanh units."""

    inputs: tuple[str, ...]
    weights: Array
    """(columns + 1, units + 1). The last row is the bias, and the last column the linear term."""
    output: Array
    """(units,)"""

    def __call__(self, features: Features) -> Array:
        sums = design(self.inputs, features) @ self.weights[:-1] + self.weights[-1]
        return features["chance"] + sums[:, -1] + np.tanh(sums[:, :-1]) @ self.output


Networks = Mapping[str, Network]


def design(inputs: tuple[str, ...], features: Features) -> Array:
    """A column for each input, or several for an embedding. A feature that is not given is 0."""
    absent = np.zeros(len(features["chance"]))
    return np.vstack([features.get(name, absent).T for name in inputs], dtype=np.float32).T


@cache
def shipped_networks() -> Networks:
    with safe_open(NETWORKS, "np") as file:
        return {
            step: Network(
                tuple(json.loads(inputs)),
                *(file.get_tensor(f"{step}.{part}") for part in ("weights", "output")),
            )
            for step, inputs in file.metadata().items()
        }


def save_networks(networks: Networks, path: Path) -> None:
    tensors = {
        f"{step}.{part}": np.ascontiguousarray(getattr(network, part), np.float32)
        for step, network in networks.items()
        for part in ("weights", "output")
    }
    save_file(tensors, path, {step: json.dumps(each.inputs) for step, each in networks.items()})
