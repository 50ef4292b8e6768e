"""Detectors' true architectures, small and with random weights, on a CPU that has bf16."""

import subprocess
import sys

import numpy as np
import pytest

from stages.models.detectors import choose_detector, pretrained
from stages.models.device import device
from tests.stages.detect.test_open_vocabulary import CLASSES, IMAGE, SMALL, grounding_dino, owl


def yolos():
    import transformers as t

    model = t.YolosForObjectDetection(t.YolosConfig(**SMALL, num_detection_tokens=20))
    return model, t.YolosImageProcessor(size={"height": 64, "width": 64})


def rt_detr():
    import transformers as t

    backbone = t.RTDetrResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4]
    )
    widths = ("d_model", "encoder_hidden_dim", "encoder_ffn_dim", "decoder_ffn_dim")
    config = t.RTDetrConfig(
        backbone_config=backbone,
        encoder_in_channels=[8] * 3,
        decoder_in_channels=[32] * 3,
        decoder_layers=2,
        num_queries=20,
        **dict.fromkeys(widths, 32),
    )
    return t.RTDetrForObjectDetection(config), t.RTDetrImageProcessor(
        size={"height": 224, "width": 224}
    )


@pytest.mark.skipif(device() != "cpu", reason="is about CPUs")
@pytest.mark.parametrize("saved_as", ["float32", "bfloat16"])
@pytest.mark.parametrize("build", [yolos, rt_detr, owl, grounding_dino])
def test_centres_are_not_on_bf16s_grid(tmp_path, monkeypatch, build, saved_as):
    import torch

    torch.manual_seed(0)
    model, processor = build()
    for weight in model.parameters():  # A box head that starts at zero gives the anchors back.
        weight.data += 0.01 * torch.randn_like(weight)
    model.to(getattr(torch, saved_as)).save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr(pretrained.Pretrained, "_is_traceable", False)
    detector, kinds = choose_detector(str(tmp_path), CLASSES), set()
    note = torch.nn.modules.module.register_module_forward_hook
    with note(lambda _, __, output: kinds.add(getattr(output, "dtype", None))):
        (found,) = detector.detect([IMAGE], 0)
    centres = (found.boxes[:, 0] + found.boxes[:, 2]) / 2 / IMAGE.shape[1]
    rounded = torch.from_numpy(centres).bfloat16().float().numpy()
    assert np.mean(abs(centres - rounded) > 1e-6) > 0.5
    assert torch.bfloat16 in kinds  # The backbone's.


@pytest.mark.skipif(device() != "cpu", reason="is about CPUs")
@pytest.mark.parametrize("build", [yolos, rt_detr, owl])
def test_on_a_cpu_it_runs_in_openvino(tmp_path, monkeypatch, messages, build):
    import torch

    monkeypatch.setenv("RMOT_CACHE", str(tmp_path / "cache"))
    # Random weights give RT-DETR's anchors nearly equal scores, which bf16 ranks differently.
    monkeypatch.setattr(
        "stages.models.network._options", lambda _: {"INFERENCE_PRECISION_HINT": "f32"}
    )
    torch.manual_seed(0)
    model, processor = build()
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    model.save_pretrained(tmp_path / "model")
    processor.save_pretrained(tmp_path / "model")
    detector, calls = choose_detector(str(tmp_path / "model"), CLASSES), []
    with messages.at_level("INFO", "rmot"):
        detector.detect([IMAGE], 0)
    with torch.nn.modules.module.register_module_forward_hook(lambda *_: calls.append(1)):
        first, second = detector.detect([IMAGE, IMAGE], 0)
    assert not calls, messages.text
    assert len(first.boxes) and np.array_equal(first.boxes, second.boxes)


@pytest.mark.skipif(device() != "cpu", reason="is about CPUs")
def test_a_trace_that_gives_other_boxes_is_not_used(tmp_path, monkeypatch, messages):
    for part in yolos():
        part.save_pretrained(tmp_path)
    wrong = [np.zeros((1, 20, 3), np.float32), np.zeros((1, 20, 4), np.float32)]
    monkeypatch.setattr(pretrained, "on_cpu", lambda *_, **__: lambda *_: wrong)
    with messages.at_level("INFO", "rmot"):
        (found,) = choose_detector(str(tmp_path)).detect([IMAGE], 0)
    assert found.boxes.any() and "runs in torch" in messages.text


@pytest.mark.skipif(device() != "cpu", reason="is about CPUs")
def test_rt_detr_gives_what_its_own_processor_does_and_then_needs_no_torch(tmp_path):
    import torch

    torch.manual_seed(0)
    model, processor = rt_detr()
    model.config.id2label = {0: "cat", 1: "dog"}
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    quick, plain = choose_detector(str(tmp_path)), pretrained.Pretrained(str(tmp_path), ())
    (pixels,) = plain._inputs([IMAGE])
    assert np.abs(quick._inputs([IMAGE])[0] - pixels).max() < 1.5 / 255
    outputs = quick._network(pixels)
    quick._network = plain._network = lambda _: outputs
    ours, theirs = (np.column_stack(each.detect([IMAGE], 0.01)[0]) for each in (quick, plain))
    assert len(ours) and np.sort(ours, 0) == pytest.approx(np.sort(theirs, 0), abs=1e-3)
    assert quick.names == plain.names
    code = (
        "import sys, numpy; from stages.models.detectors import choose_detector as c;"
        "d = c(sys.argv[1]); d.names, d.detect([numpy.zeros((40, 64, 3), 'u1')], 0.5);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
