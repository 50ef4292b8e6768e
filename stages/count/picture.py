"""The site on a frame, with its flows: to read, and to check that its places are where meant."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from stages.common.boxes import Array
from stages.count.survey import Series, Survey
from stages.drawing.palette import INK, PAPER, SHADE, Colour, colour_of
from stages.drawing.places import draw_places
from stages.drawing.shapes import draw_arrow, draw_path, label, paste, text_size
from stages.intervals.events import Event
from stages.intervals.writing import frame_at
from stages.site import Line


def draw_site(survey: Survey, path: Path) -> None:
    site, found = survey.camera.site, defaultdict[Series, list[Event]](list)
    # An object that several sentences mean has an event for each, at one time and place.
    once = {(c.series, c.event.start, str(c.event.point)): c for c in survey.counted}
    for each in once.values():
        found[each.series].append(each.event)
    image = frame_at(survey.camera, min((c.event.start for c in survey.counted), default=0))
    traced = image.copy()
    for points in survey.paths if site.zones else ():
        draw_path(traced, points, PAPER, 1)
    image = image // 2 + traced // 2
    zones = {
        _caption(z.name, found[Series("visit", z.name)]): np.array(z.corners) for z in site.zones
    }
    middles = {zone.name: np.mean(zone.corners, 0) for zone in site.zones}
    colours = {name: colour_of(n) for n, name in enumerate(middles, len(site.lines) + 1)}
    draw_places(image, {line.name: line.ends for line in site.lines}, zones, 0.15)
    flows = {s: len(own) for s, own in found.items() if s.event == "movement" and s.place != s.way}
    for (_, origin, goal), count in flows.items():
        ends, share = (middles[str(origin)], middles[str(goal)]), count / max(flows.values())
        _draw_flow(image, *ends, count, share, colours[str(origin)])
    for number, line in enumerate(site.lines, 1):
        ways = [found[Series("crossing", line.name, way)] for way in line.directions]
        _draw_crossings(image, line, ways, colour_of(number))
    Image.fromarray(image).save(path, compress_level=1)


def _caption(name: str, visits: list[Event]) -> str:
    dwell = f" × {np.mean([visit.end - visit.start for visit in visits]):.1f} s" if visits else ""
    return f"{name}: {len(visits)}{dwell}"


def _draw_flow(
    image: Array, start: Array, end: Array, count: int, share: float, colour: Colour
) -> None:
    """An arc that bows to its own right, so that the two ways between two zones are apart."""
    size, t = text_size(*image.shape[:2]), np.linspace(0.15, 0.85, 25)[:, None]
    arc = start + t * (end - start) + 0.35 * t * (1 - t) * (end - start)[::-1] * (-1, 1)
    thickness = max(round(size * (0.12 + 0.25 * share)), 2)
    heading = (arc[-1] - arc[-2]) / max(np.hypot(*(arc[-1] - arc[-2])), 1e-6)
    draw_path(image, arc, INK, thickness + 2)
    draw_arrow(image, arc[-1] - 3 * size * heading, arc[-1], colour, thickness)
    draw_path(image, arc, colour, thickness)
    plate = label(str(count), size, INK, colour)
    paste(image, plate, *(arc[8] - np.array(plate.shape[1::-1]) / 2))


def _draw_crossings(image: Array, line: Line, ways: list[list[Event]], colour: Colour) -> None:
    size = text_size(*image.shape[:2])
    thickness, middle = max(size // 7, 2), line.ends.clip(0, image.shape[1::-1]).mean(0)
    for event in (*ways[0], *ways[1]):
        draw_path(image, np.array([event.point] * 2), INK, 3 * thickness + 3)
        draw_path(image, np.array([event.point] * 2), PAPER, 3 * thickness)
    for name, own, sign in zip(line.directions, ways, (1, -1), strict=True):
        step = sign * line.normal * size
        draw_arrow(image, middle + step / 2, middle + 3 * step, colour, thickness)
        plate = label(f"{name}: {len(own)}", size, colour, SHADE)
        extent = np.array(plate.shape[1::-1])
        paste(image, plate, *(middle + 3.4 * step + (sign * line.normal - 1) * extent / 2))
