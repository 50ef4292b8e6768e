"""`rmot train kalman`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rmot_cli.options import Force, Fps, Out, given


def train_kalman(
    datasets: Annotated[list[Path], Argument(help="True tracks, as `rmot evaluate` reads them.")],
    output: Out,
    epochs: Annotated[int | None, Option(help="Passes over the tracks; 10 by default.")] = None,
    fps: Fps = None,
    force: Force = False,
) -> None:
    """Train a neural Kalman filter, for `rmot track --filter FILE`."""
    from schemas.overrides import overrides
    from stages.train.tracker.kalman import KalmanSettings, train_kalman

    with overrides(force=force):
        train_kalman(datasets, output, KalmanSettings(**given(epochs=epochs, fps=fps)))
