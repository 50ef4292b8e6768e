"""`rmot train refit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rmot_cli.options import Force, Out


def train_refit(
    datasets: Annotated[list[Path], Argument(help="True boxes, as `rmot evaluate` reads them.")],
    tracks: Annotated[
        list[Path], Option(help="Your detector's tracks of a training video, or a folder of runs.")
    ],
    output: Out,
    force: Force = False,
) -> None:
    """Learn how a dataset draws its boxes, for `rmot track --refit FILE`."""
    from schemas.overrides import overrides
    from stages.train.tracker.refit import train_refit

    with overrides(force=force):
        train_refit(datasets, tracks, output)
