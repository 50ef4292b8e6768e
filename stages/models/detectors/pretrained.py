"""Detectors in transformers: RT-DETR, D-FINE, YOLOS and the rest, and those that take a prompt."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from importlib.metadata import version
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from PIL import Image

from schemas.errors import RmotError, UsageError
from schemas.hashing import hash_value
from schemas.user_cache import recall, remember
from stages.common.boxes import Array
from stages.common.progress import log
from stages.models.batching import Batched
from stages.models.detectors import (
    Detector,
    Predictions,
    Size,
    fit_within,
    prompt_of,
    without_duplicates,
)
from stages.models.detectors.owl_vit import DUPLICATE_IOU
from stages.models.device import device, half_precision
from stages.models.hub import load_pretrained, model_folder, model_ref
from stages.models.network import Network, on_cpu, torch_network, wrapped
from stages.models.vocabulary import caption

_SHORTEST_SIDE = 480
"""Pixels. DETR and its descendants are trained on nothing smaller, so regions are enlarged."""
_TRACE_TOLERANCE = 0.02
"""The median distance from torch's boxes, as a share of the image: five of bf16's steps."""
_BACKBONES = ("backbone", "vision_model", "vit")


def by_architecture(name: str, classes: tuple[str, ...]) -> Detector:
    kind = _settings(name, "config.json").get("model_type")
    if kind in ("grounding-dino", "mm-grounding-dino"):
        return GroundingDino(name, classes)
    if kind in ("rt_detr", "rt_detr_v2", "d_fine") and RealTime.suits(name):
        return RealTime(name, classes)
    return (Owl if kind in ("owlvit", "owlv2") else Pretrained)(name, classes)


class Pretrained(Detector):
    threshold, is_thread_safe = 0.3, True
    _loader, _is_traceable = "AutoModelForObjectDetection", True
    _half = True

    def __init__(self, name: str, classes: tuple[str, ...]) -> None:
        super().__init__(name, classes)
        self.revision = model_ref(name).revision

    @cached_property
    def names(self) -> Sequence[str]:
        if self.open_vocabulary:
            return prompt_of(self)
        return [name for _, name in sorted(self._model.config.id2label.items())]

    def image_size(self, frame_size: Size) -> Size:
        size = self._processor.size
        if size.shortest_edge:
            return fit_within(frame_size, size.shortest_edge, size.longest_edge or 1333, True)
        return fit_within(frame_size, max(size.height or 0, 800), 1333)

    def detect(self, images: Sequence[Array], threshold: float) -> list[Predictions]:
        import torch
        from torchvision.ops import box_convert

        logits, boxes = map(torch.from_numpy, self._network(*self._inputs(images)))
        height, width = images[0].shape[:2]
        if not self.open_vocabulary:
            results = self._processor.post_process_object_detection(
                SimpleNamespace(logits=logits, pred_boxes=boxes),
                threshold,
                [(height, width)] * len(images),
            )
            keys = ("boxes", "scores", "labels")
            return [Predictions(*(result[key].numpy() for key in keys)) for result in results]
        # OWLv2 pads the image to a square, and gives boxes as shares of that.
        is_padded = self._model.config.model_type == "owlv2"
        scale = max(width, height) if is_padded else np.array([width, height] * 2)
        corners = box_convert(boxes, "cxcywh", "xyxy").numpy() * scale
        scores = self._class_scores(logits.sigmoid().numpy())
        every = map(Predictions, corners, scores.max(2), scores.argmax(2))
        return [without_duplicates(each, threshold, DUPLICATE_IOU) for each in every]

    def _class_scores(self, probabilities: Array) -> Array:
        """(images, boxes, classes), from the probabilities that a prompted model gives."""
        return probabilities

    @cached_property
    def _prompt(self) -> dict[str, Array]:
        """The model's text inputs for one image, without a batch axis."""
        return {}

    def _tokens(self, text: str | list[str], **options: Any) -> dict[str, Array]:
        from transformers import AutoTokenizer

        tokens = load_pretrained(AutoTokenizer, self.name)(text, **options)
        return {name: np.array(values) for name, values in tokens.items()}

    @cached_property
    def _model(self) -> Any:
        import transformers

        # A checkpoint loads in the precision that it was saved in.
        return load_pretrained(getattr(transformers, self._loader), self.name).float()

    @cached_property
    def _processor(self) -> Any:
        from transformers import AutoImageProcessor

        return load_pretrained(AutoImageProcessor, self.name)

    def _inputs(self, images: Sequence[Array]) -> list[Array]:
        size = dict(self._processor.size)
        if usual := size.get("shortest_edge"):
            size["shortest_edge"] = min(max(min(images[0].shape[:2]), _SHORTEST_SIDE), usual)
        options = {"size": size, "input_data_format": "channels_last", "return_tensors": "pt"}
        pixels = self._processor(list(images), **options)["pixel_values"].numpy()
        return [pixels, *(np.stack([text] * len(images)) for text in self._prompt.values())]

    @cached_property
    def _network(self) -> Network:
        """From `_inputs` to logits, and boxes as centre and size in shares of the image."""

        def forward(pixels: Any, *texts: Any) -> tuple[Any, Any]:
            named = zip(self._prompt, (text.flatten(0, -2) for text in texts), strict=True)
            outputs = self._model(pixel_values=pixels, **dict(named))
            return outputs.logits, outputs.pred_boxes

        module = cache(lambda: wrapped(self._model, forward))
        if device() == "cpu" and self._is_traceable:
            try:
                return self._traced(module)
            except RmotError:
                raise
            except Exception as error:  # Tracing and OpenVINO each raise types of their own.
                cause = str(error).strip().partition("\n")[0]
                log.info("%s runs in torch, as OpenVINO cannot run it (%s).", self.name, cause)
        _halve_backbone(self._model)
        return Batched(torch_network(module(), half=False))

    def _traced(self, module: Callable[[], Any]) -> Network:
        """A trace may fix sizes or branches, so it is checked against torch at another size."""
        blotches = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
        example, probe = (self._inputs([cv2.resize(blotches, s)]) for s in ((640, 480), (512, 576)))
        shapes = [[1, 3, -1, -1], *[[1, -1, -1]] * len(self._prompt)]
        if example[0].shape == probe[0].shape:
            shapes[0] = list(example[0].shape)
        identity = [self.revision, version("transformers")]
        one = on_cpu("detector", identity, module, example, shapes=shapes, half=self._half)
        if not (kept := recall(key := hash_value(["probe", identity, list(self.classes)]))):
            remember(key, kept := torch_network(module(), half=False)(*probe)[1].tobytes())
        expected, (_, (boxes,)) = np.frombuffer(kept, np.float32).reshape(-1, 4), one(*probe)
        if not np.median(np.abs(expected[:, None] - boxes).max(2).min(1)) < _TRACE_TOLERANCE:
            raise ValueError("its boxes differ from torch's")

        def network(*inputs: Array) -> list[Array]:
            each = (one(*(array[[n]] for array in inputs)) for n in range(len(inputs[0])))
            return [np.concatenate(outputs) for outputs in zip(*each, strict=True)]

        return network


