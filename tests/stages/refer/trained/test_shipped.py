"""The weights that ship. They go stale if a feature that they read changes its meaning."""

import json
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

from schemas.provenance import Source
from stages.datasets import open_dataset
from stages.refer.checkpoint import Checkpoint
from tests.samples import write_boxes

BASELINE = 38.44
"""HOTA on iKUN's released tracks of Refer-KITTI's video 0013."""


@pytest.fixture
def street(tmp_path):
    """Cars to the left (1) and right (2), a person to the right (3), and a bench (4)."""
    boxes = [[200, 180, 360, 260], [860, 180, 1020, 260], [760, 160, 795, 255], [90, 180, 190, 260]]
    source, frames = Source("street", width=1242, height=375, fps=10.0), np.repeat(range(20), 4)
    columns = {"track_id": [1, 2, 3, 4] * 20, "label": ["car", "Car", "Pedestrian", "bench"] * 20}
    path = tmp_path / "tracks.parquet"
    return write_boxes(path, "tracks", frames, boxes * 20, source=source, **columns)


def matches(scores, sentences):
    rows = pq.read_table(scores, filters=[("match", "=", True)]).to_pylist()
    return {q: {row["track_id"] for row in rows if row["query"] == q} for q in sentences}


def test_no_test_video_was_trained_on():
    videos = set(Checkpoint.open("kitti").about.training["videos"])
    assert len(videos) == 17
    assert not videos & {"0005", "0011", "0013", "0019"}


def test_it_reads_class_and_side_with_no_video_and_no_torch(street):
    expected = {"cars on the left": {1}, "right-hand automobiles": {2}, "people": {3}}
    script = (
        "import sys; from pathlib import Path; from stages.refer import ReferSettings, refer;"
        f"refer(*map(Path, sys.argv[1:]), ReferSettings({tuple(expected)}, 'kitti'));"
        "assert 'torch' not in sys.modules"
    )
    scores = street.with_name("scores.parquet")
    subprocess.run([sys.executable, "-c", script, street, scores], check=True)
    assert matches(scores, expected) == expected


def test_what_it_was_not_taught_goes_to_the_default_referrer(rmot, street):
    expected = {"cars that are not on the left": {2}, "the bench": {4}, "cars on the left": {1}}
    asked, output = [part for q in expected for part in ("-q", q)], street.with_name("s.parquet")
    result = rmot("refer", street, "--model", "kitti", *asked, "-o", output)
    assert "default referrer answers 2 sentence(s)" in result.err
    assert matches(output, expected) == expected


def test_its_accuracy_holds(rmot, data, tmp_path):
    truth, tracks = data / "refer-kitti", tmp_path / "tracks.parquet"
    sequence = open_dataset(truth).sequence("0013")
    files = sorted((data / "results/neuralsort/0013").glob("*/predict.txt"))
    options = ["--format", "mot", "--as", "tracks", "--first-frame", 0, "--sequence", "0013"]
    labels = ["--label", "Car", "--label", "Pedestrian"]
    rmot("import", *files, *options, *labels, "--video", sequence.footage, "-o", tracks)
    asked = [part for s in sequence.sentences if s.scored for part in ("-q", s.text)]
    rmot("refer", tracks, "--model", "kitti", *asked, "-o", tmp_path / "scores.parquet")
    result = rmot("evaluate", tmp_path / "scores.parquet", "--truth", truth, "--json")
    assert json.loads(result.out)["HOTA"] > BASELINE - 1
