"""Options that several commands share. One that is not typed is None: the stage has defaults."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from schemas import overrides
from schemas.errors import UsageError

Out = Annotated[Path, Option("--output", "-o", help="The file to write.", show_default=False)]
TableOut = Annotated[
    Path | None, Option("--output", "-o", help="Also write the table, as .parquet or .csv.")
]
RunsOut = Annotated[
    Path | None, Option("--output", "-o", help="The folder to write. Default: runs.")
]
Render = Annotated[bool | None, Option(help="Draw the video and the contact sheet. Default: draw.")]
Footage = Annotated[Path, Argument(help="A video file, or a folder of frames.")]
Runs = Annotated[Path, Argument(help="A folder that `rmot run` has written.")]
Surveyed = Annotated[
    Path, Argument(metavar="ARTIFACT|RUNS", help="Tracks, scores, or a folder of runs.")
]
Datasets = Annotated[list[Path], Argument(help="Datasets, as `rmot evaluate --truth` reads them.")]
Force = Annotated[bool, Option("--force", help="Replace a file that rmot did not write.")]
Device = Annotated[
    overrides.Device | None,
    Option(help="Where models run. Default: a GPU if one works, else the CPU."),
]
MovedVideo = Annotated[Path | None, Option(help="Where the video is, if it has moved.")]
Queries = Annotated[list[str] | None, Option("--query", "-q", help="A sentence. Repeat for more.")]
Asked = Annotated[
    list[str] | None,
    Option("--query", "-q", help="A sentence that has been asked. Repeat for more."),
]
QueriesFile = Annotated[
    Path | None, Option(help="A file with a sentence on each line, or a .json file of readings.")
]
Explain = Annotated[bool, Option("--explain", help="Show each part of a sentence with its scores.")]
Fps = Annotated[float | None, Option(help="Frames a second, if the source does not say.")]
FirstFrame = Annotated[int | None, Option(help="The number that the source gives its first frame.")]
Classes = Annotated[str | None, Option(help='Find only these kinds of thing, as in "car,person".')]
Detector = Annotated[
    str | None, Option(help="The detector: a hub name, a folder, YOLO weights or a plug-in.")
]
ScoreTable = Annotated[Path | None, Option(help="What `rmot train scores` wrote for the detector.")]
Embedder = Annotated[
    str | None,
    Option(help="The model that compares pictures with words: a hub name, a folder or a plug-in."),
]
Verifier = Annotated[
    str | None,
    Option(
        help="What gives second opinions, in place of BLIP: a vision-language model's hub name or "
        "folder, a plug-in, or the URL of an OpenAI-compatible server, which is sent pictures."
    ),
]
Parser = Annotated[
    str | None, Option(help="A plug-in that reads sentences, in place of rmot's own.")
]
Tracker = Annotated[
    str | None,
    Option(
        help="The tracker: offline (the default), neuralsort, bytetrack, ocsort or deepsort. For "
        "lifted boxes also lasting (their default) or ego3dt."
    ),
]
KeyInterval = Annotated[
    float | None, Option(help="Seconds between the frames that the detector sees; 0 for all.")
]
Start = Annotated[
    str | None, Option(metavar="TIME", help="Begin this far into the video, as in 90 or 1:30.")
]
End = Annotated[
    str | None, Option(metavar="TIME", help="Stop this far into the video, as in 90 or 1:30.")
]
Every = Annotated[int | None, Option(metavar="N", help="Take only one frame in every N.")]
Site = Annotated[
    Path | None,
    Option(help="A site.toml. Default: the video's last, or the one that lies with it."),
]
ClipSeconds = Annotated[
    str | None,
    Option("--clip-length", metavar="TIME", help="Cut each match's clip after this long."),
]
Blur = Annotated[
    Literal["others", "people"] | None,
    Option(help="Hide every person but the matches (others), or every person (people)."),
]
Intrinsics = Annotated[
    str | None,
    Option(help="The lens: a file, fx,fy,cx,cy, or a COLMAP model such as RADIAL,f,cx,cy,k1,k2."),
]
Poses = Annotated[
    Path | None,
    Option(
        help="The camera's path: a TUM trajectory, a TUM or 7-Scenes folder, or a COLMAP model."
    ),
]
Depth = Annotated[Path | None, Option(help="A folder of depth maps, named by time or by frame.")]
Length = Annotated[
    str | None,
    Option(metavar="FRAME,X1,Y1,X2,Y2,METRES", help="A known length, to make the units metres."),
]


def keywords(arguments: dict[str, Any], *left_out: str) -> dict[str, Any]:
    """A command's arguments for its function in `rmot`. `-q` and `--queries` become one list."""
    given = {k: v for k, v in arguments.items() if v is not None and k not in (*left_out, "query")}
    return given | (
        {"queries": [arguments["query"], arguments["queries"]]} if "query" in arguments else {}
    )


def check_explain(explain: bool, trained: str | None) -> None:
    if explain and trained:
        raise UsageError("A trained referrer has no parts to explain. Leave out one of the two.")
