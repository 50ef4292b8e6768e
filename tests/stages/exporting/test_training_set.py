"""Training sets, as the programs that train on them read them."""

import json
import os
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.mask import encode

from schemas.record import Answer, Footage, Record
from schemas.tables import MASK
from stages.media import open_video
from stages.models.detectors import yolo
from tests.samples import write_boxes, write_video

BOXES = {1: [20, 30, 60, 70], 2: [100, 40, 170, 130]}
"""The second reaches below the 160×120 frame, and to its right."""
VAN, DOG = 'a <"red"> van', "chien égaré"
DATUMARO = """
import json, sys, datumaro
found = datumaro.Dataset.import_from(*sys.argv[1:])
names = found.categories()[datumaro.AnnotationType.label]
print(json.dumps([
    [i.subset, i.media.data.shape, [[names[a.label].name, *map(float, a.get_bbox())] for a in i.annotations]]
    for i in found
]))
"""  # noqa: E501


def answer(folder, answers):
    """Keep {sentence: {track: its first and last frame}} for a video."""
    video, kept = folder.parents[1] / f"{folder.name}.mp4", {}
    for sentence, tracks in answers.items():
        rows = [{"track": track, "spells": [ends]} for track, ends in tracks.items()]
        kept[sentence] = Answer(sentence, rows, status="sure")
    Record(folder, Footage.seen(video, folder, open_video(video).source), answers=kept).write()


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Three videos of 2 s. A frame's red is its number, and its green is its video's."""
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate("abc"):
        images = [np.full((120, 160, 3), (10 * n, 100 * number, 0), np.uint8) for n in range(20)]
        video, folder = write_video(tmp_path / f"{name}.mp4", images), tmp_path / "runs" / name
        frames, boxes = np.arange(40) // 2, [*BOXES.values()] * 20
        write_boxes(
            folder / "tracks.parquet", "tracks", frames, boxes, video=video, track_id=[1, 2] * 20
        )
        answer(folder, {VAN: {1: (0, 19)}, DOG: {2: (10, 19)}})
    (tmp_path / "runs/matches.parquet").touch()
    return Path("runs")


def add_masks(folder):
    """A triangle in the first box."""
    pixels = np.zeros((120, 160), np.uint8, order="F")
    pixels[30:70, 20:60] = np.tri(40)
    mask = {"size": [120, 160], "counts": encode(pixels)["counts"].decode()}
    masks, video = pa.array([mask] * 20, MASK.type), Path(f"{folder.name}.mp4")
    write_boxes(
        folder / "masks.parquet", "masks", range(20), [BOXES[1]] * 20, video=video, mask=masks
    )


def export(rmot, input, format, *options, out="set", code=0):
    return rmot("export", input, "--format", format, "--images", *options, "-o", out, code=code).err


def test_pycocotools_reads_the_frames_the_boxes_and_the_masks(rmot, runs):
    add_masks(runs / "a")
    export(rmot, runs, "coco", "--interval", "1s")
    videos, areas = {}, []
    for subset in ("train", "val"):
        coco = COCO(f"set/annotations/instances_{subset}.json")
        assert {n: each["name"] for n, each in coco.cats.items()} == {1: VAN, 2: DOG}
        for image in coco.imgs.values():
            red, green, _ = Image.open(f"set/images/{subset}/{image['file_name']}").getpixel((0, 0))
            own, frame = coco.imgToAnns[image["id"]], round(red / 100) * 10
            assert image["file_name"].endswith(f"_{frame:06}.jpg")
            expected = [[20, 30, 40, 40], *[[100, 40, 60, 80]] * (frame == 10)]
            assert [each["bbox"] for each in own] == expected
            videos.setdefault(round(green / 100), []).append(subset)
            areas += [coco.annToMask(each).sum() for each in own if each["segmentation"]]
    assert {*map(tuple, videos.values())} == {("train", "train"), ("val", "val")}
    assert areas == [820, 820]


@pytest.mark.skipif(not find_spec("ultralytics"), reason="needs the yolo extra")
@pytest.mark.parametrize("task", ["detect", "segment"])
def test_ultralytics_reads_it(rmot, runs, task, monkeypatch):
    if task == "segment":
        add_masks(runs / "a")
    export(rmot, runs, "yolo", "--interval", "1s")
    yolo._ultralytics()
    from ultralytics.data import YOLODataset, utils

    monkeypatch.setattr(utils, "check_font", lambda *_: None)  # It would download one.
    about = utils.check_det_dataset(str(Path("set/data.yaml").absolute()), autodownload=False)
    assert about["names"] == {0: VAN, 1: DOG}
    sets = [YOLODataset(img_path=about[s], data=about, task=task) for s in ("train", "val")]
    labels = [label for own in sets for label in own.labels]
    assert sorted(label["cls"].ravel().tolist() for label in labels) == [[0]] * 3 + [[0, 1]] * 3
    for label in labels:
        assert label["bboxes"][0] * [160, 120, 160, 120] == pytest.approx([40, 50, 40, 40], abs=1.1)
    corners = {len(label["segments"][0]) for label in labels if label["segments"]}
    assert corners == ({3, 4} if task == "segment" else set())
    assert sets[0][0]["img"].ndim == 3


@pytest.mark.skipif("RMOT_DATUMARO" not in os.environ, reason="RMOT_DATUMARO names no Python")
@pytest.mark.parametrize("format", ["yolo", "coco", "cvat"])
def test_datumaro_reads_it(rmot, runs, format):
    if format != "yolo":
        add_masks(runs / "a")
    export(rmot, runs, format, "--interval", "1s")
    importer = format.replace("coco", "coco_instances")
    command = [os.environ["RMOT_DATUMARO"], "-I", "-c", DATUMARO, "set", importer]
    items = json.loads(subprocess.check_output(command))
    assert len(items) == 6 and {subset for subset, *_ in items} == {"train", "val"}
    for _, shape, own in items:
        assert shape == [120, 160, 3] and min(own)[0] == VAN
        assert min(own)[1:] == pytest.approx([20, 30, 40, 40], abs=1.1)
    assert sum(name == DOG for *_, own in items for name, *_ in own) == 3


def test_ids_last_and_a_changed_answer_replaces_the_old_labels(rmot, runs):
    export(rmot, runs, "yolo")
    assert len([*Path("set").glob("images/*/*.jpg")]) == 60
    answer(runs / "a", {"a bicycle": {2: (0, 4)}, VAN: {}, DOG: {1: (0, 19)}})
    assert "2 answers are lacking" in export(rmot, runs, "yolo", "--interval", "2s")
    assert len([*Path("set").glob("*/*/*_0000*")]) == 6
    (labels,) = Path("set").glob("labels/*/a-*.txt")
    assert [line[0] for line in labels.read_text().splitlines()] == ["1", "2"]
    assert "cannot be split" in export(rmot, runs / "b/tracks.parquet", "yolo", out="one")
    names = yaml.safe_load(Path("one/data.yaml").read_text("utf-8"))["names"]
    assert names == {0: VAN, 1: DOG, 2: "a bicycle", 3: "car"}
    export(rmot, runs, "yolo", "-q", DOG, "-q", "a bicycle", out="two")
    assert {x[0] for f in Path("two").glob("labels/*/*") for x in f.read_text().splitlines()} == {
        *"12"
    }


def test_labels_that_the_user_edited_are_not_replaced(rmot, runs):
    export(rmot, runs, "yolo", "--interval", "1s")
    (edited := min(Path("set").glob("labels/*/*_000010.txt"))).write_text("mine")
    assert "--force" in export(rmot, runs, "yolo", "--interval", "2s", code=1)
    assert edited.read_text() == "mine" and len([*Path("set").glob("images/*/*")]) == 6
    export(rmot, runs, "yolo", "--interval", "2s", "--force")
    assert not edited.exists()


def test_bad_requests_name_their_fix(rmot, runs):
    assert "yolo, coco, cvat" in export(rmot, runs, "mot", code=2)
    assert "longer than nothing" in export(rmot, runs, "yolo", "--interval", "0", code=2)
    assert "No video was asked" in export(rmot, runs, "yolo", "-q", "cats", code=2)
    assert "give -o a folder" in export(rmot, runs, "yolo", out="a.mp4", code=2)
    Path("a.mp4").unlink()
    assert "1 videos are left out" in export(rmot, runs, "cvat")
