"""Feeding one network in full batches from many threads, which is what keeps a GPU busy."""

from dataclasses import dataclass
from threading import Lock

import numpy as np

from stages.common.boxes import Array
from stages.models.device import device
from stages.models.network import Network

_PROCESSORS_EACH, _LARGEST = 16, 8
"""One picture keeps about so many of a GPU's multiprocessors busy; and the largest batch."""


@dataclass(eq=False)
class _Request:
    inputs: tuple[Array, ...]
    outputs: list[Array] | None = None

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [array.shape for array in self.inputs]


class Batched:
    """What is asked while the network is busy goes into its next batch, if it has the same shape.

    A batch is padded to one `size`. A GPU chooses its arithmetic by the size, so an answer does not
    depend on what else was waiting, and each shape of input is tuned for only once.
    """

    def __init__(self, network: Network, size: int | None = None) -> None:
        self._network, self._size = network, size or _size_for_device()
        self._waiting, self._turn = list[_Request](), Lock()

    def __call__(self, *arrays: Array) -> list[Array]:
        own = [_Request(inputs) for inputs in zip(*arrays, strict=True)]
        self._waiting.extend(own)
        for request in own:
            with self._turn:
                if request.outputs is None:
                    self._run(request)
        return [np.stack(rows) for rows in zip(*(r.outputs or () for r in own), strict=True)]

    def _run(self, first: _Request) -> None:
        self._waiting.remove(first)
        others = [each for each in self._waiting[:] if each.shapes == first.shapes]
        batch = [first, *others[: self._size - 1]]
        padded = [each.inputs for each in batch + [first] * (self._size - len(batch))]
        outputs = self._network(*map(np.stack, zip(*padded, strict=True)))
        for row, request in enumerate(batch):
            request.outputs = [output[row] for output in outputs]
        for request in batch[1:]:
            self._waiting.remove(request)


def _size_for_device() -> int:
    if device() != "cuda":
        return 1
    import torch

    processors = torch.cuda.get_device_properties().multi_processor_count
    return int(np.clip(processors // _PROCESSORS_EACH, 1, _LARGEST))
