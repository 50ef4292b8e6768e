"""The default detector: DETR, with 8-bit convolutions on an x86 CPU."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from schemas.hashing import hash_file
from stages.common.boxes import Array
from stages.models.batching import Batched
from stages.models.detectors import Detector, Predictions, Size, without_duplicates
from stages.models.device import device
from stages.models.hub import DETR, PINNED, load_pretrained, model_folder
from stages.models.network import Network, on_cpu, prefers_int8, torch_network, wrapped
from stages.models.quantise import quantise_convolutions
from stages.models.vocabulary import COCO

CEILINGS = Path(__file__).with_name("detr_ceilings.safetensors")
"""The means and ceilings of the backbone's activations, from `benchmarks/detr_ceilings.py`."""
_PIXELS = (640 * 480, 960 * 540)
"""A frame's least and most area: DETR was trained on nothing smaller, and time grows with it."""
_STRIDE = 32
"""Pixels from one cell of the backbone's grid to the next."""
_SHORT_SIDE, _OVERHANG = 400, 2
"""Pixels. A side under the first is made whole cells and the second: see `region_size`."""
_NO_OBJECT_WEIGHT = 0.1
"""DETR's loss weighs "no object" down by this, which makes its odds of an object too high."""
_DUPLICATE_IOU = 0.8
"""High, as DETR seldom boxes an object twice, and people in a crowd do overlap."""
_NORM_EPSILON = 1e-5
"""What transformers' frozen batch norms add to the variance."""


class Detr(Detector):
    names, is_thread_safe = COCO, True

    def __init__(self, name: str, classes: tuple[str, ...]) -> None:
        super().__init__(name, classes)
        self._int8 = prefers_int8()
        self.revision = f"int8-{hash_file(CEILINGS)[:8]}-" * self._int8 + PINNED[DETR]

    def detect(self, images: Sequence[Array], threshold: float) -> list[Predictions]:
        probabilities, corners = network(self._int8)(np.stack(images))
        # A box that DETR is sure of, but cannot name, spreads its probability over several classes.
        nothing = probabilities[..., -1]
        scores = (1 - nothing) / (1 - nothing + nothing / _NO_OBJECT_WEIGHT)
        boxes = corners * np.tile(images[0].shape[1::-1], 2)
        every = map(Predictions, boxes, scores, probabilities[..., _taught_ids()].argmax(-1))
        return [without_duplicates(each, threshold, _DUPLICATE_IOU) for each in every]

    def image_size(self, frame_size: Size) -> Size:
        pixels = frame_size[0] * frame_size[1]
        scale = np.sqrt(np.clip(pixels, *_PIXELS) / pixels)
        return self.region_size((round(frame_size[0] * scale), round(frame_size[1] * scale)))

    def region_size(self, size: Size) -> Size:
        """A short side becomes whole cells of the backbone's grid, and the start of one more.

        DETR numbers cells by their far edges. With far fewer than it was trained on, it puts boxes
        too low and too far right, and the extra cell offsets that: see `benchmarks/detr_sizes.py`.

        >>> Detr(DETR, ()).region_size((739, 256))
        (739, 258)
        """
        width, height = (
            max(round(side / _STRIDE), 1) * _STRIDE + _OVERHANG if side < _SHORT_SIDE else side
            for side in size
        )
        return width, height


@cache
def _taught_ids() -> list[int]:
    """COCO's ids have gaps, and the names that the settings give to those were never taught."""
    labels = json.loads((model_folder(DETR) / "config.json").read_bytes())["id2label"]
    ids = {name: int(index) for index, name in labels.items()}
    return [ids[name] for name in COCO]


def module() -> Any:
    """DETR from RGB bytes to each query's class probabilities, and its corners as shares."""
    import torch
    from transformers import DetrForObjectDetection

    model = load_pretrained(DetrForObjectDetection, DETR)
    _fold_batch_norms(model.model.backbone)

    def forward(images: Any) -> tuple[Any, Any]:
        mean = torch.tensor([0.485, 0.456, 0.406], device=images.device)
        deviation = torch.tensor([0.229, 0.224, 0.225], device=images.device)
        output = model(((images.float() / 255 - mean) / deviation).permute(0, 3, 1, 2))
        centre, size = output.pred_boxes.float().split(2, -1)
        corners = torch.cat([centre - size / 2, centre + size / 2], -1)
        return output.logits.float().softmax(-1), corners

    return wrapped(model, forward)


def _fold_batch_norms(backbone: Any) -> None:
    """Each follows a convolution. Apart, they take a GPU longer than the convolutions do."""
    import torch
    from torch.nn.utils.fusion import fuse_conv_bn_weights

    for parent in list(backbone.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if hasattr(norm, "running_var"):
                statistics = norm.running_mean, norm.running_var, _NORM_EPSILON
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight, conv.bias, *statistics, norm.weight, norm.bias
                )
                setattr(parent, name, torch.nn.Identity())


def in_8_bits(model: Any) -> None:
    """Quantise the OpenVINO form of `module`."""
    ranges = load_file(CEILINGS)
    quantise_convolutions(model, [ranges[str(n)].astype("f4") for n in range(len(ranges))])


@cache
def network(int8: bool) -> Network:
    """`module`, in the form that runs fastest here."""
    example, shapes = [np.zeros((2, 224, 320, 3), np.uint8)], [[-1, -1, -1, 3]]
    if int8:
        identity, shapes = [PINNED[DETR], hash_file(CEILINGS)], [[1, -1, -1, 3]]
        one = on_cpu("detr", identity, module, example, shapes=shapes, optimise=in_8_bits)
        return lambda images: [*map(np.concatenate, zip(*map(one, images[:, None]), strict=True))]
    if device() != "cpu":
        return Batched(torch_network(module()))
    return on_cpu("detr", [PINNED[DETR], None], module, example, shapes=shapes)
