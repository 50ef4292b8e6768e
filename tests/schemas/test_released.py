"""Artifacts of every released format version keep opening, whole. Never rewrite these files."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from schemas.artifact import Artifact
from schemas.provenance import FORMAT_VERSION

RELEASED = Path(__file__).with_name("released")
KINDS = ("detections", "masks", "lifted", "tracks", "objects", "scores")
SINCE = dict.fromkeys(KINDS, 1) | {"described": 2}
SAMPLES = [(v, kind) for kind, since in SINCE.items() for v in range(since, FORMAT_VERSION + 1)]


@pytest.mark.parametrize(("version", "kind"), SAMPLES)
def test_a_released_artifact_opens_with_its_sidecars(version, kind, rmot, tmp_path):
    path = RELEASED / str(version) / f"{kind}.parquet"
    artifact = Artifact.open(path, kind)
    assert artifact.read().to_pylist() == pq.read_table(path).to_pylist() != []
    assert (artifact.source.sequence, artifact.source.fps) == ("street", 25)
    for name, sidecar in artifact.provenance.sidecars.items():
        assert len(artifact.sidecar(name)) == pq.read_metadata(sidecar.path).num_rows
    rmot("export", path, "--format", "csv", "-o", tmp_path / "rows.csv")
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == artifact.rows + 1


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_released_tracks_take_a_new_sentence_though_their_video_is_gone(version, rmot, tmp_path):
    folder = shutil.copytree(RELEASED / str(version), tmp_path / "run")
    rmot("refer", folder / "tracks.parquet", "-q", "everything", "-o", folder / "new.parquet")
    tracks, scores = (pq.read_table(folder / f"{name}.parquet") for name in ("tracks", "new"))
    assert set() < set(scores["track_id"].to_pylist()) <= set(tracks["track_id"].to_pylist())
