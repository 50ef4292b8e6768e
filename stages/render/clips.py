"""A short clip of each match, drawn by seeking."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.hashing import hash_value
from stages.common.drawing.palette import PAPER
from stages.common.media import video_of
from stages.common.progress import progress
from stages.common.tables.part import looked_at
from stages.common.tracks.answers import shown_rows
from stages.render.marks import marks_of
from stages.render.matches import Match, matches_of
from stages.render.movie import encode
from stages.render.outputs import check_folder, clip_path, output_of, remove_stale

SECONDS = 8.0
"""The most of a match that is shown, from its start."""
MARGIN_SECONDS = 0.5
PIXELS = 1280 * 720


def write_clips(artifact: Artifact, folder: Path) -> None:
    check_folder(folder)
    if "track_id" not in artifact.schema.names:
        raise RmotError(f"{artifact.path} has no tracks to make clips of. Run `rmot track` first.")
    matches = sorted(matches_of(artifact), key=lambda match: match.frames[0])
    paths = [clip_path(folder, match.query, match.track_id) for match in matches]
    margin, video = round(MARGIN_SECONDS * artifact.source.rate), None
    clips = zip(matches, paths, _opening_rows(artifact, matches), strict=True)
    for match, path, (rows, last) in progress(clips, "Drawing clips", len(matches)):
        output = output_of(
            artifact, path, hash_value(rows.to_pydict()), artifact.facts.get("frames")
        )
        if output.is_done():
            continue
        video = video or video_of(artifact.source)
        stop = last + 1 + (margin if last == match.frames[-1] else 0)
        part = slice(*video.numbers.searchsorted([match.frames[0] - margin, stop]))
        if len(numbers := looked_at(artifact, video.numbers[part])):
            legend = {match.query: PAPER} if match.query else {}
            with output.writing() as temporary:
                encode(temporary, video, numbers, marks_of([rows], 1), legend, PIXELS)
    folder.mkdir(parents=True, exist_ok=True)
    remove_stale(folder.glob("*.track-*.mp4"), paths)


def _opening_rows(artifact: Artifact, matches: list[Match]) -> Iterator[tuple[pa.Table, int]]:
    """Each match's rows for its clip, and their last frame, in one pass over the artifact."""
    chunks = (chunk for chunk in shown_rows(artifact, masks=True) if len(chunk))
    held: list[pa.Table] = []
    for match in matches:
        first = match.frames[0]
        last = min(match.frames[-1], first + round(SECONDS * artifact.source.rate))
        held = [chunk for chunk in held if _last_frame(chunk) >= first]
        while not held or _last_frame(held[-1]) < last:
            chunk = next(chunks)
            held += [chunk] if _last_frame(chunk) >= first else []
        rows = pa.concat_tables(held)
        rows = rows.filter(pc.equal(rows["track_id"], match.track_id))
        if match.query is not None:
            rows = rows.filter(pc.equal(rows["query"], match.query))
        rows = rows.filter(pc.less_equal(rows["frame"], last))
        yield rows, _last_frame(rows)


def _last_frame(rows: pa.Table) -> int:
    return int(rows["frame"][-1].as_py())
