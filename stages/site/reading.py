"""Reading `site.toml`. A mistake gets one line, with its key and the fix."""

import re
import tomllib
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from schemas import limits
from schemas.errors import RmotError
from stages.common.text import read_text
from stages.site.ground import Ground, Points
from stages.site.lines import Line
from stages.site.model import Site, Zone

_TABLES = ("zones", "lines", "ground", "ignore")
_VALUES = (
    *("start", "north", "size", "camera", "timezone", "clock_offset", "fixed"),
    *("scale", "anchor", "individuals"),
)
_UNITS = {"d": 86_400, "h": 3600, "min": 60, "m": 60, "s": 1}
_NORTH = {"up": 0.0, "right": 90.0, "down": 180.0, "left": 270.0}
_MOST_INDIVIDUALS = 1000
_LARGEST = 1e8
"""No coordinate is larger, in pixels or in a map's metres."""
_LONGEST_OFFSET = 1.9e9
"""Seconds: 60 years, for a recorder whose clock was never set."""


class _Mistake(Exception):
    pass


def read_site(path: Path) -> Site:
    if path.is_file() and path.stat().st_size > limits.SITE_BYTES:
        raise RmotError(f"{path} is too large for a site. Give the file that `rmot site` saves.")
    text = read_text(path)
    try:
        return parse_site(tomllib.loads(text), path)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.strip().split("\n")[-1]
        raise RmotError(
            f"{path}: `{line.strip()[:60]}` is not TOML: {error}. Close each bracket, give each "
            'name once, and put words in straight quotes, as in "loading bay" or north = "up".'
        ) from error


def parse_site(tables: dict[str, Any], path: Path | None) -> Site:
    try:
        _check_keys(tables, _VALUES + _TABLES, "")
        zones, lines, ground, ignore = (_table(tables, key) for key in _TABLES)
        _check_names([*zones, *lines])
        if len(ignore) > limits.SITE_PLACES:
            raise _Mistake(f"[ignore] has over {limits.SITE_PLACES} regions. Keep fewer.")
        scale = _scale(tables["scale"], ground) if "scale" in tables else None
        site = Site(
            _start(tables["start"]) if "start" in tables else None,
            _north(tables["north"]) if "north" in tables else None,
            tuple(_zone(*entry) for entry in zones.items()),
            tuple(_line(*entry) for entry in lines.items()),
            Ground.of_scale(scale) if scale else _ground(ground) if ground else None,
            _size(tables["size"]) if "size" in tables else None,
            _camera(tables.get("camera", {})),
            _timezone(tables["timezone"]) if "timezone" in tables else None,
            _offset(tables["clock_offset"]) if "clock_offset" in tables else None,
            _fixed(tables["fixed"]) if "fixed" in tables else None,
            tuple(_zone(*entry, "ignore") for entry in ignore.items()),
            scale,
            _anchor(tables["anchor"]) if "anchor" in tables else None,
            _individuals(tables["individuals"]) if "individuals" in tables else None,
            path=path and path.absolute(),
        )
    except _Mistake as mistake:
        raise RmotError(f"{path}: {mistake}") from None
    if site.size:
        site.check_frame(*site.size)
    return site


def _check_keys(table: dict[str, Any], known: Collection[str], prefix: str) -> None:
    for key in (key for key in table if key not in known):
        meant = get_close_matches(key.lower(), known, 1)
        fix = f"Write `{meant[0]}`." if meant else f"The keys are {', '.join(known)}."
        raise _Mistake(f"`{prefix}{key}` is not a key of a site. {fix}")


def _table(tables: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := tables.get(key, {}), dict):
        raise _Mistake(f"`{key}` is not a table. Write [{key}], then a line for each entry.")
    for stray in (name for name in _VALUES if not isinstance(table.get(name, []), list)):
        raise _Mistake(f"`{stray}` is inside [{key}]. Move it to the top of the file.")
    return table


def name_key(name: str) -> str:
    """Names with one key are the same to a sentence."""
    return " ".join(name.casefold().replace("_", " ").split())


def _check_names(names: list[str]) -> None:
    if len(names) > limits.SITE_PLACES:
        raise _Mistake(f"there are over {limits.SITE_PLACES} zones and lines. Keep fewer.")
    seen = set()
    for name in names:
        if not name.strip():
            raise _Mistake("a key under [zones] or [lines] is blank. Give it a name.")
        if (key := name_key(name)) in seen:
            raise _Mistake(f'"{name}" names two zones or lines. Give each its own name.')
        seen.add(key)


def _start(value: Any) -> str:
    with suppress(ValueError):
        if ":" in str(value) and 1900 < (moment := datetime.fromisoformat(str(value))).year < 2200:
            return moment.isoformat()
    raise _Mistake("`start` is not a date and a time. Write it as in start = 2026-05-01T14:00:00")


def _north(value: Any) -> float:
    if isinstance(value, str) and value.lower() in _NORTH:
        return _NORTH[value.lower()]
    if _is_number(value):
        return float(value % 360)
    raise _Mistake('`north` is no direction. Give "up", "down", "left", "right", or degrees.')


def _size(value: Any) -> tuple[int, int]:
    match value:
        case [int(width), int(height)] if 1 < min(width, height) <= max(width, height) < _LARGEST:
            return width, height
    raise _Mistake("`size` is not a width and a height. Write it as in size = [1920, 1080]")


