"""Feature maps from any CLIP-like model in transformers."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from schemas.errors import RmotError
from stages.common.boxes import Array
from stages.models.device import device, half_precision, inference
from stages.models.hub import load_pretrained, model_ref
from stages.models.network import Network, load_network, wrapped

WORDS = 16
"""A sentence's map keeps this many of its tokens. Its summary sees them all."""


def patch_size(backbone: str) -> int:
    return int(_model(backbone).config.vision_config.patch_size)


def image_maps(backbone: str, images: Array, grid: tuple[int, int]) -> Array:
    """(images, 1 + cells, width): the model's summary, then its patches pooled to `grid`."""
    summary, patches = map(torch.tensor, _image_network(backbone, images.shape[1:])(images))
    return _pooled(summary, patches, images.shape[1:3], patch_size(backbone), grid).half().numpy()


class Encoder(torch.nn.Module):
    """`image_maps` as a module that can learn."""

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.model, self._backbone = _model.__wrapped__(backbone).vision_model, backbone

    def forward(self, images: torch.Tensor, grid: tuple[int, int]) -> torch.Tensor:
        with half_precision():
            summary, patches = _encoded(self.model, self._backbone, images)
        patch = self.model.config.patch_size
        return _pooled(summary.float(), patches.float(), images.shape[1:3], patch, grid)


def _pooled(
    summary: torch.Tensor, patches: torch.Tensor, size: Sequence[int], patch: int, grid: Any
) -> torch.Tensor:
    rows, columns = (side // patch for side in size)
    patches = patches[:, -rows * columns :].mT.unflatten(2, (rows, columns))
    pooled = torch.nn.functional.adaptive_avg_pool2d(patches, grid).flatten(2).mT
    return torch.cat([summary[:, None], pooled], 1)


def _encoded(model: Any, backbone: str, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    colours = _processor(backbone).image_processor
    mean, deviation = torch.tensor([colours.image_mean, colours.image_std]).to(images.device) * 255
    output = model(pixel_values=((images.float() - mean) / deviation).permute(0, 3, 1, 2))
    return output.pooler_output, output.last_hidden_state


def text_maps(backbone: str, sentences: list[str]) -> Array:
    """(sentences, 1 + WORDS, width): the model's summary, then the words, then zeros."""
    model, tokenizer = _model(backbone), _processor(backbone).tokenizer
    # SigLIP was trained on text padded to its full length, with no mask.
    length = min(model.config.text_config.max_position_embeddings, tokenizer.model_max_length)
    options = {"truncation": True, "max_length": length}
    tokens = tokenizer(sentences, padding="max_length", return_tensors="pt", **options)
    counts = torch.tensor([len(ids) for ids in tokenizer(sentences, **options)["input_ids"]])
    with inference():
        output = model.text_model.to(device())(**tokens.to(device()))
    real = torch.arange(WORDS) < counts[:, None]
    words = output.last_hidden_state[:, :WORDS].float().cpu() * real[..., None]
    return torch.cat([output.pooler_output[:, None].float().cpu(), words], 1).half().numpy()


@cache
def _image_network(backbone: str, shape: tuple[int, ...]) -> Network:
    def build() -> Any:
        model = _model(backbone).vision_model
        return wrapped(model, partial(_encoded, model, backbone))

    example = [np.zeros((2, *shape), np.uint8)]
    return load_network("ikun-backbone", model_ref(backbone).revision, build, example, gpu_after=0)


@cache
def _model(backbone: str) -> Any:
    from transformers import AutoModel

    model = load_pretrained(AutoModel, backbone)
    if not hasattr(model, "text_model") or not hasattr(
        getattr(model.config, "vision_config", None), "patch_size"
    ):
        raise RmotError(
            f"{backbone} is not a pair of text and vision transformers. "
            "Give --backbone a model like CLIP or SigLIP."
        )
    _take_any_size(model.vision_model.embeddings, model.config.vision_config)
    return model.eval()


def _take_any_size(embeddings: Any, config: Any) -> None:
    """Give each patch the nearest of the model's positions, and keep its registers as extra tokens.

    The first SigLIP gathers the whole picture in four positions, whose embeddings are far the
    longest. Interpolating to a small grid loses them, and most of what the features mean.
    """
    table, side = embeddings.position_embedding.weight, config.image_size // config.patch_size
    lead = len(table) - side**2  # CLIP has a class token first.
    lengths = table[lead:].norm(dim=1)
    is_register = lengths > 3 * lengths.median()
    registers = is_register.nonzero()[:, 0]

    def embed(pixel_values: torch.Tensor, **_: Any) -> torch.Tensor:
        rows, columns = (int(n) // config.patch_size for n in pixel_values.shape[2:])
        down, across = (((torch.arange(n) + 0.5) * side / n).long() for n in (rows, columns))
        nearest = (down[:, None] * side + across).flatten()
        nearest = nearest - is_register[nearest].long()
        cells = registers // side * rows // side * columns + registers % side * columns // side
        tokens = torch.cat([torch.arange(lead), lead + cells, lead + torch.arange(rows * columns)])
        positions = torch.cat([torch.arange(lead), lead + registers, lead + nearest])
        bare = original(pixel_values, interpolate_pos_encoding=True)
        return bare[:, tokens] + embeddings.position_embedding.weight[positions]

    original, embeddings.forward = embeddings.forward, embed
    embeddings.interpolate_pos_encoding = lambda *_: 0


@cache
def _processor(backbone: str) -> Any:
    from transformers import AutoProcessor

    return load_pretrained(AutoProcessor, backbone)
