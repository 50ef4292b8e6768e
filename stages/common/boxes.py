"""Box arithmetic. Boxes are (n, 4) arrays of x1, y1, x2, y2 in pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
from lap import lapjv

from schemas.tables import BOX

Array = npt.NDArray[Any]


def boxes_of(table: pa.Table) -> Array:
    return np.column_stack([table[name].to_numpy() for name in BOX])


def box_columns(boxes: Array) -> dict[str, Array]:
    return {name: boxes[:, index] for index, name in enumerate(BOX)}


def sizes(boxes: Array) -> Array:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Array) -> Array:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: Array) -> Array:
    width, height = (np.maximum(boxes[..., n + 2] - boxes[..., n], 0) for n in (0, 1))
    return width * height


def at_edge(boxes: Array, size: Sequence[int] | Array, pixels: float = 3) -> Array:
    """Which boxes the edge of a picture of this width and height may cut off."""
    beyond = (boxes[:, :2] < pixels) | (boxes[:, 2:] > np.subtract(size, pixels))
    return np.asarray(beyond.any(1))


def intersections(a: Array, b: Array) -> Array:
    """The (len(a), len(b)) shared areas."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: Array, b: Array) -> Array:
    """The (len(a), len(b)) intersections over unions; 0 for boxes with no area.

    >>> iou(np.array([[0, 0, 2, 2]]), np.array([[0, 0, 2, 1], [5, 5, 5, 5]]))
    array([[0.5, 0. ]])
    """
    shared = intersections(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-9)


def assign(a: Array, b: Array, iou_threshold: float) -> tuple[Array, Array, Array]:
    """Pair boxes one to one for the greatest total IoU: the rows of `a` and `b`, and their IoU.

    >>> assign(np.array([[0, 0, 2, 2], [8, 8, 9, 9]]), np.array([[5, 5, 6, 6], [0, 0, 2, 1]]), 0.5)
    (array([0]), array([1]), array([0.5]))
    """
    return assign_overlaps(iou(a, b), iou_threshold)


def assign_overlaps(overlap: Array, iou_threshold: float) -> tuple[Array, Array, Array]:
    """By `lap`, as importing SciPy's solver takes a third of a second."""
    costs = np.where(overlap >= iou_threshold, -overlap, 0).astype(float)
    partners = lapjv(costs, extend_cost=True)[1] if costs.size else np.empty(0, int)
    i, j = np.flatnonzero(partners >= 0), partners[partners >= 0].astype(int)
    made = (overlap[i, j] >= iou_threshold) & (overlap[i, j] > 0)
    return i[made], j[made], overlap[i, j][made]


def assign_by_frame(
    frames_a: Array, a: Array, frames_b: Array, b: Array, iou_threshold: float
) -> tuple[Array, Array]:
    """For each box of `a`: its partner in its frame, as a row of `b` or -1, and their IoU."""
    partners, overlaps, others = np.full(len(a), -1), np.zeros(len(a)), groups(frames_b)
    for frame, rows in groups(frames_a).items():
        if frame in others:
            i, j, overlaps_here = assign(a[rows], b[others[frame]], iou_threshold)
            partners[rows[i]], overlaps[rows[i]] = others[frame][j], overlaps_here
    return partners, overlaps


def groups(keys: Array) -> dict[Any, Array]:
    """Map each distinct key, in order, to the indices of its rows, in order.

    >>> groups(np.array([7, 3, 7]))
    {3: array([1]), 7: array([0, 2])}
    """
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts)[1:], strict=True))


def hidden_shares(frames: Array, boxes: Array) -> Array:
    """The most of each box that a nearer one in its frame covers. A lower foot is nearer.

    >>> hidden_shares(np.array([0, 0]), np.array([[0, 0, 2, 2], [1, 0, 3, 3]]))
    array([0.5, 0. ])
    """
    hidden = np.zeros(len(frames))
    for rows in groups(frames).values():
        nearer = boxes[rows, 3] > boxes[rows, 3, None]
        hidden[rows] = (intersections(boxes[rows], boxes[rows]) * nearer).max(1)
    return hidden / np.maximum(areas(boxes), 1)
