from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rmot_cli.options import Force, MovedVideo, seconds
from schemas.errors import RmotError
from schemas.overrides import overrides


def count(
    artifact: Annotated[Path, Argument(help="Tracks, or scores to count by sentence.")],
    lines: Annotated[
        list[str], Option("--line", help="NAME=X1,Y1,X2,Y2, in pixels. Repeat for more.")
    ],
    per: Annotated[str | None, Option(help="Count in intervals, such as 30s, 15m or 1h.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the table, as .parquet or .csv.")
    ] = None,
    video: MovedVideo = None,
    force: Force = False,
) -> None:
    """Count the objects that cross lines, and draw the lines on a frame."""
    from rmot_cli.terminal import print_table, say
    from stages.count import CountSettings, Line, count, draw, tally

    settings = CountSettings(tuple(map(Line.parse, lines)), seconds("--per", per))
    picture = (output or artifact).with_name(f"{(output or artifact).stem}.lines.png")
    with overrides(force=force, video=video):
        rows = (row.values() for row in tally(artifact, settings).to_pylist())
        if output:
            count(artifact, output, settings)
        print_table(["line", "sentence", "from", "to", "direction", "count"], rows)
        try:
            say(f"The lines are drawn in {draw(artifact, picture, settings)}.")
        except (RmotError, PermissionError) as error:  # The counts stand without the picture.
            say(f"The lines are not drawn. {error}")
