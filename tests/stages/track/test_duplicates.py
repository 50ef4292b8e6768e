import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from schemas.artifact import Artifact
from schemas.job import Job
from stages.common.boxes import box_columns, boxes_of
from stages.track import TrackSettings, track
from tests import room
from tests.samples import NoSettings, write_boxes
from tests.stages.track.scenes import FLAT
from tests.stages.track.spatial.test_spatial import FIXED, write_lifted

COUNT = 60
VAN, RIDER, BICYCLE = [0, 0, 80, 60], [0, 0, 60, 100], [0, 12, 60, 104]
every_tracker = pytest.mark.parametrize("tracker", FLAT)


def labels_of_tracks(folder, tracker, shapes, *, speed=5, noise=0.6, **columns):
    """Track boxes of some shapes that move as one. `columns` have a value for each shape."""
    random, frames = np.random.default_rng(0), np.arange(COUNT).repeat(len(shapes))
    boxes = np.tile(shapes, (COUNT, 1)) + np.outer(frames, [speed, 0, speed, 0]) + 50
    boxes = boxes + random.normal(0, noise, boxes.shape)
    columns = {name: list(values) * COUNT for name, values in columns.items()}
    columns.setdefault("score", random.uniform(0.75, 0.95, len(frames)))
    path = write_boxes(folder / "d.parquet", "detections", frames, boxes, **columns)
    table = pq.read_table(track(path, folder / "t.parquet", TrackSettings(tracker)))
    tracks = table.group_by(["track_id", "label"]).aggregate([("frame", "count")])
    assert min(tracks["frame_count"].to_pylist()) > 0.9 * COUNT
    return sorted(tracks["label"].to_pylist())


@every_tracker
@pytest.mark.parametrize("options", [{}, {"speed": 30}, {"noise": 2}])
def test_a_vehicle_under_three_classes_is_one_track(tmp_path, tracker, options):
    labels = ["car", "truck", "bus"]
    assert len(labels_of_tracks(tmp_path, tracker, [VAN] * 3, label=labels, **options)) == 1


@every_tracker
def test_the_surer_class_names_the_track(tmp_path, tracker):
    columns = {"label": ["car", "truck"], "score": [0.7, 0.9]}
    assert labels_of_tracks(tmp_path, tracker, [VAN] * 2, **columns) == ["truck"]


@pytest.mark.parametrize("columns", [{}, {"class_id": [2, 7], "noise": 2}])
def test_classes_need_no_names(tmp_path, columns):
    assert len(labels_of_tracks(tmp_path, None, [VAN] * 2, label=[None] * 2, **columns)) == 1


@every_tracker
def test_a_sigmoid_head_names_one_box_twice(tmp_path, tracker):
    columns = {"label": ["person", "teddy bear"], "score": [0.9, 0.8]}
    assert labels_of_tracks(tmp_path, tracker, [RIDER] * 2, noise=0, **columns) == ["person"]


@every_tracker
@pytest.mark.parametrize("bicycle", [BICYCLE, [0, 4, 60, 102]])
def test_a_rider_is_not_a_bicycle(tmp_path, tracker, bicycle):
    labels = ["bicycle", "person"]
    assert labels_of_tracks(tmp_path, tracker, [bicycle, RIDER], label=labels) == labels


@every_tracker
def test_labelled_truth_keeps_every_object(tmp_path, tracker):
    labels = ["car", "truck"]
    assert labels_of_tracks(tmp_path, tracker, [VAN] * 2, label=labels, score=[1, 1]) == labels


@pytest.mark.parametrize("tracker", ["lasting", "ego3dt"])
def test_in_3d(tmp_path, tracker):
    lifted = Artifact.open(write_lifted(tmp_path, room.walk(), {"cup": FIXED["right"]}))
    cups = lifted.read()
    changes = box_columns(boxes_of(cups) + 0.2) | {"label": ["mug"] * len(cups)}
    changes["score"] = 0.9 + 0.05 * np.cos(np.arange(len(cups)))
    mugs = pa.table(dict(zip(cups.column_names, cups.columns, strict=True)) | changes)
    job = Job("sample", 1, "lifted", tmp_path / "twice.parquet", NoSettings(), parent=lifted)
    twice = job.write(pa.concat_tables([cups, mugs.cast(cups.schema)]).sort_by("frame"))
    table = pq.read_table(track(twice, tmp_path / "t.parquet", TrackSettings(tracker)))
    assert table["track_id"].to_pylist() == [1] * len(cups)
