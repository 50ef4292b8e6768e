"""`[ignore]` and `individuals`, from a site.toml beside the video."""

import numpy as np
import pyarrow as pa
import pytest

from schemas.artifact import Artifact
from schemas.errors import RmotError
from stages.common.boxes import box_columns
from stages.intervals.individuals import as_individuals
from stages.site.reading import parse_site
from stages.track import track
from tests.samples import write_boxes, write_video

FRAMES = np.arange(100)


@pytest.fixture
def tracked(tmp_path):
    """The first and last frame of each track, of 20-pixel boxes given as (frames, x, y)."""
    video = write_video(tmp_path / "a.mp4", np.full((100, 240, 400, 3), 90, np.uint8))

    def run(site, *objects):
        (tmp_path / "site.toml").write_text(site)
        frames, x, y = np.hstack([np.broadcast_arrays(*each) for each in objects])
        boxes = np.column_stack([x, y, x + 20, y + 20])
        path = write_boxes(tmp_path / "d.parquet", "detections", frames, boxes, video=video)
        table = Artifact.open(track(path, tmp_path / "t.parquet")).read()
        ends = table.group_by("track_id").aggregate([("frame", "min"), ("frame", "max")])
        return {row.pop("track_id"): tuple(row.values()) for row in ends.to_pylist()}

    return run


def test_what_stays_in_an_ignored_region_has_no_track_and_a_passer_by_keeps_one(tracked):
    objects = (FRAMES, 200, 30), (FRAMES[10:], 3 * FRAMES[10:], 90)
    assert len(tracked("", *objects)) == 2
    site = "size = [200, 120]\n[ignore]\ntv = [[75, 0], [125, 0], [125, 60], [75, 60]]"
    assert [*tracked(site, *objects).values()] == [(10, 99)]
    assert len(tracked("north = 0", *objects)) == 2


def test_tracks_are_joined_to_the_individuals(tracked, messages):
    early, late, brief = FRAMES[:30], FRAMES[70:], FRAMES[10:20]
    objects = [(early, 2 * early, 20), (late, 200 - 2 * late, 70), (early, 370 - 2 * early, 200)]
    objects += [(late, 170 + 2 * late, 150), (brief, 15 * brief, 120)]
    assert len(tracked("", *objects)) == 5
    assert tracked("individuals = 2", *objects) == {1: (0, 99), 2: (0, 99)}
    tracked("individuals = 9", *objects)
    assert "only 5 were found" in messages.text


def individuals(*tracks):
    """The ids that boxes given as (frames, x, id, is filled in) get as two individuals."""
    frames, x, ids, filled = np.hstack([np.broadcast_arrays(*each) for each in tracks])
    boxes = box_columns(np.column_stack([x, 0 * x, x + 20, 0 * x + 20]))
    table = pa.table({"frame": frames, **boxes, "track_id": ids, "interpolated": filled > 0})
    table = table.sort_by("frame")
    joined = as_individuals(lambda: iter([table[:70], table[70:]]), 2, 25.0)
    return pa.concat_tables(joined()).to_pylist()


def test_a_track_that_was_lost_and_went_on_with_the_other_animal_is_mended():
    """The two pass each other unseen, and the tracker turns each back."""
    early, gap, late = FRAMES[:40], FRAMES[40:60], FRAMES[60:]
    rows = individuals(
        *((early, 2 * early, 1, 0), (gap, 80, 1, 1), (late, 200 - 2 * late, 1, 0)),
        *((early, 200 - 2 * early, 2, 0), (gap, 120, 2, 1), (late, 2 * late, 2, 0)),
    )
    assert len(rows) == 160
    assert len({(row["track_id"], row["x1"] == 2 * row["frame"]) for row in rows}) == 2


def test_a_gap_that_the_tracker_crossed_rightly_stays_filled():
    filled = (FRAMES >= 40) & (FRAMES < 60)
    rows = individuals((FRAMES, 2 * FRAMES, 5, filled), (FRAMES, 600 - 2 * FRAMES, 6, filled))
    assert len(rows) == 200 and {row["track_id"] for row in rows} == {1, 2}


@pytest.mark.parametrize(
    ("tables", "fix"),
    [
        ({"scale": 0.002}, "how many pixels make a metre"),
        ({"scale": 9, "ground": {"pixels": []}}, "Keep one"),
        ({"anchor": "nose"}, '"centre"'),
        ({"individuals": 0}, "individuals = 2"),
        ({"individuals": True}, "individuals = 2"),
        ({"ignore": {"tv": [[0, 0], [9, 9]]}}, 'ignore."tv" has 2 point'),
        ({"size": [8, 8], "ignore": {"tv": [[0, 0], [9, 9], [0, 9]]}}, "outside the 8x8"),
    ],
)
def test_a_mistake_names_its_fix(tables, fix):
    with pytest.raises(RmotError, match=fix):
        parse_site(tables, None)
