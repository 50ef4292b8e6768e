"""Where a camera's objects went, and where they spent their time, on one of its frames."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stages.cameras import Camera
from stages.common.boxes import Array
from stages.drawing.palette import INK, PAPER, SHADE, colour_of
from stages.drawing.places import draw_places
from stages.drawing.shapes import draw_path, label, paste, text_size
from stages.intervals.writing import frame_at
from stages.measure.subjects import resampled, smoothed, subjects

_SPREAD = 0.015
"""The heat map's Gaussian, as a share of the frame's longer side."""


def draw_paths(camera: Camera, path: Path) -> None:
    """Each object's path, with its id where it begins."""
    image = _with_zones(frame_at(camera, 0) // 2, camera)
    size = text_size(*image.shape[:2])
    for thing, parts in subjects(camera):
        colour = colour_of(track_id := thing.track_at(parts[0].times[0]).track_id)
        for part in parts:
            draw_path(image, smoothed(part), colour, max(size // 7, 2))
        paste(image, label(str(track_id), size, INK, colour), *parts[0].path[0])
    Image.fromarray(image).save(path, compress_level=1)


def draw_heat(camera: Camera, path: Path) -> None:
    """The seconds that all objects spent near each point, from none to the most."""
    image = frame_at(camera, 0) // 2
    seconds = np.zeros(image.shape[:2], np.float32)
    for part in (part for _, parts in subjects(camera) for part in parts):
        points, periods = resampled(part)
        x, y = np.rint(points).clip(0, np.subtract(image.shape[1::-1], 1)).astype(int).T
        np.add.at(seconds, (y, x), periods)
    heat = cv2.GaussianBlur(seconds, (0, 0), _SPREAD * max(seconds.shape))
    # The square root keeps a route that was run through visible beside a place of rest.
    heat = np.sqrt(heat / max(heat.max(), 1e-12))
    colours = cv2.applyColorMap(np.uint8(255 * heat), cv2.COLORMAP_INFERNO)[..., ::-1]
    alpha = (3 * heat).clip(0, 0.85)[..., None]
    image = _with_zones(
        np.ascontiguousarray(alpha * colours + (1 - alpha) * image, np.uint8), camera
    )
    caption = f"{seconds.sum():.0f} s in all. Brighter is longer."
    paste(image, label(caption, text_size(*image.shape[:2]), PAPER, SHADE), 0, 0)
    Image.fromarray(image).save(path, compress_level=1)


def _with_zones(image: Array, camera: Camera) -> Array:
    draw_places(image, {}, {zone.name: np.array(zone.corners) for zone in camera.site.zones})
    return image
