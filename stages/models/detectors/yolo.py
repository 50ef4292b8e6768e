"""Ultralytics' YOLO and RT-DETR, and YOLO-World and YOLOE with `--classes` as the prompt."""

import math
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import chdir
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from schemas.errors import RmotError
from schemas.hashing import hash_file
from schemas.user_cache import user_cache
from stages.common.boxes import Array
from stages.common.progress import log
from stages.models.detectors import Detector, Predictions, Size, fit_within, prompt_of
from stages.models.device import device, split_on_oom

RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
_STRIDE = 32
"""Pixels. A YOLO's input is a multiple of this."""


class Yolo(Detector):
    threshold = 0.1  # What ultralytics gives its own trackers, whose second pass uses weak boxes.

    def __init__(self, name: str, classes: tuple[str, ...]) -> None:
        super().__init__(name, classes)
        self.revision = hash_file(_weights(name))

    @cached_property
    def _model(self) -> Any:
        import torch

        model, threads = _load(self.name), torch.get_num_threads()
        # Setting up for a CPU leaves torch with one thread fewer than there are cores.
        model.add_callback("on_predict_start", lambda _: torch.set_num_threads(threads))
        if _takes_prompt(model) and (self.classes or _needs_prompt(model)):
            _set_prompt(model, self.name, prompt_of(self))
        return model

    @cached_property
    def open_vocabulary(self) -> bool:
        return bool(self.classes) and _takes_prompt(self._model)

    @cached_property
    def names(self) -> Sequence[str]:
        return [name for _, name in sorted(self._model.names.items())]

    def image_size(self, frame_size: Size) -> Size:
        side = int(np.max(self._model.overrides.get("imgsz", 640)))
        return fit_within(frame_size, side, side, enlarge=True)

    def detect(self, images: Sequence[Array], threshold: float) -> list[Predictions]:
        predict = partial(
            self._model.predict,
            imgsz=math.ceil(max(images[0].shape[:2]) / _STRIDE) * _STRIDE,
            conf=threshold,
            device=device(),
            quantize=16 if device() == "cuda" else None,
            agnostic_nms=True,  # One box for each object: `track` settles its name.
            verbose=False,
        )
        results = split_on_oom(predict, [image[..., ::-1].copy() for image in images])  # BGR.
        boxes = (result.boxes.cpu().numpy() for result in results)
        return [Predictions(found.xyxy, found.conf, found.cls.astype(int)) for found in boxes]


def _weights(model: str) -> Path:
    """A user's file, or one of ultralytics' released models by name, downloaded once."""
    if Path(model).is_file():
        return Path(model)
    name = f"{model.removesuffix('.pt')}.pt"
    path = _home() / name
    if Path(name).name == name and path.is_file():
        return path
    if name not in _ultralytics().utils.downloads.GITHUB_ASSETS_NAMES:
        raise RmotError(
            f"{model} is neither a file nor one of ultralytics' models. Check the path."
        )
    from torch.hub import download_url_to_file

    log.info("Downloading %s.", name)
    try:
        download_url_to_file(f"{RELEASE}/{name}", str(path), progress=sys.stderr.isatty())
    except OSError as error:
        raise RmotError(
            f"{name} could not be downloaded. Check the network, or give the path of a copy."
        ) from error
    return path


def _load(name: str) -> Any:
    weights, ultralytics = _weights(name), _ultralytics()
    with TemporaryDirectory() as folder:
        # Ultralytics rewrites some paths (it drops apostrophes), then looks for the result online.
        copy = shutil.copyfile(weights, Path(folder, "weights.pt"))
        try:
            model = ultralytics.YOLO(copy)
        except Exception as error:  # Each way of not being a checkpoint raises another type.
            raise RmotError(
                f"{name} is not an ultralytics checkpoint that loads without running code. "
                "Give a .pt file that ultralytics 8 or later saved."
            ) from error
    if model.task not in ("detect", "segment", "pose"):
        raise RmotError(f"{name} is a model for the {model.task} task. Give a detector.")
    return model


def _takes_prompt(model: Any) -> bool:
    """YOLOE's prompt-free and fine-tuned forms have their classes built in."""
    head, kind = model.model.model[-1], type(model).__name__
    return kind == "YOLOWorld" or (kind == "YOLOE" and not (hasattr(head, "lrpc") or head.is_fused))


def _needs_prompt(model: Any) -> bool:
    return type(model).__name__ == "YOLOE" and not hasattr(model.model, "pe")


def _set_prompt(model: Any, name: str, classes: Sequence[str]) -> None:
    try:
        with chdir(_home()):  # The text encoder is downloaded into the working folder.
            model.set_classes(list(classes))
    except ImportError as error:
        raise RmotError(
            f"{name} reads --classes with ultralytics' CLIP package. "
            "Run: pip install git+https://github.com/ultralytics/CLIP.git"
        ) from error
    except OSError as error:
        raise RmotError(
            f"The text encoder of {name} could not be downloaded. Check the network."
        ) from error


def _home() -> Path:
    (folder := user_cache().absolute() / "ultralytics").mkdir(parents=True, exist_ok=True)
    return folder


@cache
def _ultralytics() -> Any:
    """Import ultralytics so that it sends nothing, installs nothing and loads weights only."""
    threads, open_image = os.environ.get("OMP_NUM_THREADS"), Image.open
    os.environ.update(YOLO_CONFIG_DIR=str(_home()), YOLO_OFFLINE="1", YOLO_VERBOSE="0")
    try:
        import ultralytics.nn.tasks
        import ultralytics.utils.events
    except ImportError as error:
        raise RmotError(
            "This model needs ultralytics, which is AGPL. Install rmot with its `yolo` extra."
        ) from error
    if not threads:
        os.environ.pop("OMP_NUM_THREADS", None)  # Its import sets this to 1.
    Image.open = open_image  # Its own needs a further package to say that a file is no picture.
    # Not by their environment variables, which come too late if the caller imported it first.
    ultralytics.nn.tasks.SAFE_LOAD = True
    ultralytics.utils.checks.AUTOINSTALL = False
    ultralytics.utils.events.events.enabled = False
    ultralytics.utils.WEIGHTS_DIR = _home()
    return ultralytics
