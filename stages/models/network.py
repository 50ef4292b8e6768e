"""Running models fast: OpenVINO on a CPU, torch on a GPU.

A network is compiled once and kept in the user's cache folder. After that the default models need
neither torch nor transformers on a CPU, whose imports alone take longer than most jobs.
"""

import platform
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from schemas.files import atomic, in_use, locked
from schemas.hashing import hash_file, hash_value
from schemas.overrides import current
from schemas.user_cache import user_cache
from stages.common.boxes import Array
from stages.common.progress import log, task
from stages.common.threads import sharers, thread_limit, usable_cores
from stages.models.device import (
    device,
    expected_device,
    gpu_is_started,
    inference,
    on_device,
    split_on_oom,
)
from stages.models.quantise import quantise_linear_layers

Network = Callable[..., list[Array]]
"""Batched arrays in, batched float32 arrays out."""
_ROUNDED: dict[str, object] = {
    "INFERENCE_PRECISION_HINT": "f32",  # In bf16, OpenVINO does not round inputs.
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
}
_MOST_STREAMS = 8  # For the rows of a batch, which are seldom more.
_GPU_STARTED = 4
"""Moving a network to a GPU is this many times quicker when another is already there."""


def load_network(
    name: str,
    identity: object,
    build: Callable[[], Any],
    example: Sequence[Array],
    *,
    gpu_after: float,
    **options: Any,
) -> Network:
    """Give a function that runs the torch module from `build`, which returns a tuple of tensors.

    Starting torch and CUDA takes seconds. So where there is a GPU, the network moves to it once the
    CPU has spent about as long: after `gpu_after` inputs. The other arguments are `on_cpu`'s.
    """
    slow = cache(lambda: on_cpu(name, identity, build, example, **options))
    fast, loading, done = cache(lambda: torch_network(build())), Lock(), 0

    def run(*arrays: Array) -> list[Array]:
        nonlocal done
        with loading:
            done += len(arrays[0])
            is_due = done > gpu_after / (_GPU_STARTED if gpu_is_started() else 1)
            network = fast() if (is_due or current().device) and device() != "cpu" else slow()
        return network(*arrays)

    return run


