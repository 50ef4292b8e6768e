"""What a detector is, and the one place that chooses a detector by its name."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from schemas.errors import UsageError
from stages.common.boxes import Array, iou
from stages.common.progress import log
from stages.models.device import expected_device
from stages.models.hub import DETR, OWL
from stages.models.registry import model_class
from stages.models.vocabulary import COCO, names_for

Size = tuple[int, int]
"""Width and height, in pixels."""
LEAST_SCORE = 0.2
"""The default threshold on the common scale. Boxes this weak serve only to continue tracks."""
_BY_NAME = {
    re.escape(DETR): f"{__name__}.detr:Detr",
    re.escape(OWL): f"{__name__}.owl_vit:OwlVit",
    r".*\.pt|(yolo|rtdetr-)[\w-]+": f"{__name__}.yolo:Yolo",
}


class Predictions(NamedTuple):
    """One image's objects: (n, 4) corners in its pixels, (n,) scores, (n,) indices of `names`."""

    boxes: Array
    scores: Array
    classes: Array


class Detector(Protocol):
    """Subclass it for the defaults. Load weights on first use: a finished run reads `revision`."""

    name: str
    classes: tuple[str, ...]
    """What `--classes` gave, which is the prompt of an open-vocabulary detector."""
    revision: str
    """Changes whenever the answer for some image may change, so that detection is done again."""
    score_table: Path | None = None
    """A file from `rmot train scores`, which maps this model's scores to the common scale."""
    threshold: float = LEAST_SCORE
    """The lowest of the model's own scores that is worth keeping. A table may lower it."""
    is_thread_safe: bool = False
    """Whether `detect` may be called from several threads at once, after its first call."""

    def __init__(self, name: str, classes: tuple[str, ...]) -> None:
        self.name, self.classes = name, classes

    @property
    def names(self) -> Sequence[str]:
        """The classes that it finds."""

    @property
    def open_vocabulary(self) -> bool:
        """Whether `names` are its prompt."""
        return False

    def detect(self, images: Sequence[Array], threshold: float) -> list[Predictions]:
        """Takes (height, width, 3) RGB bytes, all of one size. Weaker boxes may be left out."""

    def image_size(self, frame_size: Size) -> Size:
        """The size to scale whole frames to, in about the same shape. COCO's usual limits."""
        return fit_within(frame_size, 800, 1333)

    def region_size(self, size: Size) -> Size:
        """The size to scale a cropped region to, given about the size that is wanted."""
        return size


def choose_detector(name: str | None, classes: Sequence[str] = ()) -> Detector:
    """With no name it is DETR, or OWL-ViT if DETR was never taught one of the classes."""
    if name is None:
        name = DETR
        try:
            names_for(classes, COCO, advice=f"{OWL} looks for all of --classes.")
        except UsageError as untaught:
            log.info("%s", untaught)
            name = OWL
    return _detector(name, tuple(classes), expected_device())


@lru_cache(maxsize=1)
def _detector(name: str, classes: tuple[str, ...], _device: str) -> Detector:
    """The last one is kept, with its weights, for the next video."""
    own = {} if Path(name).is_dir() else _BY_NAME
    adapter = model_class("detector", name, own | {".*": f"{__name__}.pretrained:by_architecture"})
    return adapter(name, classes)


def prompt_of(detector: Detector) -> tuple[str, ...]:
    """The classes of a detector that cannot work without them."""
    if not detector.classes:
        raise UsageError(f'{detector.name} needs to be told what to find. Add --classes "mug,cat".')
    return detector.classes


def without_duplicates(every: Predictions, threshold: float, duplicate_iou: float) -> Predictions:
    """The boxes that reach the threshold and overlap no better one, best first."""
    order = np.argsort(-every.scores)[: np.count_nonzero(every.scores >= threshold)]
    overlaps = np.triu(iou(every.boxes[order], every.boxes[order]), 1)
    return Predictions(*(part[order[~(overlaps > duplicate_iou).any(0)]] for part in every))


def fit_within(size: Size, short: int, long: int, enlarge: bool = False) -> Size:
    """Scale a size, keeping its shape, until its sides are at most `short` and `long`.

    >>> fit_within((1920, 1080), 540, 1333)
    (960, 540)
    """
    scale = min(np.inf if enlarge else 1, short / min(size), long / max(size))
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
