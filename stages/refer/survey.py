"""What is known of all a video's tracks, while a referrer sees a stretch of it at a time."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.facts import Facts
from schemas.provenance import Source
from schemas.tables import BOX, SCHEMAS
from stages.common.boxes import Array, boxes_of
from stages.common.progress import progress
from stages.common.tables.spool import Chunks, labels_in
from stages.common.tables.stretches import Stretch, stretches
from stages.common.tracks.views import TrackSpans, best_views
from stages.common.tracks.windows import CONTEXT_SECONDS

STRETCH_BOXES = 50_000
_OPTIONAL = ("x", "y", "z", "map_id", "interpolated")
_MOST_SWEEPS = 10
"""Each settles one more of the rankings that a sentence nests in one another."""


class Survey:
    """A row for each track at most, so it is small however long the video is.

    Args:
        folder: Where the cache is.
    """

    def __init__(self, source: Source, facts: Facts, folder: Path, chunks: Chunks) -> None:
        self.source, self.facts, self.folder, self.chunks = source, facts, folder, chunks
        self._sums, self._settled, self._turn = list[Array](), list[Array](), 0

    @classmethod
    def of(cls, artifact: Artifact, folder: Path) -> "Survey":
        """Of a tracks artifact. Tracks that have no label are named."""
        optional = [name for name in _OPTIONAL if name in artifact.schema.names]
        chunks = partial(artifact.chunks, ["frame", *BOX, "score", "label", "track_id", *optional])
        survey = cls(artifact.source, artifact.facts, folder, chunks)
        if None in survey.labels and artifact.source.hash:
            from stages.common.tracks.naming import name_tracks

            return cls(survey.source, survey.facts, folder, name_tracks(artifact, chunks, folder))
        return survey

    @cached_property
    def labels(self) -> set[str | None]:
        return labels_in(self.chunks())

    @cached_property
    def spans(self) -> TrackSpans:
        return TrackSpans.of(self.chunks())

    @cached_property
    def views(self) -> pa.Table:
        """The boxes whose crops describe the tracks: those that naming them has already cached."""
        if self.source.hash is None:
            return SCHEMAS["tracks"].empty_table()
        return best_views(self.source, self.chunks)

    @cached_property
    def size(self) -> Array:
        """The picture's width and height; where they are unknown, as far as the boxes reach."""
        if self.source.width and self.source.height:
            return np.array([self.source.width, self.source.height], float)
        return np.max([boxes_of(chunk)[:, 2:].max(0, initial=1) for chunk in self.chunks()], 0)

    def sweeps(self) -> Iterator[Iterator[Stretch]]:
        """Go through the video until `total` gives the truth. Keep only the last sweep's results.

        One sweep is enough for a short video, and for sentences that need no total.
        """
        for _ in range(_MOST_SWEEPS):
            self._settled, self._sums = self._sums, []
            yield self._stretches()
            pairs = zip(self._sums, self._settled, strict=False)
            if len(self._sums) == len(self._settled) and all(np.allclose(*pair) for pair in pairs):
                return

    def total(self, share: Array) -> Array:
        """The sum over all stretches of what each gives here, as the sweep before found it.

        Every stretch must ask for the same totals in the same order.
        """
        turn, self._turn = self._turn, self._turn + 1
        if turn == len(self._sums):
            self._sums.append(np.zeros(len(share)))
        self._sums[turn] += share
        return self._settled[turn] if self._settled else share

    def _stretches(self) -> Iterator[Stretch]:
        # Things in a lifted world are compared though they are never seen together.
        rows = np.inf if "map_id" in next(iter(self.chunks())).schema.names else STRETCH_BOXES
        margin = int(CONTEXT_SECONDS * self.source.rate) + 1
        for stretch in progress(stretches(self.chunks(), rows, margin), "Matching sentences", None):
            self._turn = 0
            if len(stretch.table):
                yield stretch
