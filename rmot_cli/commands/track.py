"""`rmot track`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rmot_cli.options import Device, Force, MovedVideo, Out


def track(
    boxes: Annotated[Path, Argument(help="Detections, masks or lifted boxes.")],
    output: Out,
    tracker: Annotated[
        str | None,
        Option(
            help="offline (the default), neuralsort, bytetrack, ocsort or deepsort. For lifted "
            "boxes also lasting (their default) or ego3dt."
        ),
    ] = None,
    kalman: Annotated[
        str | None,
        Option("--filter", help="vanilla, neural, or a file from `rmot train kalman`."),
    ] = None,
    buffer: Annotated[
        float | None, Option(help="Seconds that an object may go unseen and keep its id.")
    ] = None,
    camera_motion: Annotated[
        bool, Option(help="Take out the camera's own motion, and end tracks at cuts.")
    ] = True,
    interpolation: Annotated[bool | None, Option(help="Fill the gaps in tracks.")] = None,
    appearance: Annotated[
        bool | None, Option(help="Compare how boxes look (deepsort, neuralsort).")
    ] = None,
    exit_decision: Annotated[
        bool | None, Option(help="End a lost track when it leaves the picture (online trackers).")
    ] = None,
    velocity_cost: Annotated[
        bool | None, Option(help="Prefer boxes in a track's direction (online trackers).")
    ] = None,
    refit: Annotated[
        Path | None,
        Option(help="Redraw the boxes as a dataset does: a file from `rmot train refit`."),
    ] = None,
    video: MovedVideo = None,
    device: Device = None,
    force: Force = False,
) -> None:
    """Link boxes into tracks, and give each track one name."""
    from schemas.overrides import overrides
    from stages.track import TrackSettings, track

    settings = TrackSettings(
        tracker=tracker,
        filter=kalman,
        buffer=buffer,
        camera_motion=camera_motion,
        appearance=appearance,
        exit_decision=exit_decision,
        velocity_cost=velocity_cost,
        interpolation=interpolation,
        refit=refit,
    )
    with overrides(force=force, video=video, device=device):
        track(boxes, output, settings)
