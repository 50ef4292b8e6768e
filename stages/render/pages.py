"""The contact sheet: how a page looks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from schemas.artifact import Artifact
from stages.common.boxes import Array, centres
from stages.common.drawing.palette import GREY, INK, PAPER, SHADE, colour_of
from stages.common.drawing.shapes import draw_path, label, paste
from stages.common.media import Video, video_of
from stages.common.progress import progress
from stages.common.tables.part import looked_at
from stages.common.tracks.answers import shown_rows
from stages.render.marks import marks_of
from stages.render.matches import Match
from stages.render.overlay import drawn_frames
from stages.render.pagination import Section
from stages.render.tiles import Tile, Tiles

VIEWS = 6
_GAP, _MARGIN, _CAPTION = 4, 20, 168
_WHOLE, _CROP = (228, 128), (128, 128)
_WIDTH = _CAPTION + _WHOLE[0] + 2 * _GAP + VIEWS * (_CROP[0] + _GAP)


def draw_pages(
    artifact: Artifact, pages: list[list[Section]], folder: Path
) -> Iterator[Image.Image]:
    video = video_of(artifact.source)
    matches = [match for page in pages for section in page for match in section.matches]
    tiles = Tiles(folder, video, (tile for match in matches for tile, _ in _views(match, video)))
    for number, page in enumerate(progress(pages, "Drawing the sheet", len(pages)), 1):
        paging = f" · page {number} of {len(pages)}" if len(pages) > 1 else ""
        strips = [_line(f"{artifact.source.sequence} · {artifact.kind}{paging}", "", 14)]
        for section in page:
            strips.append(_heading(section))
            strips += [_row(match, video, tiles) for match in section.matches]
        if not matches and number == 1:
            strips += _overview(artifact, video)
        sheet = Image.new("RGB", (_WIDTH + 2 * _MARGIN, sum(map(len, strips)) + 2 * _MARGIN), INK)
        sheet.paste(Image.fromarray(np.vstack(strips)), (_MARGIN, _MARGIN))
        yield sheet


def _blank(height: int) -> Array:
    return np.full((height, _WIDTH, 3), INK, np.uint8)


def _line(text: str, note: str, size: int) -> Array:
    strip = _blank(round(size * 2.3))
    plate = label(text, size, PAPER if note else GREY, INK, _WIDTH - 130)
    paste(strip, plate, -size // 3, size // 2)
    paste(strip, label(note, 14, GREY, INK), plate.shape[1] + 6, size * 1.58 - 15)
    return strip


def _heading(section: Section) -> Array:
    note = {0: "no match", 1: "1 track"}.get(section.total, f"{section.total} tracks")
    return _line("All tracks" if section.query is None else f"“{section.query}”", note, 20)


def _views(match: Match, video: Video) -> list[tuple[Tile, Array]]:
    """The whole frame where the object is clearest, then crops from its first box to its last."""
    best, shown = match.best(video), match.with_images(video)
    places = shown[np.linspace(0, len(shown) - 1, min(VIEWS, len(shown))).round().astype(int)]
    whole = Tile.around(match.frames[best], np.array([0, 0, *video.size]), _WHOLE, video.size)
    crops = [Tile.around(match.frames[n], match.boxes[n], _CROP, video.size) for n in places]
    return list(zip([whole, *crops], match.boxes[[best, *places]], strict=True))


def _row(match: Match, video: Video, tiles: Tiles) -> Array:
    strip, colour = _blank(_CROP[1] + 2 * _GAP), colour_of(match.track_id)
    paste(strip, label(str(match.track_id), 20, INK, colour, _CAPTION), 0, 0)
    paste(strip, label(match.label or "", 16, PAPER, INK, _CAPTION), 0, 38)
    for y, prefix, frame in ((66, "from", match.frames[0]), (86, "to", match.frames[-1])):
        paste(strip, label(f"{prefix} {_when(video, frame)}", 14, GREY, INK, _CAPTION), 0, y)
    x = _CAPTION
    for tile, box in _views(match, video):
        image = tiles.boxed(tile, box, colour)
        if tile.size == _WHOLE:
            draw_path(image, tile.place(centres(match.boxes)), colour, 1)
        else:
            paste(image, label(_when(video, tile.frame), 11, PAPER, SHADE), 0, len(image))
        strip[: tile.size[1], x : x + tile.size[0]] = image
        x += tile.size[0] + _GAP * (3 if tile.size == _WHOLE else 1)
    return strip


def _when(video: Video, frame: int) -> str:
    seconds = video.times(np.array([frame]))[0]
    if np.isnan(seconds):
        return f"frame {frame}"
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def _overview(artifact: Artifact, video: Video) -> Iterator[Array]:
    """With no track to give a row to, show frames from all through the footage, with any boxes."""
    numbers = looked_at(artifact, video.numbers)
    numbers = numbers[np.linspace(0, len(numbers) - 1, min(9, len(numbers))).round().astype(int)]
    empty = "Nothing matches in" if "query" in artifact.schema.names else "Nothing was found in"
    boxed = artifact.rows and "track_id" not in artifact.schema.names
    yield _line(f"{'Boxes in' if boxed else empty} this footage", " ", 20)
    scale = min((_WIDTH // 3 - _GAP) / video.size[0], 400 / video.size[1])
    width, height = (max(int(side * scale), 1) for side in video.size)
    chunks = shown_rows(artifact, masks=True)
    rows = (chunk.filter(np.isin(chunk["frame"], numbers)) for chunk in chunks)
    frames = list(drawn_frames(video, numbers, marks_of(rows, 0), {}, (width, height)))
    for first in range(0, len(frames), 3):
        strip = _blank(height + _GAP)
        for column, (_, image) in enumerate(frames[first : first + 3]):
            when = _when(video, numbers[first + column])
            paste(image, label(when, 11, PAPER, SHADE), 0, height)
            strip[:height, column * (width + _GAP) :][:, :width] = image
        yield strip
