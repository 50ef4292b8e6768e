"""COCO's JSON: a dataset with `images` and `annotations`, or a bare list of results."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import ijson
import numpy as np
import pyarrow as pa

from schemas import limits
from schemas.errors import RmotError
from schemas.provenance import Source
from stages.common.boxes import Array, box_columns
from stages.common.text import open_text
from stages.datasets.rows import batches, tidy
from stages.importing.coco_images import Entry, Images, key

_NOT_FINITE = re.compile(r"\b(NaN|Infinity)\b(?=\s*[,\]}])")
"""Python writes these, though JSON has no such numbers. A huge one is refused as they would be."""


def coco_chunks(path: Path, first_frame: int | None, source: Source) -> Iterator[pa.Table]:
    """The columns of `box_chunks`, with each annotation's place in the list as its `line`."""
    try:
        yield from _tables(path, first_frame, source)
    except ijson.JSONError as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise RmotError(f"{path} is not JSON ({cause}). Mend it, or check --format.") from error
    except KeyError as error:
        raise RmotError(f"{path} lacks {error}, which COCO's boxes need. Mend it.") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise RmotError(
            f"{path} is not COCO's JSON: {error}. Mend it, or check --format."
        ) from error


def _tables(path: Path, first_frame: int | None, source: Source) -> Iterator[pa.Table]:
    with open_text(path) as text:
        opening = next((letter for letter in iter(lambda: text.read(1), "") if letter.strip()), "")
    images, names = None, {}
    if opening in ("", "["):
        annotations = _items(path, "item") if opening else iter(())
    else:
        annotations = _items(path, "annotations.item")
        if next(_items(path, "annotations.item"), None) is None:
            _refuse_unless_empty(path)
        for entry in _items(path, "categories.item"):
            names[key(entry["id"])] = tidy(str(entry["name"] or "")) or None
        images = Images.read(path, _items(path, "images.item"), _items(path, "videos.item"), source)
    base = images.base if images else source.first_frame or 0
    base = base if first_frame is None else first_frame
    if images:
        _frames(path, images.numbers[images.ours], base)
    for batch in batches(zip(count(1), annotations)):
        places, boxes = np.array([place for place, _ in batch], np.int64), [b for _, b in batch]
        ids = [key(box["image_id"]) for box in boxes]
        kept = np.array([not int(box.get("iscrowd") or 0) for box in boxes], bool)
        if images:
            rows = images.find(ids, places)
            numbers, kept = images.numbers[rows], kept & images.ours[rows]
        else:
            numbers = np.array([int(identity) for identity in ids], np.int64)
        boxes = [boxes[row] for row in np.flatnonzero(kept)]
        yield _table(boxes, _frames(path, numbers[kept], base), places[kept], names)


def _items(path: Path, prefix: str) -> Iterator[Any]:
    with open_text(path) as text:
        blocks = (_NOT_FINITE.sub("1e99", block).encode() for block in _uncut_blocks(text))
        yield from ijson.items(ijson.from_iter(blocks), prefix, use_float=True)


def _uncut_blocks(text: TextIO) -> Iterator[str]:
    """The text in pieces that end at commas, where it has any."""
    rest = ""
    while block := text.read(2**16):
        end = block.rfind(",") + 1 or len(block)
        yield rest + block[:end]
        rest = block[end:]
    yield rest


def _refuse_unless_empty(path: Path) -> None:
    if next(_items(path, "annotations"), None) != []:
        raise KeyError("annotations")


def _frames(path: Path, numbers: Array, base: int) -> Array:
    for number in numbers[(numbers < base) | (numbers - base >= limits.FRAMES)][:1]:
        raise RmotError(
            f"{path} has a frame {number}, and its first is taken to be {base}. "
            "Give the number of its first frame with --first-frame."
        )
    return (numbers - base).astype(np.int32)


def _table(
    boxes: list[Entry], frames: Array, places: Array, names: dict[str, str | None]
) -> pa.Table:
    numbers = np.array([_numbers(box) for box in boxes], dtype=float).reshape(-1, 6)
    usable = (np.abs(numbers) < 2**53).all(1) & (numbers[:, 2:4] >= 0).all(1)
    for row in np.flatnonzero(~usable | (numbers[:, 5] != numbers[:, 5].round())):
        raise ValueError(f"annotation {places[row]} has no usable `bbox`, `score` or `track_id`")
    return pa.table(
        {
            "frame": frames,
            **box_columns(np.hstack([numbers[:, :2], numbers[:, :2] + numbers[:, 2:4]])),
            "score": numbers[:, 4],
            "label": pa.array([names.get(key(b.get("category_id"))) for b in boxes], pa.string()),
            "track_id": numbers[:, 5].astype(np.int64),
            "line": places,
        }
    )


def _numbers(box: Entry) -> list[Any]:
    """The box, its score, and its track where CenterTrack, MMTracking or CVAT puts that."""
    if not isinstance(box["bbox"], list) or len(box["bbox"]) != 4:
        raise ValueError("a `bbox` is not [left, top, width, height]")
    ids = (
        box.get("track_id"),
        box.get("instance_id"),
        (box.get("attributes") or {}).get("track_id"),
    )
    score = box.get("score")
    return [
        *box["bbox"],
        1 if score is None else score,
        next((i for i in ids if i is not None), -1),
    ]
