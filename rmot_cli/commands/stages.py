"""The commands that only pass their options on, to the function of their name in `rmot`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rmot
from rmot_cli import options
from rmot_cli.options import Device, Force, MovedVideo, Out
from rmot_cli.terminal import say


def detect(
    video: options.Footage,
    out: Out,
    classes: options.Classes = None,
    model: options.Detector = None,
    score_table: options.ScoreTable = None,
    threshold: Annotated[
        float | None, Option(help="The lowest score to keep, from 0 to 1.")
    ] = None,
    key_interval: options.KeyInterval = None,
    start: options.Start = None,
    end: options.End = None,
    every: options.Every = None,
    fps: options.Fps = None,
    first_frame: options.FirstFrame = None,
    device: Device = None,
    force: Force = False,
) -> None:
    """Find every object in every frame."""
    rmot.detect(**locals())


def segment(
    artifact: Annotated[Path, Argument(help="Detections, tracks or scores.")],
    out: Out,
    model: Annotated[
        str | None, Option(help="A transformers SAM, or a segment-anything checkpoint file.")
    ] = None,
    side: Annotated[
        int | None, Option(help="The longer side that SAM sees, in pixels. It was trained on 1024.")
    ] = None,
    key_interval: Annotated[
        float | None, Option(help="The most seconds between the frames that SAM sees; 0 for all.")
    ] = None,
    video: MovedVideo = None,
    device: Device = None,
    force: Force = False,
) -> None:
    """Add a mask to every box with SAM, or to the matches of scores."""
    rmot.segment(**locals())


def lift(
    boxes: Annotated[Path, Argument(help="Masks or detections.")],
    out: Out,
    intrinsics: options.Intrinsics = None,
    poses: options.Poses = None,
    depth: options.Depth = None,
    depth_scale: Annotated[float | None, Option(help="A depth map's value for a metre.")] = None,
    time_offset: Annotated[
        float | None, Option(help="The time of the first frame, on the poses' and depth's clock.")
    ] = None,
    depth_model: Annotated[str | None, Option(help="A transformers depth model.")] = None,
    point_maps: Annotated[
        Path | None, Option(help="A folder of DUSt3R-style point maps, an .npz for each window.")
    ] = None,
    length: options.Length = None,
    window: Annotated[
        int | None, Option(help="Key frames that are reconstructed together. Default: 400.")
    ] = None,
    overlap: Annotated[
        int | None, Option(help="Key frames that one window shares with the next. Default: 20.")
    ] = None,
    video: MovedVideo = None,
    device: Device = None,
    force: Force = False,
) -> None:
    """Find the camera's path, and put each box in the world."""
    rmot.lift(**locals())


def track(
    boxes: Annotated[Path, Argument(help="Detections, masks or lifted boxes.")],
    out: Out,
    tracker: options.Tracker = None,
    filter: Annotated[
        str | None,
        Option(help="The Kalman filter: vanilla, neural, or a file from `rmot train kalman`."),
    ] = None,
    buffer: Annotated[
        float | None, Option(help="Seconds that an object may go unseen and keep its id.")
    ] = None,
    camera_motion: Annotated[
        bool | None, Option(help="Take out the camera's own motion, and end tracks at cuts.")
    ] = None,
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
    embedder: options.Embedder = None,
    refit: Annotated[
        Path | None,
        Option(help="Redraw the boxes as a dataset does: a file from `rmot train refit`."),
    ] = None,
    video: MovedVideo = None,
    device: Device = None,
    force: Force = False,
) -> None:
    """Link boxes into tracks, and give each track one name."""
    rmot.track(**locals())


def describe(
    tracks: Annotated[Path, Argument(help="What `rmot track` or `rmot import` wrote.")],
    out: Out,
    embedder: options.Embedder = None,
    video: MovedVideo = None,
    device: Device = None,
    force: Force = False,
) -> None:
    """Write down what each track looks like and how it moves, so that sentences need no video."""
    rmot.describe(**locals())


def calibrate(
    scores: Annotated[Path, Argument(help="What `rmot refer --model` wrote.")],
    out: Out,
    a: Annotated[
        float | None,
        Option("-a", help="The shift's slope in a sentence's frequency. Default: fitted."),
    ] = None,
    b: Annotated[
        float | None, Option("-b", help="The shift at a frequency of 0. Default: fitted.")
    ] = None,
    force: Force = False,
) -> None:
    """Shift a trained referrer's scores by how often each sentence was true in training."""
    rmot.calibrate(**locals())


