import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.provenance import Source
from stages.common.boxes import areas, box_columns, boxes_of, sizes
from stages.track.refit import GEOMETRY, NETWORK, Refit, features
from tests.samples import write_boxes
from tests.stages.track.scenes import walkers

FRAMES, BOXES, IDS = walkers(*((range(80), (90 * n, 50), (1, 1)) for n in range(4)))
NARROW = BOXES + np.tile(sizes(BOXES), 2) * [0.2, 0, -0.1, 0]


def table_of(boxes, label="car"):
    boxes = np.array(boxes, float).reshape(-1, 4)
    labels = pa.array([label] * len(boxes), pa.string())
    return pa.table({"frame": np.zeros(len(boxes), int), **box_columns(boxes), "label": labels})


def write_video_of(folder, name, true):
    (folder / "truth" / name / "gt").mkdir(parents=True)
    rows = np.column_stack([FRAMES + 1, IDS + 1, true[:, :2], sizes(true)])
    np.savetxt(folder / "truth" / name / "gt" / "gt.txt", rows, "%g", ",")
    about = {"source": Source(name, fps=10), "track_id": IDS + 1, "label": "Car"}
    write_boxes(folder / "runs" / name / "tracks.parquet", "tracks", FRAMES, BOXES, **about)
    return "train", "refit", folder / "truth", "--tracks", folder / "runs"


def test_a_convention_is_learned_for_the_labels_that_were_taught(rmot, tmp_path):
    write_video_of(tmp_path, "a", NARROW)
    command = *write_video_of(tmp_path, "b", NARROW), "-o", (refit := tmp_path / "r.safetensors")
    assert re.search(r"from 0.700 to (0.99|1.00)", rmot(*command).err)
    assert "up to date" in rmot(*command).err
    labels, out = np.where(IDS < 2, "car", "dog"), tmp_path / "t.parquet"
    boxes = write_boxes(tmp_path / "d.parquet", "detections", FRAMES, BOXES, label=labels.tolist())
    rmot("track", boxes, "-o", out)
    rmot("track", boxes, "-o", out, "--refit", refit)
    table = pq.read_table(out)
    assert table["track_id"].to_pylist() == (IDS + 1).tolist()
    assert boxes_of(table)[IDS < 2] == pytest.approx(NARROW[IDS < 2], abs=1)
    assert boxes_of(table)[IDS >= 2] == pytest.approx(BOXES[IDS >= 2])


def test_tracks_that_miss_the_truth_are_refused(rmot, tmp_path):
    command = write_video_of(tmp_path, "a", BOXES + 900)
    assert "No label has 200" in rmot(*command, "-o", tmp_path / "r.safetensors", code=1).err
    assert not (tmp_path / "r.safetensors").exists()


def test_a_box_is_covered_only_from_the_side_of_a_nearer_one():
    far, near = features(table_of([[0, 0, 100, 50], [70, -5, 200, 60]]), Source("s"), ["car"])
    assert far[[0, 1, 4, 5]] == pytest.approx([0, 0, 0.3, 0.3])
    assert not near[:8].any()


@given(st.integers(0, 99), st.integers(0, 8), st.sampled_from([None, 640]))
def test_any_weights_leave_every_box_an_area(seed, count, side):
    random = np.random.default_rng(seed)
    corners = random.uniform(-50, 700, (count, 2))
    table = table_of(np.hstack([corners, corners + random.uniform(0.5, 300, (count, 2))]))
    shapes = {"weight": (GEOMETRY + 1, 4), "bias": 4}
    weights = {f"{NETWORK}.0.{part}": random.normal(0, 9, shape) for part, shape in shapes.items()}
    drawn = Refit(["car"], weights).redraw(table, Source("s", width=side, height=side))
    assert len(drawn) == count
    assert (areas(boxes_of(drawn)) > 0).all()
