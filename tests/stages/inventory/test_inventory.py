import numpy as np
import pyarrow as pa
import pytest

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.tables import POINTS
from stages.inventory import inventory
from tests.samples import write_boxes


def objects(folder, frames, track_ids, x, map_ids):
    count, x = len(frames), pa.array(x, pa.float32())
    points = [[[0, 0, 0], [1, 2, 3], [1, 1, 1]] if value else None for value in x.to_pylist()]
    tracks = write_boxes(
        folder / "tracks.parquet",
        "tracks",
        frames,
        np.tile([0, 0, 5, 5], (count, 1)),
        track_id=pa.array(track_ids, pa.int64()),
        map_id=pa.array(map_ids, pa.int32()),
        points=pa.array(points, POINTS.type),
        **dict.fromkeys("xyz", x),
        name="taxi",
        dx=0.0,
        dy=0.0,
        dz=1.0,
    )
    return Artifact.open(inventory(tracks, folder / "objects.parquet"), "objects").read()


def test_an_object_has_a_centre_an_extent_and_its_visits(tmp_path):
    table = objects(tmp_path, [0, 1, 2, 50, 55], [4] * 5, [2, 2, 90, 2, 7], [0, 0, 0, 0, 1])
    (row,) = table.to_pylist()
    assert (row["track_id"], row["label"], row["boxes"], row["map_id"]) == (4, "car", 5, 0)
    assert (row["name"], row["x"], row["extent_x"], row["extent_z"]) == ("taxi", 2, 1, 3)
    assert (row["first_time"], row["last_frame"]) == (0, 55)
    assert [(v["first_frame"], v["last_time"]) for v in row["visits"]] == [(0, 0.2), (50, 5.5)]


def test_what_is_unknown_is_null(tmp_path):
    turning, lost = objects(tmp_path, [0, 0], [1, 2], [None, None], [0, None]).to_pylist()
    assert (turning["x"], turning["extent_x"], turning["dz"]) == (None, None, 1)
    assert (lost["map_id"], lost["dz"], lost["boxes"]) == (None, None, 1)


def test_a_long_track_is_sampled_evenly(tmp_path):
    frames = np.arange(40_000)
    (row,) = objects(tmp_path, frames, 0 * frames + 1, frames + 1.0, 0 * frames).to_pylist()
    assert row["x"] == pytest.approx(20_000, rel=0.05)
    assert (row["boxes"], len(row["visits"])) == (40_000, 1)


def test_no_tracks_give_no_objects(tmp_path):
    assert objects(tmp_path, [], [], [], []).shape[0] == 0


def test_tracks_without_3d_are_refused(tmp_path):
    tracks = write_boxes(tmp_path / "t.parquet", "tracks", [0], [[0, 0, 5, 5]], track_id=1)
    with pytest.raises(RmotError, match="rmot lift"):
        inventory(tracks, tmp_path / "objects.parquet")
