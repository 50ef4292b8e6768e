"""Boxes that belong to named images: COCO's and YOLO's."""

from hashlib import md5

import numpy as np
import pytest
from PIL import Image

from schemas.artifact import Artifact
from stages.common.boxes import boxes_of
from tests.samples import write_video

COCO, YOLO = "--format coco --as tracks", "--format yolo --size 200x100"


def hashed(names, pattern):
    return [pattern.format(name, md5(name.encode()).hexdigest()) for name in names]


def document(names, size=(64, 32), **extra):
    """A box in each image, whose left edge is the image's place. The list is in reverse."""
    images = [
        {"id": n, "file_name": name, "width": size[0], "height": size[1]}
        for n, name in enumerate(names)
    ]
    boxes = [{"image_id": n, "bbox": [n, 2, 8, 4], "track_id": 1} for n in range(len(names))]
    return {"a.json": {"images": images[::-1], "annotations": [box | extra for box in boxes]}}


def frames(artifact):
    return artifact.read().sort_by("x1")["frame"].to_pylist()


@pytest.fixture
def video(tmp_path):
    write_video(tmp_path / "v.mp4", [np.zeros((32, 64, 3), np.uint8)] * 30)
    return "--video v.mp4"


@pytest.mark.parametrize(
    "names",
    [
        [f"gate_2025-03-01_08-{time}.jpg" for time in ("14-58", "14-59", "15-00")],
        [f"gate_2025-03-01_08-14-{second}.jpg" for second in (10, 12, 14)],
        [f"2025.03.{time}.jpg" for time in ("01 23.59.59", "02 00.00.00", "02 00.00.01")],
        [f"IMG_20250301_{time}.jpg" for time in ("081459_500", "081500_000", "081500_500")],
        [f"20250301-{time}.jpg" for time in ("081459-1", "081459-2", "081500-1")],
        [f"rgb/{time}.png" for time in ("1305031229.728901", "1305031229.9", "1305031230")],
        [f"{1403636579763555584 + n * 50_000_000}.png" for n in range(3)],
        [f"t_{time}s.png" for time in ("9.5", "10.0", "10.25")],
        [f"clip_{time}.png" for time in ("00m59s", "01m00s", "01m01s")],
        hashed(
            [f"cam_1700000000{time}_original" for time in ("000.5857", "200.1203", "400.41")],
            "images\\{1:.8}-{0}.png",
        ),
        hashed([f"frame_{n}" for n in (9, 10, 11)], "images/{1:.8}-{0}.png"),
        hashed([f"clip_mp4-{n}" for n in (9, 10, 11)], "{0}_jpg.rf.{1}.jpg"),
        [f"VID_20250301_081457_{n}.jpg" for n in (9, 10, 11)],
        [f"frame_{n}_cam2_640x360.jpg" for n in (9, 10, 11)],
        [f"frame_{n}_t{n / 10}.jpg" for n in (9, 10, 11)],
        [f"shot1.{n:04}.jpg" for n in (9, 10, 11)],
        ["train/1.jpg", "valid/2.jpg", "train/3.jpg"],
    ],
)
def test_names_put_images_in_order(bring, names):
    assert frames(bring(document(names), COCO)) == [0, 1, 2]


@pytest.mark.parametrize(
    "names",
    [
        ["frame_0.png", "frame_1.png", "frame_0.png"],
        ["x/1.png", "x/2.png", "y/3.png"],
        ["road_1.png", "road_2.png", "yard_3.png"],
        ["cam1_1.png", "cam1_2.png", "cam2_1.png", "cam2_2.png"],
        ["1_left.png", "1_right.png", "2_left.png"],
        [f"cam{n}_2025-03-01_08-14-5{n}.jpg" for n in (1, 2)] + ["cam1_2025-03-01_08-15-00.jpg"],
        [f"VID_20250301_{time}_{n}.jpg" for time in ("081457", "093012") for n in (1, 2)],
        [f"a_1_jpg.rf.{end}.jpg" for end in ("0a1b2c3d", "9f8e7d6c")],
    ],
)
def test_several_videos_are_never_one(bring, names):
    assert "several videos" in bring(document(names), COCO, code=1)


def test_one_of_several_videos_can_be_chosen(bring):
    files = document(["a/1.png", "b/1.png", "b/2.png"])
    assert bring(files, f"{COCO} --sequence b").read()["x1"].to_pylist() == [1, 2]


def test_frame_ids_that_repeat_are_several_videos(bring):
    files = document(["a.png", "b.png"])
    files["a.json"]["images"] = [image | {"frame_id": 1} for image in files["a.json"]["images"]]
    assert "several videos" in bring(files, COCO, code=1)


@pytest.mark.parametrize(
    ("numbers", "first"),
    [([20, 25], 20), ([1, 6], 0), ([0, 5], 0), ([25, 30], 24), (range(1001, 1031), 0)],
)
def test_numbers_in_names_are_a_videos_frames(bring, video, numbers, first):
    artifact = bring(document([f"frame_{n:06}.png" for n in numbers]), f"{COCO} {video}")
    assert frames(artifact) == [n - numbers[0] + first for n in numbers]


def test_times_need_their_folder_to_be_placed_in_footage(bring, video, tmp_path):
    names = [f"{1305031229 + n / 5:.6f}" for n in range(5)]
    files = document(hashed(names[1::2], "{1:.8}-{0}.png"))
    assert "folder of images" in bring(files, f"{COCO} {video}", code=1)
    (tmp_path / "rgb").mkdir()
    for name in names:
        Image.new("RGB", (64, 32)).save(tmp_path / "rgb" / f"{name}.png")
    assert frames(bring(files, f"{COCO} --video rgb")) == [1, 3]


