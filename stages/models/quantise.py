"""8-bit layers for OpenVINO models. NNCF would need pictures on each user's machine."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from stages.common.boxes import Array

_TOP = 63
"""The largest weight. Without VNNI, sums of full 8-bit products overflow 16 bits."""
_SMOOTHING = 0.25
"""At 1, each channel's step follows its range alone; at 0, the size of its weights alone."""


def convolutions_by_input(model: Any) -> list[list[Any]]:
    """The convolutions that read each tensor but the picture, in the order that they run."""
    readers = defaultdict(list)
    for node in [op for op in model.get_ordered_ops() if op.get_type_name() == "Convolution"][1:]:
        readers[node.input_value(0).get_node().get_instance_id()].append(node)
    return list(readers.values())


def quantise_linear_layers(model: Any) -> None:
    """Round the weights. OpenVINO then rounds each input as it comes, with ranges of its own."""
    import openvino.opset13 as ops

    for layer in model.get_ordered_ops():
        if layer.get_type_name() != "MatMul" or not layer.get_transpose_b():
            continue
        source = layer.input_value(1).get_node()
        if source.get_type_name() == "Constant" and (exact := source.get_data()).ndim == 2:
            scale = np.abs(exact).max(1, keepdims=True, initial=1e-12) / 127
            parts = np.rint(exact / scale) + 128, np.full(scale.shape, 128)
            whole, zero = (ops.convert(part.astype(np.uint8), np.float32) for part in parts)
            rounded = ops.multiply(ops.subtract(whole, zero), scale)
            layer.input(1).replace_source_output(rounded.output(0))


def quantise_convolutions(model: Any, ranges: Sequence[Array]) -> None:
    """`ranges` has the (2, channels) mean and ceiling of each input, none of which is negative.

    Each channel has a step of its own, which is folded into the weights, as in SmoothQuant (Xiao et
    al., 2023). The bias takes up what rounding does to the mean (Nagel et al., 2019). Shortcut
    connections stay in floating point: rounding them doubles the error.
    """
    import openvino.opset13 as ops

    for layers, (mean, ceiling) in zip(convolutions_by_input(model), ranges, strict=True):
        weights = [layer.input_value(1).get_node().get_data() for layer in layers]
        step = _steps(ceiling, weights)[:, None, None]
        source = layers[0].input_value(0)
        if len(source.get_target_inputs()) > 1:
            # OpenVINO folds the rounding into this clip. Alone, it copies the tensor twice.
            source = ops.minimum(source, 255 * step.max())
        source = ops.multiply(source, 1 / step)
        levels = ops.fake_quantize(source, *np.array([0, 255, 0, 255], np.float32), 256)
        for layer, exact in zip(layers, weights, strict=True):
            scale = np.abs(exact * step).max((1, 2, 3), keepdims=True, initial=1e-12) / _TOP
            whole = np.rint(exact * step / scale)
            bias = (exact - whole * scale / step).sum((2, 3)) @ mean
            rounded = ops.multiply(ops.convert(whole.astype(np.int8), np.float32), scale)
            layer.input(0).replace_source_output(levels.output(0))
            layer.input(1).replace_source_output(rounded.output(0))
            readers = layer.output(0).get_target_inputs()
            shifted = ops.add(layer, bias[:, None, None])
            for reader in readers:
                reader.replace_source_output(shifted.output(0))
    model.validate_nodes_and_infer_types()


def _steps(ceilings: Array, weights: list[Array]) -> Array:
    """A faint channel leaves levels unused, so that its weights do not all round to nothing."""
    rows = np.concatenate([np.moveaxis(each, 1, -1).reshape(-1, len(ceilings)) for each in weights])
    ceilings = np.maximum(ceilings, 1e-3 * ceilings.max())
    sizes = np.maximum(np.sqrt(np.mean(rows**2, 0)), 1e-3 * rows.std())
    even = ceilings**_SMOOTHING / sizes ** (1 - _SMOOTHING)
    return (even * np.max(ceilings / even) / 255).astype(np.float32)
