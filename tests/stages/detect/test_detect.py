"""The detect stage, with a detector that finds red squares, and then with DETR."""

import cv2
import numpy as np
import pyarrow.compute as pc
import pytest

from benchmarks.demo_clip import BIKES
from schemas.artifact import Artifact
from schemas.errors import RmotError, UsageError
from stages.common.boxes import boxes_of, iou
from stages.detect import DetectSettings, detect
from stages.media import open_video
from stages.models.detectors import choose_detector, detr
from stages.models.hub import DETR
from stages.models.network import prefers_int8, torch_network
from stages.track import TrackSettings, track
from tests.samples import write_video


def square_video(path, lefts):
    """A textured square of 40 pixels at each left edge, or nothing for None; 20 frames a second."""
    texture = np.kron(
        np.random.default_rng(0).integers(120, 255, (8, 8, 1)), np.ones((5, 5, 1)) * [1, 0.3, 0.3]
    )
    images = np.full((len(lefts), 180, 320, 3), 125, np.uint8)
    for image, left in zip(images, lefts, strict=True):
        if left is not None:
            image[70:110, left : left + 40] = texture
    return write_video(path, images, fps=20, options={"crf": "5"})


def test_boxes_between_key_frames_follow_the_object(tmp_path, squares):
    lefts = (140 + 30 * np.sin(np.arange(41) / 7.5)).round().astype(int)
    table = Artifact.open(detect(square_video(tmp_path / "a.mp4", lefts), tmp_path / "d")).read()
    assert table["frame"].to_pylist() == list(range(41))
    assert table["x1"].to_numpy() == pytest.approx(lefts, abs=1.5)
    assert squares.calls == pc.sum(table["detected"]).as_py() <= 7


def test_an_entrance_and_a_jump_are_found_to_the_frame(tmp_path, squares):
    lefts = [None] * 7 + [20] * 11 + [250] * 12
    table = Artifact.open(detect(square_video(tmp_path / "a.mp4", lefts), tmp_path / "d")).read()
    assert table["frame"].to_pylist() == list(range(7, 30))
    assert table["x1"].to_numpy() == pytest.approx(lefts[7:], abs=0.5)


def test_frames_with_no_box_do_not_make_track_need_the_video(tmp_path, squares):
    video = square_video(tmp_path / "a.mp4", [50] * 30 + [None] * 10 + [250] * 30)
    boxes, settings = detect(video, tmp_path / "d"), TrackSettings(interpolation=False)
    before = Artifact.open(track(boxes, tmp_path / "before", settings)).read()
    video.unlink()
    assert Artifact.open(track(boxes, tmp_path / "after", settings)).read().equals(before)


def test_a_still_video_is_looked_at_once(tmp_path, squares):
    artifact = Artifact.open(detect(square_video(tmp_path / "a.mp4", [50] * 60), tmp_path / "d"))
    assert (artifact.rows, squares.calls) == (60, 1)


def test_a_part_keeps_the_sources_frame_numbers(tmp_path, squares):
    video = square_video(tmp_path / "a.mp4", range(0, 160, 2))
    settings = DetectSettings(start=2.9, end=3.5, every=3)
    table = Artifact.open(detect(video, tmp_path / "d", settings)).read()
    assert table["frame"].to_pylist() == [58, 61, 64, 67]
    assert table["time"].to_pylist() == pytest.approx([2.9, 3.05, 3.2, 3.35])
    assert table["x1"].to_pylist() == pytest.approx([116, 122, 128, 134], abs=1)
    with pytest.raises(RmotError, match=r"Its last is at 3\.95 s"):
        detect(video, tmp_path / "d", DetectSettings(start=9))


def test_a_stopped_run_resumes_with_the_same_result(tmp_path, squares):
    video = square_video(tmp_path / "a.mp4", range(0, 160, 2))
    whole = Artifact.open(detect(video, tmp_path / "whole/d")).read()
    needed, squares.calls, squares.fail_at = squares.calls, 0, 6
    with pytest.raises(KeyboardInterrupt):
        detect(video, tmp_path / "parts/d")
    assert not (tmp_path / "parts/d").exists()
    assert Artifact.open(detect(video, tmp_path / "parts/d")).read() == whole
    assert squares.calls == needed + 1


def test_a_class_that_was_never_taught_is_refused_before_the_work(tmp_path, squares):
    video = square_video(tmp_path / "a.mp4", [50])
    with pytest.raises(UsageError, match=r'never taught "forklift".*-q "forklift"'):
        detect(video, tmp_path / "d", DetectSettings(classes=("Cars", "forklift")))
    assert not squares.calls


def test_8_bit_detr_finds_what_torch_does():
    video = open_video(BIKES)
    images = np.stack(
        [f.scaled(*choose_detector(DETR).image_size(video.size)) for f in video.frames([60, 110])]
    )
    probabilities, corners = torch_network(detr.module())(images)
    quick_probabilities, quick_corners = detr.network(prefers_int8())(images)
    for n in range(len(images)):
        sure = corners[n][probabilities[n, :, -1] < 0.02]
        assert len(sure)
        assert iou(sure, quick_corners[n][quick_probabilities[n, :, -1] < 0.2]).max(1).min() > 0.8


def test_any_transformers_detector_runs_from_a_folder(tmp_path):
    from transformers import YolosConfig, YolosForObjectDetection, YolosImageProcessor

    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = YolosConfig(**sizes, num_detection_tokens=5, id2label={0: "cat", 1: "dog"})
    YolosForObjectDetection(config).save_pretrained(tmp_path / "model")
    YolosImageProcessor(size={"height": 64, "width": 64}).save_pretrained(tmp_path / "model")
    settings = DetectSettings(model=str(tmp_path / "model"), threshold=0.0, key_interval=0)
    artifact = Artifact.open(
        detect(square_video(tmp_path / "a.mp4", [9, 9]), tmp_path / "d", settings)
    )
    assert artifact.facts["vocabulary"] == ["cat", "dog"]
    assert artifact.read()["frame"].to_pylist() == [0] * 5 + [1] * 5


def test_the_general_adapter_agrees_with_the_default_on_detr(tmp_path):
    general, default = (
        Artifact.open(detect(BIKES, tmp_path / "d", DetectSettings(model, start=4.4, end=4.42)))
        .read()
        .filter(pc.field("score") > score)
        for model, score in ((f"{DETR}@{detr.PINNED[DETR]}", 0.5), (DETR, 0.9))
    )
    assert len(default)
    assert iou(boxes_of(default), boxes_of(general)).max(1).min() > 0.75


def test_the_sliver_lifts_the_boxes_of_a_small_picture(monkeypatch):
    monkeypatch.setattr(detr, "prefers_int8", lambda: False)  # Five boxes are few for its noise.
    model = detr.Detr(DETR, ())
    squares = [frame.image[:, 180:452] for frame in open_video(BIKES).frames([40, 60, 90, 110])]

    def boxes(size):
        found = model.detect(
            [cv2.resize(s, size, interpolation=cv2.INTER_AREA) for s in squares], 0.5
        )
        return [each.boxes * 272 / size[0] for each in found]

    def drop(size):
        pairs = zip(boxes((512, 512)), boxes(size), strict=True)
        errors = [small[iou(large, small).argmax(1)] - large for large, small in pairs]
        return np.median(np.concatenate(errors)[:, [1, 3]])

    assert abs(drop(model.region_size((256, 256)))) < drop((256, 256)) - 0.5
    assert model.image_size((1242, 375)) == (1242, 386)
