import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rmot_cli.options import FirstFrame, Force, Fps
from schemas.errors import UsageError


def import_(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Files, or folders of them.")],
    format: Annotated[str, Option("--format", help="mot, kitti, coco, xyxy, yolo or refer-kitti.")],
    kind: Annotated[str, Option("--as", help="detections, tracks or scores.")],
    output: Annotated[
        Path, Option("--output", "-o", help="A .parquet file, or a folder for several videos.")
    ],
    video: Annotated[Path | None, Option(help="The video or frames that the boxes are in.")] = None,
    fps: Fps = None,
    size: Annotated[str | None, Option(metavar="WxH", help="The frames' size in pixels.")] = None,
    label: Annotated[
        list[str] | None, Option(help="The name of unnamed boxes. Give one, or one for each file.")
    ] = None,
    names: Annotated[
        str | None,
        Option(metavar="FILE|coco", help="The names of numbered classes: a line each, or YAML."),
    ] = None,
    first_frame: FirstFrame = None,
    sequence: Annotated[str | None, Option(help="The video's name in its dataset.")] = None,
    force: Force = False,
) -> None:
    """Bring in other programs' detections, tracks or answers to sentences."""
    from schemas.overrides import overrides
    from stages.importing import ImportSettings, import_boxes

    labels = tuple(label or ())
    settings = ImportSettings(
        format.lower(), kind, video, fps, _size(size), labels, first_frame, sequence, names
    )
    with overrides(force=force):
        import_boxes(paths, output, settings)


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)):
        raise UsageError(f"--size is {text}. Give the width and height, as in 1920x1080.")
    return int(match[1]), int(match[2])
