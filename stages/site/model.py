"""A site, as `site.toml` describes it. Points are pixels of the upright frame."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from itertools import chain
from math import prod
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np

from schemas.errors import RmotError
from stages.common.boxes import Array
from stages.site.ground import Ground, Points
from stages.site.lines import Line

SEVERAL_SIZES = (
    "The frames have several sizes. The site is taken to be drawn on {}x{}, and is scaled. "
    "If that is wrong, give `size` in site.toml."
)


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
    size: tuple[int, int] | None = None
    """The width and height of the frame that its points are in."""
    camera: tuple[tuple[str, str], ...] = ()
    """Each camera's name, and a pattern that the paths of its videos match."""
    timezone: str | None = None
    """An IANA name, or a fixed offset such as +01:00."""
    clock_offset: float | None = None
    """Seconds to add to the recorder's clock."""
    fixed: bool | None = None
    """Whether the user says that the camera stands still, whatever its pictures suggest."""
    ignore: tuple[Zone, ...] = ()
    """Regions of the picture. What stays within them gets no track."""
    scale: float | None = None
    """Pixels to a metre, for a camera that looks straight down. `ground` then follows from it."""
    anchor: Literal["feet", "centre"] | None = None
    """Where in its box an object is. By default, at the middle of the bottom edge."""
    individuals: int | None = None
    """How many animals or people there are, if none comes or goes."""
    retired: tuple[str, ...] = ()
    """Places that kept answers name, and that the site no longer has."""
    path: Path | None = field(default=None, compare=False)
    """The file that it was read from."""

    def __bool__(self) -> bool:
        return self != Site()

    @property
    def names(self) -> list[str]:
        """Of its zones, and then of its lines."""
        return [zone.name for zone in self.zones] + [line.name for line in self.lines]

    @property
    def _is_one_camera(self) -> bool:
        return [pattern for _, pattern in self.camera] == ["*"]

    @property
    def geometry(self) -> "Site":
        """Only the parts that are drawn on the picture."""
        drawn = Site(None, self.north, self.zones, self.lines, self.ground, self.size)
        return replace(drawn, ignore=self.ignore, scale=self.scale, anchor=self.anchor)

    @property
    def zone(self) -> tzinfo | None:
        if self.timezone and self.timezone[0] in "+-":
            return datetime.strptime(self.timezone, "%z").tzinfo
        return ZoneInfo(self.timezone) if self.timezone else None

    def camera_of(self, video: Path) -> str | None:
        """The name that `camera` gives a video."""
        return next((name for name, pattern in self.camera if video.match(pattern)), None)

    def drawn_on(self, sizes: Collection[tuple[int, int]]) -> "Site":
        """With no `size`, it is taken to be drawn on the smallest of these frames that holds it."""
        points = [point for *_, own in self._points() for point in own]
        if self.size or not (points or self.scale) or not sizes:
            return self
        holding = [size for size in sizes if (np.max([*points, (0, 0)], 0) <= size).all()]
        size = min(holding, key=prod) if holding else max(sizes, key=prod)
        self.check_frame(*size)
        return replace(self, size=size)

    def scaled_to(self, width: int | None, height: int | None) -> "Site":
        """The same places in a frame of another size."""
        if not (self.size and width and height) or self.size == (width, height):
            self.check_frame(width, height)
            return self
        factors = np.divide((width, height), self.size)

        def scaled(points: Points | Array) -> Points:
            return tuple((x, y) for x, y in np.multiply(points, factors).round(6).tolist())

        return replace(
            self,
            zones=tuple(Zone(zone.name, scaled(zone.corners)) for zone in self.zones),
            lines=tuple(Line(line.name, *chain(*scaled(line.ends))) for line in self.lines),
            ground=self.ground and Ground(scaled(self.ground.pixels), self.ground.metres),
            size=(width, height),
            ignore=tuple(Zone(zone.name, scaled(zone.corners)) for zone in self.ignore),
            scale=self.scale and float(self.scale * factors[0]),
        )

    def tables(self) -> dict[str, Any]:
        """As in the file."""
        parts = {
            "start": self.start,
            "north": self.north,
            "size": self.size and list(self.size),
            "camera": self.camera[0][0] if self._is_one_camera else dict(self.camera),
            "timezone": self.timezone,
            "clock_offset": self.clock_offset,
            "fixed": self.fixed,
            "scale": self.scale,
            "anchor": self.anchor,
            "individuals": self.individuals,
            "ignore": {zone.name: np.array(zone.corners).tolist() for zone in self.ignore},
            "zones": {zone.name: np.array(zone.corners).tolist() for zone in self.zones},
            "lines": {line.name: line.ends.tolist() for line in self.lines},
            "ground": None
            if self.scale or not self.ground
            else {
                key: np.array(getattr(self.ground, key)).tolist() for key in ("pixels", "metres")
            },
        }
        return {key: value for key, value in parts.items() if value not in (None, {})}

    def _points(self) -> Iterator[tuple[str, str, list[list[float]]]]:
        """Each list of pixels, with its table and key."""
        tables = self.tables()
        for table in ("zones", "lines", "ground", "ignore"):
            for key, points in tables.get(table, {}).items():
                if (table, key) != ("ground", "metres"):
                    yield table, key, points

    def check_frame(self, width: float | None, height: float | None) -> None:
        """Refuse a point outside the frame. Its edges are inside."""
        size = width or np.inf, height or np.inf
        for table, key, points in self._points():
            if (outside := (np.less(points, 0) | np.greater(points, size)).any(1)).any():
                x, y = points[outside.argmax()]
                frame = f"{width}x{height} frame" if width else "frame"
                raise RmotError(
                    f'{self.path}: {table}."{key}" has the point [{x:g}, {y:g}], outside the '
                    f"{frame}. Give [x, y] in pixels from its top left corner, or give `size`."
                )

    def check_videos(self, count: int) -> None:
        if self.start and count > 1:
            raise RmotError(
                f"{self.path}: `start` is one video's, and this site is for {count} videos. "
                "Remove it and put the time in each file's name, or give one video with --site."
            )
