"""Choices that hold for every stage, and are part of no stage's settings or recipe."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Device = Literal["cpu", "cuda", "mps"]


@dataclass(frozen=True)
class Overrides:
    force: bool = False
    """Replace files that rmot did not write."""
    video: Path | None = None
    """Where the artifacts' video is now, if it has moved."""
    device: Device | None = None
    """Where models run; by default, on a GPU if one works. One that is loaded stays where it is."""


_current: ContextVar[Overrides] = ContextVar("overrides")


def current() -> Overrides:
    return _current.get(Overrides())


@contextmanager
def overrides(
    *, force: bool = False, video: Path | None = None, device: Device | None = None
) -> Iterator[None]:
    """Apply `--force`, `--video` and `--device` to the stages called inside."""
    token = _current.set(Overrides(force, video, device))
    try:
        yield
    finally:
        _current.reset(token)
