"""COCO's JSON, with the `frame_id` and `track_id` that video datasets add to it."""

import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from schemas.artifact import Artifact
from schemas.provenance import Source
from stages.exporting.rows import boxes
from stages.exporting.settings import ExportSettings
from stages.exporting.text import DECIMALS
from stages.media import video_of
from stages.media.folder import FrameFolder
from stages.models.vocabulary import COCO, UNNAMED

Entry = dict[str, Any]

_COCO_IDS = [n for n in range(1, 91) if n not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
"""COCO numbered 91 classes, and labelled 80 of them."""


def write_coco(artifact: Artifact, path: Path, settings: ExportSettings) -> None:
    """An image's id is its frame. The lists are written as they are made, to keep memory flat."""
    categories: dict[str, int] = {}
    frames: set[int] = set()
    chunks = boxes(artifact, settings.query, "mask")
    with path.open("w", encoding="ascii") as file:
        file.write(f'{{"info": {json.dumps({"description": artifact.source.sequence})}')
        write_list(file, "annotations", _annotations(chunks, categories, frames))
        write_list(file, "images", _images(artifact.source, frames, settings.base(1)))
        names = sorted(categories, key=categories.__getitem__)
        write_list(file, "categories", ({"id": categories[n], "name": n} for n in names))
        file.write("}\n")


def category_id(label: str) -> int:
    """An id that never varies: COCO's own for its 80 classes, and a hash for any other name.

    >>> category_id("car"), category_id("toothbrush"), category_id("goat") > 90
    (3, 90, True)
    """
    if label in COCO:
        return _COCO_IDS[COCO.index(label)]
    return 100 + zlib.crc32(label.encode()) % (2**31 - 100)


def write_list(file: TextIO, name: str, entries: Iterable[Entry]) -> None:
    file.write(f',\n"{name}": [')
    file.writelines(f"{',' if n else ''}\n{json.dumps(entry)}" for n, entry in enumerate(entries))
    file.write("]")


def _annotations(
    chunks: Iterable[pa.Table], categories: dict[str, int], frames: set[int]
) -> Iterator[Entry]:
    """Yield an entry for each box, and note its category and its frame."""
    for identity, row in enumerate((row for chunk in chunks for row in chunk.to_pylist()), 1):
        width, height = row["x2"] - row["x1"], row["y2"] - row["y1"]
        frames.add(row["frame"])
        label = row["label"] or UNNAMED
        optional = {"track_id": row.get("track_id"), "segmentation": row.get("mask")}
        yield {
            "id": identity,
            "image_id": row["frame"],
            "category_id": categories.setdefault(label, category_id(label)),
            "bbox": [round(value, DECIMALS) for value in (row["x1"], row["y1"], width, height)],
            "area": round(width * height, DECIMALS),
            "iscrowd": 0,
            "score": round(row["score"], DECIMALS),
        } | {name: value for name, value in optional.items() if value is not None}


def _images(source: Source, with_boxes: set[int], first_frame: int) -> Iterator[Entry]:
    video = video_of(source) if source.path and source.path.is_dir() else None
    if isinstance(video, FrameFolder):
        names = {number: video.file(number).name for number in video.numbers.tolist()}
        frames: Iterable[int] = sorted(with_boxes | names.keys())
    else:
        names, frames = {}, range(max(source.frame_count or 0, max(with_boxes, default=-1) + 1))
    size = {"width": source.width, "height": source.height} if source.width else {}
    for frame in frames:
        name = names.get(frame, f"frame_{frame:06d}.jpg")  # CVAT's name for a video's frame.
        yield {"id": frame, "frame_id": frame + first_frame, "file_name": name} | size
