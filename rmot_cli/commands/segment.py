from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rmot_cli.options import Device, Force, MovedVideo, Out, given
from schemas.overrides import overrides


def segment(
    artifact: Annotated[Path, Argument(help="Detections, tracks or scores.")],
    output: Out,
    model: Annotated[
        str | None, Option(help="A transformers SAM, or a segment-anything checkpoint file.")
    ] = None,
    side: Annotated[
        int | None, Option(help="The longer side that SAM sees, in pixels. 1024 is its own.")
    ] = None,
    key_interval: Annotated[
        float | None, Option(help="The most seconds between encoded frames. 0 encodes them all.")
    ] = None,
    video: MovedVideo = None,
    device: Device = None,
    force: Force = False,
) -> None:
    """Add a mask to every box with SAM, or to the matches of scores."""
    from stages.segment import SegmentSettings, segment

    settings = SegmentSettings(**given(model=model, side=side, key_interval=key_interval))
    with overrides(force=force, video=video, device=device):
        segment(artifact, output, settings)
