"""Working through a long video in overlapping stretches, so that memory holds one at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stages.common.boxes import Array

_MARGINS = 6
"""A stretch is at least this many margins long, or most of the work would be done twice."""


class Stretch(NamedTuple):
    """The rows of frames `start` up to `stop`, and those of a margin on each side."""

    table: pa.Table
    start: float = -np.inf
    stop: float = np.inf

    def owns(self, frames: Array) -> Array:
        return (self.start <= frames) & (frames < self.stop)

    @property
    def is_whole(self) -> bool:
        return (self.start, self.stop) == (-np.inf, np.inf)


def stretches(chunks: Iterable[pa.Table], rows: float, margin: int) -> Iterator[Stretch]:
    """Gather chunks of whole frames, in order, into stretches of `rows` or more. Never none."""
    tables, start = iter(chunks), -np.inf
    held = next(tables)
    for chunk in tables:
        frames = held["frame"].to_numpy()
        if len(held) >= rows and frames[-1] - frames[0] >= _MARGINS * margin:
            stop = int(frames[-1]) - margin
            yield Stretch(held, start, stop)
            held, start = held.slice(int(np.searchsorted(frames, stop - margin))), stop
        held = pa.concat_tables([held, chunk])
    yield Stretch(held, start)
