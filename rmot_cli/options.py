"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from schemas import overrides
from schemas.errors import UsageError

Out = Annotated[Path, Option("--output", "-o", help="The file to write.", show_default=False)]
Force = Annotated[bool, Option("--force", help="Replace a file that rmot did not write.")]
Device = Annotated[
    overrides.Device | None,
    Option("--device", help="Where models run. Default: a GPU if one works, else the CPU."),
]
MovedVideo = Annotated[Path | None, Option("--video", help="Where the video is, if it has moved.")]
Queries = Annotated[list[str] | None, Option("--query", "-q", help="A sentence. Repeat for more.")]
QueriesFile = Annotated[
    Path | None, Option("--queries", help="A file with a sentence on each line.")
]
Explain = Annotated[bool, Option("--explain", help="Show each part of a sentence with its scores.")]
Fps = Annotated[float | None, Option("--fps", help="Frames a second, if the source does not say.")]
FirstFrame = Annotated[
    int | None, Option("--first-frame", help="The number that the source gives its first frame.")
]
Classes = Annotated[
    str | None, Option("--classes", help='Keep only these kinds of thing, as in "car,person".')
]
DetectorName = Annotated[
    str | None,
    Option("--model", help="The detector: a hub name, a folder, YOLO weights or siglip-boxes."),
]
KeyInterval = Annotated[
    float | None,
    Option("--key-interval", help="Seconds between frames that the detector sees; 0 for all."),
]
Start = Annotated[float | None, Option("--start", help="Begin at this many seconds.")]
End = Annotated[float | None, Option("--end", help="Stop at this many seconds.")]
Every = Annotated[int | None, Option("--every", help="Take only one frame in this many.")]


def check_explain(explain: bool, trained: str | None) -> None:
    if explain and trained:
        raise UsageError("A trained referrer has no parts to explain. Leave out one of the two.")


def given(**options: Any) -> dict[str, Any]:
    """The options that were typed. The rest keep the defaults of the stage's settings."""
    return {name: value for name, value in options.items() if value is not None}


def split_names(text: str | None) -> tuple[str, ...] | None:
    """The names in a comma-separated option."""
    return None if text is None else tuple(filter(None, map(str.strip, text.split(","))))