def _camera(value: Any) -> tuple[tuple[str, str], ...]:
    cameras = {str(value): "*"} if type(value) in (str, int) else value
    if isinstance(cameras, dict) and all(
        name.strip() and isinstance(pattern, str) and Path(pattern).name
        for name, pattern in cameras.items()
    ):
        return tuple(cameras.items())
    raise _Mistake(
        '`camera` is no name. Write camera = "gate", or camera = { gate = "1_*", yard = "2_*" }'
    )


def _timezone(value: Any) -> str:
    name = str(value).strip()
    if offset := re.fullmatch(r"(?:UTC|GMT)? ?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?", name):
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name).key
    known = {zone.lower(): zone for zone in sorted(available_timezones())}
    known |= {zone.rpartition("/")[2]: known[zone] for zone in known}
    meant = [
        known[zone] for zone in get_close_matches(name.lower(), known, 1, 0.8) if "/" in known[zone]
    ]
    example = meant[0] if meant else "Europe/Berlin"
    raise _Mistake(f'`timezone` is not known. Give one like "{example}", or "+01:00".')


def _offset(value: Any) -> float:
    """Seconds, from a number, "-1h 30m", "+00:01:30", or "+01:00" for an hour."""
    if type(value) in (int, float) and abs(value) < _LONGEST_OFFSET:
        return float(value)
    text, units = str(value).replace(" ", "").replace("−", "-"), "|".join(_UNITS)
    sign, part = -1 if text[:1] == "-" else 1, rf"(\d{{1,5}}(?:\.\d+)?)({units})"
    if re.fullmatch(r"[-+]?\d\d?:[0-5]\d:[0-5]\d(\.\d+)?|[-+]\d\d:[0-5]\d", text):
        fields = zip(text.lstrip("-+").split(":"), (3600, 60, 1), strict=False)
        return sign * sum(float(field) * unit for field, unit in fields)
    if re.fullmatch(rf"[-+]?(?:{part}){{1,4}}", text):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(part, text))
        if seconds < _LONGEST_OFFSET:
            return sign * seconds
    raise _Mistake(
        '`clock_offset` is no length of time. Give seconds to add, or one like "-1h 5m".'
    )


def _fixed(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    raise _Mistake("`fixed` is not true or false. Write fixed = true")


def _scale(value: Any, ground: dict[str, Any]) -> float:
    if ground:
        raise _Mistake("`scale` and [ground] both give the metres. Keep one of them.")
    if _is_number(value) and value >= 1:
        return float(value)
    raise _Mistake("`scale` is how many pixels make a metre. Write it as in scale = 1250")


def _anchor(value: Any) -> Literal["feet", "centre"]:
    if (word := str(value).lower()) in ("feet", "centre", "center"):
        return "feet" if word == "feet" else "centre"
    raise _Mistake('`anchor` is no part of a box. Give "feet", or "centre" for a view from above.')


def _individuals(value: Any) -> int:
    if type(value) is int and 1 <= value <= _MOST_INDIVIDUALS:
        return value
    raise _Mistake(f"`individuals` is not 1 to {_MOST_INDIVIDUALS}. Write it as in individuals = 2")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _LARGEST


def _points(key: str, value: Any, least: int, most: int = limits.SITE_POINTS) -> Points:
    if not isinstance(value, list) or not all(
        isinstance(point, list) and len(point) == 2 and all(map(_is_number, point))
        for point in value
    ):
        raise _Mistake(f"{key} is not a list of points. Write it as in [[40, 300], [260, 300]].")
    if not least <= len(value) <= most:
        wanted = least if least == most else f"{least} to {most}"
        raise _Mistake(f"{key} has {len(value)} point(s). Give {wanted}.")
    if key != "ground.metres" and np.abs(value).max() <= 1:
        raise _Mistake(f"{key} lies in one pixel. Give pixels, not fractions of the frame.")
    return tuple((float(x), float(y)) for x, y in value)


def _zone(name: str, value: Any, table: str = "zones") -> Zone:
    corners = _points(key := f'{table}."{name}"', value, 3)
    starts = np.array(corners) @ (1, 1j)
    edges = np.roll(starts, -1) - starts
    # For each edge, on which side of it every corner is. Edges cross if each parts the other's.
    sides = np.sign((edges[:, None].conj() * (starts - starts[:, None])).imag.round(6))
    parts = sides * np.roll(sides, -1, 1) < 0
    if (parts & parts.T).any():
        raise _Mistake(f"{key} has edges that cross. List its corners in order around it.")
    if not sides.any():
        raise _Mistake(f"{key} has no area. Give corners that are not in a line.")
    return Zone(name, corners)


def _line(name: str, value: Any) -> Line:
    first, last = _points(key := f'lines."{name}"', value, 2, 2)
    if first == last:
        raise _Mistake(f"{key} has no length. Give two different points.")
    return Line(name, *first, *last)


def _ground(table: dict[str, Any]) -> Ground:
    _check_keys(table, keys := ("pixels", "metres"), "ground.")
    pixels, metres = (_points(f"ground.{key}", table.get(key, []), 4) for key in keys)
    if len(pixels) != len(metres):
        raise _Mistake(
            f"ground.pixels has {len(pixels)} points, and ground.metres {len(metres)}. "
            "List the same points in each."
        )
    if fault := (ground := Ground(pixels, metres)).fault():
        raise _Mistake(f"[ground] {fault}")
    return ground
