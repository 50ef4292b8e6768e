import json
from functools import partial

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from pycocotools import mask as rle

import stages.segment
from stages.segment import SegmentSettings, segment
from tests.samples import write_boxes, write_video

FRAMES = 12


class RedFinder:
    """Stands in for SAM: a mask is whatever was red in the encoded frame."""

    def __init__(self):
        self.encoded, self.prompts = 0, []

    def embed(self, image):
        self.encoded += 1
        return cv2.resize(image[..., 0] - np.float32(170), None, None, 0.25, 0.25, cv2.INTER_AREA)

    def logits(self, features, boxes):
        self.prompts.append(boxes[0])
        return np.stack([features] * len(boxes))


@pytest.fixture
def sam(monkeypatch):
    finder = RedFinder()
    monkeypatch.setattr("stages.segment.sam.load_sam", lambda _: finder)
    return finder


def panning_disc(folder, cut_at=FRAMES):
    """Detections of a red disc on a textured wall, and its true masks."""
    noise = np.random.default_rng(0).integers(0, 120, (24, 50, 3), np.uint8)
    wall, disc = cv2.resize(noise, (400, 192)), np.zeros((192, 400), np.uint8)
    wall[cv2.circle(disc, (170, 96), 40, 1, -1) > 0] = (250, 30, 30)
    lefts = [3 * n + 80 * (n >= cut_at) for n in range(FRAMES)]
    images = [np.ascontiguousarray(wall[:, x : x + 256]) for x in lefts]
    images[cut_at:] = [image // np.uint8([1, 9, 9]) for image in images[cut_at:]]
    video, path = write_video(folder / "pan.mp4", images), folder / "detections.parquet"
    boxes = [[130 - x, 56, 211 - x, 137] for x in lefts]
    write_boxes(path, "detections", range(FRAMES), boxes, video=video)
    return path, [rle.encode(np.asfortranarray(disc[:, x : x + 256])) for x in lefts]


def overlaps(path, truth):
    return np.diag(rle.iou(pq.read_table(path)["mask"].to_pylist(), truth, [0] * len(truth)))


@pytest.mark.parametrize(("interval", "passes"), [(0, FRAMES), (0.55, 2)])
def test_masks_follow_the_object_between_key_frames(sam, tmp_path, interval, passes):
    boxes, truth = panning_disc(tmp_path)
    masks = segment(boxes, tmp_path / "m.parquet", SegmentSettings(side=384, key_interval=interval))
    assert sam.encoded == passes and overlaps(masks, truth).min() > 0.93
    key = 6 if interval else 1
    assert len(sam.prompts) == passes
    assert sam.prompts[1] / 1.5 == pytest.approx([130 - 3 * key, 56, 211 - 3 * key, 137], abs=2)


def test_a_cut_makes_a_key_frame(sam, tmp_path):
    boxes, truth = panning_disc(tmp_path, cut_at=4)
    masks = segment(boxes, tmp_path / "m.parquet", SegmentSettings(key_interval=60))
    assert sam.encoded == 2 and overlaps(masks, truth).min() > 0.93


def test_a_stopped_run_resumes_with_the_same_masks(sam, tmp_path, monkeypatch):
    monkeypatch.setattr(stages.segment, "CHUNK_FRAMES", 4)
    boxes, _ = panning_disc(tmp_path)
    whole = pq.read_table(segment(boxes, tmp_path / "whole" / "m.parquet"))["mask"]
    sam.prompts.clear()
    logits = sam.logits
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(sam, "logits", lambda *a: logits(*a) if len(sam.prompts) < 2 else 1 / 0)
        segment(boxes, tmp_path / "m.parquet")
    sam.prompts.clear()
    assert pq.read_table(segment(boxes, tmp_path / "m.parquet"))["mask"] == whole
    assert len(sam.prompts) == 1


def test_boxes_with_no_image_or_no_area(sam, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for number in (0, 2):
        Image.new("RGB", (90, 7), "red").save(folder / f"{number}.png")
    boxes = [[-5, -5, 1e9, 1e9], [500, 500, 600, 600], [0, 0, 5, 5], [9, 6, 2, 1]]
    path = write_boxes(tmp_path / "d.parquet", "detections", [0, 0, 1, 2], boxes, video=folder)
    masks = pq.read_table(segment(path, tmp_path / "m.parquet"))["mask"].to_pylist()
    assert [mask and rle.area(mask) for mask in masks] == [90 * 7, 0, None, 0]


def test_only_matches_are_segmented_and_each_once(sam, tmp_path, rmot):
    _, truth = panning_disc(tmp_path)
    frames, match = [2, 2, 2, 3, 4], [False, True, True, False, True]
    boxes = [[0, 0, 20, 20], *([130 - 3 * n, 56, 211 - 3 * n, 137] for n in frames[1:])]
    scores = write_boxes(
        *(tmp_path / "s.parquet", "scores", frames, boxes),
        video=tmp_path / "pan.mp4",
        facts={"queries": ["a", "b"]},
        track_id=[1, 2, 2, 2, 2],
        query=list("aabaa"),
        relevance=0.9,
        match=match,
    )
    masks = pq.read_table(matched := segment(scores, tmp_path / "m.parquet"))["mask"].to_pylist()
    assert [mask is not None for mask in masks] == match and len(sam.prompts) == 1
    rmot("export", matched, "--format", "coco", "-q", "a", "-o", tmp_path / "m.json")
    entries = json.loads((tmp_path / "m.json").read_bytes())["annotations"]
    found = [entry["segmentation"] for entry in entries]
    assert np.diag(rle.iou(found, [truth[2], truth[4]], [0, 0])).min() > 0.93


def test_no_boxes_need_no_video_and_no_model(tmp_path):
    path = write_boxes(tmp_path / "d.parquet", "detections", [], [])
    assert pq.read_table(segment(path, tmp_path / "m.parquet"))["mask"].to_pylist() == []


def test_the_real_sam_finds_the_disc(data, tmp_path):
    boxes, truth = panning_disc(tmp_path)
    masks = segment(boxes, tmp_path / "m.parquet", SegmentSettings(side=256, key_interval=2))
    assert overlaps(masks, truth).min() > 0.93


def small_meta_sam():
    from segment_anything import modeling

    encoder = modeling.ImageEncoderViT(
        128, embed_dim=32, depth=2, num_heads=2, use_rel_pos=True, window_size=4
    )
    decoder = partial(modeling.MaskDecoder, transformer_dim=256)
    transformer = modeling.TwoWayTransformer(2, 256, 8, 32)
    prompter = modeling.PromptEncoder(256, (8, 8), (128, 128), 16)
    return modeling.Sam(encoder, prompter, decoder(transformer=transformer))


def test_a_checkpoint_gives_what_its_own_library_does(tmp_path, monkeypatch):
    import torch

    library = pytest.importorskip("segment_anything")
    from stages.segment import checkpoint

    torch.manual_seed(0)
    torch.save((model := small_meta_sam()).state_dict(), path := tmp_path / "sam.pth")
    monkeypatch.setitem(checkpoint._BY_WIDTH, 32, "small")
    monkeypatch.setitem(library.sam_model_registry, "small", small_meta_sam)
    image = np.random.default_rng(0).integers(0, 255, (128, 128, 3), np.uint8)
    box, predictor = np.array([[10.0, 20, 90, 60]]), library.SamPredictor(model)
    predictor.set_image(image)
    theirs = predictor.predict(box=box, multimask_output=False)[2]
    ours = (sam := checkpoint.load(str(path))).logits(sam.embed(image), box)
    assert np.abs(ours - theirs).mean() < 0.05 * theirs.std()
    assert sam.logits(sam.embed(image[:64, :96]), box).shape == (1, 16, 24)


def test_a_file_that_is_not_plain_weights_is_refused(rmot, tmp_path):
    import torch

    pytest.importorskip("segment_anything")
    torch.save(torch.nn.Linear(1, 1), path := tmp_path / "module.pth")
    boxes, output = panning_disc(tmp_path)[0], tmp_path / "m.parquet"
    assert "plain weights" in rmot("segment", boxes, "-o", output, "--model", path, code=1).err
    assert "--side" in rmot("segment", boxes, "-o", output, "--side", 5000, code=2).err
