"""Measure the ranges that 8-bit DETR rounds to: python -m benchmarks.detr_ceilings DATA."""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from benchmarks.everyday import HELD_OUT
from stages.media import open_video
from stages.media.base import evenly_spaced, within_pixels
from stages.models.detectors import detr
from stages.models.network import compile_network, convert, openvino
from stages.models.quantise import convolutions_by_input

_FRAMES, _PIXELS = 3, 640 * 480
"""Of each everyday clip that is for training."""


def main(data: Path) -> None:
    clips = [path for path in sorted(data.glob("everyday/*.mp4")) if path.stem not in HELD_OUT]
    images = [
        frame.scaled(*within_pixels(video.size, _PIXELS))
        for video in map(open_video, clips)
        for frame in video.frames(evenly_spaced(len(video.numbers), _FRAMES))
    ]
    model = convert(detr.module(), [images[0][None]], [(-1, -1, -1, 3)])
    inputs = [layers[0].input_value(0) for layers in convolutions_by_input(model)]
    probe = openvino().Model(inputs, model.get_parameters())
    run = compile_network(probe, INFERENCE_PRECISION_HINT="f32")
    each = [[(a.mean((0, 2, 3)), a.max((0, 2, 3))) for a in run(image[None])] for image in images]
    ranges = {
        str(n): np.array([np.mean(own, 0)[0], np.max(own, 0)[1]], np.float16)
        for n, own in enumerate(zip(*each, strict=True))
    }
    save_file(ranges, detr.CEILINGS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
