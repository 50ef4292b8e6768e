"""`rmot train refer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rmot_cli.options import Device, Force, Out
from schemas.overrides import overrides

_DESIGNS = (
    "iKUN's cascade-attention (the default), cross-correlation, text-first-modulation or "
    "baseline; or attributes, which also reads place and motion, and scores best."
)
_TRACKS = "A tracker's output on training videos, or a folder of runs, to learn from as well."


def train_refer(
    datasets: Annotated[list[Path], Argument(help="Any that `rmot evaluate --truth` reads.")],
    output: Out,
    design: Annotated[str | None, Option(help=_DESIGNS)] = None,
    backbone: Annotated[
        str | None, Option(help="iKUN's CLIP-like model, by name or folder. Default: SigLIP.")
    ] = None,
    crop: Annotated[int | None, Option(help="The side of iKUN's crops. Default: 96.")] = None,
    recipe: Annotated[
        str | None,
        Option(help="iKUN's sizes and training: cpu (the default), or paper, for a GPU."),
    ] = None,
    tracks: Annotated[list[Path] | None, Option(help=_TRACKS)] = None,
    init: Annotated[str | None, Option(help="A checkpoint to fine-tune, or kitti.")] = None,
    epochs: Annotated[
        int | None, Option(help="Default: by cross-validation for iKUN, and else 10.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same weights.")] = 0,
    device: Device = None,
    force: Force = False,
) -> None:
    """Train a referrer for `rmot refer --model`. A run that was stopped goes on where it was."""
    from stages.train.referrer import TrainSettings, train

    settings = TrainSettings(
        design, backbone, crop, epochs, seed, init, tuple(tracks or ()), recipe
    )
    with overrides(force=force, device=device):
        train(datasets, output, settings)
