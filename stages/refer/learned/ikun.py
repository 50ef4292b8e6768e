"""iKUN as a referrer, and how it learns.

A window of the paper, 8 frames with a stride of 4, is two neighbouring windows of rmot's. One
picture is taken from each, and a frame's score is the mean over the two that cover it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from schemas.errors import RmotError
from stages.common.boxes import Array
from stages.common.device import device
from stages.common.progress import progress
from stages.refer.base import Scorer, Tracks
from stages.refer.learned.checkpoint import Checkpoint
from stages.refer.learned.examples import Example
from stages.refer.learned.kum import IKUN, focal_loss
from stages.refer.learned.views import Views, sentence_maps
from stages.refer.survey import Survey

_WINDOWS, _SENTENCES, _VIDEOS = 16, 16, 2
"""A batch has this many windows and sentences from each of this many videos."""
_NEVER = -1.0
"""The lowest cosine, for a track that has no picture."""


def scorer(checkpoint: Checkpoint, _: Survey, sentences: Sequence[str]) -> Scorer:
    about = checkpoint.description
    (backbone,) = about.encoders
    network = IKUN(about.design, about.config["shapes"])
    network.load_state_dict({k: torch.tensor(v) for k, v in checkpoint.weights.items()})
    network, crop = network.to(device()), about.config["crop"]
    text = sentence_maps(backbone, sentences)
    return lambda tracks: _cosines(network, tracks, Views(tracks, backbone, crop), text)


def _cosines(network: IKUN, tracks: Tracks, views: Views, text: Array) -> Array:
    windows = tracks.windows
    pairs = np.column_stack([np.arange(len(windows)), windows.neighbour(1)])
    cosines = np.full((len(windows), len(text)), _NEVER, np.float32)
    seen = np.flatnonzero(views.seen)
    starts = range(0, len(seen), 64)
    with torch.inference_mode():
        for start in progress(starts, "Scoring tracks", len(starts)):
            rows = seen[start : start + 64]
            local, scene = map(_tensor, views.load(pairs[rows]))
            parts = [network.eval()(local, scene, part) for part in _tensor(text).split(64)]
            cosines[rows] = torch.cat(parts, 1).cpu().numpy()
    return (cosines + cosines[windows.neighbour(-1)]) / 2


def _tensor(array: Array) -> torch.Tensor:
    return torch.from_numpy(array).to(device()).float()


class Learner:
    epochs, rate = 10, 2e-3

    def __init__(
        self, examples: Sequence[Example], config: Mapping[str, Any], _: Mapping[str, Array]
    ) -> None:
        backbone, crop = config["backbone"], config["crop"]
        for example in examples:
            if example.tracks.source.hash is None:
                raise RmotError(
                    f"{example.video} has no images, and iKUN learns from pixels. "
                    "Add them, or give --design attributes."
                )
        self._examples = examples
        self._views = {e: Views(e.tracks, backbone, crop) for e in examples}
        known = sorted({sentence for example in examples for sentence in example.sentences})
        self._text = sentence_maps(backbone, known)
        self._columns = {e: np.searchsorted(known, e.sentences) for e in examples}
        self._seen = np.array([self._views[example].seen.sum() for example in examples])
        if not self._seen.any():
            raise RmotError("No true box is in a frame that has an image. Add the images.")
        rng = np.random.default_rng(0)
        local, scene = zip(*(self._draw(rng)[:2] for _ in range(32)), strict=True)
        sample = [torch.cat(local)[:, 0], torch.cat(scene)[:, 0], _tensor(self._text[:1024])]
        shapes = [list(maps.shape[1:]) for maps in sample]
        self.encoders, self.config = [backbone], {"crop": crop, "shapes": shapes}
        self.network = IKUN(config["design"], shapes).to(device())
        self.steps = -(-int(self._seen.sum()) // (_WINDOWS * _VIDEOS))
        projections = (self.network.local, self.network.scene, self.network.text)
        for projection, maps in zip(projections, sample, strict=True):
            projection.measure(maps)

    def _draw(self, rng: np.random.Generator) -> list[torch.Tensor]:
        """Local, global and text maps from one video, and their targets."""
        example = self._examples[rng.choice(len(self._seen), p=self._seen / self._seen.sum())]
        views = self._views[example]
        first = rng.choice(np.flatnonzero(views.seen), _WINDOWS)
        pairs = np.column_stack([first, example.tracks.windows.neighbour(1)[first]])
        asked = rng.permutation(len(example.sentences))[:_SENTENCES]
        text = self._text[self._columns[example][asked]]
        targets = example.targets[pairs[..., None], asked].mean(1)
        # Padding that every sentence has is work for nothing.
        return [*map(_tensor, (*views.load(pairs), text[:, text.any((0, 2))], targets))]

    def loss(self, rng: np.random.Generator) -> torch.Tensor:
        batches = (self._draw(rng) for _ in range(_VIDEOS))
        return torch.stack([focal_loss(self.network(*b[:3]), b[3]) for b in batches]).mean()

    def logits(self, example: Example) -> Array:
        text = self._text[self._columns[example]]
        return _cosines(self.network, example.tracks, self._views[example], text)
