"""The lines drawn on a frame, to check that they are where they were meant to be."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image

from schemas.artifact import Artifact
from schemas.errors import RmotError
from stages.common.boxes import Array
from stages.common.drawing.palette import INK, PAPER, SHADE, Colour, colour_of
from stages.common.drawing.shapes import draw_arrow, draw_path, label, paste, text_size
from stages.common.media import video_of
from stages.common.site.lines import Line
from stages.common.tables.part import looked_at


def draw_lines(artifact: Artifact, found: Mapping[Line, pa.Table], path: Path) -> None:
    """Draw on the frame of the first crossing. A dot marks each crossing's place."""
    video = video_of(artifact.source)
    numbers = looked_at(artifact, video.numbers)
    first = min((frame for t in found.values() for frame in t["frame"].to_numpy()), default=0)
    frame = next(video.frames(numbers[min(numbers.searchsorted(first), len(numbers) - 1) :]), None)
    if frame is None:
        raise RmotError(f"{artifact.source.path} has no frame to draw on.")
    for number, (line, crossed) in enumerate(found.items(), 1):
        _draw_line(frame.image, line, crossed, colour_of(number))
    Image.fromarray(frame.image).save(path, compress_level=1)


def _draw_line(image: Array, line: Line, crossed: pa.Table, colour: Colour) -> None:
    size = text_size(*image.shape[:2])
    thickness = max(size // 7, 2)
    draw_path(image, line.ends, INK, thickness + 2)
    draw_path(image, line.ends, colour, thickness)
    # An object that several sentences mean has a row for each, at one time and place.
    dots = np.column_stack([crossed[name].to_numpy() for name in ("x", "y", "direction", "frame")])
    dots = np.unique(dots, axis=0)
    for dot in dots[:, :2]:
        draw_path(image, np.array([dot, dot]), INK, 3 * thickness + 3)
        draw_path(image, np.array([dot, dot]), PAPER, 3 * thickness)
    ends = line.ends.clip(0, image.shape[1::-1])
    middle = ends.mean(0)
    for index, (name, way) in enumerate(zip(line.directions, (1, -1), strict=True)):
        step = way * line.normal * size
        draw_arrow(image, middle + step / 2, middle + 3 * step, colour, thickness)
        plate = label(f"{name}: {(dots[:, 2] == index).sum()}", size, colour, SHADE)
        extent = np.array(plate.shape[1::-1])
        paste(image, plate, *(middle + 3.4 * step + (way * line.normal - 1) * extent / 2))
    plate = label(line.name, size, INK, colour, image.shape[1] // 2)
    paste(image, plate, ends[0, 0], ends[0, 1] - len(plate) - thickness)
