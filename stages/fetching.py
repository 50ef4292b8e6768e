"""Downloading and compiling the default models ahead of time, for work with no network."""

from io import BytesIO

import numpy as np
from PIL import Image

from stages.common.progress import progress
from stages.models import minilm, owl
from stages.models.detectors import choose_detector
from stages.models.embedder import DEFAULT_EMBEDDER, embedding_space
from stages.models.hub import DETR, MINILM, OWL, model_folder
from stages.models.verifier import DEFAULT_VERIFIER, VisualQuestion, open_verifier


def fetch_models() -> None:
    """All that `run`, `refer`, `search` and `follow` use unless an option names another."""
    from stages.models.sam2 import SAM_2  # It imports torch.

    names = DETR, DEFAULT_EMBEDDER, OWL, DEFAULT_VERIFIER, MINILM, SAM_2
    for name in progress(names, "Fetching models", len(names)):
        model_folder(name)
    warm_up()
    owl.encode_image(_blank(owl.SIDE))
    owl.text_network()
    minilm.encode(["a car"])


def warm_up() -> None:
    """Load the models that every sentence needs. Each is compiled on its first, blank, input."""
    choose_detector(DETR).detect([_blank(256)], threshold=1)
    embedder = embedding_space().model
    embedder.embed_images(_blank(embedder.side)[None])
    embedder.embed_texts(["a car"])
    Image.new("RGB", (1, 1)).save(jpeg := BytesIO(), "JPEG")
    open_verifier(DEFAULT_VERIFIER).log_odds([VisualQuestion("is it a car?", (jpeg.getvalue(),))])


def _blank(side: int) -> np.ndarray:
    return np.zeros((side, side, 3), np.uint8)
