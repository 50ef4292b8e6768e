"""When in a track's life an action is put."""

import numpy as np

from stages.judge.actions import _hints
from stages.judge.captions import POSTURES
from stages.judge.scene import Scene
from stages.refer.inputs import open_input
from tests.stages.refer.scenes import T, scene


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
