"""When in a track's life an action is put."""

import numpy as np
import pytest

from stages.judge.actions import _hints
from stages.judge.captions import POSTURES
from stages.judge.cues import cues
from stages.judge.judge import _acts
from stages.judge.motions import MOTIONS, backwards
from stages.judge.scene import Scene
from stages.language import read
from stages.refer.inputs import open_input
from tests.stages.refer.scenes import T, answers, scene


def test_boxes_hint_at_when_an_action_is(tmp_path):
    """One runs from 1 s to 3 s, and the other drops to the ground at 6 s."""
    runs = ("person", 200 + 250 * (T.clip(1, 3) - 1), 300, 40, 100)
    fall = (T.clip(5.6, 6.4) - 5.6) / 0.8
    falls = ("person", 900, 300 + 30 * fall, 40 + 60 * fall, 100 - 60 * fall)
    tracks = scene(tmp_path / "t.parquet", [runs, falls])
    boxes = Scene(open_input(tracks, tmp_path / "s.parquet").description())

    def moment(track, posture, brief):
        hints = _hints(boxes, dict.fromkeys(POSTURES, 0) | {posture: 1}, brief)
        return boxes.times[0][np.where(boxes.owners == track, hints, -np.inf).argmax()]

    assert 1 <= moment(0, "running", 0) <= 3 < moment(0, "standing", 0)
    assert 5.2 <= moment(1, "falling", 1) <= 6.4


def test_words_of_place_in_a_phrase_are_weighed_by_boxes(tmp_path):
    """One drives in from the right, and the other stands on the left, further off."""
    cars = [("car", 900 - 50 * T, 400, 200, 100), ("car", 150, 200, 80, 40)]
    tracks = scene(tmp_path / "t.parquet", cars)
    boxes = Scene(open_input(tracks, tmp_path / "s.parquet").description())

    def favoured(words):
        return {name: int(x.argmax()) for name, x in cues(boxes, np.arange(2), words).items()}

    assert favoured("pulling out from the right") == {"cue of from a side": 0}
    assert favoured("in the left row") == {"cue of side": 1}
    assert favoured("on the far side") == {"cue of depth": 1}
    assert favoured("across the lawn") == {"cue of path": 0}
    assert favoured("raising the right hand") == favoured("on its back") == {}


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("falls and then rolls over", True),
        ("the last one up the stairs", True),
        ("number 7", True),
        ("something lying on the floor", False),
        ("the thing being carried", False),
        ("anything red", False),
    ],
)
def test_a_nameless_subject_that_acts_is_no_furniture(sentence, expected):
    assert _acts(read([sentence])[0].subjects[0]) == expected


def test_a_slow_car_that_goes_against_the_way_it_faces_reverses(tmp_path):
    depths = 12 + 1.5 * T
    tracks = scene(tmp_path / "t.parquet", [("car", 500, 300, 1200 / depths, 1000 / depths)])
    boxes = Scene(open_input(tracks, tmp_path / "s.parquet").description())
    front, side, back = (backwards(boxes, np.full(len(boxes), x)) for x in (-3, 0, 3))
    assert np.median(front) > 0 > max(side.max(), back.max())


def test_one_track_may_leave_the_picture_and_come_back(tmp_path):
    away = np.abs(T - 4)
    dog = ("dog", np.where(away > 0.7, 1030 - 100 * away, np.nan), 300, 80, 60)
    hidden = ("dog", np.where(away > 0.7, 200 + 50 * T, np.nan), 300, 80, 60)
    tracks = scene(tmp_path / "t.parquet", [dog, hidden])
    boxes = Scene(open_input(tracks, tmp_path / "s.parquet").description())
    for how, start in ("leaving", 1.5), ("entering", 4.5):
        holds = MOTIONS[how](boxes) > 0
        assert set(boxes.owners[holds]) == {0}
        assert start <= boxes.times[0][holds].min() <= boxes.times[0][holds].max() <= start + 2


def test_boxes_tell_getting_up_from_sitting_down_and_from_walking(tmp_path):
    up, depths = (T.clip(3, 4) - 3), 8 - 0.6 * T
    people = [
        ("person", 200, 440 - 20 * up, 50, 120 + 40 * up),
        ("person", 400, 420 + 20 * up, 50, 160 - 40 * up),
        ("person", 600, 200 + 300 / depths, 300 / depths, 1000 / depths),
        ("person", 800, 420, 50, 160),
    ]
    tracks = scene(tmp_path / "t.parquet", people)
    boxes = Scene(open_input(tracks, tmp_path / "s.parquet").description())
    for track, how in enumerate(["rising", "sinking"]):
        holds = MOTIONS[how](boxes) > 0
        assert set(boxes.owners[holds]) == {track}
        assert 1.5 <= boxes.times[0][holds].min() <= 3.2 < boxes.times[1][holds].max() <= 5.5


def test_the_other_side_of_the_road_is_not_the_wrong_way(tmp_path):
    def car(lane, way, start):
        x = 500 + way * (250 * (T - start) - 420)
        return "car", np.where(np.abs(x - 500) < 430, x, np.nan), lane, 90, 45

    cars = [car(150, 1, start) for start in (-1, 0, 1, 2, 3, 4)]
    cars += [car(450, -1, 0), car(450, -1, 2), car(150, -1, 4.5)]
    sentence = "a car going the wrong way"
    assert answers(scene(tmp_path / "t.parquet", cars), [sentence]) == {sentence: [9]}
