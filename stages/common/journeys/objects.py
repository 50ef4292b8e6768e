"""The objects that a camera saw: tracks, joined across files and with riders folded in."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stages.common.boxes import Array, assign_overlaps, boxes_of, iou
from stages.common.journeys.camera import Camera, Part
from stages.common.journeys.journey import COLUMNS, Journey, journey_rows, journeys
from stages.common.journeys.riders import Rides
from stages.common.kinds import kind_of

_AT_THE_SEAM, _SEAM_IOU = 0.5, 0.2
"""A track within these seconds of a file's end goes on as the one that it overlaps so."""


class Object(NamedTuple):
    query: str | None
    label: str | None
    track_ids: dict[int, int]
    """Its id in each part that it is in."""
    journey: Journey


class _Track(NamedTuple):
    part: int
    query: int
    track_id: int
    label: str | None
    life: tuple[float, float]
    ends: Array
    """Its first and last boxes."""


def objects(camera: Camera) -> Iterator[Object]:
    """Of scores, an object for each sentence that matches it."""
    tracks = [t for n in range(len(camera.parts)) for t in _tracks(camera, n)]
    keys, own = _keys(camera, tracks), list[dict[int, int]]({} for _ in tracks)
    lives = np.reshape([track.life for track in tracks], (-1, 2))
    for key, track in zip(keys.tolist(), tracks, strict=True):
        own[key][track.part], lives[key, 1] = track.track_id, track.life[1]
    numbers = {track[:3]: key for key, track in zip(keys.tolist(), tracks, strict=True)}

    def chunks() -> Iterator[pa.Table]:
        first_frame = 0
        for number, part in enumerate(camera.parts):
            for rows in _rows(camera, part):
                ids = zip(rows["query"].tolist(), rows["key"].tolist(), strict=True)
                rows["key"] = np.array([numbers[number, query, key] for query, key in ids], int)
                rows["frame"] = rows["frame"].astype(np.int64) + first_frame
                yield pa.table(rows)
            first_frame = int(rows["frame"].max(initial=first_frame)) + 1

    rides = Rides(chunks(), [track.label for track in tracks], lives)
    count = sum(part.artifact.rows for part in camera.parts)
    for key, journey in journeys(map(rides.fold, chunks()), count):
        yield Object(camera.queries[tracks[key].query], tracks[key].label, own[key], journey)


def _rows(camera: Camera, part: Part, labelled: bool = False) -> Iterator[dict[str, Array]]:
    asked = ["query", "match"] * ("query" in part.artifact.schema.names)
    queries = pa.array(camera.queries, pa.string())
    for chunk in part.artifact.chunks([*COLUMNS, *asked, *["label"] * labelled]):
        rows = journey_rows(chunk, part.artifact.source)
        rows["time"] = rows["time"] + part.offset
        query = pc.index_in(chunk["query"], queries) if asked else np.zeros(len(chunk), np.int32)
        yield rows | {"query": np.asarray(query)} | ({"label": chunk["label"]} if labelled else {})


def _tracks(camera: Camera, number: int) -> Iterator[_Track]:
    labels, ends = dict[tuple[int, int], Counter[str | None]](), dict[tuple[int, int], Array]()
    for rows in _rows(camera, camera.parts[number], labelled=True):
        table = pa.table(rows | {"row": np.arange(len(rows["key"]))})
        states = np.column_stack([rows["time"], boxes_of(table)])
        spans = table.group_by(["query", "key", "label"]).aggregate(
            [("row", "min"), ("row", "max"), ("row", "count")]
        )
        for query, key, label, first, last, count in zip(*spans.to_pydict().values(), strict=True):
            labels.setdefault((query, key), Counter())[label] += count
            seen = np.vstack([states[[first, last]], ends.get((query, key), states[:0])])
            ends[query, key] = seen[[seen[:, 0].argmin(), seen[:, 0].argmax()]]
    for pair, own in sorted(ends.items()):
        label = labels[pair].most_common(1)[0][0]
        yield _Track(number, *pair, label, (own[0, 0], own[1, 0]), own[:, 1:])


def _keys(camera: Camera, tracks: list[_Track]) -> Array:
    """For each track, the number of the first track of its object."""
    keys, parts = np.arange(len(tracks)), np.array([track.part for track in tracks], int)
    for number, part in enumerate(camera.parts):
        seam = part.offset + part.extent[0]
        near = range(*parts.searchsorted([number - 1, number + 1])) if part.follows else ()
        before, after = (
            [
                n
                for n in near
                if parts[n] == side and abs(tracks[n].life[end] - seam) <= _AT_THE_SEAM
            ]
            for side, end in ((number - 1, 1), (number, 0))
        )
        if before and after:
            overlaps = iou(
                np.array([tracks[n].ends[1] for n in before]),
                np.array([tracks[n].ends[0] for n in after]),
            )
            alike = [[_sort(tracks[a]) == _sort(tracks[b]) for b in after] for a in before]
            ended, begun, _ = assign_overlaps(overlaps * alike, _SEAM_IOU)
            keys[np.array(after)[begun]] = keys[np.array(before)[ended]]
    return keys


def _sort(track: _Track) -> tuple[int, bool]:
    """A car may be a truck in the next file, but not a person."""
    return track.query, "person" in kind_of(track.label).ancestors
