"""Folders of frames."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import numpy as np
from natsort import natsorted, ns
from PIL import ExifTags, Image, ImageOps

from schemas import limits
from schemas.errors import RmotError
from schemas.files import written_by_rmot
from schemas.hashing import hash_files
from schemas.provenance import Source
from stages.common.boxes import Array
from stages.common.media.base import IMAGE_SUFFIXES, Frame, Video, check_size
from stages.common.media.seqinfo import read_seqinfo

_KITTI_FPS, _DANCE_FPS = 10.0, 20.0
_NUMBERED = re.compile(r"(.*?)(\d+(?:\.\d+)?)(\D*)")
_CLOCK = re.compile(r"\D*20\d\d\D?[01]\d\D?[0-3]\d\D{0,4}[0-2]\d\D?[0-5]\d\D?[0-5]\d")
"""A date and a time of day. Such names are in order, but they do not count frames."""
EPOCH = 10**9
"""A number this large is a Unix time."""


class FrameFolder(Video):
    """Frames of mixed sizes are padded at the right and bottom, so boxes stay in their pixels."""

    def __init__(self, path: Path, fps: float | None, first_frame: int | None) -> None:
        folder = (path / "img1" if (path / "img1").is_dir() else path).absolute()
        files = image_files(folder)
        if not files:
            raise RmotError(f"{path} has no images in it. Give a video or a folder of frames.")
        sequence, base, layout_fps = _layout(folder.resolve())
        self._files, labels = _numbered(files)
        self._stamps = _timestamps(labels) if labels else None
        if labels and self._stamps is None:
            values = np.array(labels, dtype=np.int64)
            first_frame = next(n for n in (first_frame, base, int(values[0])) if n is not None)
            self.numbers = _check_numbers(path, values - first_frame, first_frame)
        else:
            self.numbers, first_frame = np.arange(len(self._files)), None
        if self._stamps is not None and not fps and len(self._stamps) > 1:
            fps = round(float(1 / np.median(np.diff(self._stamps))), 3)
        else:
            self._stamps, fps = None, fps or layout_fps
        width, height = np.max([_upright_size(file) for file in self._files], axis=0).tolist()
        check_size(path, width, height)
        self.size = width, height
        content, count = hash_files(folder, self._files), int(self.numbers[-1]) + 1
        self.source = Source(sequence, path, content, width, height, fps, count, first_frame)

    def times(self, numbers: Array) -> Array:
        if self._stamps is not None:
            return np.interp(numbers, self.numbers, self._stamps)
        return numbers / (self.source.fps or np.nan)

    def file(self, number: int) -> Path:
        return self._files[np.searchsorted(self.numbers, number)]

    def _read(self, numbers: Array) -> Iterator[Frame]:
        for number, time in zip(numbers.tolist(), self.times(numbers).tolist(), strict=True):
            load = cache(partial(_load, self.file(number), self.size))
            scaled = partial(_scaled, load)
            yield Frame(number, None if np.isnan(time) else time, scaled, self.size)


def image_files(folder: Path) -> list[Path]:
    """The images in a folder, in natural order, less hidden ones and those that rmot drew."""
    files = (f for f in folder.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and f.is_file())
    visible = (f for f in files if not f.name.startswith(".") and not written_by_rmot(f))
    colour = (f for f in visible if not f.name.endswith(".depth.png"))  # As in 7-Scenes.
    return natsorted(colour, key=lambda file: file.name, alg=ns.IGNORECASE)


def _layout(folder: Path) -> tuple[str, int | None, float | None]:
    """The sequence's name, and the first frame's number and the rate where a dataset fixes them."""
    if folder.parent.name in ("image_02", "image_03"):
        # Refer-Dance borrows KITTI's layout.
        return folder.name, 0, _DANCE_FPS if folder.name.startswith("dancetrack") else _KITTI_FPS
    if folder.name != "img1":
        return folder.name, None, None
    file = folder.parent / "seqinfo.ini"
    (rate,) = read_seqinfo(file, "frameRate") if file.exists() else [0]
    return folder.parent.name, 1, rate or None


def _numbered(files: list[Path]) -> tuple[list[Path], list[str]]:
    """The frames in order, and the number in each one's name (none, if they are not one series).

    When most names share a pattern, the others (a cover picture, say) are strays.
    """
    clocked = [file for file in files if _CLOCK.match(file.stem)]
    if 2 * len(clocked) > len(files):
        return clocked, []
    series: dict[tuple[str, str], list[tuple[str, Path]]] = {}
    for file in files:
        if match := _NUMBERED.fullmatch(file.stem):
            series.setdefault((match[1].lower(), match[3].lower()), []).append((match[2], file))
    ranked = sorted(series.values(), key=len, reverse=True)
    if not ranked or 2 * len(ranked[0]) <= len(files):
        return files, []
    if len(ranked) > 1 and len(ranked[1]) > 1:  # Several series.
        return files, []
    labels, frames = zip(*sorted(ranked[0], key=lambda entry: float(entry[0])), strict=True)
    for index in np.flatnonzero(np.diff(np.array(labels, dtype=float)) == 0):
        raise RmotError(f"{frames[index]} and {frames[index + 1].name} are one frame. Remove one.")
    wholes = {label.partition(".")[0] for label in labels}
    if len(wholes) == 1 and not frames[0].stem[0].isdigit():  # "shot1.0001" is no time.
        return list(frames), [label.rpartition(".")[2] for label in labels]
    return list(frames), list(labels)


def _timestamps(labels: list[str]) -> Array | None:
    """Seconds from the first frame, if the names are times and not counts."""
    values = np.array(labels, dtype=float)
    if values[0] < EPOCH and not any("." in label for label in labels):
        return None
    return (values - values[0]) / ticks_per_second(values[0])


def ticks_per_second(stamps: Array) -> Array:
    """Unix times may be in thousandths, millionths or billionths of a second."""
    return 1000 ** (np.log10(np.fmax(stamps, EPOCH) / EPOCH) // 3)


def _check_numbers(path: Path, numbers: Array, first_frame: int) -> Array:
    if numbers[0] < 0:
        lowest = numbers[0] + first_frame
        raise RmotError(
            f"{path} has a frame {lowest}, before its first. Give --first-frame {lowest}."
        )
    if numbers[-1] >= limits.FRAMES:
        raise RmotError(f"The names in {path} span over {limits.FRAMES:,} frames. Renumber them.")
    return numbers


@contextmanager
def _image(file: Path) -> Iterator[Image.Image]:
    try:
        # Pillow warns of sizes that `check_size` refuses.
        with warnings.catch_warnings(action="ignore"), Image.open(file) as image:
            yield image
    except Image.DecompressionBombError as error:
        raise RmotError(
            f"{file} has over {limits.FRAME_PIXELS:,} pixels. Scale it down."
        ) from error
    except OSError as error:
        raise RmotError(f"{file} is not a readable image. Remove or replace it.") from error


def _upright_size(file: Path) -> tuple[int, int]:
    with _image(file) as image:
        check_size(file, *image.size)
        # The base class reads the header alone, where PNG's own method would decode the image.
        sideways = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1) > 4
        return (image.height, image.width) if sideways else image.size


def _load(file: Path, size: tuple[int, int]) -> Image.Image:
    with _image(file) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I;16"):  # Converting would clip 16-bit grey to white.
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        return upright.convert("RGB").crop((0, 0, *size))


def _scaled(load: Callable[[], Image.Image], width: int, height: int) -> Array:
    return np.array(load().resize((width, height), Image.Resampling.BILINEAR))
