"""A traffic survey's table: classes, sentences, speeds, the peak hour and inferred movements."""

import numpy as np
import pytest

from benchmarks import arms, vehicle_classes
from schemas.errors import RmotError
from schemas.provenance import Source
from schemas.record import Answer, Record
from stages.count import CountSettings, count, tally
from stages.count.classes import CLASSES, Classifier
from stages.site.reading import parse_site
from tests.samples import write_boxes
from tests.stages.refer.scenes import T, between, scene

GATE = {"lines": {"gate": [[500, 0], [500, 600]]}}


def counts(input, site, **settings):
    return tally(input, CountSettings(site=parse_site(site, None), **settings)).to_pylist()


def test_labels_have_their_survey_classes(tmp_path, messages):
    labels = ["suv", "minivan", "car", "van", "pickup", "tanker", "truck", "coach", "moped", "cow"]
    objects = [(label, 100 * T, 30 + 55 * n, 60, 30) for n, label in enumerate(labels)]
    rows = counts(scene(tmp_path / "t.parquet", objects), GATE, by_class=True)
    found = {row["class"]: row["count"] for row in rows if row["direction"] == "right"}
    assert found == dict(zip([*CLASSES, "other"], [3, 1, 1, 2, 1, 1, 0, 0, 1], strict=True))
    assert "rmot describe" in messages.text


def test_vans_and_lorries_are_told_by_their_pictures(data, tmp_path):
    tracks, truth = vehicle_classes.described(data / "refer-kitti/KITTI/training", tmp_path, 2)
    classifier = Classifier()
    found = {track: classifier.class_of("car", [(tracks, track)]) for track in truth}
    assert {*found.values()} > {"car"}
    assert sum(found[track] != name for track, name in truth.items()) <= 1


def test_mean_and_85th_percentile_speeds(tmp_path):
    pixels = np.arange(70, 170, 10)
    objects = [("car", 100 + v * T * np.where(v * T < 800, 1, np.nan), 4 * v - 200, 60, 30) for v in pixels]  # noqa: E501 # fmt: skip
    right, left = counts(scene(tmp_path / "t.parquet", objects), GATE | {"scale": 10})
    found = right["mean_speed_kmh"], right["p85_speed_kmh"]
    assert found == pytest.approx(0.36 * np.r_[pixels.mean(), np.percentile(pixels, 85)], abs=0.5)
    assert left["mean_speed_kmh"] is None


@pytest.mark.parametrize("per", [None, 900])
def test_the_peak_hour(tmp_path, messages, per):
    quarters = [1, 2, 3, 4, 8, 5, 1, 1]
    starts = np.array([900 * q + 70 * n for q, cars in enumerate(quarters) for n in range(cars)])
    frames, x = np.ravel(starts[:, None] + np.arange(1, 4)), np.tile([300, 450, 600], len(starts))
    source = Source("road", width=1000, height=600, fps=1.0, frame_count=7200)
    boxes, ids = np.column_stack([x, 0 * x + 99, x + 60, 0 * x + 140]), np.arange(len(x)) // 3 + 1
    tracks = write_boxes(
        tmp_path / "t.parquet", "tracks", frames, boxes, source=source, track_id=ids
    )
    with messages.at_level("INFO", "rmot"):
        rows = counts(tracks, GATE | {"start": "2026-05-01T07:00:00"}, per=per)
    assert "07:30 to 08:30 on 2026-05-01, with 20 crossings" in messages.text
    assert "factor is 0.62" in messages.text
    assert sum(row["count"] for row in rows if row.get("peak_hour")) == (20 if per else 0)


def test_movements_are_inferred_once_and_the_rest_are_reported(tmp_path, messages):
    west, east = ([[x, 200], [x + 30, 200], [x + 30, 400], [x, 400]] for x in (40, 930))
    x = 200 + 80 * T
    objects = [
        ("car", x, 300, 60, 30),  # It is seen in neither zone.
        ("car", between(0, 5, 1000 - x), 250, 60, 30),  # These are one car, lost on its way.
        ("car", between(6.5, 8, 1000 - x), 250, 60, 30),
        ("car", 500, 60 * T + 50, 60, 30),  # No zone lies on its road.
        ("car", 700, 500, 60, 30),  # It is parked.
        ("person", x, 350, 20, 40),
    ]
    rows = counts(scene(tmp_path / "t.parquet", objects), {"zones": {"west": west, "east": east}})
    found = {(r["event"], r["zone"], r["to_zone"]): r["count"] for r in rows if r["count"]}
    moves = {("movement", "west", "east"): 1, ("movement", "east", "west"): 1}
    assert found == moves | {("no movement", None, None): 3}
    assert "2 of them by an arm" in messages.text and "3 more moved" in messages.text


def test_narrow_zones_at_a_crossroads(tmp_path):
    found = arms.simulated(tmp_path, 40, seed=0)
    assert found["seen"] < 15 and found["right"] >= 32 and found["wrong"] <= 1


def test_a_folder_is_counted_by_its_kept_answers(tmp_path):
    objects = [("car", 100 * T, y, 60, 30) for y in (100, 200, 300)]
    folder, site = scene(tmp_path / "runs/a/tracks.parquet", objects).parent, parse_site(GATE, None)

    def counted(*spells):
        rows = [{"track": n, "spells": [own]} for n, own in enumerate(spells, 1)]
        Record(folder, answers={"red cars": Answer("red cars", rows)}).write()
        settings = CountSettings(site=site, queries=("red cars",))
        return count(folder.parent, tmp_path / "n.csv", settings).read_text().splitlines()[1]

    assert '"red cars",0,8,"right",1' in counted([0, 79], [0, 20])
    assert '"red cars",0,8,"right",2' in counted([0, 79], [40, 60])
    with pytest.raises(RmotError, match='was not asked "vans"'):
        counts(folder.parent, GATE, queries=("vans",))