class RealTime(Pretrained):
    """RT-DETR and D-FINE. Once traced, they need neither torch nor transformers, whose imports take
    longer than these models do over a short video."""

    _half = False  # They rank anchors by their scores, and refine boxes in steps that bf16 loses.

    @staticmethod
    def suits(name: str) -> bool:
        """Whether its pictures are only stretched and scaled to 1, as in the published models."""
        own = _settings(name, "preprocessor_config.json")
        usual = {"do_resize": True, "do_rescale": True, "do_normalize": False, "do_pad": False}
        is_usual = all(own.get(key, value) == value for key, value in usual.items())
        return is_usual and bool(own.get("size", {}).get("height"))

    @cached_property
    def names(self) -> Sequence[str]:
        # transformers does not save the labels that it makes up for two classes.
        labels = _settings(self.name, "config.json").get("id2label")
        return [labels[key] for key in sorted(labels, key=int)] if labels else super().names

    def image_size(self, frame_size: Size) -> Size:
        return fit_within(frame_size, self._size[1], 1333)

    def detect(self, images: Sequence[Array], threshold: float) -> list[Predictions]:
        found = []
        for logits, boxes in zip(*self._network(*self._inputs(images)), strict=True):
            scores = 0.5 + np.tanh(logits / 2) / 2
            best = np.argsort(-scores, None, "stable")[: len(boxes)]
            rows, classes = np.unravel_index(best[scores.flat[best] > threshold], scores.shape)
            centre, half = boxes[rows, :2], boxes[rows, 2:] / 2
            corners = np.hstack([centre - half, centre + half]) * np.tile(images[0].shape[1::-1], 2)
            found.append(Predictions(corners, scores[rows, classes], classes))
        return found

    @cached_property
    def _size(self) -> Size:
        size = _settings(self.name, "preprocessor_config.json")["size"]
        return size["width"], size["height"]

    def _inputs(self, images: Sequence[Array]) -> list[Array]:
        squares = [Image.fromarray(i).resize(self._size, Image.Resampling.BILINEAR) for i in images]
        return [np.ascontiguousarray(np.moveaxis(np.array(squares), 3, 1)) / np.float32(255)]


