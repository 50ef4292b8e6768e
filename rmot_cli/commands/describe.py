"""`rmot describe`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from rmot_cli.options import Device, Force, MovedVideo, Out
from schemas.overrides import overrides


def describe(
    tracks: Annotated[Path, Argument(help="What `rmot track` or `rmot import` wrote.")],
    output: Out,
    video: MovedVideo = None,
    device: Device = None,
    force: Force = False,
) -> None:
    """Write down what each track looks like and how it moves, so that sentences need no video."""
    from stages.describe import describe

    with overrides(force=force, video=video, device=device):
        describe(tracks, output)
