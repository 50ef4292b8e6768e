"""`rmot detect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rmot_cli import options


def detect(
    video: Annotated[Path, Argument(help="A video file or a folder of frames.")],
    output: options.Out,
    classes: options.Classes = None,
    model: options.DetectorName = None,
    threshold: Annotated[float | None, Option(help="The lowest score to keep.")] = None,
    key_interval: options.KeyInterval = None,
    start: options.Start = None,
    end: options.End = None,
    every: options.Every = None,
    fps: options.Fps = None,
    first_frame: options.FirstFrame = None,
    device: options.Device = None,
    force: options.Force = False,
) -> None:
    """Find every object in every frame."""
    from schemas.overrides import overrides
    from stages.detect import DetectSettings, detect

    typed = options.given(
        classes=options.split_names(classes),
        model=model,
        threshold=threshold,
        key_interval=key_interval,
        start=options.seconds("--start", start),
        end=options.seconds("--end", end),
        every=every,
        fps=fps,
        first_frame=first_frame,
    )
    with overrides(force=force, device=device):
        detect(video, output, DetectSettings(**typed))
