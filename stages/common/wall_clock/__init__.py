"""The date and the time of day at which footage was recorded."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from schemas.artifact import Artifact
from stages.common.site import Site
from stages.common.wall_clock.container import creation_time
from stages.common.wall_clock.names import time_in_path

__all__ = ["CLOCK", "DAY", "Clock", "clock_column", "clock_of", "creation_time"]

CLOCK = pa.field("clock", pa.timestamp("ms"))
"""What a clock on the wall by the camera showed. It has no time zone."""
DAY = 86_400


@dataclass(frozen=True)
class Clock:
    start: datetime
    """At the first frame. It has a time zone if its source gave one."""
    source: Literal["site", "name", "container"]

    def __str__(self) -> str:
        zone = f" {self.start:%Z}" if self.start.tzinfo else ""
        return f"{self.at(0):%F %T}{zone}, from {self.origin}"

    @property
    def origin(self) -> str:
        names = {"site": "the site's `start`", "name": "the file's name"}
        return names.get(self.source, "the container")

    def at(self, seconds: float) -> datetime:
        """What the wall's clock showed, so far into the video."""
        return self.start.replace(tzinfo=None) + timedelta(seconds=seconds)

    @property
    def seconds(self) -> float:
        """`at(0)`, counted from the midnight that began 1970."""
        return self.start.replace(tzinfo=UTC).timestamp()


def clock_of(artifact: Artifact, site: Site) -> Clock | None:
    """From the site's `start`, the file's name or the container, in that order."""
    source, facts = artifact.source, artifact.facts
    if source.fps is None:
        return None
    if site.start:
        return Clock(datetime.fromisoformat(site.start), "site")
    if named := time_in_path(source.path, source.sequence):
        return Clock(_local(named), "name")
    created = facts["created"] if "created" in facts else creation_time(source)
    return Clock(_local(datetime.fromisoformat(created)), "container") if created else None


def clock_column(clock: Clock | None, seconds: npt.ArrayLike) -> pa.Array:
    """A table's `clock` for some times in a video. It is null where either is unknown."""
    ticks = (np.asarray(seconds, float) + (clock.seconds if clock else np.nan)) * 1000
    return pa.array(ticks.round(), from_pandas=True).cast(pa.int64()).cast(CLOCK.type)


def _local(moment: datetime) -> datetime:
    """UTC does not say where the camera was, so this machine's time zone stands in."""
    return moment.astimezone() if moment.utcoffset() == timedelta(0) else moment