def test_resized_images_do_not_fit_the_video(bring, video):
    assert "640x640" in bring(document(["1.jpg"], (640, 640)), f"{COCO} {video}", code=1)


@pytest.mark.parametrize(
    ("degrees", "half"),
    [(0, (4, 2)), (90, (2, 4)), (180, (4, 2)), (-270, (2, 4)), (45, (18**0.5, 18**0.5))],
)
def test_a_turned_box_is_enclosed(bring, degrees, half):
    artifact = bring(document(["1.jpg"], attributes={"rotation": degrees}), COCO)
    assert boxes_of(artifact.read())[0] == pytest.approx([*np.subtract(4, half), *np.add(4, half)])


def test_cvats_masks_are_no_crowds(bring):
    mask = {"iscrowd": 1, "segmentation": {"counts": [0, 9], "size": [3, 3]}}
    assert bring(document(["1.jpg"], **mask), COCO).rows == 0
    assert bring(document(["1.jpg"], **mask, attributes={"occluded": False}), COCO).rows == 1


SHAPES = {
    "box": ["0.5 0.5 0.2 0.4"] * 2,
    "turned": ["0.5 0.3 0.6 0.5 0.5 0.7 0.4 0.5"] * 2,
    "pose": ["0.5 0.5 0.2 0.4" + " 0.1 0.1 0.9" * 17] * 2,
    "polygon": ["0.4 0.3 0.6 0.3 0.5 0.7", "0.4 0.3 0.6 0.3 0.5 0.7" + " 0.5 0.5" * 9],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("score", ["", " 0.75"])
@pytest.mark.parametrize("identity", ["", " 1"])
def test_what_yolo_saves(bring, shape, score, identity):
    lines = [f"2 {numbers}{score}{identity}\n" for numbers in SHAPES[shape]]
    files = {"track/labels/road_9.txt": lines[0], "track/labels/road_10.txt": lines[1]}
    if identity:  # In a frame with no confirmed track, the boxes have no ids.
        files["track/labels/road_11.txt"] = f"2 {SHAPES[shape][0]}{score}\n"
    options = f"{YOLO} --as {'tracks' if identity else 'detections'}"
    artifact = bring(files, options, paths=["track"])
    table = artifact.read()
    assert (artifact.source.sequence, table["frame"].to_pylist()) == ("road", [8, 9])
    assert boxes_of(table).ravel() == pytest.approx([80, 30, 120, 70] * 2)
    assert table["score"].to_pylist() == [float(score or 1)] * 2
    assert not identity or table["track_id"].to_pylist() == [1, 1]


@pytest.mark.parametrize(
    "names", [{"obj.names": "cat\nno\n"}, {"data.yaml": "names:\n  0: cat\n  1: no\n"}]
)
def test_cvats_yolo_folder(bring, names):
    files = {"train.txt": "data/frame_000020.png", "labels/train/frame_000025.txt": ""} | names
    files["labels/train/frame_000020.txt"] = "1 0.5 0.5 0.2 0.4 0\n0 0.2 0.5 0.2 0.4 1\n"
    files = {f"task/{name}": text for name, text in files.items()}
    table = bring(files, f"{YOLO} --as tracks", paths=["task"]).read()
    rows = table.select(["frame", "label", "track_id"]).to_pydict()
    assert rows == {"frame": [20, 20], "label": ["no", "cat"], "track_id": [1, 2]}


def test_yolo_puts_several_videos_in_one_folder(bring, tmp_path):
    files = {f"labels/{name}.txt": "0 .5 .5 .2 .4" for name in ("a1_1", "a1_2", "a2_2", "b_7")}
    options = f"{YOLO} --as detections"
    assert "several videos" in bring(files, options, code=1)
    assert frames(bring(files, f"{options} --sequence a2")) == [1]
    bring(files, options, output="runs")
    runs = {run.name: Artifact.open(run / "detections.parquet") for run in tmp_path.glob("runs/*")}
    assert {name: frames(run) for name, run in runs.items()} == {"a1": [0, 1], "a2": [1], "b": [6]}


def test_a_changed_label_file_is_imported_again(bring):
    for text, rows in (("0 .5 .5 .2 .4\n", 1), ("0 .5 .5 .2 .4\n" * 2, 2)):
        assert bring({"a_1.txt": text}, f"{YOLO} --as detections").rows == rows


@pytest.mark.parametrize(
    ("text", "options", "code", "cause"),
    [
        ("0 .5 .5 .2 .4", "--format yolo --as detections", 2, "--size"),
        ("0 .5 .5 .2 .4", f"{YOLO} --as tracks", 1, "--as detections"),
        ("0 .5 .5 .2 .4\n0 50 50 20 40", f"{YOLO} --as detections", 1, "a_1.txt, line 2"),
        ("0 .5 .5 .2 .4 3\n" * 2, f"{YOLO} --as tracks", 1, "a_1.txt, line 2: track 3"),
        ("0 .5 .5 .2 .4" + " .1 .1 2" * 5, f"{YOLO} --as detections", 1, "key points"),
    ],
)
def test_a_fault_in_yolos_files_is_named(bring, text, options, code, cause):
    assert cause in bring({"a_1.txt": text}, options, code)
