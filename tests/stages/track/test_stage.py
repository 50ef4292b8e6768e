import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from schemas.artifact import Artifact
from schemas.provenance import Source
from schemas.tables import MASK
from stages.track import TrackSettings, stitching, track
from tests.samples import write_boxes, write_video
from tests.stages.track.scenes import FLAT, walkers

SEEN = [*range(15), *range(17, 30)]


@pytest.fixture
def two(tmp_path):
    frames, boxes, _ = walkers((SEEN, (0, 50), (3, 0)), (range(5, 30), (300, 50), (0, 2)))
    return write_boxes(tmp_path / "d.parquet", "detections", frames, boxes)


def tracked(path, **settings):
    return pq.read_table(track(path, path.with_name("t.parquet"), TrackSettings(**settings)))


def test_columns_are_kept_and_filled_rows_are_marked(tmp_path):
    frames, boxes, _ = walkers((SEEN, (0, 50), (3, 0)))
    masks = pa.array([{"size": [9, 9], "counts": str(f)} for f in frames], MASK.type)
    labels = ["bus" if frame == 4 else "car" for frame in frames]
    columns = {"mask": masks, "label": labels, "detected": True, "track_id": frames}
    table = tracked(write_boxes(tmp_path / "m.parquet", "masks", frames, boxes, **columns))
    rows = table.to_pylist()
    assert [row["frame"] for row in rows] == list(range(30))
    assert table["time"].to_pylist() == pytest.approx(np.arange(30) / 10)
    assert {(row["track_id"], row["label"]) for row in rows} == {(1, "car")}
    for row in rows:
        assert row["detected"] == (not row["interpolated"]) == (row["frame"] in SEEN)
        assert (row["mask"] or {}).get("counts") == (str(row["frame"]) if row["detected"] else None)


@pytest.mark.parametrize("tracker", FLAT)
@pytest.mark.parametrize("boxes", [[], [[5, 5, 5, 5]]])
def test_nothing_to_track_is_no_failure(tmp_path, tracker, boxes):
    path = write_boxes(tmp_path / "d.parquet", "detections", [0] * len(boxes), boxes)
    table = tracked(path, tracker=tracker)
    assert len(table) <= len(boxes)
    assert {"track_id", "interpolated"} <= set(table.column_names)


def test_boxes_with_no_rate_have_no_time(tmp_path):
    frames, boxes, _ = walkers((SEEN, (0, 50), (3, 0)))
    path = write_boxes(tmp_path / "d.parquet", "detections", frames, boxes, source=Source("s"))
    assert tracked(path)["time"].null_count == 30


@pytest.mark.parametrize(
    ("gain", "offset"), [(1, 0), (100, 0), (0.3, 0), (4, -1.5), (0, 0), (0, -1)]
)
def test_any_scale_of_scores_serves(tmp_path, gain, offset):
    frames, boxes, truth = walkers((range(40), (0, 50), (3, 0)), ([9], (400, 300), (0, 0)))
    scores = np.where(truth, 0.3, 0.9 + 0.05 * np.sin(frames)) * gain + offset
    table = tracked(write_boxes(tmp_path / "d.parquet", "detections", frames, boxes, score=scores))
    assert len(table) == (40 if gain else 41)


@pytest.mark.parametrize("tracker", ["offline", "bytetrack"])
def test_stretches_give_the_ids_of_one_pass(tmp_path, monkeypatch, tracker):
    lives = [range(start, start + 150) for start in range(0, 500, 37)]
    paths = [([f for f in life if f % 23], (0, 100 * n), (1, 0)) for n, life in enumerate(lives)]
    frames, boxes, _ = walkers(*paths)
    path = write_boxes(
        tmp_path / "d.parquet", "detections", frames, boxes, source=Source("s", fps=4)
    )
    whole = tracked(path, tracker=tracker)
    path.with_name("t.parquet").unlink()
    chunks = Artifact.chunks
    monkeypatch.setattr(Artifact, "chunks", lambda *asked, **_: chunks(*asked, rows=64))
    monkeypatch.setattr(stitching, "STRETCH_BOXES", 100)
    assert len(list(stitching.stretches(Artifact.open(path).chunks(), 100, 21))) > 3
    assert tracked(path, tracker=tracker).equals(whole)


def test_a_video_cut_ends_tracks_unless_the_camera_is_ignored(tmp_path):
    random = np.random.default_rng(0)
    shots = [random.integers(low, low + 100, (24, 32, 3), np.uint8) for low in (0, 150)]
    images = [shots[frame // 15].repeat(6, 0).repeat(6, 1) for frame in range(30)]
    frames, boxes, _ = walkers((range(30), (20, 20), (1, 0)))
    video = write_video(tmp_path / "v.mp4", images)
    path = write_boxes(tmp_path / "d.parquet", "detections", frames, boxes, video=video)
    assert tracked(path)["track_id"].to_pylist() == [1] * 15 + [2] * 15
    assert tracked(path, camera_motion=False)["track_id"].to_pylist() == [1] * 30


def test_the_command_runs_once(rmot, two):
    out = two.with_name("t.parquet")
    rmot("track", two, "-o", out)
    assert set(pq.read_table(out)["track_id"].to_pylist()) == {1, 2}
    assert "up to date" in rmot("track", two, "-o", out).err
    assert "up to date" not in rmot("track", two, "-o", out, "--no-interpolation").err
    assert not any(pq.read_table(out)["interpolated"].to_pylist())


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        (["--tracker", "best"], 2, "There is no tracker best"),
        (["--buffer", "nan"], 2, "--buffer is nan"),
        (["--filter", "particle"], 2, "There is no filter particle"),
        (["--filter", __file__], 1, "is not a Kalman filter"),
        (["--refit", __file__], 1, "is not a refit"),
        (["--refit", "absent"], 1, "is not a refit"),
        (["--exit-decision"], 2, "--tracker neuralsort"),
    ],
)
def test_wrong_options_are_named(rmot, two, options, code, cause):
    out = two.with_name("t.parquet")
    assert cause in rmot("track", two, "-o", out, *options, code=code).err
    assert not out.exists()


def test_the_default_does_not_load_torch(two):
    script = (
        "import sys, pathlib, stages.track as t; t.track(*map(pathlib.Path, sys.argv[1:]));"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, two, two.with_name("t.parquet")], check=True)
