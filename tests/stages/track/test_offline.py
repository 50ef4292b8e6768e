"""What the default tracker makes of colours, and of things that dash."""

import numpy as np
import pytest

from stages.common.tracks.stripes import stripe_distances, stripes
from tests.squares import BLUE, RED, ground, with_square
from tests.stages.track.scenes import pairs, run, walkers

IMAGE = with_square(with_square(ground(), 10, 10, 40, RED), 100, 10, 40, BLUE)
MEETING = ((0, 0), (1, 0)), ((70, 0), (-1, 0))
COLOURS = stripes(IMAGE, np.array([[10, 10, 50, 50], [100, 10, 140, 50], [12, 8, 53, 49]]))


def test_stripes_tell_colours_apart_and_bear_a_loose_box():
    assert stripe_distances(COLOURS[0], COLOURS[1:]) == pytest.approx([130, 0], abs=20)
    assert stripes(IMAGE, np.array([[-9e9, 0, 9e9, 0]])).shape == (1, 12)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_colours_tell_whether_two_that_met_unseen_passed_or_turned_back(order):
    before, after = range(20), range(50, 70)
    frames, boxes, pieces = walkers(
        *((part, start, step) for part in (before, after) for start, step in MEETING)
    )
    ids = np.array([0, 1, *order])[pieces]
    colours = COLOURS[ids] * (frames % 4 == 0)[:, None]
    tracks = run("offline", frames, boxes, stripes=colours)
    assert len(pairs(tracks, ids)) == len(set(tracks.ids)) == 2


def test_a_ball_that_goes_three_widths_in_a_frame_is_one_track():
    frames, boxes, ids = walkers(
        (range(15), (0, 300), (30, -8)), (range(4, 15), (900, 100), (-25, 0)), size=(10, 10)
    )
    assert len(pairs(run("offline", frames, boxes, rate=30.0), ids)) == 2


def test_scattered_boxes_are_not_strung_together():
    corners = np.random.default_rng(0).uniform(0, 2000, (300, 2))
    tracks = run("offline", np.arange(300) // 3, np.hstack([corners, corners + 10]), rate=30.0)
    assert np.bincount(tracks.ids[~tracks.interpolated], minlength=1).max() < 4


def test_a_thing_that_fills_the_picture_is_one_track_however_its_box_changes():
    random, frames = np.random.default_rng(0), np.flatnonzero(np.arange(60) % 20 < 17)
    boxes = np.array([150, 80, 500, 420]) + random.uniform(-70, 70, (len(frames), 4))
    scores = random.uniform(0.45, 0.75, len(frames))
    tracks = run("offline", frames, boxes, scores, size=(640, 480), labels_waver=True)
    assert len(set(tracks.ids)) == 1
    assert len(tracks.ids) >= 0.9 * len(frames)
