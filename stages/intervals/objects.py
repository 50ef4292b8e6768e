"""The objects that a camera saw: tracks, joined where they are one, and with riders folded in."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.tables import BOX
from stages.cameras import Camera, Part
from stages.common.boxes import Array, groups
from stages.intervals.joining import End, Track, join_tracks
from stages.intervals.journey import COLUMNS, Journey, journey_rows, journeys
from stages.intervals.riders import Rides
from stages.kinds import kind_of


class Object(NamedTuple):
    query: str | None
    label: str | None
    tracks: list[Track]
    """Those that it is made of, in order of time."""
    journey: Journey

    def track_at(self, time: float) -> Track:
        begun = [track for track in self.tracks if track.first.time <= time + 1e-6]
        return begun[-1] if begun else self.tracks[0]


def objects(camera: Camera) -> Iterator[Object]:
    """Of scores, an object for each sentence that matches it."""
    return _objects(camera, fold_riders=True)


def joined_journeys(camera: Camera) -> Iterator[tuple[list[int], Journey]]:
    """The track ids and the path of each object in one video. A rider is an object too."""
    for thing in _objects(camera, fold_riders=False):
        yield [track.track_id for track in thing.tracks], thing.journey


def joined_tracks(camera: Camera) -> list[list[Track]]:
    """The tracks of each object. A rider is an object too."""
    tracks = [t for n in range(len(camera.parts)) for t in _tracks(camera, n)]
    return [[tracks[n] for n in own] for own in groups(join_tracks(camera, tracks)).values()]


def _objects(camera: Camera, fold_riders: bool) -> Iterator[Object]:
    tracks = [t for n in range(len(camera.parts)) for t in _tracks(camera, n)]
    keys, own = join_tracks(camera, tracks).tolist(), defaultdict[int, list[Track]](list)
    lives = np.reshape([(track.first.time, track.last.time) for track in tracks], (-1, 2))
    for key, track in sorted(zip(keys, tracks, strict=True), key=lambda pair: pair[1].first.time):
        own[key].append(track)
        lives[key, 1] = track.last.time
    numbers = {track[:3]: key for key, track in zip(keys, tracks, strict=True)}

    def chunks() -> Iterator[pa.Table]:
        first_frame = 0
        for number, part in enumerate(camera.parts):
            last_frame = first_frame
            for rows in _rows(camera, part):
                ids = zip(rows["query"].tolist(), rows["key"].tolist(), strict=True)
                rows["key"] = np.array([numbers[number, query, key] for query, key in ids], int)
                rows["frame"] = rows["frame"].astype(np.int64) + first_frame
                last_frame = int(rows["frame"].max(initial=last_frame))
                yield pa.table(rows)
            first_frame = last_frame + 1

    rides = Rides(chunks(), [track.label if fold_riders else None for track in tracks], lives)
    count = sum(part.artifact.rows for part in camera.parts)
    for key, journey in journeys(map(rides.fold, chunks()), count, camera.site.anchor):
        yield Object(camera.queries[tracks[key].query], tracks[key].label, own[key], journey)


def _rows(camera: Camera, part: Part, labelled: bool = False) -> Iterator[dict[str, Array]]:
    """On the camera's timeline, and in the pixels of its first video."""
    asked = ["query", "match"] * ("query" in part.artifact.schema.names)
    queries, scale = pa.array(camera.queries, pa.string()), part.scale_to(camera.parts[0])
    since = part.used_from - part.period / 4 if part.overlap else -np.inf
    for chunk in part.artifact.chunks([*COLUMNS, *asked, *["label"] * labelled]):
        rows = journey_rows(chunk, part.artifact.source)
        rows |= {name: rows[name] * factor for name, factor in zip(BOX, scale, strict=True)}
        query = pc.index_in(chunk["query"], queries) if asked else np.zeros(len(chunk), np.int32)
        rows |= {"query": np.asarray(query)} | ({"label": chunk["label"]} if labelled else {})
        kept = (rows["time"] >= since) | np.isin(rows["key"], part.unseen)
        rows["time"] = rows["time"] + part.offset
        yield (
            rows
            if kept.all()
            else {name: own.take(np.flatnonzero(kept)) for name, own in rows.items()}
        )


def _tracks(camera: Camera, number: int) -> Iterator[Track]:
    part, keys = camera.parts[number], dict[tuple[int, int], int]()
    labels = defaultdict[int, Counter[str | None]](Counter)

    def chunks() -> Iterator[pa.Table]:
        for rows in _rows(camera, part, labelled=True):
            pairs = zip(rows["query"].tolist(), rows["key"].tolist(), strict=True)
            rows["key"] = np.array([keys.setdefault(pair, len(keys)) for pair in pairs], int)
            table = pa.table(rows)
            counts = table.group_by(["key", "label"], use_threads=False).aggregate(
                [([], "count_all")]
            )
            for key, label, count in zip(*counts.to_pydict().values(), strict=True):
                labels[key][label] += count
            yield table.drop_columns("label")

    ends = {key: End.both(journey) for key, journey in journeys(chunks(), part.artifact.rows)}
    for (query, track_id), key in sorted(keys.items()):
        label = labels[key].most_common(1)[0][0]
        sort = 2 * query + ("person" in kind_of(label).ancestors)
        yield Track(number, query, track_id, label, sort, *ends[key])
