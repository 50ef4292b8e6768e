"""How sure an answer is, its near misses, and what the footage itself settles."""

from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import rmot
from schemas.artifact import Artifact
from schemas.record import Answer
from stages.batch.keeping import asking_of
from stages.description.colours import is_colourless
from stages.judge import appeal
from stages.judge.network import design, shipped_networks
from stages.judge.ruling import rule
from stages.refer import ReferSettings
from stages.train.judge.rulings import fit_network
from tests.rmot_cli.clips import write_clip
from tests.stages.refer.scenes import T, answers, ask, scene

ONE = {"one": np.ones(1)}


def readings(scores):
    facts = Artifact.open(scores).facts
    return dict(zip(facts["queries"], facts["readings"], strict=True))


def test_what_boxes_settle_is_sure_and_what_they_cannot_show_is_not_judged(tmp_path):
    objects = [("car", 150, 350, 160, 90), ("car", 300 + 70 * T, 120, 90, 45)]
    expected = {"moving cars": "sure", "a bus": "sure", "red cars": "not judged"}
    found = readings(ask(scene(tmp_path / "t.parquet", objects), expected))
    assert {text: each["status"] for text, each in found.items()} == expected
    assert [(c["track"], c["weakest"]) for c in found["moving cars"]["candidates"]] == [
        (1, "moving")
    ]


@pytest.mark.parametrize(("label", "sense"), [("bus", "bus"), ("motorcycle", "motorcycle")])
def test_a_word_takes_the_sense_that_the_footage_has(tmp_path, label, sense):
    tracks = scene(tmp_path / "t.parquet", [(label, 300 + 70 * T, 120, 90, 45)])
    word = "coach" if label == "bus" else "bike"
    assert answers(tracks, [word]) == {word: [1]}
    assert readings(tracks.with_name("scores.parquet"))[word]["text"] == sense


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-6, 4), min_size=1, max_size=30))
def test_the_ruling_keeps_the_verdicts_order(odds):
    ruling = rule(shipped_networks(), {"own": np.array(odds)}, ONE)
    verdicts = shipped_networks()["verdict"](ruling.steps["verdict"][1])
    assert np.isfinite([*ruling.logits, ruling.sureness]).all()
    assert (np.diff(ruling.logits[np.argsort(verdicts)]) >= -1e-5).all()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-4, -0.5), max_size=300))
def test_a_long_video_does_not_bring_many_doubtful_matches(doubtful):
    ruling = rule({}, {"own": np.array([1.0, *doubtful])}, ONE)
    assert ruling.logits[0] > 0
    assert (ruling.logits > 0).sum() <= 2


def test_a_network_learns_what_no_line_can():
    random = np.random.default_rng(0)
    a, b = random.normal(3, 2, (2, 3000))
    features, right = {"a": a, "b": b, "chance": np.zeros(3000)}, (a > 3) == (b > 3)
    network = fit_network([(features, right.astype(float), np.ones(3000))], 8, 0.5)
    assert np.mean((network(features) > 0) == right) > 0.93
    assert design(network.inputs, {"chance": np.ones(2)}).tolist() == [[0, 0, 1]] * 2


@pytest.mark.parametrize(
    ("tint", "patch", "expected"), [(0, 0, True), (25, 0, True), (0, 90, False)]
)
def test_one_tint_is_no_colour_but_one_small_coloured_thing_is(tint, patch, expected):
    pixels = np.random.default_rng(0).integers(60, 140, (270, 480, 1)).repeat(3, 2)
    pixels[..., 1] += tint
    pixels[100:130, 200:240, 0] += patch
    Image.fromarray(pixels.astype(np.uint8)).save(jpeg := BytesIO(), "JPEG", quality=60)
    assert is_colourless(jpeg.getvalue()) == expected


def test_colour_is_not_judged_in_infrared_footage(data, tmp_path):
    asked = ["the red car", "cars that are not red", "grey cars"]
    runs = rmot.run(data / "faults/infrared-colour/v.mp4", asked, out=tmp_path, render=False)
    assert runs.asked["status"].to_pylist() == ["not judged"] * 3
    assert all("no colour" in reason for reason in runs.asked["unjudged"].to_pylist())


def test_a_stronger_verifier_sees_marked_frames_and_its_silence_is_unsure(tmp_path, monkeypatch):
    video, shown = write_clip(tmp_path / "street.mp4"), []

    def status(answer):
        def verify(name, questions, folder):
            shown.extend(questions)
            return np.full(len(questions), answer)

        monkeypatch.setattr(appeal, "verify", verify)
        monkeypatch.setattr(appeal, "_DOUBT", 5)
        monkeypatch.setattr(appeal, "_FIRMEST", 7)  # It must still overturn any track in doubt.
        url = f"http://localhost:9/v1#{len(shown)}"  # Nothing is sent: `verify` is replaced.
        runs = rmot.run(video, "a person walking", out=tmp_path / "r", render=False, verifier=url)
        return runs.asked["status"][0].as_py(), runs.asked["matches"][0].as_py() > 0

    assert status(9) == ("sure", True)
    assert status(np.nan)[0] == "unsure"
    assert "a person walking" in shown[0].text and len(shown[0].jpegs) > 1
    for picture in shown[0].pictures():
        red, green, _ = np.moveaxis(np.asarray(picture, int), 2, 0)
        assert (red - green > 120).sum() > 20


def test_a_stored_url_is_asked_again_only_if_it_is_given_again():
    url = "http://localhost:9/v1#model"
    answers = [Answer("a van", [], options={"verifier": url})]
    assert asking_of(answers).verifier is None
    assert asking_of(answers, ReferSettings(("a bus",), verifier=url)).verifier == url


@pytest.mark.parametrize(("seconds", "status"), [(8, "unsure"), (40, "sure")])
def test_a_few_seconds_do_not_surely_show_loitering(tmp_path, seconds, status):
    times = np.arange(10 * seconds) / 10
    tracks = scene(tmp_path / "t.parquet", [("person", 300, 300, 40, 120)], times)
    assert answers(tracks, ["someone loitering"]) == {"someone loitering": [1]}
    assert readings(tmp_path / "scores.parquet")["someone loitering"]["status"] == status
