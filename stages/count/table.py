"""The table of counts. It has only the columns that say something."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from stages.clocks import clock_column
from stages.common.boxes import Array
from stages.count.classes import CLASSES
from stages.count.survey import HOUR, Survey


def counts_table(surveys: Sequence[Survey], by: str | None) -> pa.Table:
    """`by` is "label", "class" or None."""
    table = pa.concat_tables(_table(survey, by) for survey in surveys)
    zoned = any(survey.camera.site.zones for survey in surveys)
    wanted = {
        by or "label": bool(by),
        "clock": any(survey.camera.clock for survey in surveys),
        **dict.fromkeys(["event", "zone", "to_zone", "mean_dwell", "longest_dwell"], zoned),
        "camera": surveys[0].camera.name is not None,
        "footage": any((np.ptp(s.intervals, axis=1) - s.footage > 0.01).any() for s in surveys),
        **dict.fromkeys(
            ["mean_speed_kmh", "p85_speed_kmh"], any(s.camera.site.ground for s in surveys)
        ),
        "peak_hour": any(table["peak_hour"].to_pylist()),
    }
    return table.drop_columns([name for name, kept in wanted.items() if not kept])


def _table(survey: Survey, by: str | None) -> pa.Table:
    counted, series, queries = survey.counted, survey.series, survey.camera.queries
    labels = sorted({each.label for each in counted if by}, key=str) or [None]
    if by == "class":
        labels = [*CLASSES, *(name for name in labels if name and name not in CLASSES)]
    survey.check_size(len(labels))
    # A line's two directions are on neighbouring rows, and so are the ends of a zone's movements.
    places = list(dict.fromkeys(each[:2] for each in series))
    shape = len(series), len(queries), len(survey.intervals), len(labels)
    numbers = [{v: n for n, v in enumerate(values)} for values in (series, queries, labels)]
    sums: Array = np.zeros((5, *shape))
    counts, total, longest = sums[:3]
    sums[3:], speeds = np.nan, defaultdict[tuple[int, ...], list[float]](list)
    for each in counted:
        column = numbers[2][each.label] if by else 0
        cell = numbers[0][each.series], numbers[1][each.query], each.interval, column
        counts[cell] += 1
        total[cell] += (seconds := each.event.end - each.event.start)
        longest[cell] = max(longest[cell], seconds)
        if not np.isnan(each.event.speed_kmh):
            speeds[cell].append(each.event.speed_kmh)
    for at, known in speeds.items():
        sums[3][at], sums[4][at] = np.round([np.mean(known), np.percentile(known, 85)], 1)
    own, query, interval, label = cells = np.indices(shape).reshape(4, -1)
    place = np.array([places.index(each[:2]) for each in series], int)[own]
    order = np.lexsort([own, label, interval, query, place])
    own, query, interval, label = cells[:, order]
    counts, total, longest, mean_speed, p85_speed = sums.reshape(5, -1)[:, order]

    def text(values: Sequence[str | None], rows: object = own) -> pa.Array:
        return pa.array(values, pa.string()).take(rows)

    timed = survey.camera.parts[0].artifact.source.fps is not None
    start, end = survey.intervals[interval].T * (1 if timed else np.nan)
    no_dwell = ~(np.array([s.event == "visit" for s in series], bool)[own] & (counts > 0) & timed)
    since = survey.intervals[interval] - (survey.peak.start if survey.peak else np.nan)
    return pa.table(
        {
            "line": text([s.place if s.event == "crossing" else None for s in series]),
            "query": text(queries, query),
            "from": pa.array(start, from_pandas=True),
            "to": pa.array(end, from_pandas=True),
            "direction": text([s.way if s.event == "crossing" else None for s in series]),
            "count": counts.astype(np.int64),
            by or "label": text(labels, label),
            "clock": clock_column(survey.camera.wall_seconds(start)),
            "event": text([s.event for s in series]),
            "zone": text([None if s.event == "crossing" else s.place for s in series]),
            "to_zone": text([s.way if s.event == "movement" else None for s in series]),
            "mean_dwell": pa.array((total / counts.clip(1)).round(3), mask=no_dwell),
            "longest_dwell": pa.array(longest.round(3), mask=no_dwell),
            "camera": text([survey.camera.name], 0 * own),
            "footage": survey.footage[interval],
            "mean_speed_kmh": pa.array(mean_speed, from_pandas=True),
            "p85_speed_kmh": pa.array(p85_speed, from_pandas=True),
            "peak_hour": (since[:, 0] > -1e-3) & (since[:, 1] < HOUR + 1e-3),
        }
    )