def _settings(name: str, file: str) -> dict[str, Any]:
    path = model_folder(name) / file
    return json.loads(path.read_bytes()) if path.exists() else {}


class Owl(Pretrained):
    """OWL-ViT and OWLv2 score each box against one text for each class."""

    open_vocabulary, threshold, _loader = True, 0.1, "AutoModelForZeroShotObjectDetection"

    @cached_property
    def _prompt(self) -> dict[str, Array]:
        length = self._model.config.text_config.max_position_embeddings
        texts = [caption(name) for name in self.names]
        return self._tokens(texts, padding="max_length", truncation=True, max_length=length)


class GroundingDino(Pretrained):
    """It reads "mug. potted plant.", and scores each box against each token."""

    open_vocabulary, threshold, _loader = True, 0.25, "AutoModelForZeroShotObjectDetection"
    _is_traceable = False  # It branches on the prompt's tokens, so each prompt would be a model.
    _FULL_STOP = 1012  # BERT's token, which the model itself splits the prompt at.

    @cached_property
    def _prompt(self) -> dict[str, Array]:
        text = self._tokens(" ".join(f"{re.sub('[.?]', ' ', n.lower())}." for n in self.names))
        if len(text["input_ids"]) > (most := self._model.config.max_text_len):
            raise UsageError(f"--classes is over this model's {most} tokens. Give fewer.")
        return text

    def _class_scores(self, probabilities: Array) -> Array:
        stops = self._prompt["input_ids"] == self._FULL_STOP
        owner = np.where(stops, -1, stops.cumsum())
        owner[0] = -1  # The start token. The end token follows the last stop, and is no class's.
        member = owner[:, None] == np.arange(len(self.names))
        return probabilities[..., : len(stops)] @ (member / member.sum(0).clip(1))


def _halve_backbone(model: Any) -> None:
    """Run only a detector's backbone in half precision.

    Anchors, reference points and boxes are all made after that. As shares of the image in bf16
    they would move in steps of 1/256: 7.5 pixels of 1920.
    """
    import torch
    from torch.utils._pytree import tree_map_only

    def widened(tensor: Any) -> Any:
        return tensor.float() if tensor.is_floating_point() else tensor

    modules = model.named_modules()
    backbone = next((part for name, part in modules if name.split(".")[-1] in _BACKBONES), None)
    if backbone is not None:
        forward = backbone.forward

        def fast(*inputs: Any, **options: Any) -> Any:
            with half_precision():
                return tree_map_only(torch.Tensor, widened, forward(*inputs, **options))

        backbone.forward = fast
