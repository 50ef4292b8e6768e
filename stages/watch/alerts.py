"""Which of a video's matches are news, and their pictures."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from schemas.artifact import Artifact
from schemas.errors import RmotError, explain
from schemas.files import Output
from schemas.hashing import hash_value
from schemas.paths import printable, relative_path
from schemas.provenance import Source
from schemas.record import Answer
from stages.archive.answers import PICTURES
from stages.cameras import Camera, Part
from stages.cameras.naming import by_camera
from stages.cameras.timeline import timeline
from stages.clocks import clock_of
from stages.common.progress import log
from stages.corrections.tracks import TRACKS
from stages.intervals.objects import joined_tracks
from stages.kept import with_second_looks
from stages.render import RenderSettings, clip_path, render, thumbnail_path, thumbnails
from stages.site import Site, site_as_drawn

ALERTS = "alerts"
_NEIGHBOURS = 3
"""An object is looked for in so many videos before and after."""


class Match(NamedTuple):
    id: str
    sentence: str
    row: dict[str, Any]
    """Of `Answer.rows`."""


def match_id(video: Source, sentence: str, track: int) -> str:
    return hash_value([video.hash, video.sequence, sentence, track])[:16]


def sort_matches(
    folder: Path,
    answers: Sequence[Answer],
    earlier: Sequence[Path],
    is_told: Callable[[str], bool],
    skips_quiet: bool,
) -> tuple[list[Match], list[str]]:
    """The new matches in a video's folder, in order of time; and the ids that need no alert.

    Those are of objects that had an alert in one of the `earlier` folders. They have an id for each
    sentence, matched here or not, so that an object is still known in the video after this one.

    Args:
        skips_quiet: Whether the video before this one is still to come, and nothing moves in it.
    """
    own, sentences = _part(folder), [str(answer.sentence) for answer in answers]
    is_empty = not (own.artifact.rows or any(answer.rows for answer in answers))
    camera, here = _camera(own, () if is_empty else earlier, skips_quiet)
    videos, old = [part.artifact.source for part in camera.parts], list[str]()
    objects = joined_tracks(camera) if len(videos) > 1 else []
    for sentence, answer in zip(sentences, answers, strict=True):
        ids = [
            [(t.part, match_id(videos[t.part], sentence, t.track_id)) for t in o] for o in objects
        ]
        told = [o for o in ids if any(is_told(id) for part, id in o if part != here)]
        old += [id for each in told for part, id in each if part == here]
        # A track that lies within an overlap is no object's: the video before has that one too.
        if any(part == here - 1 for each in told for part, _ in each):
            own_ids = {match_id(videos[here], sentence, row["track"]) for row in answer.rows}
            old += own_ids - {id for each in ids for _, id in each}
    matches = [
        Match(match_id(videos[here], sentence, row["track"]), sentence, row)
        for sentence, answer in zip(sentences, answers, strict=True)
        for row in answer.rows
    ]
    new = (match for match in matches if match.id not in old and not is_told(match.id))
    return sorted(new, key=lambda match: match.row["first_frame"]), old


def _part(folder: Path) -> Part:
    tracks = Artifact.open(folder / TRACKS, "tracks")
    site = site_as_drawn(tracks)
    return Part.of(with_second_looks(tracks), site, clock_of(tracks, site))


def _camera(own: Part, earlier: Sequence[Path], skips_quiet: bool) -> tuple[Camera, int]:
    """A video among its neighbours in time, and its place among them."""
    parts = [own]
    for folder in earlier:
        with suppress(RmotError):  # Its results may have been deleted.
            parts += [part] if bool((part := _part(folder)).clock) == bool(own.clock) else []
    if not own.site.camera_of(own.path):
        groups = by_camera({part: part.path.with_suffix("").as_posix() for part in parts})
        parts = next(group.parts for group in groups if own in group.parts)
    placed = timeline(sorted(parts, key=lambda part: (len(str(part.path)), part.path)), [])[0]
    here = next((n for n, part in enumerate(placed) if part.artifact is own.artifact), None)
    if here is None:
        return Camera(None, [own], Site()), 0
    if skips_quiet and here and not placed[here].follows:
        end = placed[here - 1].offset + placed[here - 1].extent[1]
        placed[here] = replace(placed[here], offset=end, follows=True)
    near = placed[(first := max(here - _NEIGHBOURS, 0)) : here + _NEIGHBOURS + 1]
    return Camera(None, near, Site()), here - first


def pictures_of(runs: Path, id: str) -> list[Path]:
    """An alert's picture and clip."""
    return [runs / ALERTS / f"{id}.{suffix}" for suffix in ("jpg", "mp4")]


def alerts_of(
    matches: Sequence[Match], scores: Path, runs: Path, drawing: RenderSettings
) -> Iterator[dict[str, Any]]:
    """Each with its picture and clip. If those cannot be drawn, it goes without them."""
    video, drawn = Artifact.open(scores).source.path, scores.with_name(PICTURES)
    try:
        thumbnails(scores, drawn, others=True, blur=drawing.blur)
        render(scores, drawn, replace(drawing, clips=True, others=True))
        for match in matches:
            names = zip((thumbnail_path, clip_path), pictures_of(runs, match.id), strict=True)
            for name, path in names:
                with Output(path).writing() as temporary:
                    shutil.copyfile(name(drawn, match.sentence, match.row["track"]), temporary)
    except Exception as error:
        log.error("The alerts of %s lack pictures. %s", video, explain(error))
    for id, sentence, row in matches:
        picture = f"{ALERTS}/{id}.jpg"
        yield {
            "id": id,
            "video": video and printable(relative_path(video, runs)),
            "sentence": sentence,
            **{name: row.get(name) for name in ("track", "from", "clock", "relevance")},
            "picture": picture if (runs / picture).exists() else None,
        }
