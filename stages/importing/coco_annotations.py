"""The `annotations` of COCO's JSON, with what trackers and labelling tools add to them."""

from typing import Any

import numpy as np
import pyarrow as pa

from stages.common.boxes import Array, box_columns
from stages.datasets.numbers import number
from stages.importing.coco_images import Entry, key

_IDS = ("track_id", "instance_id", "tracker_id", "tracking_id")


def is_crowd(box: Entry) -> bool:
    """CVAT, which adds `attributes`, marks any one object's mask as a crowd."""
    is_mask = "attributes" in box and isinstance(box.get("segmentation"), dict)
    return bool(int(box.get("iscrowd") or 0)) and not is_mask


def annotation_table(
    boxes: list[Entry], frames: Array, places: Array, names: dict[str, str | None]
) -> pa.Table:
    numbers = np.array([_numbers(box) for box in boxes], dtype=float).reshape(-1, 7)
    usable = (np.abs(numbers) < 2**53).all(1) & (numbers[:, 2:4] >= 0).all(1)
    for row in np.flatnonzero(~usable | (numbers[:, 5] != numbers[:, 5].round())):
        raise ValueError(f"annotation {places[row]} has no usable `bbox`, `score` or `track_id`")
    categories = [key(box.get("category_id")) for box in boxes]
    classes = {name: np.nan_to_num(number(name), nan=-1, posinf=-1) for name in set(categories)}
    return pa.table(
        {
            "frame": frames.astype(np.int32),
            **box_columns(_upright(numbers[:, :2], numbers[:, 2:4], numbers[:, 6])),
            "score": numbers[:, 4],
            "label": pa.array(map(names.get, categories), pa.string()),
            "track_id": numbers[:, 5].astype(np.int64),
            "class": np.array([classes[name] for name in categories], float),
            "line": places,
        }
    )


def _numbers(box: Entry) -> list[Any]:
    """The box, its score, its track and its rotation: its own, or among CVAT's `attributes`."""
    if not isinstance(box["bbox"], list) or len(box["bbox"]) != 4:
        raise ValueError("a `bbox` is not [left, top, width, height]")
    attributes = box.get("attributes") or {}

    def first(names: tuple[str, ...], default: int) -> Any:
        values = (entry.get(name) for entry in (box, attributes) for name in names)
        return next((value for value in values if value not in (None, "")), default)

    score = first(("score", "confidence"), 1)
    return [*box["bbox"], score, first(_IDS, -1), first(("rotation",), 0)]


def _upright(corners: Array, sizes: Array, degrees: Array) -> Array:
    """The boxes that just hold rectangles which CVAT turned about their centres.

    >>> _upright(np.array([[100, 140]]), np.array([[200, 40]]), np.array([90]))
    array([[180.,  60., 220., 260.]])
    """
    angles = np.radians(degrees)[:, None]
    cosines, sines = abs(np.cos(angles)).round(15), abs(np.sin(angles)).round(15)
    growth = (cosines * sizes + sines * sizes[:, ::-1] - sizes) / 2
    return np.hstack([corners - growth, corners + sizes + growth])
