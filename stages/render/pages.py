"""The contact sheet: how a page looks."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from schemas.artifact import Artifact
from schemas.facts import Reading
from stages.clocks import Clock
from stages.common.boxes import Array, centres
from stages.common.progress import progress
from stages.common.sentences import doubt
from stages.description.answers import shown_rows
from stages.description.snapshots import OVERVIEW
from stages.drawing.palette import GREY, INK, PAPER, SHADE, colour_of
from stages.drawing.shapes import draw_box, draw_path, label, paste
from stages.media import video_of
from stages.media.base import evenly_spaced
from stages.render.blur import Blur
from stages.render.gallery import MATCHES_AT_ONCE, Gallery, Picture
from stages.render.marks import marks_of
from stages.render.matches import Match, Section
from stages.render.overlay import drawn_frames
from stages.tables.part import looked_at

VIEWS = 6  # Crops in a row.
_GAP, _MARGIN, _CAPTION = 4, 20, 168  # Pixels, as are all sizes here.
_WHOLE, _CROP = (228, 128), (128, 128)
_WIDTH = _CAPTION + _WHOLE[0] + 2 * _GAP + VIEWS * (_CROP[0] + _GAP)


def draw_pages(
    artifact: Artifact,
    pages: list[list[Section]],
    output: Path,
    clock: Clock | None,
    blur: Blur | None,
) -> Iterator[Image.Image]:
    gallery = Gallery(artifact, output, blur) if "track_id" in artifact.schema.names else None
    matches = [match for page in pages for section in page for match in section.matches]
    readings: dict[str | None, Reading] = dict(
        zip(artifact.facts.get("queries", ()), artifact.facts.get("readings", ()), strict=False)
    )
    rows = _rows(matches, gallery, artifact.source.rate, clock)
    for number, page in enumerate(progress(pages, "Drawing the sheet", len(pages)), 1):
        paging = f" · page {number} of {len(pages)}" if len(pages) > 1 else ""
        timing = f" · starts at {clock}" if clock else ""
        strips = [_line(f"{artifact.source.sequence} · {artifact.kind}{timing}{paging}", "", 14)]
        for section in page:
            strips += [
                *_heading(section, readings.get(section.query)),
                *islice(rows, len(section.matches)),
            ]
        if number == 1 and not matches:
            strips += _overview(artifact, gallery, blur)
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


def _heading(section: Section, reading: Reading | None) -> Iterator[Array]:
    note = {0: "no match", 1: "1 track"}.get(section.total, f"{section.total} tracks")
    unjudged = [f"Not judged: {part}" for part in reading["unjudged"]] if reading else []
    note = "not judged" if unjudged and not section.total else note
    yield _line("All tracks" if section.query is None else f"“{section.query}”", note, 20)
    said = reading and doubt(
        reading.get("status", "sure"), section.total, reading.get("candidates", ())
    )
    yield from (_line(text, "", 14) for text in [*unjudged[:2], said] if text)


def _rows(
    matches: list[Match], gallery: Gallery | None, rate: float, clock: Clock | None
) -> Iterator[Array]:
    for start in range(0, len(matches), MATCHES_AT_ONCE):
        assert gallery
        some = matches[start : start + MATCHES_AT_ONCE]
        middles = np.array([np.median(match.frames) for match in some])
        stills = gallery.stills(middles, [match.track_id for match in some])
        yield from map(partial(_row, rate, clock), some, stills, gallery.views(some, VIEWS))


def _row(
    rate: float, clock: Clock | None, match: Match, still: Picture, views: list[Picture]
) -> Array:
    """The whole frame with the track's path, then its views from first to last."""
    strip, colour = _blank(_CROP[1] + 2 * _GAP), colour_of(match.track_id)
    paste(strip, label(str(match.track_id), 20, INK, colour, _CAPTION), 0, 0)
    paste(strip, label(match.label or "", 16, PAPER, INK, _CAPTION), 0, 38)
    for y, prefix, end in ((66, "from", 0), (86, "to", -1)):
        when = _when(match.times[end], match.frames[end])
        paste(strip, label(f"{prefix} {when}", 14, GREY, INK, _CAPTION), 0, y)
    if clock:
        paste(strip, label(f"at {clock.at(match.times[0]):%T}", 14, PAPER, INK, _CAPTION), 0, 106)
    whole = still.fitted(_WHOLE)
    draw_path(whole, still.place(centres(match.boxes), _WHOLE), colour, 1)
    if match.frames[0] <= still.frame <= match.frames[-1]:
        box = np.array([np.interp(still.frame, match.frames, side) for side in match.boxes.T])
        draw_box(whole, still.place(box.reshape(2, 2), _WHOLE).ravel(), colour, 2)
    strip[: _WHOLE[1], _CAPTION : _CAPTION + _WHOLE[0]] = whole
    for column, view in enumerate(views):
        image = view.boxed(_CROP, colour)
        x = _CAPTION + _WHOLE[0] + 3 * _GAP + column * (_CROP[0] + _GAP)
        when = _when(match.time_of(view.frame, rate), view.frame)
        paste(image, label(when, 11, PAPER, SHADE), 0, len(image))
        strip[: _CROP[1], x : x + _CROP[0]] = image
    return strip


def _when(seconds: float, frame: int) -> str:
    if np.isnan(seconds):
        return f"frame {frame}"
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def _overview(artifact: Artifact, gallery: Gallery | None, blur: Blur | None) -> Iterator[Array]:
    """With no track to give a row to, show frames from all through the footage, with any boxes."""
    empty = "Nothing matches in" if "query" in artifact.schema.names else "Nothing was found in"
    boxed = artifact.rows and "track_id" not in artifact.schema.names
    yield _line(f"{'Boxes in' if boxed else empty} this footage", " ", 20)
    source = artifact.source
    width, height = source.width, source.height
    full = (width, height) if width and height else video_of(source).size
    scale = min((_WIDTH // 3 - _GAP) / full[0], 400 / full[1])
    width, height = (max(int(side * scale), 1) for side in full)
    if gallery and len(gallery.still_frames):
        stills = gallery.stills(_some(gallery.still_frames))
        numbers = np.array([still.frame for still in stills])
        times = numbers / (source.fps or np.nan)
        images = [still.fitted((width, height)) for still in stills]
    else:
        video = video_of(source)
        numbers = _some(looked_at(artifact, video.numbers))
        rows = (c.filter(np.isin(c["frame"], numbers)) for c in shown_rows(artifact, masks=True))
        drawn = drawn_frames(video, numbers, marks_of(rows, 0), {}, (width, height))
        times, images = video.times(numbers), [image for _, image in drawn]
        for number, image in zip(numbers, images, strict=False):
            if blur:
                blur.hide(image, number, (), np.array([0, 0, *full]))
    frames = list(zip(numbers, times, images, strict=False))
    for first in range(0, len(frames), 3):
        strip = _blank(height + _GAP)
        for column, (number, time, image) in enumerate(frames[first : first + 3]):
            paste(image, label(_when(time, number), 11, PAPER, SHADE), 0, height)
            strip[:height, column * (width + _GAP) :][:, :width] = image
        yield strip


def _some(numbers: Array) -> Array:
    return numbers[evenly_spaced(len(numbers), OVERVIEW)]
