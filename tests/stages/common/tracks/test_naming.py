"""One right name for each track, from few crops that are looked at once."""

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from benchmarks.demo_clip import BIKES
from schemas.artifact import Artifact
from schemas.provenance import Source
from stages.common.boxes import box_columns
from stages.common.media import open_video
from stages.common.models.vocabulary import COCO
from stages.common.tracks import crops
from stages.common.tracks.naming import name_tracks
from stages.common.tracks.views import best_views
from tests.samples import write_boxes

FRAME, BIKE = 231, [276, 2, 540, 212]


@pytest.fixture
def picture(tmp_path):
    (frame,) = open_video(BIKES).frames([FRAME])
    Image.fromarray(frame.image).save(tmp_path / "street.png")
    return tmp_path / "street.png"


def names(tmp_path, labels, video=None, **facts):
    count = len(labels)
    path = tmp_path / "tracks.parquet"
    columns = {"track_id": 1, "label": pa.array(labels, pa.string())}
    write_boxes(path, "tracks", range(count), [BIKE] * count, video=video, facts=facts, **columns)
    artifact = Artifact.open(path)
    return pa.concat_tables(name_tracks(artifact, artifact.chunks, tmp_path)())["label"].to_pylist()


def test_imported_labels_are_put_to_a_vote(tmp_path, picture):
    assert names(tmp_path, ["Van", "Cyclist", "Cyclist"], picture) == ["Cyclist"] * 3
    assert names(tmp_path, [None, None]) == ["object"] * 2


def test_a_detector_that_is_wrong_is_overruled(tmp_path, picture):
    assert names(tmp_path, ["cell phone", "toilet"], picture, vocabulary=COCO) == ["bicycle"] * 2
    assert names(tmp_path, [None], picture) == ["bicycle"]


def test_classes_apply_to_the_tracks_name_not_the_detectors(tmp_path, picture):
    labels = ["cell phone", "toilet"]
    assert (
        names(tmp_path, labels, picture, vocabulary=COCO, classes=["Bicycles"]) == ["bicycle"] * 2
    )
    assert names(tmp_path, labels, picture, vocabulary=COCO, classes=["toilet"]) == []


def test_cached_features_need_no_pixels(tmp_path, picture):
    source = open_video(picture).source
    frames, boxes = np.array([0, 0, 7]), np.array([BIKE, [700, 0, 800, 9], BIKE])
    features, found = crops.crop_features(tmp_path, source, frames, boxes)
    picture.unlink()
    assert found.tolist() == [True, False, False]
    assert np.array_equal(crops.crop_features(tmp_path, source, frames, boxes)[0], features)


def test_the_best_view_is_large_whole_and_unhidden():
    source = Source("a", width=200, height=200, fps=30)
    boxes = np.array([[10, 10, 30, 30], [0, 10, 60, 70], [50, 50, 90, 90], [50, 50, 110, 110]])
    hider = [[40, 40, 120, 120]]
    frames, tracks = np.array([0, 1, 2, 3, 3]), np.array([1, 1, 1, 1, 2])
    table = pa.table({"frame": frames, "track_id": tracks} | box_columns(np.r_[boxes, hider] * 1.0))
    for chunks in ([table], [table[:2], table[2:3], table[3:]]):
        assert best_views(source, chunks.copy).to_pylist() == [
            table.to_pylist()[row] for row in (2, 4)
        ]
