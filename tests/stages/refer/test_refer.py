import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from schemas.artifact import Artifact
from schemas.provenance import Source
from stages.common.models.vocabulary import COCO
from stages.common.tracks.logits import read_logits, referred_tracks
from stages.refer import ReferSettings, refer
from tests.samples import write_boxes

T = np.arange(80) / 10
FIXED = Source("square", width=1000, height=600, fps=10.0)


def scene(path, objects, source=FIXED, **options):
    """Each object is a label, a centre's x and y, a width and a height: numbers, or one a frame."""
    shapes = [np.column_stack(np.broadcast_arrays(*shape, T)[:4]) for _, *shape in objects]
    centres, sizes = np.hsplit(np.concatenate(shapes), 2)
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
    boxes += np.random.default_rng(0).normal(0, 1, boxes.shape)
    frames, ids = (
        np.tile(np.arange(len(T)), len(objects)),
        np.repeat(np.arange(len(objects)) + 1, len(T)),
    )
    labels = np.repeat([label for label, *_ in objects], len(T))
    return write_boxes(
        path, "tracks", frames, boxes, source=source, track_id=ids, label=labels, **options
    )


def answers(tracks, sentences, frame=40):
    scores = refer(tracks, tracks.with_name("scores.parquet"), ReferSettings(tuple(sentences)))
    rows = pq.read_table(scores, filters=[("match", "=", True), ("frame", "=", frame)]).to_pylist()
    return {s: sorted(row["track_id"] for row in rows if row["query"] == s) for s in sentences}


@pytest.fixture
def square(tmp_path):
    objects = [
        ("Car", 150, 350, 160, 90),
        ("Car", 300 + 70 * T, 120, 90, 45),
        ("Pedestrian", 900 - 90 * T, 450, 50, 130),
        ("Pedestrian", 800, 300, 40, 100),
        ("bicycle", 850, 320, 70, 62),
        ("dog", 980 - 90 * T, 495, 60, 42),
    ]
    return scene(tmp_path / "tracks.parquet", objects, facts={"vocabulary": list(COCO)})


def test_kinds_places_motions_and_relations_before_a_fixed_camera(square):
    expected = {
        "people": [3, 4],
        "parked cars": [1],
        "vehicles that are driving to the right": [2],
        "anything going left": [3, 6],
        "people who are not moving": [4],
        "animals or bikes": [5, 6],
        "cars on the left": [1],
        "the car at the top": [2],
        "the nearest car": [1],
        "the fastest car": [2],
        "the person next to the bicycle": [4],
        "a person on a bicycle": [],
        "the dog following a person": [6],
        "the dog in front of a person": [],
        "a turning car": [],
        "a bus": [],
        "red cars": [],
        "asdf qwer": [],
    }
    assert answers(square, expected) == expected


def test_turning_and_stopping_seen_from_above(tmp_path):
    angle, halted = T * np.pi / 8, 120 * np.minimum(T, 4)
    objects = [
        ("car", 500 - 250 * np.cos(angle), 450 - 250 * np.sin(angle), 70, 70),
        ("car", 100 + halted, 530, 70, 70),
    ]
    tracks = scene(tmp_path / "tracks.parquet", objects)
    expected = {"cars turning right": [1], "cars turning left": [], "braking cars": [2]}
    assert answers(tracks, expected) == expected
    assert answers(tracks, ["stopped cars"], frame=20) == {"stopped cars": []}
    assert answers(tracks, ["stopped cars"], frame=70) == {"stopped cars": [2]}


def test_the_lifted_world_decides_what_is_nearest(tmp_path):
    objects = [
        ("dining table", 500, 300, 200, 100),
        ("chair", 380, 300, 60, 110),
        ("chair", 800, 300, 60, 110),
        ("chair", 900, 300, 60, 110),
    ]
    sentence = "the chair nearest the table"
    assert answers(scene(tmp_path / "flat.parquet", objects), [sentence]) == {sentence: [2]}
    columns = {"x": [0.0, 3.0, 1.0, 0.1], "y": [0.0] * 4, "z": [2.0] * 4, "map_id": [0, 0, 0, 1]}
    world = {name: np.repeat(values, len(T)) for name, values in columns.items()}
    assert answers(scene(tmp_path / "lifted.parquet", objects, **world), [sentence]) == {
        sentence: [3]
    }


def test_the_command_explains_warns_and_knows_when_it_is_done(rmot, square):
    command = (
        "refer",
        square,
        "-o",
        square.with_name("s.parquet"),
        "-q",
        "parked cars",
        "-q",
        "a goat",
    )
    result = rmot(*command, "--explain")
    assert '"parked cars" is read as: still, car' in result.out
    assert result.out.splitlines()[2].split()[::6] == ["1", "yes"]
    assert 'never taught "goat"' in result.err
    assert '--classes "goat"' in result.err
    assert "up to date" in rmot(*command).err
    assert "no sentence" in rmot(*command[:4], code=2).err
    assert "no parts" in rmot(*command, "--explain", "--model", "kitti", code=2).err


def test_every_logit_is_kept_for_calibration(square):
    scores = refer(square, square.with_name("s.parquet"), ReferSettings(("a dog", "a bus")))
    ((windows, logits),) = read_logits(Artifact.open(scores), scores.parent)
    assert referred_tracks(Artifact.open(scores)).path == square
    assert (logits > 0).tolist() == [[track == 6, False] for track in windows.track_ids]
    assert len(windows) == 6 * 20


@pytest.mark.parametrize("count", [0, 1])
def test_next_to_no_boxes_with_no_size_rate_or_label(tmp_path, count):
    labels = pa.nulls(count, pa.string())
    tracks = write_boxes(
        tmp_path / "t.parquet",
        "tracks",
        [0] * count,
        [[5, 5, 5, 5]] * count,
        source=Source("s"),
        track_id=1,
        label=labels,
    )
    expected = {"anything": [1] * count, "the fastest thing near a car": [], "moving things": []}
    assert answers(tracks, expected, frame=0) == expected
