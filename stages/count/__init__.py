"""Count: crossings of lines, visits to zones, and movements from zone to zone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.errors import RmotError, UsageError, explain
from stages.cameras import Camera
from stages.common.progress import log
from stages.count.survey import HOUR, Survey
from stages.count.table import counts_table
from stages.intervals.writing import output_of, write_table
from stages.kept import surveyed
from stages.site import Line, Site

__all__ = ["CountSettings", "Counts", "Line", "count", "tally"]

VERSION = 5


@dataclass(frozen=True)
class CountSettings:
    lines: tuple[Line, ...] = ()
    per: float | None = None
    """The seconds in an interval. By default there is one."""
    site: Site | None = None
    """With no lines either, the one that `run` used, or the `site.toml` beside the video."""
    by_label: bool = False
    by_class: bool = False
    """Count by the classes of traffic surveys: see `stages.count.classes`."""
    queries: tuple[str, ...] = ()
    """Sentences that have been asked, each of which is counted apart."""

    def __post_init__(self) -> None:
        names = [line.name for line in self.lines] + (self.site.names if self.site else [])
        if len(set(names)) < len(names):
            raise UsageError("Two lines or zones have one name. Give each --line its own.")
        if self.by_label and self.by_class:
            raise UsageError("Counts are by label or by class. Give one of the two.")
        if self.per is not None and not 0 < self.per < float("inf"):
            raise UsageError("--per must be longer than nothing. Give one like 30s, 15m or 1h.")


class Counts:
    """Of tracks, of scores, or of a folder of runs. They are counted once, when first needed."""

    def __init__(self, input: Path, settings: CountSettings) -> None:
        self.cameras = [
            _checked(camera, settings)
            for camera in surveyed(input, settings.site, settings.lines, settings.queries)
        ]
        if not any(camera.site.names for camera in self.cameras):
            raise UsageError(
                "There is nothing to count at. Give --line NAME=X1,Y1,X2,Y2, or --site with a "
                "file that `rmot site` saved."
            )
        by_clock = input.is_dir() or bool(settings.site) or not settings.lines
        self._by = "class" if settings.by_class else "label" if settings.by_label else None
        self._options = {"per": settings.per, "by": self._by, "by_clock": by_clock}
        self._surveys = [Survey(c, settings.per, by_clock, settings.by_class) for c in self.cameras]

    @cached_property
    def table(self) -> pa.Table:
        """A row for every combination, so zeros are included. docs/surveys.md has the columns."""
        for survey in self._surveys:
            _say_findings(survey)
        return counts_table(self._surveys, self._by)

    def write(self, output: Path) -> Path:
        """As `.parquet` or `.csv`."""
        table = partial(getattr, self, "table")
        return write_table("count", VERSION, "counts", self.cameras, output, self._options, table)

    def draw(self, stem: Path) -> None:
        """Draw each camera's counts over time, and then its site with the flows on a frame."""
        try:
            for picture in self._drawn(stem):
                log.info("The counts are drawn in %s.", picture)
        except (RmotError, OSError) as error:  # The counts stand without their pictures.
            log.warning("The lines are not drawn. %s", explain(error))

    def _drawn(self, stem: Path) -> Iterator[Path]:
        from stages.count.chart import draw_chart
        from stages.count.picture import draw_site

        surveys = [survey for survey in self._surveys if survey.camera.site.names]
        for name, draw in (("chart", draw_chart), ("lines", draw_site)):
            for number, survey in enumerate(surveys, 1):
                if name == "chart" and len(survey.intervals) < 2:
                    continue
                path = stem.with_name(f"{stem.name}.{name}{f'-{number}' * (number > 1)}.png")
                output = output_of([survey.camera], path, [VERSION, self._options])
                if not output.is_done():
                    with output.writing() as temporary:
                        draw(survey, temporary)
                yield path


def tally(input: Path, settings: CountSettings) -> pa.Table:
    return Counts(input, settings).table


def count(input: Path, output: Path, settings: CountSettings) -> Path:
    """Write `tally`'s table as `.parquet` or `.csv`."""
    return Counts(input, settings).write(output)


def _checked(camera: Camera, settings: CountSettings) -> Camera:
    for artifact in (part.artifact for part in camera.parts if settings.per):
        if artifact.source.fps is None:
            raise RmotError(f"{artifact.path} has no times for --per. Make it again with --fps.")
    return camera


def _say_findings(survey: Survey) -> None:
    counts = Counter(each.series.event for each in survey.counted)
    name = f"{survey.camera.name}: " if survey.camera.name else ""
    if survey.inferred or counts["no movement"]:
        log.warning(
            "%s%s objects made a movement, %s of them by an arm in which they were not seen. "
            "%s more moved and made none. Wider zones, nearer the middle, would settle those.",
            *(name, counts["movement"], survey.inferred, counts["no movement"]),
        )
    if peak := survey.peak:
        ends = np.add(peak.start, [0, HOUR])
        times = ends if survey.camera.clock is None else survey.camera.wall_seconds(ends)
        start, end = (datetime.fromtimestamp(round(time), UTC) for time in times)
        day = f"on {start:%F}" if survey.camera.clock else "into the footage"
        log.info(
            "%sThe peak hour is %s, with %s %ss. Its peak hour factor is %.2f.",
            *(name, f"{start:%H:%M} to {end:%H:%M} {day}", peak.total, peak.event, peak.factor),
        )
