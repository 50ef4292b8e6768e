"""transformers' SigLIP and CLIP models as embedders."""

import json
from functools import cached_property
from typing import Any

import numpy as np

from schemas.errors import RmotError
from schemas.user_cache import user_cache
from stages.common.boxes import Array
from stages.common.cache import Cache
from stages.models.hub import SIGLIP, SIGLIP_1, load_pretrained, model_folder, model_ref
from stages.models.mapped import mapped_weights
from stages.models.network import Network, load_network, wrapped

_PINNED = {SIGLIP: (768, 160, 112.67, -16.77, 64), SIGLIP_1: (768, 160, 117.33, -12.93, 64)}
"""What `_measure` gives, so that these need not be loaded for it. But a side of 160 pixels has half
the cost of their own 224, and is nearly as good: see docs/speed.md."""
_CLIP_MATCH = 0.3
"""The cosine that is given even odds, as CLIP learns no bias. LAION-400M kept pairs above it."""


class DualEncoder:
    """Any of them, by hub name or folder."""

    def __init__(self, name: str) -> None:
        self._name, self.revision = name, model_ref(name).revision
        facts: Any = _PINNED.get(name) or self._measure()
        self.width, self.side, self.scale, self.bias, self._tokens = facts

    def embed_images(self, images: Array) -> Array:
        return self._image_network(images)[0]

    def embed_texts(self, texts: list[str]) -> Array:
        # SigLIP was trained on text padded to its full length, and pools its last position.
        options = {"padding": "max_length", "truncation": True, "max_length": self._tokens}
        return self._text_network(np.array(self._tokenizer(texts, **options)["input_ids"]))[0]

    def _measure(self) -> list[Any]:
        """Its width, side, scale and bias, and the tokens in a caption. Kept for each user."""
        store = Cache(user_cache(), "embedders", self.revision)
        if not (facts := store.get(["facts"])[0]):
            model = self._load()
            config, scale = model.config, model.logit_scale.exp().item()
            is_clip = config.model_type == "clip"
            width = config.projection_dim if is_clip else config.vision_config.hidden_size
            bias = -scale * _CLIP_MATCH if is_clip else model.logit_bias.item()
            side, length = (
                config.vision_config.image_size,
                config.text_config.max_position_embeddings,
            )
            store.put({"facts": (facts := json.dumps([width, side, scale, bias, length]).encode())})
        return json.loads(facts)

    def _load(self) -> Any:
        from transformers import AutoModel

        model = load_pretrained(AutoModel, self._name, dtype="float32")
        if model.config.model_type not in ("siglip", "clip"):
            raise RmotError(
                f"{self._name} is a {model.config.model_type} model. Give a CLIP or a SigLIP of "
                "fixed resolution as the embedder, or add this one as docs/looks.md shows."
            )
        return model

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return load_pretrained(AutoTokenizer, self._name)

    @cached_property
    def _image_network(self) -> Network:
        def build() -> Any:
            from transformers import AutoImageProcessor

            model, colours = self._load(), load_pretrained(AutoImageProcessor, self._name)
            del model.text_model

            def forward(images: Any) -> tuple[Any]:
                pixels = images.float()
                mean, deviation = pixels.new_tensor([colours.image_mean, colours.image_std])
                pixels = (pixels / (255 * deviation) - mean / deviation).permute(0, 3, 1, 2)
                output = model.get_image_features(pixels, interpolate_pos_encoding=True)
                return (output.pooler_output,)

            return wrapped(model, forward)

        example = [np.zeros((2, self.side, self.side, 3), np.uint8)]
        options: dict[str, Any] = {"gpu_after": 300, "one_by_one": True}
        options["may_round"] = self._name == SIGLIP
        return load_network("embedder-images", self.revision, build, example, **options)

    @cached_property
    def _text_network(self) -> Network:
        def build() -> Any:
            model = self._load()
            del model.vision_model
            return wrapped(model, lambda ids: (model.get_text_features(ids).pooler_output,))

        example = [np.ones((2, self._tokens), np.int64)]
        return load_network("embedder-text", self.revision, build, example, gpu_after=400)


class Siglip2(DualEncoder):
    """The default. It reads a new caption without importing torch or transformers."""

    def embed_texts(self, texts: list[str]) -> Array:
        pieces = self._tokenizer
        tokens = np.full((len(texts), self._tokens), pieces.pad_id())
        for row, ids in zip(tokens, pieces.encode(texts), strict=True):
            row[: len(ids) + 1] = [*ids[: self._tokens - 1], pieces.eos_id()]
        # The table of 256,000 pieces is twice the size of the network, so it stays out of it.
        table = mapped_weights(SIGLIP)["text_model.embeddings.token_embedding.weight"]
        return self._text_network(table[tokens])[0]

    @cached_property
    def _tokenizer(self) -> Any:
        from sentencepiece import SentencePieceProcessor  # Ten times as quick to load as the JSON.

        proto = (model_folder(SIGLIP) / "tokenizer.model").read_bytes()
        return SentencePieceProcessor(model_proto=proto)

    @cached_property
    def _text_network(self) -> Network:
        def build() -> Any:
            model = self._load().text_model
            del model.embeddings.token_embedding

            def forward(pieces: Any) -> tuple[Any]:
                placed = pieces + model.embeddings.position_embedding.weight
                states = model.encoder(inputs_embeds=placed).last_hidden_state
                return (model.head(model.final_layer_norm(states[:, -1])),)

            return wrapped(model, forward)

        example = [np.ones((2, self._tokens, self.width), np.float32)]
        return load_network("siglip-text", self.revision, build, example, gpu_after=400)
