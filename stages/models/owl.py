"""OWL-ViT, with its two halves apart: a picture is encoded once, and then any noun is cheap."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from stages.common.boxes import Array
from stages.models.encoders import remembered, to_bytes, unit
from stages.models.hub import OWL, PINNED, load_pretrained, model_folder
from stages.models.network import Network, load_network, on_cpu, wrapped

SIDE = 768
"""Pixels. OWL-ViT was trained on pictures squeezed to this square."""
_WIDTH, _TOKENS = 512, 16
"""Its embeddings' length, and the tokens in a query."""
PATCH = np.dtype(
    [
        ("box", np.float16, 4),
        ("shift", np.float32),
        ("scale", np.float32),
        ("code", np.int8, _WIDTH),
    ]
)
"""What each of its 576 patches sees. The box is in shares of the picture."""
CLIP_MEAN, CLIP_DEVIATION = (
    (0.48145466, 0.4578275, 0.40821073),
    (0.26862954, 0.26130258, 0.27577711),
)


def encode_image(image: Array) -> Array:
    """The `PATCH`es of (SIDE, SIDE, 3) RGB bytes."""
    boxes, shift, scale, codes = (output[0] for output in _image_network()(image[None]))
    patches = np.zeros(len(boxes), PATCH)
    patches["box"], patches["shift"], patches["scale"] = boxes, shift[:, 0], scale[:, 0]
    patches["code"] = to_bytes(codes)
    return patches


def embeddings_of(patches: Array) -> Array:
    return unit(patches["code"].astype(np.float32))


def patch_scores(patches: Array, queries: Array) -> Array:
    """(patches, queries): the probability that each patch's box holds what a query names."""
    cosines = embeddings_of(patches) @ queries.T
    logits = (cosines + patches["shift"][:, None]) * patches["scale"][:, None]
    return 1 / (1 + np.exp(-logits))


def embed_queries(texts: Sequence[str]) -> Array:
    return remembered(
        OWL, texts, _WIDTH, lambda some: text_network()(tokenize(some))[0], at_once=16
    )


def tokenize(texts: Sequence[str]) -> Array:
    """CLIP's tokens, without transformers, whose import takes longer than all the rest."""
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers

    files = (str(model_folder(OWL) / name) for name in ("vocab.json", "merges.txt"))
    tokenizer = Tokenizer(models.BPE.from_file(*files, end_of_word_suffix="</w>"))
    words = Regex(r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(words, "removed", invert=True),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    start, end = (tokenizer.get_vocab()[f"<|{mark}oftext|>"] for mark in ("start", "end"))
    tokens = np.zeros((len(texts), _TOKENS), np.int64)
    for row, text in zip(tokens, texts, strict=True):
        ids = [start, *tokenizer.encode(text.lower()).ids[: _TOKENS - 2], end]
        row[: len(ids)] = ids
    return tokens


def _model() -> Any:
    from transformers import OwlViTForObjectDetection

    return load_pretrained(OwlViTForObjectDetection, OWL)


@cache
def _image_network() -> Network:
    def build() -> Any:
        import torch

        model = _model()

        def forward(images: Any) -> tuple[Any, ...]:
            mean, deviation = (
                torch.tensor(v, device=images.device) for v in (CLIP_MEAN, CLIP_DEVIATION)
            )
            pixels = ((images.float() / 255 - mean) / deviation).permute(0, 3, 1, 2)
            grid, head = model.image_embedder(pixels)[0], model.class_head
            features = grid.flatten(1, 2)
            centre, size = model.box_predictor(features, grid).float().split(2, -1)
            corners = torch.cat([centre - size / 2, centre + size / 2], -1)
            scale = head.elu(head.logit_scale(features)) + 1
            return corners, head.logit_shift(features), scale, head.dense0(features)

        return wrapped(model, forward)

    example = [np.zeros((1, SIDE, SIDE, 3), np.uint8)]
    return load_network("owl-images", PINNED[OWL], build, example, gpu_after=40)


@cache
def text_network() -> Network:
    def build() -> Any:
        model = _model().owlvit
        return wrapped(
            model, lambda ids: (model.text_projection(model.text_model(ids).pooler_output),)
        )

    example = [np.ones((2, _TOKENS), np.int64)]
    return on_cpu("owl-text", PINNED[OWL], build, example)
