"""The footage with its boxes, whole or as a clip of each match."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from itertools import groupby, starmap
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.hashing import hash_file, hash_path
from stages.common.boxes import Array
from stages.common.progress import log, progress, task
from stages.common.threads import cores, side_by_side
from stages.description.answers import shown_rows
from stages.drawing.palette import PAPER, Colour
from stages.media import Video, video_of
from stages.media.base import stretch_starts, within_pixels
from stages.render.h264 import join_h264, write_h264
from stages.render.marks import Mark, Marks, marks_of
from stages.render.matches import Match, matches_of, sentences_of
from stages.render.outputs import CLIP_MARGIN, check_folder, clip_path, output_of, remove_stale
from stages.render.site_overlay import SiteOverlay
from stages.tables.part import looked_at
from stages.tables.spool import Spool

LARGEST = 4096 * 2304
"""Pixels: the largest frame of H.264's level 5.2, where browsers' decoders stop."""
_SHORTEST = 8  # Seconds in a stretch: about as long as it may take to seek to one.
_CLIP_PIXELS = 1280 * 720  # Larger footage is scaled down, for small files.


def write_movie(site: SiteOverlay, path: Path, truth: Path | None, queries: Sequence[str]) -> None:
    artifact = site.artifact
    recipe = [hash_file(artifact.path), *site.recipe]
    if truth:
        from stages.datasets import open_dataset

        sequence = open_dataset(truth).sequence(artifact.source.sequence)
        recipe += [list(queries), *map(hash_path, sequence.files)]
    output = output_of(artifact, path, *recipe)
    if output.is_done():
        log.info("%s is up to date.", path)
        return
    video, sentences = video_of(artifact.source), sentences_of(artifact)
    if truth:
        from stages.render.truth import marks_against_truth

        marks, legend = marks_against_truth(artifact, sequence, queries)
    else:
        marks = marks_of(shown_rows(artifact, masks=True), len(sentences))
        legend = dict.fromkeys(sentences, PAPER)
    with output.writing() as temporary:
        _encode(temporary, video, looked_at(artifact, video.numbers), marks, legend, site)


def _encode(
    path: Path,
    video: Video,
    numbers: Array,
    marks: Marks,
    legend: dict[str, Colour],
    site: SiteOverlay,
    pixels: int = LARGEST,
) -> None:
    """Draw the frames of `numbers` at their own times, scaled down to at most `pixels`.

    Long footage is drawn in stretches, side by side, which are then joined.
    """
    from stages.render.overlay import TRAIL_SECONDS, drawn_frames

    if not len(numbers):
        raise RmotError(f"{video.source.path} has no frame in the part to draw. Choose another.")
    size = within_pixels(video.size, pixels)
    step = float(np.median(np.diff(numbers))) if len(numbers) > 1 else 1
    rate = video.source.rate
    stretches = np.split(numbers, stretch_starts(numbers, rate, cores(), _SHORTEST)[1:])
    if len(stretches) == 1:
        frames = drawn_frames(video, numbers, site.with_speeds(marks), legend, size, site)
        deque(progress(write_h264(path, frames, size, rate / step), "Drawing", len(numbers)), 0)
        return

    def draw(number: int, own: Marks) -> Iterator[tuple[int, float]]:
        frames = drawn_frames(video, stretches[number], own, legend, size, site)
        for time in write_h264(Path(folder, str(number)), frames, size, rate / step):
            advance(1)
            yield number, time

    shares = _split(site.with_speeds(marks), stretches, math.ceil(2 * TRAIL_SECONDS * rate))
    with TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        with task("Drawing", len(numbers)) as advance:
            drawn = side_by_side(starmap(draw, enumerate(shares)), len(stretches))
            with closing(drawn):
                parts = [(n, [time for _, time in own]) for n, own in groupby(drawn, itemgetter(0))]
        join_h264(path, [(Path(folder, str(n)), times[0], times[-1]) for n, times in parts])


def _split(marks: Marks, stretches: list[Array], lead_in: int) -> Iterator[Marks]:
    """Each stretch's marks, after those of so many frames before it."""
    held = deque[tuple[int, list[Mark]]]()
    for numbers in stretches:
        while (not held or held[-1][0] < numbers[-1]) and (marked := next(marks, None)):
            held.append(marked)
        while held and held[0][0] < numbers[0] - lead_in:
            held.popleft()
        yield iter(held.copy())


def write_plain_clip(video: Video, numbers: Array, path: Path) -> None:
    """Some frames with nothing drawn on them, in a file that browsers play. It begins at 0 s."""
    size, rate = within_pixels(video.size, _CLIP_PIXELS), video.source.rate
    frames = (
        (frame.number / rate if frame.time is None else frame.time, frame.scaled(*size))
        for frame in video.frames(numbers)
    )
    deque(write_h264(path, frames, size, rate), 0)


def write_clips(site: SiteOverlay, folder: Path, seconds: float | None, others: bool) -> None:
    """Draw a clip of each match: all of it, or its first `seconds`."""
    check_folder(folder)
    artifact, rate = site.artifact, site.artifact.source.rate
    if "track_id" not in artifact.schema.names:
        raise RmotError(f"{artifact.path} has no tracks to make clips of. Run `rmot track` first.")
    matches, margin, video = matches_of(artifact), round(CLIP_MARGIN * rate), None
    paths = [clip_path(folder, match.query, match.track_id) for match in matches]
    spool = _by_match(artifact, matches)
    for number, match in progress(enumerate(matches), "Drawing clips", len(matches)):
        first, stop = int(match.frames[0]), int(match.frames[-1]) + 1 + margin
        if seconds is not None and first + round(seconds * rate) < match.frames[-1]:
            stop = first + round(seconds * rate) + 1
        content = sha256()
        for batch in (b for chunk in spool.chunks(number) for b in chunk.to_batches(512)):
            content.update("".join(map(repr, batch.to_pylist())).encode())
        recipe = content.hexdigest(), stop, artifact.facts.get("frames"), site.recipe
        if (output := output_of(artifact, paths[number], *recipe)).is_done():
            continue
        video = video or video_of(artifact.source)
        part = slice(*video.numbers.searchsorted([first - margin, stop]))
        if len(numbers := looked_at(artifact, video.numbers[part])):
            legend = {match.query: PAPER} if match.query else {}
            marks = marks_of(spool.chunks(number), 1)
            with output.writing() as temporary:
                _encode(temporary, video, numbers, marks, legend, site, _CLIP_PIXELS)
    folder.mkdir(parents=True, exist_ok=True)
    remove_stale(folder, ".mp4", artifact, paths, others)


def _by_match(artifact: Artifact, matches: list[Match]) -> Spool:
    spool, numbers = Spool(), {(m.query, m.track_id): n for n, m in enumerate(matches)}
    for chunk in shown_rows(artifact, masks=True):
        asked = chunk["query"] if "query" in chunk.column_names else pa.nulls(len(chunk))
        keys = zip(asked.to_pylist(), chunk["track_id"].to_pylist(), strict=True)
        spool.add(chunk, np.array([numbers[key] for key in keys], int))
    return spool
