"""A site, as `site.toml` describes it. Points are pixels of the upright frame."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from schemas.errors import RmotError
from stages.common.site.ground import Ground, Points
from stages.common.site.lines import Line


@dataclass(frozen=True)
class Zone:
    name: str
    corners: Points


@dataclass(frozen=True)
class Site:
    """Every part is optional, and a site with none is false."""

    start: str | None = None
    """The clock at the first frame, in ISO 8601."""
    north: float | None = None
    """Degrees clockwise from up the picture."""
    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()
    ground: Ground | None = None
    path: Path | None = field(default=None, compare=False)
    """The file that it was read from."""

    def __bool__(self) -> bool:
        return self != Site()

    @property
    def names(self) -> list[str]:
        """Of its zones, and then of its lines."""
        return [zone.name for zone in self.zones] + [line.name for line in self.lines]

    def tables(self) -> dict[str, Any]:
        """As in the file."""
        parts = {
            "start": self.start,
            "north": self.north,
            "zones": {zone.name: np.array(zone.corners).tolist() for zone in self.zones},
            "lines": {line.name: line.ends.tolist() for line in self.lines},
            "ground": self.ground
            and {key: np.array(getattr(self.ground, key)).tolist() for key in ("pixels", "metres")},
        }
        return {key: value for key, value in parts.items() if value not in (None, {})}

    def check_frame(self, width: float | None, height: float | None) -> None:
        """Refuse a point outside the frame. Its edges are inside."""
        tables, size = self.tables(), (width or np.inf, height or np.inf)
        for table in ("zones", "lines", "ground"):
            for key, points in tables.get(table, {}).items():
                outside = (np.less(points, 0) | np.greater(points, size)).any(1)
                if outside.any() and (table, key) != ("ground", "metres"):
                    x, y = points[outside.argmax()]
                    frame = f"{width}x{height} frame" if width else "frame"
                    raise RmotError(
                        f'{self.path}: {table}."{key}" has the point [{x:g}, {y:g}], outside the '
                        f"{frame}. Give [x, y] in pixels from its top left corner."
                    )

    def check_videos(self, count: int) -> None:
        if self.start and count > 1:
            raise RmotError(
                f"{self.path}: `start` is one video's, and this site is for {count} videos. "
                "Remove it and put the time in each file's name, or give one video with --site."
            )
