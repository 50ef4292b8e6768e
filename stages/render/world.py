"""The 3D scene of a lifted artifact: its cloud, its camera's path and its objects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.tables import BOX
from stages.common.boxes import Array, groups
from stages.render.matches import matches_of

XYZ = ("x", "y", "z")


@dataclass(frozen=True)
class SceneTables:
    cloud: pa.Table
    surface: pa.Table
    """The cloud, in what was lifted before there were surfaces."""
    cameras: pa.Table
    sightings: pa.Table
    """One for each box: `frame`, `map_id`, `track_id` (or 0), corners, place and direction."""
    objects: dict[int, dict[str, Any]]
    """Each track's `label` and `sentences`."""

    @classmethod
    def of(cls, artifact: Artifact) -> "SceneTables":
        if not {"cameras", "cloud"} <= artifact.provenance.sidecars.keys():
            raise RmotError(
                f"{artifact.path} has no 3D in it. Make it with `rmot run --3d` or `rmot lift`."
            )
        objects: dict[int, dict[str, Any]] = {}
        for match in matches_of(artifact):
            entry = objects.setdefault(match.track_id, {"label": match.label, "sentences": []})
            entry["sentences"] += [match.query] if match.query else []
        cloud, cameras = artifact.sidecar("cloud"), artifact.sidecar("cameras")
        cameras = cameras.filter(pc.is_finite(cameras["tx"]))
        surface = (
            artifact.sidecar("surface") if "surface" in artifact.provenance.sidecars else cloud
        )
        return cls(cloud, surface, cameras, _sightings(artifact), objects)

    def centres(self) -> pa.Table:
        """The median place of each track in each map where it has one."""
        placed = self.sightings.filter(pc.is_finite(self.sightings["x"]))
        placed = placed.filter(pc.field("track_id") > 0)
        points, maps = columns(placed, *XYZ), placed["map_id"].to_numpy()
        rows = [
            (track_id, map_id, *np.median(points[own[there]], axis=0))
            for track_id, own in groups(placed["track_id"].to_numpy()).items()
            for map_id, there in groups(maps[own]).items()
        ]
        values = np.reshape(rows, (-1, 5)).T
        return pa.table([*values[:2].astype(int), *values[2:]], ["track_id", "map_id", *XYZ])


def columns(table: pa.Table, *names: str) -> Array:
    """Some columns side by side, as floats. A null is NaN."""
    return np.column_stack([table[name].to_numpy() for name in names]).astype(float)


def _sightings(artifact: Artifact) -> pa.Table:
    names = ["frame", "map_id", *BOX, *XYZ, "dx", "dy", "dz"]
    rows = artifact.read(names + [c for c in ("track_id", "match") if c in artifact.schema.names])
    if "track_id" not in rows.column_names:
        rows = rows.append_column("track_id", pa.array(np.zeros(len(rows), int)))
    if "match" in rows.column_names:  # A box has a row for each sentence.
        rows = rows.filter(rows["match"])
        rows = rows.take(np.unique(columns(rows, "frame", "track_id"), True, axis=0)[1])
    return rows.filter(pc.is_valid(rows["map_id"]))
