from functools import cache

import numpy as np
import pytest

from schemas.errors import UsageError
from schemas.overrides import overrides
from stages.models import device as devices
from stages.models import network
from stages.models.device import device, split_on_oom
from tests.damage import DAMAGES


@pytest.fixture
def old_card(monkeypatch):
    """A card that torch finds, and has no kernels for."""
    import torch

    def ones(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(devices, "_installed_gpu", lambda: "cuda")
    for name in ("_best", "_fault"):
        monkeypatch.setattr(devices, name, cache(getattr(devices, name).__wrapped__))


@pytest.mark.usefixtures("old_card")
def test_a_card_with_no_kernels_leaves_the_work_to_the_cpu(messages):
    with overrides(device="cpu"):
        assert (device(), devices.cuda_count(), messages.text) == ("cpu", 0, "")
    assert [device(), device()] == ["cpu", "cpu"]
    (message,) = messages.messages
    assert "Using the CPU" in message and "no kernel image" in message
    with overrides(device="cuda"), pytest.raises(UsageError, match="no kernel image"):
        device()


def test_the_trial_of_a_gpu_passes_where_torch_works(monkeypatch):
    import torch

    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert devices._fault.__wrapped__("cpu") is None


def test_a_batch_that_does_not_fit_is_halved_until_it_does():
    import torch

    def double(batch, most=2):
        if len(batch) > most:
            raise torch.OutOfMemoryError
        return [2 * item for item in batch]

    assert split_on_oom(double, range(7)) == [0, 2, 4, 6, 8, 10, 12]
    with pytest.raises(torch.OutOfMemoryError):
        split_on_oom(lambda batch: double(batch, most=0), range(7))


@pytest.mark.skipif(device() != "cuda", reason="needs CUDA")
def test_a_gpu_that_runs_out_of_memory_gives_the_same_answer():
    import torch

    sizes = []

    def hungry(x):
        sizes.append(len(x))
        return (x + torch.zeros(len(x), 2**26, device=x.device)[:, :1],)  # 256 MB for each row.

    run, inputs = network.torch_network(network.wrapped(None, hungry)), np.arange(16.0)[:, None]
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 2**30 + 2**27
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        assert run(inputs)[0].tolist() == inputs.tolist()
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert sizes == [16, 8, 4, 4, 8, 4, 4]


def test_a_network_is_converted_once_and_again_when_damaged(tmp_path, monkeypatch):
    import torch

    monkeypatch.setenv("RMOT_CACHE", str(tmp_path))
    layer = torch.nn.Linear(8, 3)
    module = network.wrapped(layer, lambda x: (layer(x),))
    inputs = np.random.default_rng(0).normal(size=(5, 8)).astype(np.float32)
    network.on_cpu("layer", 1, lambda: module, [inputs[:2]])
    loaded = network.on_cpu("layer", 1, pytest.fail, [inputs[:2]])
    expected = network.torch_network(module)(inputs)[0]
    assert loaded(inputs)[0] == pytest.approx(expected, abs=0.05)
    for pattern, damage in [("*.sha256", DAMAGES[0]), *(("*.blob", each) for each in DAMAGES)]:
        damage(*tmp_path.glob(pattern))
        loaded = network.on_cpu("layer", 1, lambda: module, [inputs[:2]])
        assert loaded(inputs)[0] == pytest.approx(expected, abs=0.05)