def import_(
    files: Annotated[list[Path], Argument(metavar="PATH...", help="Files, or folders of them.")],
    format: Annotated[
        str, Option(help="Their format: mot, kitti, coco, xyxy, yolo or refer-kitti.")
    ],
    kind: Annotated[str, Option("--as", help="What they hold: detections, tracks or scores.")],
    out: Annotated[
        Path, Option("--output", "-o", help="A .parquet file, or a folder for several videos.")
    ],
    video: Annotated[Path | None, Option(help="The video or frames that the boxes are in.")] = None,
    fps: options.Fps = None,
    size: Annotated[str | None, Option(metavar="WxH", help="The frames' size in pixels.")] = None,
    labels: Annotated[
        list[str] | None,
        Option("--label", help="The name of unnamed boxes. Give one, or one for each file."),
    ] = None,
    names: Annotated[
        str | None,
        Option(metavar="FILE|coco", help="The names of numbered classes: a line each, or YAML."),
    ] = None,
    first_frame: options.FirstFrame = None,
    sequence: Annotated[str | None, Option(help="The video's name in its dataset.")] = None,
    force: Force = False,
) -> None:
    """Bring in other programs' detections, tracks or answers to sentences."""
    rmot.import_boxes(**locals())


def export(
    artifact: Annotated[
        Path, Argument(metavar="ARTIFACT|RUNS", help="A file that rmot wrote, or a folder of runs.")
    ],
    format: Annotated[
        str, Option(help="The format: mot, kitti, coco, yolo, cvat, csv, refer-kitti or tum.")
    ],
    out: Annotated[
        Path, Option("--output", "-o", help="A file; for refer-kitti or a training set, a folder.")
    ],
    images: Annotated[
        bool, Option("--images", help="Write a training set with pictures: yolo, coco or cvat.")
    ] = False,
    interval: Annotated[
        str | None, Option(metavar="TIME", help="Take a training set's frames this far apart.")
    ] = None,
    queries: Annotated[
        list[str] | None,
        Option(
            "--query", "-q", help="Write only this sentence's matches. A training set takes more."
        ),
    ] = None,
    first_frame: Annotated[int | None, Option(help="The number to give the first frame.")] = None,
    truth: Annotated[
        Path | None, Option(help="For refer-kitti: write this dataset's gt.txt files too.")
    ] = None,
    map_id: Annotated[int | None, Option("--map", help="For tum: which map's cameras.")] = None,
    video: MovedVideo = None,
    force: Force = False,
) -> None:
    """Write an artifact in a format that other programs read, or make a training set."""
    given = dict(locals())
    given |= {"query": queries[0], "queries": queries[1:]} if queries else {}
    rmot.export(**given)


def render(
    artifact: Annotated[Path, Argument(help="Detections, masks, lifted boxes, tracks or scores.")],
    out: Out,
    clips: Annotated[
        bool, Option("--clips", help="Draw a clip for each match. -o is then a folder.")
    ] = False,
    truth: Annotated[
        Path | None, Option(help="Draw hits, misses and false matches against this dataset.")
    ] = None,
    queries: Annotated[
        list[str] | None, Option("--query", "-q", help="With --truth, draw only this sentence.")
    ] = None,
    site: options.Site = None,
    clip_seconds: options.ClipSeconds = None,
    blur: options.Blur = None,
    video: MovedVideo = None,
    force: Force = False,
) -> None:
    """Draw a video (.mp4), a contact sheet (.png) or a 3D scene (.html, .ply)."""
    rmot.render(**locals())


def site(
    video: options.Footage,
    out: Out,
    at: Annotated[
        str | None, Option(metavar="TIME", help="Show the frame this far into the video.")
    ] = None,
    site: options.Site = None,
    fps: options.Fps = None,
    force: Force = False,
) -> None:
    """Make a page on which to draw zones, lines and ground points, and save them as site.toml."""
    rmot.site(**locals())
    say(f"Open {out} in a browser, draw, and save site.toml beside the video.")


def events(
    input: options.Surveyed, out: Out, site: options.Site = None, force: Force = False
) -> None:
    """List each visit to a zone, crossing of a line and stop, as .parquet or .csv."""
    rmot.events(**locals())
    say(f"The events are in {out}.")
