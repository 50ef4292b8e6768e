"""Running torch on the best hardware at hand."""

import platform
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


@cache
def device() -> str:
    """`cuda`, `mps` or `cpu`. Where no GPU driver is installed, torch is not imported to ask."""
    if (
        not shutil.which("nvidia-smi")
        and not shutil.which("rocm-smi")
        and not platform.mac_ver()[0]
    ):
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def on_device(module: Any) -> Any:
    """Make a torch module ready for `inference`."""
    import torch

    return module.eval().to(device(), memory_format=torch.channels_last)


@contextmanager
def inference() -> Iterator[None]:
    """Run without gradients, in half precision on CUDA and in bf16 on a CPU that has it."""
    import torch

    # Without AVX-512's or AMX's bf16 instructions, bf16 is slower than fp32.
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    dtype = torch.bfloat16 if device() == "cpu" else torch.float16
    enabled = device() == "cuda" or (device() == "cpu" and native)
    with torch.inference_mode(), torch.autocast(device(), dtype, enabled):
        yield


def batch_size(bytes_each: float, on_cpu: int) -> int:
    """How many inputs fit in half of the GPU's free memory, up to 64."""
    if device() != "cuda":
        return on_cpu
    import torch

    return int(min(max(torch.cuda.mem_get_info()[0] / 2 / bytes_each, 1), 64))


def split_on_oom(function: Callable[[Sequence[T]], list[R]], batch: Sequence[T]) -> list[R]:
    """Apply `function` to a batch, or to its halves when the GPU runs out of memory."""
    import torch

    try:
        return function(batch)
    except torch.OutOfMemoryError:
        if len(batch) == 1:
            raise
    torch.cuda.empty_cache()
    middle = len(batch) // 2
    return split_on_oom(function, batch[:middle]) + split_on_oom(function, batch[middle:])
