"""Running torch on the best hardware at hand."""

import os
import platform
import shutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

from schemas.errors import UsageError
from schemas.overrides import current, overrides
from stages.common.progress import log

T = TypeVar("T")
R = TypeVar("R")

_BRIEF_LOOKS = 100
"""Four cores take about as long over these as torch, CUDA and a model take to start."""


def device() -> str:
    """`cuda`, `mps` or `cpu`: the one that `--device` names, or else a GPU that works."""
    chosen = current().device
    if chosen not in (None, "cpu") and (fault := _fault(chosen)):
        raise UsageError(f"--device {chosen} cannot be used: {fault}. Give --device cpu.")
    return chosen or _best()


def expected_device() -> str:
    """What `device` gives if the GPU works. It does not import torch, which takes seconds."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return current().device or (not is_hidden and _installed_gpu()) or "cpu"


def cpu_if_brief(looks: Callable[[], float]) -> AbstractContextManager[None]:
    """Leave a GPU alone if the detector has so few `looks` to take that the CPU is done sooner."""
    if current().device or expected_device() == "cpu" or looks() > _BRIEF_LOOKS:
        return nullcontext()
    return overrides(force=current().force, video=current().video, device="cpu")


def gpu_is_started() -> bool:
    """Whether this process has already computed on a GPU, or tried to."""
    return bool(_fault.cache_info().currsize)


def cuda_count() -> int:
    """How many CUDA devices workers may share. Unlike `device`, it takes none of their memory."""
    if expected_device() != "cuda":
        return 0
    import torch

    return int(torch.cuda.device_count())


@cache
def _installed_gpu() -> str | None:
    """The kind of GPU that has a driver here. Finding this out must not import torch."""
    if shutil.which("nvidia-smi") or shutil.which("rocm-smi"):
        return "cuda"
    return "mps" if platform.mac_ver()[0] else None


@cache
def _best() -> str:
    if (gpu := expected_device()) != "cpu" and (fault := _fault(gpu)):
        log.warning("Using the CPU: %s. Give --device cpu to skip this check.", fault)
        return "cpu"
    return gpu


@cache
def _fault(gpu: str) -> str | None:
    """Why torch cannot compute on this kind of GPU, or None if it can."""
    import torch

    with warnings.catch_warnings(action="ignore"):
        if not (torch.cuda if gpu == "cuda" else torch.backends.mps).is_available():
            return f"torch {torch.__version__} finds no {gpu} device with a driver that suits it"
        # A card that torch has no kernels for is still "available". So try torch's own kernels,
        # cuDNN's and cuBLAS's, which drop old cards at different times.
        try:
            x = torch.ones(1, 8, 8, 8, device=gpu)
            (torch.nn.functional.conv2d(x, x, padding=1) @ x[0, 0, :3]).sum().item()
        except RuntimeError as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            return f"torch {torch.__version__} cannot run on this GPU ({cause})"
    return None


def on_device(module: Any) -> Any:
    """Make a torch module ready for `inference`."""
    import torch

    return module.eval().to(device(), memory_format=torch.channels_last)


def half_precision() -> AbstractContextManager[object]:
    """Compute in fp16 on CUDA, and in bf16 on a CPU that has it."""
    import torch

    # Without AVX-512's or AMX's bf16 instructions, bf16 is slower than fp32.
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    dtype = torch.bfloat16 if device() == "cpu" else torch.float16
    enabled = device() == "cuda" or (device() == "cpu" and native)
    return torch.autocast(device(), dtype, enabled)


@contextmanager
def inference() -> Iterator[None]:
    """Run without gradients, in `half_precision`."""
    import torch

    with torch.inference_mode(), half_precision():
        yield


def batch_size(bytes_each: float, on_cpu: int) -> int:
    """How many inputs fit in half of the GPU's free memory, up to 64. It must change no result."""
    if not gpu_is_started() or device() != "cuda":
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
