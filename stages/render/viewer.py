"""The scene as one web page that needs no network. `viewer.js` draws it."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jinja2 import Environment, FileSystemLoader
from scipy.spatial.transform import Rotation

from schemas.artifact import Artifact
from stages.common.boxes import Array, groups
from stages.common.drawing.palette import colour_of
from stages.render.matches import sentences_of
from stages.render.world import XYZ, SceneTables, columns

MOST_POINTS = 200_000
MOST_CAMERAS = 5_000
"""In each map. Of more, every n-th is kept, so that the page stays small and quick."""


def write_viewer(artifact: Artifact, path: Path) -> None:
    scene, source = SceneTables.of(artifact), artifact.source
    centres, cameras = scene.centres(), groups(scene.cameras["map_id"].to_numpy())
    largest_first = sorted(cameras, key=lambda map_id: -len(cameras[map_id]))
    data = {
        "size": [source.width, source.height],
        "units": artifact.facts.get("units"),
        "objects": {i: entry | {"colour": colour_of(i)} for i, entry in scene.objects.items()},
        "maps": [_map(scene, centres, map_id) for map_id in largest_first],
    }
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("viewer.html")
    text = page.render(title=source.sequence, sentences=sentences_of(artifact), scene=data)
    path.write_text(text, "utf-8", "replace")


def _map(scene: SceneTables, centres: pa.Table, map_id: int) -> dict[str, Any]:
    tables = scene.cloud, scene.cameras, scene.sightings, centres
    cloud, cameras, sightings, centres = (t.filter(pc.field("map_id") == map_id) for t in tables)
    cloud, cameras = _thinned(cloud, MOST_POINTS), _thinned(cameras, MOST_CAMERAS)
    sightings = sightings.filter(pc.is_in(sightings["frame"], cameras["frame"].cast(pa.int32())))
    axes = Rotation.from_quat(columns(cameras, "qx", "qy", "qz", "qw")).as_matrix()
    places, points = columns(cameras, "tx", "ty", "tz"), columns(cloud, *XYZ)
    # The page's world is level, about as large as a unit ball, and centred on what was seen.
    level = _level(axes)
    middle = np.median(np.vstack([points, places]), axis=0)
    spreads = (np.linalg.norm(some - middle, axis=1) for some in (points, places) if len(some))
    radius = max(np.percentile(spread, 90) for spread in spreads) or 1.0

    def local(world: Array) -> Array:
        return (world - middle) @ level.T / radius

    poses = local(places), (level @ axes).transpose(0, 2, 1).reshape(-1, 9)
    seen = local(columns(sightings, *XYZ)), columns(sightings, "dx", "dy", "dz") @ level.T
    return {
        "id": map_id,
        "radius": float(radius),
        "points": b64encode(local(points).astype("<f4").tobytes()).decode(),
        "colours": b64encode(columns(cloud, "r", "g", "b").astype(np.uint8).tobytes()).decode(),
        "cameras": _rows(columns(cameras, "frame", "time", "fx"), *poses),
        "sightings": _rows(columns(sightings, "frame", "track_id"), *seen),
        "centres": _rows(columns(centres, "track_id"), local(columns(centres, *XYZ))),
    }


def _level(axes: Array) -> Array:
    """The rotation that puts the cameras' usual down along y, and their usual view along z."""
    down, ahead = axes[:, :, 1].mean(0), axes[:, :, 2].mean(0)
    # People tilt a camera but seldom roll it, so down is at right angles to all its x axes.
    sideways = axes[:, :, 0].T @ axes[:, :, 0] / len(axes)
    down = np.linalg.solve(sideways + 0.003 * np.eye(3), down)
    pairs = [[0, 1, 0], [0, 0, 1]], [down + 1e-9, ahead + 1e-3 * axes[0, :, 2]]
    return Rotation.align_vectors(*pairs, weights=[np.inf, 1])[0].as_matrix()


def _thinned(table: pa.Table, most: int) -> pa.Table:
    return table.take(np.arange(0, len(table), len(table) // most + 1))


def _rows(*parts: Array) -> list[list[float | None]]:
    values = np.hstack(parts).round(4)
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
