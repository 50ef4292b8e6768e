"""Whatever travels before a fixed camera gets a track, though the detector is blind to it."""

import cv2
import numpy as np
import pytest

from schemas.artifact import Artifact
from stages.common.boxes import boxes_of, centres
from stages.detect import DetectSettings, detect
from stages.models.vocabulary import COCO
from stages.track import TrackSettings
from stages.track.flat import offline
from tests.squares import BLUE, RED, film, ground, with_square


def tracks_in(video, **settings):
    boxes = Artifact.open(detect(video, video.with_suffix(".parquet"), DetectSettings(**settings)))
    if not boxes.rows:
        return boxes.read()
    (table,) = offline(boxes, video.parent, TrackSettings("offline"))
    return table


def assert_follows(table, places, side, share=0.6):
    assert set(table["track_id"].to_pylist()) == {1}
    assert len(table) >= share * len(places)
    misses = centres(boxes_of(table)) - (places + side / 2)[table["frame"].to_numpy()]
    assert np.abs(misses).mean() < side / 3


def path(start, step, count):
    return np.add(start, np.outer(np.arange(count), step))


@pytest.mark.parametrize(
    ("side", "step", "count", "share"),
    [
        (5, (2, 0.5), 50, 0.6),
        (6, (0.25, 0), 120, 0.5),
        (5, (14, 3), 30, 0.6),
        (40, (5, 0), 50, 0.6),
    ],
    ids=["small", "slow", "quick", "large"],
)
def test_it_gets_a_track_with_no_name(side, step, count, share, tmp_path, keen_squares):
    places = path((20, 100), step, count)
    images = (with_square(ground(), x, y, side, BLUE) for x, y in places)
    table = tracks_in(film(tmp_path / "a.mp4", images))
    assert_follows(table, places, side, share)
    assert set(table["label"].to_pylist()) == {"object"}


def test_at_night(tmp_path, keen_squares):
    places, random = path((40, 100), (3, 0), 50), np.random.default_rng(0)
    images = (with_square(ground(), x, y, 10, BLUE) / 10 for x, y in places)
    noisy = (np.uint8((image + random.normal(0, 1, (270, 480, 1))).clip(0)) for image in images)
    assert_follows(tracks_in(film(tmp_path / "a.mp4", noisy)), places, 10)


def test_in_4k_a_closer_look_names_it(tmp_path, keen_squares):
    keen_squares.smallest, places, still = 12, path((2000, 900), (12, 0), 16), ground(3840, 2160)
    images = (with_square(still, x, y, 16, RED) for x, y in places)
    table = tracks_in(film(tmp_path / "a.mp4", images, fps=5))
    assert_follows(table, places, 16)
    assert set(table["label"].to_pylist()) == {"car"}


def test_a_camera_that_wanders_moves_nothing_else(tmp_path, keen_squares):
    places, wide = path((60, 100), (2, 0), 60), ground(520, 290)
    for x in range(30, 480, 40):
        wide = with_square(wide, x, 200, 8, BLUE)
    shifts = path((0, 0), (0.1, 0.03), 60)
    images = (
        cv2.warpAffine(with_square(wide, *place, 8, BLUE), np.c_[np.eye(2), -shift], (480, 270))
        for place, shift in zip(places, shifts, strict=True)
    )
    assert_follows(tracks_in(film(tmp_path / "a.mp4", images)), places - shifts, 8)


def test_specks_that_come_and_go_are_nothing(tmp_path, keen_squares):
    places = np.random.default_rng(0).uniform(0, [470, 260], (100, 6, 2))
    images = [ground() for _ in places]
    for image, own in zip(images, places.astype(int), strict=True):
        for place in own:
            cv2.circle(image, place, 2, BLUE, -1)
    assert not len(tracks_in(film(tmp_path / "a.mp4", images)))


def test_a_high_threshold_leaves_out_what_only_moved(tmp_path, keen_squares):
    images = (with_square(ground(), x, y, 8, BLUE) for x, y in path((20, 100), (3, 0), 30))
    assert not len(tracks_in(film(tmp_path / "a.mp4", images), threshold=0.8))


def test_the_detector_is_spared_the_empty_part_of_the_frame(tmp_path, keen_squares):
    places, still = path((100, 300), (6, 0), 80), ground(960, 540)
    table = tracks_in(film(tmp_path / "a.mp4", (with_square(still, *xy, 60) for xy in places)))
    assert boxes_of(table) == pytest.approx(np.hstack([places, places + 60]), abs=2.5)
    assert keen_squares.pixels < 0.3 * keen_squares.calls * 960 * 540


@pytest.mark.parametrize("is_put_down", [True, False])
def test_what_is_put_down_keeps_a_box_and_what_is_taken_leaves_none(tmp_path, squares, is_put_down):
    squares.names = ("person", *(name for name in COCO if name != "person"))
    images = []
    for frame, x in enumerate(np.r_[[-1] * 15, np.arange(20, 420, 10), [-1] * 60]):
        lies = (frame > 33) == is_put_down
        image = with_square(ground(), 215, 125, 20, BLUE) if lies else ground()
        images.append(with_square(image, x, 100, 50) if x > 0 else image)
    table = tracks_in(film(tmp_path / "a.mp4", images))
    last = table.filter(table["frame"].to_numpy() == len(images) - 1)
    assert last["label"].to_pylist() == ["object"] * is_put_down
    assert np.abs(boxes_of(last) - [215, 125, 235, 145]).max(initial=0) < 4


def test_it_keeps_its_track_where_a_video_is_cut_into_stretches(tmp_path, keen_squares):
    places = path((20, 100), (4, 0), 220)
    images = (with_square(ground(960, 540), x, y, 16, BLUE) for x, y in places)
    assert_follows(tracks_in(film(tmp_path / "a.mp4", images, fps=10)), places, 16)
