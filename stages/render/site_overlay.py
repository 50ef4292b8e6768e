"""What is added to a video: zones and lines, the clock, each object's speed, and a blur."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from stages.clocks import Clock, clock_of
from stages.common.boxes import Array
from stages.render.blur import Blur
from stages.render.marks import Mark, Marks
from stages.site import Site, site_of

_STEADY = 0.5
"""Seconds for which a speed is shown unchanged, so that it can be read."""


@dataclass(frozen=True)
class SiteOverlay:
    artifact: Artifact
    site: Site
    clock: Clock | None
    blur: Blur | None = None

    @classmethod
    def of(cls, artifact: Artifact, given: Site | None, blur: Blur | None = None) -> "SiteOverlay":
        site = site_of(artifact, given)
        return cls(artifact, site, clock_of(artifact, site), blur)

    @property
    def recipe(self) -> list[object]:
        return [self.site.tables(), str(self.clock), *(self.blur.recipe if self.blur else ())]

    def with_speeds(self, marks: Marks) -> Marks:
        for frame, own in marks:
            yield frame, [self._with_speed(mark, frame) for mark in own]

    def _with_speed(self, mark: Mark, frame: int) -> Mark:
        if mark.track_id not in self._speeds:
            return mark
        frames, values = self._speeds[mark.track_id]
        if np.isnan(speed := values[max(int(frames.searchsorted(frame, "right")) - 1, 0)]):
            return mark
        number, _, rest = mark.text.partition(" ")
        return replace(mark, text=f"{number} · {speed:.0f} km/h · {rest}")

    @cached_property
    def _speeds(self) -> dict[int | None, tuple[Array, Array]]:
        artifact, ground = self.artifact, self.site.ground
        if not (ground and artifact.source.fps and "track_id" in artifact.schema.names):
            return {}
        from stages.intervals.journey import COLUMNS, journey_rows, journeys
        from stages.intervals.speeds import speeds

        rows = (pa.table(journey_rows(c, artifact.source)) for c in artifact.chunks(COLUMNS))
        found: dict[int | None, tuple[Array, Array]] = {}
        for track_id, journey in journeys(rows, artifact.rows):
            known = speeds(journey, ground)
            shown = np.unique(known.times // _STEADY, return_index=True)[1]
            found[track_id] = journey.steady.frames[shown], known.values[shown]
        return found
