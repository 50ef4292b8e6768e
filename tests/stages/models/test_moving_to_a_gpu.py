"""Where there is a GPU, only work that outlasts its start goes there."""

import numpy as np
import pytest

from schemas.overrides import current, overrides
from stages.models import device as devices
from stages.models import network


@pytest.fixture
def gpu(monkeypatch):
    """Counts how often torch would have been started."""
    starts = []
    monkeypatch.setattr(network, "device", lambda: current().device or starts.append(1) or "cuda")
    monkeypatch.setattr(network, "gpu_is_started", lambda: bool(starts))
    monkeypatch.setattr(network, "on_cpu", lambda *_, **__: lambda _: ["cpu"])
    monkeypatch.setattr(network, "torch_network", lambda _: lambda _: ["gpu"])
    return starts


def places(*sizes):
    run = network.load_network("layer", 1, object, [], gpu_after=8)
    return [run(np.zeros(size))[0] for size in sizes]


def test_a_network_moves_once_it_has_had_much_to_do(gpu):
    assert places(4, 4) == ["cpu", "cpu"] and not gpu
    assert places(4, 4, 1, 1) == ["cpu", "cpu", "gpu", "gpu"]
    assert places(2, 1) == ["cpu", "gpu"]  # CUDA has started.


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(("chosen", "place"), [("cpu", "cpu"), ("cuda", "gpu")])
def test_a_device_that_is_named_gets_all_the_work(chosen, place):
    with overrides(device=chosen):
        assert places(1, 100) == [place] * 2


def test_a_short_clip_stays_on_the_cpu(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(devices, "_installed_gpu", lambda: "cuda")
    for looks, expected in ((50, "cpu"), (5000, "cuda")):
        with overrides(force=True), devices.cpu_if_brief(lambda looks=looks: looks):
            assert (devices.expected_device(), current().force) == (expected, True)
    with overrides(device="cuda"), devices.cpu_if_brief(lambda: 1):
        assert devices.expected_device() == "cuda"
