from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rmot_cli.options import Device, Force, MovedVideo, Out, given
from schemas.errors import UsageError

Intrinsics = Annotated[
    str | None,
    Option(
        help="A file, fx,fy,cx,cy, or a COLMAP model such as OPENCV_FISHEYE,fx,fy,cx,cy,k1..k4."
    ),
]
Poses = Annotated[
    Path | None, Option(help="A TUM trajectory, a TUM or 7-Scenes folder, or a COLMAP model.")
]
Depth = Annotated[Path | None, Option(help="A folder of depth maps, named by time or by frame.")]
Length = Annotated[
    str | None,
    Option(metavar="FRAME,X1,Y1,X2,Y2,METRES", help="A known length, to make the units metres."),
]


def lift(
    boxes: Annotated[Path, Argument(help="Masks or detections.", show_default=False)],
    output: Out,
    intrinsics: Intrinsics = None,
    poses: Poses = None,
    depth: Depth = None,
    depth_scale: Annotated[float | None, Option(help="A depth map's value for a metre.")] = None,
    time_offset: Annotated[
        float | None, Option(help="The time of the first frame, on the poses' and depth's clock.")
    ] = None,
    depth_model: Annotated[str | None, Option(help="A transformers depth model.")] = None,
    point_maps: Annotated[
        Path | None, Option(help="A folder of DUSt3R-style point maps, an .npz for each window.")
    ] = None,
    length: Length = None,
    window: Annotated[int | None, Option(help="Key frames in a window. [default: 400]")] = None,
    overlap: Annotated[int | None, Option(help="Key frames that two share. [default: 20]")] = None,
    video: MovedVideo = None,
    device: Device = None,
    force: Force = False,
) -> None:
    """Find the camera's path, and put each box in the world."""
    from schemas.overrides import overrides
    from stages.lift import LiftSettings, lift

    chosen = given(
        intrinsics=parse_intrinsics(intrinsics),
        poses=poses,
        depth=depth,
        depth_scale=depth_scale,
        time_offset=time_offset,
        depth_model=depth_model,
        point_maps=point_maps,
        length=parse_length(length),
        window=window,
        overlap=overlap,
    )
    with overrides(force=force, video=video, device=device):
        lift(boxes, output, LiftSettings(**chosen))


def parse_intrinsics(text: str | None) -> str | Path | None:
    """Numbers stay text. Anything else names a file."""
    if text is None or (len(text.replace(",", " ").split()) > 3 and text.strip()[-1].isdigit()):
        return text
    return Path(text)


def parse_length(text: str | None) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, text.split(",")))
    except ValueError as error:
        raise UsageError(f"--length is {text}. Give FRAME,X1,Y1,X2,Y2,METRES.") from error
