"""What a referrer is given, and what it gives."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.facts import Facts
from schemas.provenance import ModelRef, Source
from stages.common.boxes import Array, boxes_of
from stages.common.tables.stretches import Stretch
from stages.common.tracks.windows import Windows
from stages.refer.survey import Survey


class Tracks:
    """The boxes of a stretch of a video, in order of frame."""

    def __init__(self, survey: Survey, stretch: Stretch) -> None:
        self.survey, self._stretch, self.table = survey, stretch, stretch.table
        self.source, self.folder, self.size = survey.source, survey.folder, survey.size

    @classmethod
    def of(cls, source: Source, folder: Path, table: pa.Table) -> "Tracks":
        """All of a video's boxes at once, as training needs them."""
        return cls(Survey(source, {}, folder, lambda: [table]), Stretch(table))

    @classmethod
    def read(cls, artifact: Artifact, folder: Path) -> "Tracks":
        table = pa.concat_tables(Survey.of(artifact, folder).chunks())
        return cls.of(artifact.source, folder, table)

    @cached_property
    def frames(self) -> Array:
        return self.table["frame"].to_numpy()

    @cached_property
    def boxes(self) -> Array:
        return boxes_of(self.table)

    @cached_property
    def track_ids(self) -> Array:
        return self.table["track_id"].to_numpy()

    @cached_property
    def labels(self) -> Array:
        """Each box's label, or None."""
        coded = self.table["label"].combine_chunks().dictionary_encode(null_encoding="encode")
        return np.array(coded.dictionary.to_pylist(), object)[coded.indices.to_numpy()]

    @cached_property
    def views(self) -> pa.Table:
        """The survey's views of the tracks that are in this stretch, wherever those views are."""
        views = self.survey.views
        return views.filter(np.isin(views["track_id"].to_numpy(), self.windows.track_ids))

    @property
    def focal(self) -> float:
        """Pixels, for a usual lens: 75 degrees across."""
        return 0.65 * self.size.max()

    def rays(self, points: Array) -> Array:
        """From pixels to focal lengths off the picture's centre."""
        return (points - self.size / 2) / self.focal

    @cached_property
    def windows(self) -> Windows:
        return Windows.tile(self.track_ids, self.frames, self.labels, self.source.rate)

    @cached_property
    def window_of(self) -> Array:
        """Each box's window."""
        return self.windows.find(self.track_ids, self.frames)

    @cached_property
    def window_boxes(self) -> Array:
        return self.by_window(self.boxes)

    def by_window(self, values: Array) -> Array:
        """The mean in each window of a value for each box: (boxes, ...) to (windows, ...)."""
        counts = np.bincount(self.window_of)
        means = [np.bincount(self.window_of, v) / counts for v in values.reshape(len(values), -1).T]
        return np.column_stack(means).reshape(len(counts), *values.shape[1:])

    @cached_property
    def own(self) -> Array:
        """Which windows this stretch answers for. The others are there as context."""
        return self._stretch.owns(self.windows.firsts)

    @cached_property
    def owners(self) -> Array:
        """Each window's place among all the video's tracks."""
        return np.searchsorted(self.survey.spans.ids, self.windows.track_ids)

    def by_track(self, values: Array) -> Array:
        """For each of the video's tracks, the sum over all its life of a value for each window."""
        sums = np.bincount(self.owners, values * self.own, len(self.survey.spans.ids))
        return sums if self._stretch.is_whole else self.survey.total(sums)


Scorer = Callable[[Tracks], Array]
"""Gives the (windows, sentences) log-odds that the sentence means the track."""


class Referrer(Protocol):
    """Making one is quick: it loads nothing until `scorer` is called."""

    @property
    def models(self) -> Sequence[ModelRef]:
        """Every set of weights that decides the result."""

    @property
    def facts(self) -> Facts:
        """What later stages should know about it."""

    @property
    def sidecars(self) -> Mapping[str, pa.Table]:
        """The same, where it is too much for a fact."""

    def scorer(self, survey: Survey, sentences: Sequence[str]) -> Scorer:
        """Read the sentences, once for all the stretches of a video."""
