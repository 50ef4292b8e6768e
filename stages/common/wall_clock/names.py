"""The dates and times that recorders and phones put in the names of their files."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from pathlib import Path

YEARS = range(1990, 2100)
"""A camera whose clock was never set says 1904 or 1970."""

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_YEAR, _MONTH = r"(?P<year>(?:19|20)\d\d)", rf"(?P<month>{_MONTHS.replace(' ', '|')})[a-z]*"
_DATES = (
    rf"{_YEAR}[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d)",
    rf"{_YEAR}[-_.年](?P<month>\d\d?)[-_.月](?P<day>\d\d?)日?",
    rf"{_YEAR}[-_ ]?{_MONTH}[-_ ]?(?P<day>\d\d?)",
    rf"(?P<day>\d\d?)[-_. ]*{_MONTH}[-_., ]*{_YEAR}",
    rf"{_MONTH}[-_. ]*(?P<day>\d\d?)[-_, ]+{_YEAR}",
    rf"(?P<day>\d\d?)(?P<either>[-_.])(?P<month>\d\d?)(?P=either){_YEAR}",
    r"(?P<year>[12]\d)(?P<month>\d\d)(?P<day>\d\d)(?=[-_]\d{6}(?!\d))",  # Dash cameras.
)
_TIMES = (
    r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?:\.?(?P<milli>\d{3}))?",
    r"(?P<hour>\d\d?)[-_.:h 时時](?P<minute>\d\d)[-_.:m 分](?P<second>\d\d)"
    r"(?:\.(?P<milli>\d{3}))?s?",
    r"(?P<hour>\d\d?)[-_.:h](?P<minute>\d\d)(?![-_.:]\d\d(?!\d))",
    r"(?!000[1-9]|00\d[1-46-9])(?P<hour>\d\d)(?P<minute>\d\d)",  # "0007" is a file's number.
)
_BETWEEN = r"(?P<joint>[-_ ,.t@]{0,3}| at | um | à | a las )"
_AFTER = (
    r"(?![\dx]|p(?!\.?m))(?:[-_\s]?(?P<half>[ap])\.?m(?![a-z]))?"
    r"(?:[-_ ]?(?P<utc>z|utc|gmt)(?![a-z]))?"
    r"(?:(?P<sign>[-+])(?P<hours>0?\d|1[0-4])(?:[-_:]?(?P<minutes>00|30|45))?(?!\d))?"
)
_UNIX = r"(?<![a-z\d])(1[3-9]\d{8})(?:\.?(\d{3})\d{0,6})?(?![a-z\d])"
"""From 2011 to 2033, in seconds or finer."""
_DATED_FOLDER = rf"/{_YEAR}[-_/]?(?P<month>\d\d)[-_/]?(?P<day>\d\d)/"


def time_in_path(path: Path | None, sequence: str) -> datetime | None:
    """In the file's name or the sequence's; or a time in the name, and its date in a folder's."""
    name = sequence if path is None else path.name
    if found := time_in_name(name) or time_in_name(sequence):
        return found
    folders = "/".join(path.parts[-6:-1]) if path else ""
    dates = [*re.finditer(_DATED_FOLDER, f"/{folders}/")]
    if dates and re.match(r"(?!0000(?!00))\d{6}(?!\d)|\d\d[-_.:]\d\d[-_.:]\d\d", name):
        return time_in_name("{year}{month}{day}_".format(**dates[-1].groupdict()) + name)
    return None


def time_in_name(name: str) -> datetime | None:
    """The first date and time in a name. It has a time zone if the name gives one.

    >>> print(time_in_name("ch01_20260501140000_20260501141500"))
    2026-05-01 14:00:00
    """
    name = name.lower()
    if sum(map(str.isdigit, name)) < 9:
        return None
    matches = (found for pattern in _patterns() for found in pattern.finditer(name))
    for found in sorted(matches, key=re.Match.start):
        with suppress(ValueError):
            moment = _moment(found.groupdict())
            return moment.replace(tzinfo=UTC) if name.startswith("pxl_") else moment  # A Pixel.
    if unix := re.search(_UNIX, name):
        return datetime.fromtimestamp(float(f"{unix[1]}.{unix[2] or 0}"), UTC)
    return None


@cache
def _patterns() -> list[re.Pattern[str]]:
    return [
        re.compile(rf"(?<!\d){date}{_BETWEEN}{time}{_AFTER}") for date in _DATES for time in _TIMES
    ]


def _moment(parts: dict[str, str]) -> datetime:
    year, day, hour, minute, second, milli = (
        int(parts.get(key) or 0) for key in ("year", "day", "hour", "minute", "second", "milli")
    )
    named = parts["month"] in _MONTHS
    month = _MONTHS.split().index(parts["month"]) + 1 if named else int(parts["month"])
    if parts.get("either") and month > 12:
        day, month = month, day
    elif parts.get("either") in ("-", "_") and day <= 12 and day != month:
        raise ValueError("Either may be the month. Only dates with dots always begin with the day.")
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    zone = UTC if parts["utc"] else None
    # After a plain time, "-0500" is more often the file's end or its number.
    is_iso = parts["joint"] == "t" and parts["minutes"]
    if parts["sign"] and (zone or is_iso or (parts["sign"] == "+" and len(parts["hours"]) == 2)):
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
        zone = timezone(offset if parts["sign"] == "+" else -offset)
    year += 2000 * (year < 100)
    if year not in YEARS:
        raise ValueError(year)
    return datetime(year, month, day, hour, minute, second, 1000 * milli, zone)
