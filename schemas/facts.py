"""What stages tell later ones through an artifact's metadata. docs/formats.md lists the same."""

from typing import Any, Literal, TypedDict


class FrameRange(TypedDict):
    start: int
    stop: int
    step: int


class Calibration(TypedDict):
    """iKUN's line from a sentence's pseudo-frequency to the shift of its logits."""

    a: float
    b: float


class Facts(TypedDict, total=False):
    """An artifact has its ancestors' facts, and its own stage's."""

    vocabulary: list[str]
    """The names that the detector knows."""
    open_vocabulary: bool
    """Whether those names were its prompt."""
    classes: list[str]
    frames: FrameRange
    """Those that were searched for objects."""
    units: Literal["metres", "arbitrary"]
    dense: bool
    """Whether depth came from maps, and not from sparse points."""
    queries: list[str]
    calibration: Calibration
    pseudo_frequencies: list[float]
    summary: dict[str, Any]
    """The pooled metrics, as `rmot evaluate --json` prints them."""
