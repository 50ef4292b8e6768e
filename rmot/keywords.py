"""From the keywords that people type, in Python or on the command line, to a stage's settings."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import MISSING, fields
from functools import partial
from pathlib import Path
from string import ascii_lowercase
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from schemas.errors import UsageError
from schemas.overrides import Device, current, overrides

T = TypeVar("T")
PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

_TIMES = {
    "start": "--start",
    "end": "--end",
    "per": "--per",
    "at": "--at",
    "interval": "--interval",
    "segment": "--segment",
    "clip_seconds": "--clip-length",
}
"""The settings in seconds that may be given as text, with their options' names."""
_NUMBERS = {"length": "FRAME,X1,Y1,X2,Y2,METRES", "box": "X1,Y1,X2,Y2", "point": "X,Y"}
"""The settings that may be given as numbers with commas between."""
_OF_TRACKS = {
    "yes": ("", "3"),
    "no": ("", "3"),
    "drop": ("", "3"),
    "merge": (",", "3,7"),
    "split": ("@", "3@1:30"),
    "label": ("=", "3=van"),
}
"""The settings of `correct` that begin with a track's id: what follows that, and an example."""
_SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else [*map(Path, given)]


def overridden(keywords: dict[str, Any]) -> AbstractContextManager[None]:
    """Take `force`, `video` and `device` out of some keywords, and apply them."""
    force, video, device = (keywords.pop(n, None) or vars(current())[n] for n in vars(current()))
    if device not in (None, *get_args(Device)):
        raise UsageError(f"device is {device}. Give one of {', '.join(get_args(Device))}.")
    return overrides(force=force, video=video and Path(video), device=device)


def taken(kind: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    """Take those that a settings class has out of some keywords."""
    return {
        field.name: keywords.pop(field.name) for field in fields(kind) if field.name in keywords
    }


def settings_of(kind: type[T], keywords: Mapping[str, Any]) -> T:
    """A keyword that is None keeps the setting's default."""
    own = fields(kind)  # type: ignore[arg-type]
    hints = {field.name: field.type for field in own}
    given = {name: value for name, value in keywords.items() if value is not None}
    for name in sorted(given.keys() - hints.keys()):
        raise UsageError(f"`{name}` is not a setting here. They are: {', '.join(hints) or 'none'}.")
    for field in own:
        if field.default is field.default_factory is MISSING and field.name not in given:
            raise UsageError(f"`{field.name}` is needed. Give it as a keyword.")
    return kind(**{name: _converted(name, hints[name], value) for name, value in given.items()})


def _converted(name: str, hint: Any, value: Any) -> Any:
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    if name == "queries":
        return queries_of(value)
    if name in _OF_TRACKS and str not in options:
        return _of_tracks(name, value)
    if isinstance(value, os.PathLike) and str in options and Path not in options:
        value = os.fspath(value)
    if name == "site" and isinstance(value, str | os.PathLike):
        from stages.site import read_site

        return read_site(Path(value))
    if isinstance(value, str) and (parsed := _parsed(name, value, options)) is not None:
        return parsed
    if Path in options and not (str in options and isinstance(value, str)):
        return Path(value)
    if listed := next((each for each in options if get_origin(each) is tuple), None):
        items = [value] if isinstance(value, str | os.PathLike) else value
        return tuple(_converted(f"{name}[]", get_args(listed)[0], item) for item in items)
    return float(value) if float in options and isinstance(value, int) else value


def _of_tracks(name: str, value: Any) -> Any:
    mark, example = _OF_TRACKS[name]
    try:
        if not mark:
            many = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            return int(str(value)) if name == "drop" else tuple(int(str(each)) for each in many)
        (pair,) = value.items() if isinstance(value, Mapping) else [value]
        track, other = map(str, pair.split(mark, 1) if isinstance(pair, str) else pair)
        read = {"merge": int, "split": partial(seconds, "--split"), "label": str.strip}
        return int(track), read[name](other)  # type: ignore[operator]
    except (ValueError, TypeError):
        raise UsageError(f"--{name} is {value}. Give it as in --{name} {example}.") from None


def _parsed(name: str, text: str, options: tuple[Any, ...]) -> Any:
    """Text in an option's own notation; None if this setting has none."""
    if name in _TIMES and float in options:
        return seconds(_TIMES[name], text)
    if name == "disk":
        if not (size := re.fullmatch(r"(\d+\.?\d*) ?([kmgt]?)(i?)b?", text.strip().lower())):
            raise UsageError(f"--disk is {text}. Give a size like 500MB or 20GB.")
        return int(float(size[1]) * (1024 if size[3] else 1000) ** " kmgt".index(size[2] or " "))
    if name == "classes":
        return tuple(filter(None, map(str.strip, text.split(","))))
    if name == "lines[]":
        return options[0].parse(text)
    if name == "intrinsics":  # Numbers stay text. Anything else names a file.
        is_numbers = len(text.replace(",", " ").split()) > 3 and text.strip()[-1].isdigit()
        return text if is_numbers else Path(text)
    if name == "size":
        if not (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)):
            raise UsageError(f"--size is {text}. Give the width and height, as in 1920x1080.")
        return int(match[1]), int(match[2])
    if name in _NUMBERS:
        try:
            return tuple(map(float, text.split(",")))
        except ValueError:
            raise UsageError(f"--{name} is {text}. Give {_NUMBERS[name]}.") from None
    return text.lower() if name == "format" else None


def queries_of(given: Any) -> tuple[Any, ...]:
    """One or many: a string is a sentence, a dictionary a reading, and a `Path` a file of them."""
    from stages.language.parsers import Query, read_queries

    if isinstance(given, os.PathLike):
        return tuple(read_queries(Path(given)))
    if isinstance(given, Mapping):
        return (Query.from_json(dict(given)),)
    if isinstance(given, str | Query):
        return (given,)
    if isinstance(given, bytes) or not isinstance(given, Iterable):
        raise UsageError(f"{given!r} is not a sentence. Give text, or a list of texts.")
    return tuple(query for each in given if each is not None for query in queries_of(each))


def seconds(option: str, text: str) -> float:
    """
    >>> [seconds("--end", text) for text in ("90", "1:30", "1:00:02.5", "15m", "1.5 h")]
    [90.0, 90.0, 3602.5, 900.0, 5400.0]
    """
    if re.fullmatch(r"\d+(:[0-5]\d){1,2}(\.\d+)?", typed := text.strip().lower()):
        return sum(float(part) * 60**place for place, part in enumerate(typed.split(":")[::-1]))
    number, unit = typed.rstrip(ascii_lowercase), typed[len(typed.rstrip(ascii_lowercase)) :]
    try:
        return float(typed) if unit not in _SECONDS else float(number) * _SECONDS[unit]
    except ValueError:
        raise UsageError(
            f'{option} "{text}" is not a length of time. Give one like 90, 1:30, 15m or 1h.'
        ) from None
