"""The small pictures of an artifact's matches, from those that `describe` kept."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from PIL import Image, ImageFilter, ImageOps

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.tables import BOX, CROP
from stages.common.boxes import Array, boxes_of, groups, sizes
from stages.description.description import JPEG, Parts, take_rows
from stages.description.logits import FOUND_VIEWS
from stages.description.snapshots import Snapshots, open_jpeg
from stages.description.views import choose_views, regions_of, still_frames
from stages.drawing.palette import GREY, INK, Colour
from stages.drawing.shapes import draw_box, label, paste
from stages.media import video_of
from stages.media.base import evenly_spaced
from stages.render.blur import Blur
from stages.render.matches import Match

Size = tuple[int, int]
MATCHES_AT_ONCE = 1024
"""Each call for pictures reads through all that are stored, so callers ask for this many."""


class Picture(NamedTuple):
    frame: int
    region: Array
    """The part of the frame that it shows."""
    jpeg: bytes
    box: Array | None = None
    hide: Callable[[Array], None] | None = None
    """Blurs the people in the decoded picture."""

    def fitted(self, size: Size, *, backdrop: bool = False) -> Array:
        """The picture scaled to fit `size`, on black, or with `backdrop` on a blur of itself."""
        if not self.jpeg:
            blank = np.zeros((*size[::-1], 3), np.uint8)
            paste(blank, label("no image", 12, GREY, INK), 0, 0)
            return blank
        image, ground = open_jpeg(self.jpeg).convert("RGB"), Image.new("RGB", size)
        if self.hide:
            self.hide(pixels := np.array(image))
            image = Image.fromarray(pixels)
        if backdrop:
            blurred = ImageOps.fit(image, size).filter(ImageFilter.GaussianBlur(14))
            ground = Image.blend(ground, blurred, 0.5)
        x1, y1, x2, y2 = np.rint(self.place(self.region.reshape(2, 2), size)).astype(int).ravel()
        image = image.resize((max(x2 - x1, 1), max(y2 - y1, 1)), Image.Resampling.BICUBIC)
        ground.paste(image, (x1, y1))
        return np.array(ground)

    def boxed(self, size: Size, colour: Colour, *, backdrop: bool = False) -> Array:
        """The `fitted` picture, with its box drawn if it has one."""
        image = self.fitted(size, backdrop=backdrop)
        if self.box is not None:
            draw_box(image, self.place(self.box.reshape(2, 2), size).ravel(), colour, 2)
        return image

    def place(self, points: Array, size: Size) -> Array:
        """Where the frame's (..., 2) points are in `fitted`."""
        sides = sizes(self.region).clip(1)
        scale = np.min(size / sides)
        return (points - self.region[:2]) * scale + (size - sides * scale) / 2


class Gallery:
    """The pictures that `describe` stored or, with no description, crops of the video."""

    def __init__(self, artifact: Artifact, output: Path, blur: Blur | None = None) -> None:
        source, self._blur = artifact.source, blur
        self._snapshots = Snapshots(artifact.cache_folder(output), source)
        self._whole = np.array([0, 0, source.width or 0, source.height or 0])
        self._stored = _stored(artifact)
        if self._stored:
            self._views, stills = (
                pa.concat_tables(part.drop_columns(JPEG) for part in parts())
                for parts in self._stored
            )
            self.still_frames = stills["frame"].to_numpy()
        else:
            if source.hash is None:
                video_of(source)  # Raises the error that says how to give a video.
            extra = [name for name in (CROP.name, "interpolated") if name in artifact.schema.names]
            chunks = partial(artifact.chunks, ["frame", *BOX, "track_id", *extra])
            self._views = choose_views(source, chunks)
            self.still_frames = still_frames(source, artifact.facts, self._views)
        self._rows = groups(self._views["track_id"].to_numpy())
        self._frames, self._clarity = (self._views[n].to_numpy() for n in ("frame", "clarity"))

    def views(self, matches: list[Match], most: int) -> list[list[Picture]]:
        """For each match, some views from first to last. One view alone is the clearest."""
        chosen = [self._choose(match, most) for match in matches]
        rows = np.concatenate([np.empty(0, int), *chosen])
        views, frames = self._views.take(rows), self._frames[rows]
        if self._stored:
            jpegs = take_rows(self._stored.views, rows)[JPEG].to_pylist()
        else:
            jpegs = self._snapshots.get(frames, regions_of(views))
        pictures = map(Picture, frames.tolist(), regions_of(views), jpegs, boxes_of(views))
        return [
            [self._hidden(next(pictures), m.track_id) for _ in own]
            or [Picture(int(m.frames[0]), self._whole, b"")]
            for m, own in zip(matches, chosen, strict=True)
        ]

    def stills(self, frames: Array, shown: Iterable[int | None] = repeat(None)) -> list[Picture]:
        """The whole frames that are nearest to some moments, each of which may show a track."""
        if not len(self.still_frames):
            return [Picture(int(frame), self._whole, b"") for frame in frames]
        rows = ((self.still_frames[1:] + self.still_frames[:-1]) / 2).searchsorted(frames)
        near = self.still_frames[rows]
        if self._stored:
            jpegs = take_rows(self._stored.stills, rows)[JPEG].to_pylist()
        else:
            jpegs = self._snapshots.get(near, np.tile(self._whole, (len(near), 1)))
        return list(
            map(self._hidden, map(Picture, near.tolist(), repeat(self._whole), jpegs), shown)
        )

    def _hidden(self, picture: Picture, track_id: int | None) -> Picture:
        if not self._blur:
            return picture
        frame, region = picture[:2]
        hide = partial(self._blur.hide, frame=frame, shown=[track_id], region=region)
        return picture._replace(hide=hide)

    def _choose(self, match: Match, most: int) -> Array:
        """The rows of a match's views from while it matches, or else of the nearest in time."""
        rows = self._rows.get(match.track_id, np.empty(0, int))
        frames = self._frames[rows]
        outside = np.abs(frames - frames.clip(match.frames[0], match.frames[-1]))
        rows = rows[outside == outside.min(initial=2**31 - 1)]
        if most == 1 and len(rows):
            return rows[[self._clarity[rows].argmax()]]
        return rows[evenly_spaced(len(rows), most)]


class _Stored(NamedTuple):
    views: Parts
    stills: Parts


def _stored(artifact: Artifact) -> _Stored | None:
    """None if there never was a description, or it has been deleted or made again."""
    if "views" not in artifact.provenance.sidecars or not artifact.source.hash:
        return None
    names = [name for name in ("views", FOUND_VIEWS) if name in artifact.provenance.sidecars]
    try:
        for name in (*names, "stills"):
            next(artifact.sidecar_chunks(name))
    except RmotError:
        return None
    return _Stored(partial(_chained, artifact, names), partial(_chained, artifact, ["stills"]))


def _chained(artifact: Artifact, names: list[str]) -> Iterator[pa.Table]:
    return (part for name in names for part in artifact.sidecar_chunks(name, 512))
