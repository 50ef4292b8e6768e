"""Artifacts: what they record, when they are up to date, and that a failure leaves the old one."""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas import limits
from schemas.artifact import Artifact
from schemas.errors import RmotError, UsageError
from schemas.job import Job
from schemas.overrides import overrides
from schemas.provenance import ModelRef
from tests.samples import write_boxes, write_video

BOX = [0, 0, 9, 9]


@dataclass(frozen=True)
class Settings:
    level: int = 1


@pytest.fixture
def folder(tmp_path):
    """A video, its boxes, and a second artifact with a sidecar."""
    folder = tmp_path / "project"
    folder.mkdir()
    video = write_video(folder / "a.mp4", np.zeros((2, 16, 16, 3), np.uint8))
    boxes = write_boxes(folder / "runs/boxes.parquet", "detections", [0, 1], [BOX] * 2, video=video)
    sidecars = {"extra": pa.table({"n": [1]})}
    job(folder).write(Artifact.open(boxes).read(), facts={"units": "metres"}, sidecars=sidecars)
    return folder


def job(folder, version=1, level=1, revision="a", name="out.parquet"):
    parent, models = Artifact.open(folder / "runs/boxes.parquet"), [ModelRef("model", revision)]
    output = folder / "runs" / name
    return Job("copy", version, "detections", output, Settings(level), parent=parent, models=models)


def test_any_parquet_reader_gets_the_rows_and_the_provenance(folder):
    file = pq.ParquetFile(folder / "runs/out.parquet")
    recorded = json.loads(file.metadata.metadata[b"rmot"])
    assert file.read()["frame"].to_pylist() == [0, 1]
    assert (recorded["format_version"], recorded["kind"]) == (2, "detections")
    assert recorded["source"]["path"] == "../a.mp4"
    assert [step["stage"] for step in recorded["steps"]] == ["sample", "copy"]
    assert recorded["steps"][1]["inputs"][0]["path"] == "boxes.parquet"


def test_only_the_same_recipe_is_up_to_date(folder):
    assert job(folder).is_done()
    for change in ({"version": 2}, {"level": 2}, {"revision": "b"}):
        assert not job(folder, **change).is_done()
    write_boxes(folder / "runs/boxes.parquet", "detections", [0], [BOX], video=folder / "a.mp4")
    assert not job(folder).is_done()


def test_a_lost_sidecar_is_noticed(folder):
    (folder / "runs/out.extra.parquet").unlink()
    assert not job(folder).is_done()
    with pytest.raises(RmotError, match="missing or has changed"):
        Artifact.open(folder / "runs/out.parquet").sidecar("extra")


def test_a_tree_can_be_moved_as_a_whole(folder):
    moved = folder.rename(folder.with_name("elsewhere"))
    artifact = Artifact.open(moved / "runs/out.parquet")
    assert job(moved).is_done()
    assert artifact.source.path == moved / "a.mp4"
    assert artifact.sidecar("extra")["n"].to_pylist() == [1]


def test_a_failure_while_writing_leaves_what_was_there(folder):
    def failing():
        yield Artifact.open(folder / "runs/boxes.parquet").read()
        raise KeyboardInterrupt

    before = {path: path.read_bytes() for path in (folder / "runs").glob("*.parquet")}
    with pytest.raises(KeyboardInterrupt):
        job(folder, level=2).write(failing())
    assert {path: path.read_bytes() for path in (folder / "runs").glob("*.parquet")} == before


def test_inputs_and_users_files_are_not_replaced(folder):
    pq.write_table(pa.table({"mine": [1]}), folder / "runs/mine.parquet")
    with pytest.raises(RmotError, match="--force"):
        job(folder, name="mine.parquet")
    with overrides(force=True):
        job(folder, name="mine.parquet").write([])
        for name in ("boxes.parquet", "../a.mp4"):
            with pytest.raises(UsageError, match="is an input"):
                job(folder, name=name)
    assert Artifact.open(folder / "runs/mine.parquet").rows == 0


def test_what_is_not_the_right_artifact_is_refused(folder, monkeypatch):
    pq.write_table(pa.table({"mine": [1]}), folder / "mine.parquet")
    causes = {
        "gone.parquet": "does not exist",
        "a.mp4": "not a whole Parquet file",
        "mine.parquet": "not written by rmot",
        "runs/boxes.parquet": "holds detections, not tracks",
    }
    for name, cause in causes.items():
        with pytest.raises(RmotError, match=cause):
            Artifact.open(folder / name, "tracks")
    monkeypatch.setattr(limits, "ROWS", 1)
    with pytest.raises(RmotError, match="over 1 rows"):
        Artifact.open(folder / "runs/boxes.parquet")


def test_an_artifact_edited_out_of_order_is_refused(folder):
    path = folder / "runs/boxes.parquet"
    pq.write_table(pq.read_table(path).take([1, 0]), path)
    with pytest.raises(RmotError, match="in order of `frame`"):
        list(Artifact.open(path).chunks())


@given(frames=st.lists(st.integers(0, 12), max_size=40), rows=st.integers(1, 9))
def test_chunks_hold_every_row_once_and_never_split_a_frame(tmp_path_factory, frames, rows):
    path = tmp_path_factory.mktemp("chunks") / "a.parquet"
    artifact = Artifact.open(write_boxes(path, "detections", frames, [BOX] * len(frames)))
    chunks = [chunk["frame"].to_pylist() for chunk in artifact.chunks(rows=rows)]
    assert [frame for chunk in chunks for frame in chunk] == sorted(frames)
    assert sum(len(set(chunk)) for chunk in chunks) == len(set(frames))
