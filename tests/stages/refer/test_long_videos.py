"""A long video is scored a stretch at a time, and the seams do not show."""

from functools import partialmethod

import numpy as np
import pyarrow.parquet as pq
import pytest

from schemas.artifact import Artifact
from schemas.provenance import Source
from stages.calibrate import CalibrateSettings, calibrate
from stages.common.tables import spool
from stages.common.tracks import logits
from stages.refer import ReferSettings, refer, survey
from stages.refer.judging.explanation import explain
from tests.samples import write_boxes

SENTENCES = (
    "moving cars on the left",
    "the first person",
    "the last car",
    "the fastest car",
    "big cars",
    "cars in the same direction",
    "the nearest person",
    "the slowest person near the fastest car",
)


@pytest.fixture(scope="module")
def tracks(tmp_path_factory):
    """Five minutes of passers-by, and a car that is parked throughout."""
    rng, rows = np.random.default_rng(0), []
    for track in range(1, 61):
        t = np.arange(3000 if track == 1 else rng.integers(30, 300))
        centres = rng.uniform(200, 500, 2) + t[:, None] * rng.normal(0, 1.5, 2) * (track > 1)
        half = rng.uniform(15, 60)
        frames = t + rng.integers(0, 3001 - len(t))
        rows.append(np.column_stack([frames, 0 * t + track, centres - half, centres + half]))
    rows = np.concatenate(rows)
    return write_boxes(
        tmp_path_factory.mktemp("long") / "tracks.parquet",
        "tracks",
        rows[:, 0],
        rows[:, 2:],
        source=Source("long", width=1000, height=700, fps=10.0),
        track_id=rows[:, 1].astype(int),
        label=np.where(rows[:, 1] % 2, "car", "person"),
    )


def in_stretches(monkeypatch, tracks):
    monkeypatch.setattr(Artifact, "chunks", partialmethod(_small_chunks, Artifact.chunks))
    monkeypatch.setattr(survey, "STRETCH_BOXES", 1)
    monkeypatch.setattr(logits, "LOGITS_AT_ONCE", 1)
    monkeypatch.setattr(spool, "RUN_BYTES", 4096)
    assert len(list(next(survey.Survey.of(Artifact.open(tracks), tracks.parent).sweeps()))) > 3


def _small_chunks(artifact, chunks, columns=None, rows=None):
    return chunks(artifact, columns, 200)


def assert_same(a, b):
    a, b = pq.read_table(a), pq.read_table(b)
    assert len(a) and a.drop_columns("relevance").equals(b.drop_columns("relevance"))
    assert a["relevance"].to_numpy() == pytest.approx(b["relevance"].to_numpy(), abs=1e-3)


def test_stretches_give_what_the_whole_gives(tracks, tmp_path, monkeypatch):
    whole = refer(tracks, tmp_path / "whole.parquet", ReferSettings(SENTENCES))
    told = [each.rows[0][0] for each in explain(tracks, whole, SENTENCES[1:4])]
    in_stretches(monkeypatch, tracks)
    assert_same(whole, refer(tracks, tmp_path / "parts.parquet", ReferSettings(SENTENCES)))
    assert [each.rows[0][0] for each in explain(tracks, whole, SENTENCES[1:4])] == told
    first = pq.read_table(whole, filters=[("query", "=", "the first person")])
    assert first["track_id"].unique().to_pylist() == told[:1]


def test_so_do_a_trained_referrer_and_its_calibration(tracks, tmp_path, monkeypatch):
    def both(name):
        asked = ReferSettings(("moving cars", "people on the left"), "kitti")
        scores = refer(tracks, tmp_path / f"{name}.parquet", asked)
        return scores, calibrate(scores, tmp_path / f"{name}-c.parquet", CalibrateSettings(b=2))

    whole = both("whole")
    in_stretches(monkeypatch, tracks)
    for pair in zip(whole, both("parts"), strict=True):
        assert_same(*pair)
