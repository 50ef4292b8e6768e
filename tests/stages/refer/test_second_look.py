"""Nouns that have no track, in a real clip: a person passes a parked bicycle."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from schemas.artifact import Artifact
from stages.models import owl
from stages.models.hub import OWL, model_folder
from tests.rmot_cli.clips import write_clip
from tests.stages.refer.scenes import ask, matches, unjudged

EARLIER = ["the bicycle", "anything", "the largest thing", "a big moving thing", "not a person"]
WHEEL, LOOKING = "a wheel", "Taking a second look"
RUN = Path("runs/street")


@pytest.fixture(scope="module")
def looked(tmp_path_factory, rmot):
    """A folder in which the wheel was asked for, and the files and answers from before that."""
    folder = tmp_path_factory.mktemp("second-look")
    video = write_clip(folder / "street.mp4")
    rmot("run", video, "--no-render", "-o", folder / "runs")
    files = {file.name: file.read_bytes() for file in (folder / RUN).glob("*.parquet")}
    before = pq.read_table(ask(folder / RUN / "described.parquet", EARLIER)).to_pylist()
    assert LOOKING in rmot("run", video, "-q", WHEEL, "--no-render", "-o", folder / "runs").err
    return folder, files, before


@pytest.fixture
def here(looked, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(looked[0], tmp_path / looked[0].name))


def wheels():
    return matches(RUN / "scores.parquet")[WHEEL]


@pytest.mark.usefixtures("here")
def test_what_is_found_gets_new_ids_in_a_sidecar():
    found = Artifact.open(RUN / "scores.parquet").sidecar("found")
    assert wheels()
    assert set(wheels()) <= set(found["track_id"].to_pylist())
    assert set(found["label"].to_pylist()) == {"wheel"}
    earlier = pq.read_table(RUN / "tracks.parquet")["track_id"].to_pylist()
    assert min(found["track_id"].to_pylist()) > max(earlier)


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize(("side", "is_found"), [(5, True), (640, False)])
def test_what_lies_in_an_ignored_region_is_no_match(rmot, side, is_found):
    Path("site.toml").write_text(f"ignore.a = [[0, 0], [{side}, 0], [{side}, 272], [0, 272]]")
    asked = ("-q", WHEEL, "--site", "site.toml", "-o", RUN / "scores.parquet")
    rmot("refer", RUN / "described.parquet", *asked)
    assert bool(wheels()) == is_found


@pytest.mark.usefixtures("here")
def test_it_changes_no_earlier_track_or_answer(looked):
    _, files, before = looked
    assert {name: (RUN / name).read_bytes() for name in files} == files
    after = pq.read_table(ask(RUN / "described.parquet", [*EARLIER, WHEEL])).to_pylist()
    assert before
    assert [row for row in after if row["query"] != WHEEL] == before


@pytest.mark.usefixtures("here")
def test_it_is_kept_and_then_needs_no_video(rmot):
    before = wheels()
    Path("street.mp4").unlink()
    asked = ("-q", WHEEL, "-q", "a bicycle")
    result = rmot("refer", RUN / "described.parquet", *asked, "-o", RUN / "scores.parquet")
    assert LOOKING not in result.err
    assert wheels() == before


@pytest.mark.usefixtures("here")
def test_a_look_that_was_missed_is_named_and_taken_later(rmot):
    Path("street.mp4").rename("moved.mp4")
    command = ("refer", RUN / "described.parquet", "-q", "a barrel", "-o", "s.parquet")
    assert "Not judged: barrel" in rmot(*command).err
    again = rmot(*command, "--video", "moved.mp4")
    assert "up to date" not in again.err
    assert unjudged(Path("s.parquet")) == {"a barrel": []}
    assert "s.parquet is up to date" in rmot(*command, "--video", "moved.mp4").err


@pytest.mark.usefixtures("here")
def test_a_noun_that_another_sentence_looked_for_changes_nothing():
    sentence = "a bicycle with a wheel"
    alone = pq.read_table(ask(RUN / "described.parquet", [sentence])).to_pylist()
    both = pq.read_table(ask(RUN / "described.parquet", [sentence, WHEEL])).to_pylist()
    assert [row for row in both if row["query"] == sentence] == alone


@pytest.mark.usefixtures("here")
def test_later_stages_take_the_found_tracks(rmot):
    scores = RUN / "scores.parquet"
    rmot("export", scores, "--format", "mot", "-o", "wheels.txt")
    lines = Path("wheels.txt").read_text().split()
    assert len(lines) == sum(map(len, wheels().values()))
    assert json.loads(rmot("evaluate", scores, "--truth", "wheels.txt", "--json").out)["HOTA"] > 99
    rmot("count", scores, "--line", "middle=320,0,320,272")
    rmot("run", "street.mp4", "-q", WHEEL)
    assert len(list((RUN / "scores.matches").glob("*.jpg"))) == len(wheels())
    assert "wheel" in Path("runs/index.html").read_text()


def test_the_tokenizer_agrees_with_the_hugging_face_one():
    from transformers import AutoTokenizer

    texts = [
        "a photo of a Hi-Vis vest.",
        "the chef's hat",
        "a 4x4, no. 25",
        "crème brûlée",
        "山羊 🐐",
    ]
    texts += ["a  wheel\t", " ".join(["long"] * 30)]
    reference = AutoTokenizer.from_pretrained(model_folder(OWL))
    expected = reference(texts, padding="max_length", truncation=True, max_length=16)["input_ids"]
    assert owl.tokenize(texts).tolist() == expected
