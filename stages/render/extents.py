"""The room that each object takes up: the scene's points that lie in its boxes, at its depth."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from scipy.spatial.transform import Rotation

from stages.common.boxes import Array, areas, boxes_of, centres, groups, sizes
from stages.render.world import XYZ, columns

_VIEWS = 5
_MOST_POINTS = 40_000


def extents(
    sightings: pa.Table, cameras: pa.Table, points: Array, local: Callable[[Array], Array]
) -> Array:
    """(objects, 7): each one's id, and its least and greatest corner in the `local` axes."""
    points, boxes = points[:: len(points) // _MOST_POINTS + 1], boxes_of(sightings)
    seen_by = cameras.take(cameras["frame"].to_numpy().searchsorted(sightings["frame"].to_numpy()))
    poses = columns(seen_by, "tx", "ty", "tz", "qx", "qy", "qz", "qw", "fx", "fy", "cx", "cy")
    places, found = columns(sightings, *XYZ), []
    for track_id, rows in groups(sightings["track_id"].to_numpy()).items():
        # Small boxes are cut off, and the largest often take in a neighbour.
        rows = rows[np.argsort(areas(boxes[rows]))]
        views = rows[np.unique(np.linspace(0.5, 0.8, _VIEWS) * len(rows) // 1).astype(int)]
        place = np.nanmedian(places[rows], 0) if np.isfinite(places[rows]).any() else None
        each = (local(_inside(points, poses[row], boxes[row], place)) for row in views)
        corners = [np.quantile(own, [0.02, 0.98], 0) for own in each if len(own) > 2]
        corners = corners or ([] if place is None else [local(np.array([place, place]))])
        if track_id and corners:
            found.append([track_id, *np.median(corners, 0).ravel()])
    return np.reshape(found, (-1, 7))


def _inside(points: Array, pose: Array, box: Array, place: Array | None) -> Array:
    local = (points - pose[:3]) @ Rotation.from_quat(pose[3:7]).as_matrix()
    pixels = local[:, :2] / local[:, 2:].clip(1e-9) * pose[7:9] + pose[9:]
    inside = (np.abs(pixels - centres(box)) < sizes(box) / 2).all(1) & (local[:, 2] > 0)
    if not inside.any():
        return points[:0]
    ranges, width = np.linalg.norm(local[inside], axis=1), sizes(box).max() / pose[7]
    distance = np.median(ranges) if place is None else np.linalg.norm(place - pose[:3])
    return points[inside][np.abs(ranges / distance - 1) < width / 2]
