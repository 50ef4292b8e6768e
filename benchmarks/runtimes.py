"""DETR in each runtime, as ratios in one run: python -m benchmarks.runtimes DATA OUTPUT.json."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from stages.common.boxes import Array, iou
from stages.media import open_video
from stages.models.detectors import detr
from stages.models.hub import DETR
from stages.models.network import Network, compile_network, convert, torch_network

FRAMES = range(10, 263, 50)
"""From the half of MOT17-09 that is for tuning."""


def runtimes(example: Array) -> Iterator[tuple[str, Network]]:
    module = detr.module()

    @torch.no_grad()
    def fp32(images: Array) -> list[Array]:
        return [output.numpy() for output in module(torch.from_numpy(images))]

    yield "torch_fp32", fp32
    converted = convert(module, [example], [example.shape])
    yield "openvino_fp32", compile_network(converted, INFERENCE_PRECISION_HINT="f32")
    yield "openvino", compile_network(converted)
    exact = compile_network(converted, INFERENCE_PRECISION_HINT="f32")
    yield "shifted", lambda images: exact(np.roll(images, 1, 2))
    detr.in_8_bits(converted)
    yield "openvino_int8", compile_network(converted)
    yield "torch_bf16", torch_network(module)


def _agreement(reference: list[Array], outputs: list[Array]) -> Array:
    """For each box that fp32 is sure of, its best IoU with the other runtime's."""
    sure, found = reference[0][0, :, -1] < 0.05, outputs[0][0, :, -1] < 0.3
    return iou(reference[1][0, sure], outputs[1][0, found]).max(1)


def main(data: Path, output: Path) -> None:
    video = open_video(data / "clips/MOT17-09.mp4")
    images = [
        frame.scaled(*detr.Detr(DETR, ()).image_size(video.size))[None]
        for frame in video.frames(FRAMES)
    ]
    seconds, outputs, figures = {}, {}, {}
    for name, network in runtimes(images[0]):
        network(images[0])
        start = time.perf_counter()
        outputs[name] = [network(image) for image in images]
        seconds[name] = (time.perf_counter() - start) / len(images)
        overlaps = np.concatenate([*map(_agreement, outputs["torch_fp32"], outputs[name])])
        ratio = seconds["torch_fp32"] / seconds[name]
        figures[name] = {"seconds": seconds[name], "ratio": ratio, "iou": float(overlaps.mean())}
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
