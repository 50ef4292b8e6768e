"""Sentences that a reader which guesses words would answer wrongly, and with confidence."""

from unittest.mock import patch

import numpy as np
import pytest

from schemas.artifact import Artifact
from stages.language import read, spell
from stages.models import blip
from stages.refer import ReferSettings, refer
from stages.site import read_site
from tests.rmot_cli.clips import write_clip
from tests.stages.refer.scenes import answers, ask, between, matches, scene, unjudged

LONG = np.arange(300) / 10


@pytest.mark.parametrize(
    ("sentence", "reading"),
    [
        *((f"a white car{marks}", "car: white") for marks in ("...", "…", "!!!")),
        ("cars going faster than 200 km/h", "every car: over 200 km/h"),
        ("northbound cars", "every car: heading north"),
        ("southbound cars", "every car: heading south"),
        ("eastbound cars", "every car: heading east"),
        ("what happened between 14:00 and 15:00", "thing: moving, from 14:00 to 15:00"),
        ("an Australian shepherd", "australian shepherd"),
        ("the Porsche", "the porsche"),
        ("person wearing a hi-vis vest", "person: wearing (safety vest)"),
        ("long blonde hair", 'person: with (hair: "long blonde")'),
        ("person in a red and blue jacket", "person: wearing (jacket: red, blue)"),
        ("the second white car", "the car: 2nd earliest, white"),
        ("rde car", 'car: red; "rde" taken for "red"'),
        ("people walking on the grass", 'every person: moving, "on the grass"'),
    ],
)
def test_each_word_keeps_its_meaning(sentence, reading):
    assert spell(read([sentence])[0]) == reading


@pytest.mark.parametrize(
    ("sentence", "reading"),
    [
        ("workers without helmets in the yard", "not with (helmet), in zone yard"),
        ("people with no helmet in the yard", "not with (helmet), in zone yard"),
        ("people not wearing a hat who cross the gate", "not wearing (hat), crossing gate"),
        ("people not smoking who cross the gate", 'not "smoking", crossing gate'),
        ("people running in the yard", 'moving, "running", in zone yard'),
        ("who never runs through the gate", 'never [crossing gate and moving and "running"]'),
        ("someone stands up in the yard", '"standing up", rising, in zone yard'),
        ("who gets up to the gate", "near gate"),
        ("a car that sits in the yard", "in zone yard, still"),
    ],
)
def test_what_pictures_show_keeps_its_meaning_at_a_site(tmp_path, sentence, reading):
    (path := tmp_path / "site.toml").write_text(
        "lines.gate = [[0, 200], [700, 200]]\nzones.yard = [[0, 0], [99, 0], [99, 99]]"
    )
    assert spell(read([sentence], read_site(path))[0]).partition(": ")[2] == reading


def test_a_corner_of_a_grid(tmp_path):
    grid = [("person", x, y, 40, 100) for y in (70, 300, 530) for x in (100, 500, 900)]
    expected = {
        "the person in the bottom-left corner": [7],
        "the person in the top right corner...": [3],
    }
    assert answers(scene(tmp_path / "tracks.parquet", grid), expected) == expected


def test_times_pairs_and_kinds(tmp_path):
    objects = [
        ("car", between(0, 10, 100 + 80 * LONG, LONG), 100, 90, 45),
        ("car", between(22, 30, 500, LONG), 100, 90, 45),
        ("person", between(0, 20, 100, LONG), 400, 40, 100),
        ("person", between(5, 15, 140, LONG), 400, 40, 100),
        ("person", between(5, 15, 600, LONG), 400, 40, 100),
        ("chimpanzee", 900, 500, 60, 60),
    ]
    expected = {
        "cars after 20 seconds": [2],
        "someone who stays for more than 15 seconds": [3],
        "the second car": [2],
        "two people together": [3, 4],
        "a 🚗": [1, 2],
        "an animal": [6],
    }
    tracks = scene(tmp_path / "tracks.parquet", objects, LONG)
    assert answers(tracks, expected) == expected
    beyond = [
        "cars going faster than 200 km/h",
        "northbound cars",
        "what happened between 14:00 and 15:00",
        "something suspicious",
        "rde car",
        "a car in the river",
    ]
    scores = ask(tracks, beyond)
    assert not any(matches(scores).values())
    assert all(unjudged(scores).values())


def test_a_passer_by_is_not_what_was_feared(rmot, tmp_path):
    absent = ["a person with a gun", "a person fighting", "a person in the river"]
    asked = [word for sentence in ["a person...", *absent] for word in ("-q", sentence)]
    rmot("run", write_clip(tmp_path / "street.mp4"), *asked, "--no-render", "-o", tmp_path)
    found = matches(tmp_path / "street/scores.parquet")
    assert [sentence for sentence, tracks in found.items() if tracks] == ["a person..."]


@pytest.fixture(scope="module")
def motorway(rmot, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    rmot("run", data / "everyday/motorway.mp4", "--no-render", "-o", folder)
    return folder / "motorway/described.parquet"


@pytest.mark.parametrize(
    "sentence",
    [
        "vehicles that stop",
        "cars turning left",
        "cars turning right",
        "parked cars",
        "a car in the river",
    ],
)
def test_cars_only_drive_along_a_motorway(motorway, sentence):
    cars, others = answers(motorway, ["cars", sentence]).values()
    assert len(cars) > 5
    assert not others


def test_whole_frames_judge_scenery_with_no_second_opinion(motorway, monkeypatch):
    monkeypatch.delattr(blip.Blip, "log_odds")
    sentences = ["cars", "cars on the road", "cars in a quarry", "cars on an ice rink"]
    cars, on_the_road, *elsewhere = answers(motorway, sentences).values()
    assert len({*on_the_road} & {*cars}) > len(cars) / 2
    assert not any(elsewhere)


def test_a_second_opinion_is_kept_and_changes_no_answer(rmot, tmp_path, monkeypatch):
    rmot("run", write_clip(tmp_path / "street.mp4"), "--no-render", "-o", tmp_path)
    described, sentences = tmp_path / "street/described.parquet", ["a person walking a bicycle"]
    with patch.object(
        blip.Blip, "log_odds", autospec=True, side_effect=blip.Blip.log_odds
    ) as asked:
        first = Artifact.open(ask(described, sentences)).sidecar("logits")
    assert asked.call_count == 1
    monkeypatch.delattr(blip, "_answer")
    again = Artifact.open(ask(described, [*sentences, "a person"])).sidecar("logits")
    assert again[: len(first)] == first


def test_tracks_that_were_made_without_the_site_obey_its_ignored_regions(tmp_path):
    tracks = scene(tmp_path / "t.parquet", [("car", 150, 150, 200, 100), ("car", 700, 400, 90, 45)])
    (path := tmp_path / "given.toml").write_text(
        "ignore.a = [[0, 0], [300, 0], [300, 300], [0, 300]]"
    )
    settings = ReferSettings(("cars", "the largest car"), site=read_site(path))
    found = matches(refer(tracks, tmp_path / "scores.parquet", settings))
    assert [list(own) for own in found.values()] == [[2], [2]]
