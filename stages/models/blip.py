"""BLIP, which answers questions about a picture, as a verifier."""

from collections.abc import Sequence
from functools import cache, lru_cache
from hashlib import blake2b
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from stages.common.boxes import Array
from stages.common.cache import Cache
from stages.models.encoders import cached_rows, unit
from stages.models.hub import BLIP, PINNED, load_pretrained, model_folder
from stages.models.network import Network, load_network, wrapped
from stages.models.owl import CLIP_DEVIATION, CLIP_MEAN
from stages.models.verifier import VisualQuestion

SIDE = 224
"""Pixels. A third of the cost of BLIP's own 384, and more than a view has."""
_REVISION = f"centred-{PINNED[BLIP]}"
_LONGEST = 35
"""Tokens: the longest question that it was trained on."""
_DECODE, _ENCODE = 30522, 30523
"""The first token of an answer, and of a question. The tokenizer's file has neither."""


class Blip:
    def __init__(self, name: str) -> None:
        self.revision = _REVISION

    def log_odds(self, questions: Sequence[VisualQuestion]) -> list[float]:
        """It sees one picture at a time, so several are given the mean of their answers."""
        return [float(np.mean([_answer(q.text, jpeg)[0] for jpeg in q.jpegs])) for q in questions]


def answer_with_state(question: str, jpeg: bytes, folder: Path) -> tuple[float, Array]:
    """The log-odds of "yes", and the unit mean of the question's tokens once they have attended to
    the picture. Both are kept in `folder`'s cache."""
    key = blake2b(repr((question, jpeg)).encode(), digest_size=16).digest()

    def compute(_: list[None]) -> Array:
        return np.hstack(_answer(question, jpeg))[None].astype(np.float16)

    row = cached_rows(Cache(folder, "states", _REVISION), [(key, None)], compute, 1, "Verifying")
    values = np.frombuffer(row, np.float16).astype(np.float32)
    return float(values[0]), values[1:]


def _answer(question: str, jpeg: bytes) -> tuple[float, Array]:
    ids = np.array([[_ENCODE, *_tokenizer().encode(question).ids[1:]]])
    log_odds, state = _text_network()(ids, np.array([[_DECODE]]), _patches(jpeg))
    return log_odds.item(), unit(state[0])


@lru_cache(maxsize=64)
def _patches(jpeg: bytes) -> Array:
    image = Image.open(BytesIO(jpeg), formats=["JPEG"]).convert("RGB")
    return _image_network()(np.array([image.resize((SIDE, SIDE), Image.Resampling.BICUBIC)]))[0]


@cache
def _tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(model_folder(BLIP) / "tokenizer.json"))
    tokenizer.enable_truncation(_LONGEST)
    return tokenizer


def _model() -> Any:
    from transformers import BlipForQuestionAnswering

    return load_pretrained(BlipForQuestionAnswering, BLIP)


@cache
def _image_network() -> Network:
    def build() -> Any:
        import torch

        model = _model().vision_model
        # A picture takes the middle of the grid of positions. Shrinking the grid blurs them.
        positions = model.embeddings.position_embedding
        cells, kept = round(positions.shape[1] ** 0.5), SIDE // model.config.patch_size
        middle = slice((cells - kept) // 2, (cells + kept) // 2)
        grid = positions[:, 1:].unflatten(1, (cells, cells))[:, middle, middle].flatten(1, 2)
        positions.data = torch.cat([positions[:, :1], grid], 1).detach()

        def forward(images: Any) -> tuple[Any]:
            mean, deviation = images.float().new_tensor([CLIP_MEAN, CLIP_DEVIATION])
            pixels = ((images.float() / 255 - mean) / deviation).permute(0, 3, 1, 2)
            return (model(pixels).last_hidden_state,)

        return wrapped(model, forward)

    example = [np.zeros((2, SIDE, SIDE, 3), np.uint8)]
    return load_network("blip-images", _REVISION, build, example, gpu_after=100, may_round=True)


@cache
def _text_network() -> Network:
    """From one question's tokens, the answer's first token and one picture's states, each
    as a batch of one, to the logit of "yes" less that of "no", and the question's mean state."""

    def build() -> Any:
        model, (yes, no) = _model(), map(_tokenizer().token_to_id, ("yes", "no"))
        head = model.text_decoder.cls.predictions
        # One direction stands in for the layer that scores all 30,000 words.
        weight, bias = ((p[yes] - p[no]).detach() for p in (head.decoder.weight, head.bias))

        def attend(bert: Any, ids: Any, context: Any) -> Any:
            return bert.encoder(bert.embeddings(ids), encoder_hidden_states=context)[0]

        def forward(question: Any, start: Any, patches: Any) -> tuple[Any, Any]:
            asked = attend(model.text_encoder, question, patches)
            answer = attend(model.text_decoder.bert, start, asked)
            lead = head.transform(answer[0]) @ weight[:, None].to(answer.device)
            return lead + bias.to(answer.device), asked.mean(1)

        return wrapped(model, forward)

    def halve(model: Any) -> None:
        """Loading takes longer than answering, and weights of 16 bits halve that."""
        from openvino._offline_transformations import compress_model_transformation

        compress_model_transformation(model)

    example: list[Array] = [
        np.ones((1, 5), np.int64),
        np.ones((1, 1), np.int64),
        np.ones((1, 197, 768), np.float32),
    ]
    options: dict[str, Any] = {"shapes": [[1, -1], [1, 1], [1, 197, 768]], "optimise": halve}
    identity = [PINNED[BLIP], "with its state"]
    return load_network(
        "blip-text", identity, build, example, gpu_after=100, may_round=True, **options
    )
