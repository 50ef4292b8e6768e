"""Measurements of boxes whose truth is known."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from benchmarks import arena
from schemas.provenance import Source
from stages.measure import MeasureSettings, measure
from stages.site.reading import parse_site
from tests.samples import write_boxes, write_video
from tests.stages.refer.scenes import scene

T = np.arange(200) / 10
X = np.interp(T, [0, 4, 14, 20], [100, 500, 500, 800])
"""It runs at 100 pixels a second, rests for 10 s, and walks on at 50."""
NEST = {"zones": {"nest": [[400, 250], [600, 250], [600, 320], [400, 320]]}}


def rows(tracks, **site):
    return measure(tracks, None, MeasureSettings(parse_site(site, None))).to_pylist()


@pytest.fixture
def mouse(tmp_path):
    return scene(tmp_path / "t.parquet", [("mouse", X, 300, 80, 80), ("bench", 900, 99, 90, 90)], T)


@pytest.mark.parametrize(
    ("site", "unit", "pixels"),
    [
        ({}, "px", 1),
        ({"scale": 1000}, "m", 1000),
        ({"scale": 500, "size": [500, 300]}, "m", 1000),
        ({"ground": {"pixels": [[0, 0], [9, 0], [9, 9], [0, 9]], "metres": [[0, 0], [1, 0], [1, 1], [0, 1]]}}, "m", 9),  # noqa: E501
    ],
)  # fmt: skip
def test_a_row_for_each_object_that_is_no_fixture(mouse, site, unit, pixels):
    (row,) = rows(mouse, **site)
    assert (row["unit"], row["time_in_view"]) == (unit, 19.9)
    found = [pixels * row[name] for name in ("distance", "mean_speed", "top_speed")]
    assert found == pytest.approx([695, 695 / 19.9, 100], rel=0.04)
    assert row["time_still"] == pytest.approx(10, abs=0.4)


def test_the_anchor_decides_what_is_in_a_zone(mouse):
    assert rows(mouse, **NEST)[0]["time_in_nest"] == 0
    assert rows(mouse, **NEST, anchor="centre")[0]["time_in_nest"] == pytest.approx(13, abs=0.2)


def test_two_mice_keep_their_identities_through_lost_tracks(tmp_path):
    found = arena.figures(tmp_path, 3)
    assert found["unswapped"] == 3
    assert found["distance"] < 6 and found["top_speed"] < 5 and found["zone"] < 2


def test_only_the_times_that_match_a_sentence_are_measured(tmp_path):
    boxes = np.column_stack([X, 0 * X + 200, X + 80, 0 * X + 280])
    columns = {"track_id": 1, "query": "running", "relevance": 0.9, "match": T <= 4}
    facts = {"queries": ["running", "dogs"]}
    scores = write_boxes(
        tmp_path / "s.parquet", "scores", range(200), boxes, facts=facts, **columns
    )
    (row,) = rows(scores)
    assert (row["query"], row["time_in_view"], round(row["distance"])) == ("running", 4, 400)
    assert not measure(scores, None, MeasureSettings(queries=("dogs",)))


def test_numbered_trials_are_not_one_animal(tmp_path):
    for name in ("trial1", "trial2"):
        source = Source(name, tmp_path / f"{name}.mp4", width=400, height=300, fps=10.0)
        path, boxes = tmp_path / "runs" / name / "tracks.parquet", [[50, 50, 90, 90]] * 50
        write_boxes(path, "tracks", range(50), boxes, source=source, track_id=1, label="rat")
    found = [(row["video"], row["time_in_view"]) for row in rows(tmp_path / "runs")]
    assert found == [("../trial1.mp4", 4.9), ("../trial2.mp4", 4.9)]


def test_the_command_writes_tables_and_pictures(rmot, tmp_path):
    video = write_video(tmp_path / "a.mp4", np.full((30, 120, 200, 3), 60, np.uint8))
    boxes = [[x, 50, x + 20, 70] for x in np.minimum(np.arange(30) * 10, 150)]
    tracks = write_boxes(
        tmp_path / "t.parquet", "tracks", range(30), boxes, video=video, track_id=1
    )
    assert "top_speed" in rmot("measure", tracks, "-o", tmp_path / "m.csv", "--draw").out
    rmot("measure", tracks, "-o", tmp_path / "m.parquet")
    assert pq.read_table(tmp_path / "m.parquet")["distance"][0].as_py() == pytest.approx(150, abs=3)
    paths, heat = (
        np.asarray(Image.open(tmp_path / f"m.{n}.png")).sum(2) for n in ("paths", "heat")
    )
    assert paths[70, 90] > paths[100, 90] and heat[70, 160] > heat[70, 90] > heat[110, 90]
    assert "was not asked" in rmot("measure", tracks, "-q", "mice", code=1).err