def on_cpu(
    name: str,
    identity: object,
    build: Callable[[], Any],
    example: Sequence[Array],
    *,
    shapes: Sequence[Sequence[int]] | None = None,
    optimise: Callable[[Any], None] | None = None,
    may_round: bool = False,
    one_by_one: bool = False,
    half: bool = True,
) -> Network:
    """The torch module from `build` in OpenVINO. Any number of threads may call it at once.

    Args:
        identity: Everything that decides the module, as JSON.
        example: Inputs for tracing. Without `shapes`, only their batch size may differ later.
        shapes: Each input's shape, with -1 for a size that may vary.
        optimise: Changes the OpenVINO model in place, before it is kept.
        may_round: Whether its linear layers may have 8 bits, in place of `optimise`, on a CPU where
            that pays. It moves a transformer's output about twice as far as bf16 does.
        one_by_one: Whether a batch's rows run side by side. Small inputs use the cores better so,
            and a row's result does not depend on the others.
        half: Whether it may compute in bf16.
    """
    shapes = shapes or [[-1, *array.shape[1:]] for array in example]
    # What is compiled suits one kind of CPU, and machines may share a home folder.
    cpu = [_cpu(name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    options: dict[str, object] = {} if half else {"INFERENCE_PRECISION_HINT": "f32"}
    if may_round and _rounding_pays():
        optimise, options = quantise_linear_layers, _ROUNDED
    identity = [identity, options] if options else identity
    key = hash_value([identity, shapes, version("openvino"), cpu])
    path = user_cache() / f"{name}-{key[:16]}.blob"
    checksum = path.with_suffix(".sha256")
    with in_use(path.parent), locked(path.with_suffix(".lock"), path):
        if not _is_whole(path, checksum):
            with task(f"Tuning {name} for this CPU (once)", None), atomic(path) as temporary:
                model = convert(build(), example, shapes)
                if optimise:
                    optimise(model)
                temporary.write_bytes(_compiled(model, **options).export_model().getbuffer())
            checksum.write_text(hash_file(path))
        checksum.touch()  # Its time tells `rmot cache` when the model was last used.
        # Copy-on-write, since OpenVINO shares no array that is read-only.
        blob = openvino().Tensor(np.memmap(path, mode="c"), shared_memory=True)
    return _Imported(blob, options, one_by_one)


def _is_whole(path: Path, checksum: Path) -> bool:
    """OpenVINO imports a model whose weights are damaged, and gives wrong results with it."""
    if not (path.exists() and checksum.exists()):
        return False
    whole = checksum.read_bytes() == hash_file(path).encode()
    if not whole:
        log.info("%s is damaged, and is made again.", path)
    return whole


def compile_network(model: Any, **options: object) -> Network:
    """Compile an OpenVINO model for the CPU. It uses bf16 where that is native."""
    compiled = _compiled(model, **options)
    return lambda *arrays: list(compiled(arrays).to_tuple())


def _compiled(model: Any, **options: object) -> Any:
    return openvino().Core().compile_model(model, "CPU", options | _options(1))


class _Imported:
    """Inputs that share the cores each get a stream of OpenVINO's, with its share of them."""

    def __init__(self, blob: Any, options: dict[str, object], one_by_one: bool) -> None:
        self._blob = blob  # An imported model reads it in place, and does not keep it alive.
        self._options, self._one_by_one, self._lock = options, one_by_one, Lock()
        self._models, self._idle = dict[int, Any](), defaultdict[int, list[Any]](list)

    def __call__(self, *arrays: Array) -> list[Array]:
        if not self._one_by_one:
            return self._run([arrays], sharers())[0]
        rows = [[row[None] for row in each] for each in zip(*arrays, strict=True)]
        outputs = self._run(rows, min(thread_limit() or usable_cores(), _MOST_STREAMS))
        return [np.concatenate(each) for each in zip(*outputs, strict=True)]

    def _run(self, batches: Sequence[Sequence[Array]], streams: int) -> list[list[Array]]:
        with self._lock:
            if streams not in self._models:
                options = self._options | _options(streams)
                self._models[streams] = openvino().Core().import_model(self._blob, "CPU", options)
            idle, model = self._idle[streams], self._models[streams]
            requests = [idle.pop() if idle else model.create_infer_request() for _ in batches]
        for request, batch in zip(requests, batches, strict=True):
            request.start_async(batch)
        for request in requests:
            request.wait()
        outputs = [list(request.results.to_tuple()) for request in requests]
        idle.extend(requests)
        return outputs


def _options(streams: int) -> dict[str, object]:
    threads = thread_limit()
    return {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": streams, "ENABLE_CPU_PINNING": False}


def _cpu(name: str) -> Any:
    return openvino().Core().get_property("CPU", name)


def _rounding_pays() -> bool:
    """It does beside AVX-512's bf16, but not with AVX2 alone. AMX, which is faster than either,
    comes with AVX512-FP16."""
    from numpy._core._multiarray_umath import __cpu_features__ as has

    return "BF16" in _cpu("OPTIMIZATION_CAPABILITIES") and has["AVX512VNNI"] > has["AVX512FP16"]


def prefers_int8() -> bool:
    """Whether 8-bit convolutions pay. On ARM, OpenVINO simulates them in floating point."""
    return platform.machine().lower() in ("x86_64", "amd64") and expected_device() == "cpu"


def torch_network(module: Any, half: bool = True) -> Network:
    """Run a module on the device, in half precision where that is fast, unless `half` is false."""
    import torch

    module, home = on_device(module), device()

    def run(*arrays: Array) -> list[Array]:
        def part(rows: Sequence[int]) -> list[list[Array]]:
            with inference() if half else torch.no_grad():
                inputs = (torch.from_numpy(array[list(rows)]).to(home) for array in arrays)
                return [[output.float().cpu().numpy() for output in module(*inputs)]]

        parts = split_on_oom(part, range(len(arrays[0])))
        return [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]

    return run


def wrapped(model: Any, forward: Callable[..., tuple[Any, ...]]) -> Any:
    """A torch module that owns `model` and computes `forward`."""
    import torch

    class Wrapped(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: Any) -> tuple[Any, ...]:
            return forward(*inputs)

    return Wrapped().eval()


@cache
def openvino() -> Any:
    # OpenVINO reports its own import to its makers. Without this module it uses a silent stub.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def convert(module: Any, example: Sequence[Array], shapes: Sequence[Sequence[int]]) -> Any:
    """Trace a torch module into an OpenVINO model. In `shapes`, -1 is a size that may vary."""
    import torch

    inputs = tuple(torch.from_numpy(array) for array in example)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        traced = torch.jit.trace(module, inputs, check_trace=False)
        return openvino().convert_model(traced, example_input=inputs, input=shapes)
