"""Which frame each of the `images` in COCO's JSON is."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from natsort import index_natsorted

from schemas import limits
from schemas.errors import RmotError
from schemas.provenance import Source
from stages.common.boxes import Array
from stages.datasets.rows import batches

Entry = dict[str, Any]

_COLUMNS = pa.schema(
    {"id": pa.string(), "video": pa.string(), "name": pa.string(), "frame_id": pa.int64()}
)


@dataclass(frozen=True)
class Images:
    """A row for each image, in order of id. Arrays, since an hour has 100,000 of them."""

    ids: Array
    numbers: Array
    ours: Array
    """Whether each is of the video that is being imported."""
    base: int
    """The number of its first frame."""

    @classmethod
    def read(
        cls, path: Path, images: Iterator[Entry], videos: Iterable[Entry], source: Source
    ) -> "Images | None":
        parts = (pa.Table.from_pylist(some, _COLUMNS) for some in batches(map(_row, images)))
        table = pa.concat_tables(parts).sort_by("id")
        if not len(table):
            return None
        ours = _of_video(path, table["video"], videos, source.sequence)
        numbers = np.zeros(len(table), np.int64)
        numbers[ours], base = _numbers(table.filter(ours), source)
        return cls(np.fromiter(_each(table["id"]), np.dtypes.StringDType()), numbers, ours, base)

    def find(self, ids: list[str], places: Array) -> Array:
        """The row of each id. `places` are those of the annotations that name them."""
        known = {identity: bisect_left(self.ids, identity) for identity in set(ids)}
        rows = np.array([known[identity] for identity in ids], int).clip(max=len(self.ids) - 1)
        for row in np.flatnonzero(self.ids[rows] != np.array(ids, self.ids.dtype))[:1]:
            raise ValueError(
                f"annotation {places[row]} is of image {ids[row]}, which `images` lacks"
            )
        return rows


def key(identity: object) -> str:
    """An id, whether it was written as 7, 7.0 or "7"."""
    return str(identity).strip().removesuffix(".0")


def _row(image: Entry) -> Entry:
    frame = image.get("frame_id")
    return {
        "id": key(image["id"]),
        "video": key(image.get("video_id")),
        "name": str(image.get("file_name", image["id"])),
        "frame_id": None if frame is None else int(key(frame)),
    }


def _of_video(path: Path, owners: pa.ChunkedArray, videos: Iterable[Entry], sequence: str) -> Array:
    if len(owners.unique()) == 1:
        return np.ones(len(owners), bool)
    for video in videos:
        if sequence in (video.get("name"), video.get("file_name")):
            return pc.equal(owners, key(video["id"])).to_numpy()
    raise RmotError(f"{path} holds several videos. Name one of its `videos` with --sequence.")


def _numbers(images: pa.Table, source: Source) -> tuple[Array, int]:
    """The images' numbers and the first frame's: from `frame_id`, the names, or their order."""
    if not images["frame_id"].null_count:
        numbers = images["frame_id"].to_numpy()
        return numbers, int(numbers.min(initial=1))
    numbers = np.fromiter(map(_last_number, _each(images["name"])), np.int64)
    if len(np.unique(numbers)) < len(numbers) or numbers.max() == limits.FRAMES:
        return np.argsort(index_natsorted(images["name"].to_pylist())), 0
    return numbers, int(numbers.min()) if source.first_frame is None else source.first_frame


def _last_number(name: str) -> int:
    """`limits.FRAMES` where there is none that could be a frame's."""
    stem = PureWindowsPath(name).stem.partition(".rf.")[0]  # Roboflow adds a hash to each name.
    match = re.search(r"(\d+)\D*$", stem)
    return min(int(match[1]), limits.FRAMES) if match else limits.FRAMES


def _each(column: pa.ChunkedArray) -> Iterator[str]:
    return (value.as_py() for value in column)
