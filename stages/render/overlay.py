"""Drawing marks, their trails and the legend over frames."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping

import numpy as np

from stages.common.boxes import Array, centres
from stages.drawing.palette import GREY, INK, PAPER, SHADE, Colour
from stages.drawing.places import draw_places
from stages.drawing.shapes import draw_box, draw_mask, draw_path, label, paste, text_size
from stages.media import Video
from stages.render.marks import Mark, Marks
from stages.render.site_overlay import SiteOverlay

TRAIL_SECONDS = 1.5  # Of a track's past that is drawn behind it.
LEGEND_LINES = 6  # More would cover the footage.

Legend = Mapping[str, Colour]


def drawn_frames(
    video: Video,
    numbers: Array,
    marks: Marks,
    legend: Legend,
    size: tuple[int, int],
    site_overlay: SiteOverlay | None = None,
) -> Iterator[tuple[float, Array]]:
    """The frames of `numbers` at `size`, drawn on, each with its time in seconds.

    Marks from before the first frame only leave their trails.
    """
    overlay = _Overlay(video.size, size, legend)
    marked, pending = -1, list[Mark]()
    for frame in video.frames(numbers):
        while marked < frame.number:
            marked, pending = next(marks, (2**62, []))
            if marked < numbers[0]:
                overlay.extend_trails(_time(video, marked), pending)
        time = frame.number / video.source.rate if frame.time is None else frame.time
        image, own = frame.scaled(*size), pending if marked == frame.number else []
        if site_overlay and site_overlay.blur:
            shown = [mark.track_id for mark in own]
            site_overlay.blur.hide(image, frame.number, shown, np.array([0, 0, *video.size]))
        if site_overlay:
            overlay.draw_site(image, time, site_overlay)
        overlay.draw(image, time, own)
        yield time, image


def _time(video: Video, number: int) -> float:
    time = video.times(np.array([number]))[0]
    return number / video.source.rate if np.isnan(time) else float(time)


class _Overlay:
    def __init__(self, full: tuple[int, int], size: tuple[int, int], legend: Legend) -> None:
        self._scale = np.tile(np.divide(size, full), 2)
        self._legend = legend
        self._text = text_size(*size)
        self._line = max(self._text // 8, 2)
        self._trails: dict[int, deque[tuple[float, Array]]] = defaultdict(deque)

    def draw_site(self, image: Array, time: float, site_overlay: SiteOverlay) -> None:
        site, scale = site_overlay.site, self._scale[:2]
        lines = {line.name: line.ends * scale for line in site.lines}
        zones = {zone.name: np.array(zone.corners) * scale for zone in site.zones}
        draw_places(image, lines, zones)
        if site_overlay.clock:
            plate = label(f"{site_overlay.clock.at(time):%F %T}", self._text, PAPER, SHADE)
            paste(image, plate, *np.subtract(image.shape, plate.shape)[1::-1] - self._text // 2)

    def draw(self, image: Array, time: float, marks: list[Mark]) -> None:
        boxes = np.reshape([mark.box for mark in marks], (-1, 4)) * self._scale
        for mark in marks:
            if mark.mask:
                draw_mask(image, _decoded(mark.mask), mark.colour)
        self.extend_trails(time, marks)
        self._draw_trails(image, marks)
        for mark, box in zip(marks, boxes, strict=True):
            draw_box(image, box, mark.colour, self._line)
        for mark, box in zip(marks, boxes, strict=True):
            if mark.text:
                # In whole ems, so that a box that grows reuses the cached tag.
                room = self._text * min(max(int(box[2] - box[0]) // self._text, 10), 40)
                tag = label(mark.text, self._text, INK, mark.colour, room)
                paste(image, tag, box[0] - self._line // 2, box[1] - len(tag))
        self._draw_legend(image, Counter(name for mark in marks for name in mark.counts_as))

    def extend_trails(self, time: float, marks: list[Mark]) -> None:
        points = centres(np.reshape([mark.box for mark in marks], (-1, 4)) * self._scale)
        oldest = time - TRAIL_SECONDS
        for track_id in [key for key, trail in self._trails.items() if trail[-1][0] < oldest]:
            del self._trails[track_id]
        for mark, point in zip(marks, points, strict=True):
            if mark.track_id is not None:
                trail = self._trails[mark.track_id]
                trail.append((time, point))
                while trail[0][0] < oldest:
                    trail.popleft()

    def _draw_trails(self, image: Array, marks: list[Mark]) -> None:
        for mark in marks:
            if mark.track_id is not None:
                path = np.array([place for _, place in self._trails[mark.track_id]])
                path[1:-1] = (path[:-2] + path[1:-1] + path[2:]) / 3  # Boxes jitter.
                draw_path(image, path[: len(path) // 2 + 1], mark.colour, self._line // 2)
                draw_path(image, path[len(path) // 2 :], mark.colour, self._line)

    def _draw_legend(self, image: Array, counts: Counter[str]) -> None:
        """Each line says how many boxes it has now. Of many lines, those with boxes are shown."""
        names = list(self._legend if len(self._legend) <= LEGEND_LINES else counts)
        lines = [
            (f"{counts[name]} × {name}", self._legend[name] if counts[name] else GREY)
            for name in names[:LEGEND_LINES]
        ]
        if hidden := len(self._legend) - len(lines):
            lines.append((f"{hidden} other sentences", GREY))
        size, margin = round(self._text * 1.2), self._text // 2
        for place, (text, colour) in enumerate(lines):
            plate = label(text, size, colour, SHADE, image.shape[1] - 2 * margin)
            paste(image, plate, margin, margin + place * len(plate))


def _decoded(mask: dict[str, object]) -> Array:
    from pycocotools.mask import decode

    return np.ascontiguousarray(decode(mask))
