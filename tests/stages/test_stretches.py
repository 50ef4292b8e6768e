"""A long video is cut into stretches, and the cuts show neither in the boxes nor in the movie."""

import threading
import time

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.artifact import Artifact
from stages.common import threads
from stages.common.boxes import boxes_of, iou
from stages.detect import DetectSettings, detect, first_pass
from stages.media import base, open_video
from stages.media.file import VideoFile
from stages.models.batching import Batched
from stages.render import movie, render
from stages.track import TrackSettings, track
from tests.squares import BLUE, film, ground, keen_squares, squares, with_square  # noqa: F401

FRAMES = 160


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr(base, "_FEWEST_IN_STRETCH", 8)
    for module in (first_pass, movie):
        monkeypatch.setattr(module, "_SHORTEST", 1)


@pytest.fixture
def video(tmp_path):
    images = (with_square(ground(), 20 + 2 * n, 100, 40) for n in range(FRAMES))
    return film(tmp_path / "a.mp4", images)


def on_cores(monkeypatch, count):
    monkeypatch.setenv("OMP_NUM_THREADS", str(count))


@pytest.mark.usefixtures("squares")
@pytest.mark.parametrize(
    "options", [{}, {"key_interval": 0}, {"every": 3}, {"every": 5}, {"start": 0.3, "end": 15.7}]
)
def test_each_frame_has_its_box_once_on_any_number_of_cores(options, video, tmp_path, monkeypatch):
    tables = []
    for count in (1, 3):
        on_cores(monkeypatch, count)
        found = Artifact.open(detect(video, tmp_path / f"{count}/d", DetectSettings(**options)))
        tables.append(found.read())
    part, frames = found.facts["frames"], tables[0]["frame"].to_numpy()
    assert tables[0] == tables[1]
    assert frames.tolist() == list(range(part["start"], part["stop"], part["step"]))
    assert boxes_of(tables[0])[:, 0] == pytest.approx(20 + 2 * frames, abs=3)
    assert len(base.stretch_starts(np.arange(0, FRAMES, 5), 10, 8, first_pass._SHORTEST)) == 4


@pytest.mark.usefixtures("squares")
@pytest.mark.parametrize("lost", [range(80, 81), range(78, 90), range(50, 83)], ids=str)
def test_damage_at_a_cut_loses_only_its_own_frames(lost, video, tmp_path, monkeypatch):
    read = VideoFile._read
    monkeypatch.setattr(VideoFile, "_read", lambda v, numbers: read(v, np.setdiff1d(numbers, lost)))
    frames = Artifact.open(detect(video, tmp_path / "d")).read()["frame"].to_pylist()
    assert frames == [n for n in range(FRAMES) if n not in lost]


@pytest.mark.usefixtures("squares")
def test_the_movie_is_as_if_drawn_in_one_go(video, tmp_path, monkeypatch):
    on_cores(monkeypatch, 4)
    boxes = detect(video, tmp_path / "d.parquet")
    tracks = track(boxes, tmp_path / "t.parquet", TrackSettings())
    cut = open_video(render(tracks, tmp_path / "cut.mp4"))
    on_cores(monkeypatch, 1)
    whole = open_video(render(tracks, tmp_path / "whole.mp4"))
    assert cut.times(cut.numbers) == pytest.approx(np.arange(FRAMES) / 10)
    for a, b in zip(cut.frames(), whole.frames(), strict=True):
        assert (np.abs(a.image.astype(int) - b.image) > 70).sum() < 20
    with av.open(tmp_path / "cut.mp4") as container:
        assert container.duration == FRAMES / 10 * av.time_base
    assert not [path for path in tmp_path.glob(".*") if not path.name.startswith(".rmot-")]


def test_what_is_put_down_keeps_its_box_through_later_stretches(keen_squares, tmp_path):  # noqa: F811
    keen_squares.names = ("person", *(name for name in keen_squares.names if name != "person"))

    def image(n):
        scene = with_square(ground(), 200, 120, 24, BLUE) if n >= 40 else ground()
        return with_square(scene, 12 * (n - 25), 90, 70) if 25 <= n < 58 else scene

    table = Artifact.open(
        detect(film(tmp_path / "a.mp4", map(image, range(FRAMES))), tmp_path / "d")
    ).read()
    there = iou(boxes_of(table), np.array([[200, 120, 224, 144]]))[:, 0] > 0.6
    assert set(range(80, FRAMES)) <= set(table["frame"].to_numpy()[there].tolist())


def test_a_failure_in_one_stretch_ends_them_all(squares, video, tmp_path, monkeypatch):  # noqa: F811
    on_cores(monkeypatch, 2)
    squares.fail_at, before = 5, threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        detect(video, tmp_path / "d")
    assert threading.active_count() == before
    assert not (tmp_path / "d").exists()


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(), max_size=5), max_size=8), st.integers(1, 4))
def test_streams_come_in_order_on_any_number_of_threads(streams, count):
    assert list(threads.chained(streams, count)) == [item for each in streams for item in each]


def test_a_network_gets_full_batches_of_one_shape_from_many_threads():
    batches = []

    def double(inputs):
        batches.append(inputs)
        time.sleep(0.02)
        return [2 * inputs]

    network = Batched(double, 4)
    asked = [np.full((1 + n % 3, 1 + n % 2), n) for n in range(12)]
    answers = threads.in_threads(network, asked, 12)
    assert [answer.tolist() for (answer,) in answers] == [(2 * each).tolist() for each in asked]
    assert {len(batch) for batch in batches} == {4}
    assert any(len(np.unique(batch)) > 1 for batch in batches)
