"""A trained referrer on disk: one safetensors file, with the rest as JSON in its metadata."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from schemas.errors import RmotError
from schemas.facts import Calibration
from stages.common.boxes import Array

FORMAT_VERSION = 2
SHIPPED = {"kitti": Path(__file__).parent / "attributes" / "weights" / "kitti.safetensors"}
DESIGNS = {
    "cascade-attention": "ikun",
    "cross-correlation": "ikun",
    "text-first-modulation": "ikun",
    "baseline": "ikun",
    "attributes": "attributes",
}
"""Each design's family: its package here, and its module in `stages.train.referrer`."""
_KEY = "rmot-referrer"


@dataclass(frozen=True)
class About:
    design: str
    encoders: dict[str, str]
    """The name and revision of each frozen model that the weights read."""
    config: dict[str, Any]
    """What the design needs to rebuild its network."""
    frequencies: dict[str, float]
    """Each training sentence's share of all the true (box, sentence) pairs."""
    calibration: Calibration
    """The `a` and `b` that were fitted on the training videos."""
    training: dict[str, Any]
    """For the record: the videos, the seed and the epochs."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    about: About
    weights: Mapping[str, Array]

    @classmethod
    def open(cls, model: str) -> "Checkpoint":
        """Read a shipped checkpoint by name, or any by its path."""
        path = SHIPPED.get(model, Path(model))
        if not path.is_file():
            raise RmotError(
                f"There is no referrer {model}. Give a file that `rmot train refer` wrote, "
                f"or one of: {', '.join(SHIPPED)}."
            )
        try:
            with safe_open(path, "numpy") as file:
                fields = json.loads((file.metadata() or {})[_KEY])
                if fields.pop("format_version") > FORMAT_VERSION or fields["design"] not in DESIGNS:
                    raise RmotError(f"{path} was written by a newer rmot. Upgrade rmot to use it.")
                return cls(path, About(**fields), file.get_tensors())
        except (SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
            raise RmotError(
                f"{path} is not a whole referrer. Give a file that `rmot train refer` wrote."
            ) from error

    def to_bytes(self) -> bytes:
        fields = {"format_version": FORMAT_VERSION, **asdict(self.about)}
        return save(dict(self.weights), {_KEY: json.dumps(fields, separators=(",", ":"))})
