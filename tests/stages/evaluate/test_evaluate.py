import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from schemas.provenance import Source
from stages.datasets.scoring import METRICS
from tests.samples import write_boxes, write_video

LEFT, RIGHT = [10, 10, 40, 60], [100, 10, 130, 60]


@pytest.fixture
def labels(tmp_path):
    """Two videos, each with a left and a right object in frames 0 to 3."""
    folder = tmp_path / "labels"
    folder.mkdir()
    boxes = "".join(f"{n},1,10,10,30,50\n{n},2,100,10,30,50\n" for n in range(1, 5))
    rows = ["video,sentence,track,from,to,split"]
    for name in ("road", "yard"):
        (folder / f"{name}.txt").write_text(boxes)
        rows += [f"{name},the left car,1,,,test", f"{name},the right car,2,3,4,test"]
    (folder / "sentences.csv").write_text("\n".join(rows))
    return folder


def tracks(path, frames=range(4), name="road", ids=1, box=LEFT, source=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    source, boxes = source or Source(name), [box] * len(frames)
    return write_boxes(path, "tracks", frames, boxes, source=source, track_id=ids, **options)


def scores(path, name="road", queries=("The left car", "the right car"), match=True):
    """Right for the first sentence, and nothing for the others."""
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = {"track_id": 1, "query": queries[0], "relevance": 0.9, "match": match}
    facts = {"queries": list(queries)}
    return write_boxes(
        path, "scores", range(4), [LEFT] * 4, source=Source(name), facts=facts, **columns
    )


@pytest.fixture
def figures(rmot):
    return lambda *arguments: json.loads(rmot("evaluate", *arguments, "--json").out)


def test_a_switch_costs_what_the_definitions_say(figures, tmp_path):
    truth = tmp_path / "truth.txt"
    truth.write_text("".join(f"{n},1,10,10,30,50\n" for n in range(1, 5)))
    result = figures(tracks(tmp_path / "t.parquet", ids=[1, 1, 2, 2]), "--truth", truth)
    assert list(result)[:14] == list(METRICS)
    expected = {"HOTA": 100 * 0.5**0.5, "DetA": 100, "AssA": 50, "MOTA": 75, "IDF1": 50, "IDSW": 1}
    assert {name: result[name] for name in expected} == pytest.approx(expected)


def test_sentences_are_pooled_and_the_worst_is_named(rmot, figures, labels, tmp_path):
    answer, metrics = scores(tmp_path / "s.parquet"), tmp_path / "m.parquet"
    result = figures(answer, "--truth", labels, "-o", metrics)
    assert result["DetA"] == pytest.approx(100 * 4 / 6)  # The mean of the sentences would be 50.
    assert result["worst"][0]["sentence"] == "the right car"
    assert pq.read_table(metrics)["HOTA"].to_pylist() == pytest.approx([100, 0])
    printed = rmot("evaluate", answer, "--truth", labels, "-o", metrics)
    assert "up to date" in printed.err
    assert "81.65" in printed.out and "the right car" in printed.out


def test_a_changed_truth_is_scored_again(figures, labels, tmp_path):
    arguments = scores(tmp_path / "s.parquet"), "--truth", labels, "-o", tmp_path / "m.parquet"
    figures(*arguments)
    (labels / "sentences.csv").write_text("video,sentence,track\nroad,the left car,1\n")
    assert figures(*arguments)["HOTA"] == pytest.approx(100)


def test_rows_that_do_not_match_are_not_answers(figures, labels, tmp_path):
    assert figures(scores(tmp_path / "s.parquet", match=False), "--truth", labels)["HOTA"] == 0


def test_a_folder_of_runs_beside_another_method(rmot, figures, labels, tmp_path):
    for name in ("road", "yard"):
        scores(tmp_path / "ours" / name / "scores.parquet", name)
        tracks(tmp_path / "ours" / name / "tracks.parquet", name=name)
        tracks(tmp_path / "theirs" / f"{name}.parquet", name=name, box=RIGHT)
    arguments = tmp_path / "ours", "--truth", labels, "--against", tmp_path / "theirs"
    result = figures(*arguments, "-o", tmp_path / "m.parquet")
    assert (result["sequences"], list(result["videos"])) == (4, ["road", "yard"])
    assert result["against"]["DetRe"] == pytest.approx(100 / 3)
    assert pq.read_table(tmp_path / "m.parquet")["against_DetRe"].to_pylist() == [0, 100, 0, 100]
    assert "difference" in rmot("evaluate", *arguments).out

    (tmp_path / "theirs/yard.parquet").unlink()
    assert "Only one of the two methods has yard" in rmot("evaluate", *arguments, code=1).err
    (tmp_path / "ours/yard/scores.parquet").unlink()
    assert "no scores for yard" in rmot("evaluate", *arguments[:3], code=1).err


def test_other_sentences_are_an_error(rmot, figures, labels, tmp_path):
    other = scores(tmp_path / "a.parquet", queries=["a dog"])
    assert "was not asked 2" in rmot("evaluate", other, "--truth", labels, "--partial", code=1).err
    some = scores(tmp_path / "b.parquet", queries=["the left car"])
    assert "--partial" in rmot("evaluate", some, "--truth", labels, code=1).err
    assert figures(some, "--truth", labels, "--partial")["HOTA"] == pytest.approx(100)


def test_part_of_a_video_is_an_error_unless_asked_for(rmot, figures, tmp_path):
    truth = tmp_path / "truth.txt"
    truth.write_text("".join(f"{n},1,10,10,30,50\n" for n in range(1, 5)))
    facts = {"frames": {"start": 0, "stop": 4, "step": 2}}
    answer = tracks(tmp_path / "t.parquet", [0, 2], facts=facts)
    assert "only 2 of the 4 frames" in rmot("evaluate", answer, "--truth", truth, code=1).err
    assert figures(answer, "--truth", truth, "--partial")["HOTA"] == pytest.approx(100)


def test_a_truth_of_other_footage_is_an_error(rmot, labels, tmp_path):
    def error(artifact, truth):
        return rmot("evaluate", artifact, "--truth", truth, code=1).err

    image, path = np.zeros((64, 160, 3), np.uint8), tmp_path / "t.parquet"
    short = write_video(tmp_path / "short.mp4", [image] * 3)
    assert "past the video's last" in error(tracks(path, [0], video=short), labels / "road.txt")
    assert "no truth for lake" in error(tracks(path, name="lake"), labels)
    write_video(labels / "road.mp4", [image] * 4)
    assert "runs past its last" in error(tracks(path, range(9)), labels)
    assert "160x64, not 320x128" in error(
        tracks(path, source=Source("road", width=320, height=128)), labels
    )
    (labels / "road.txt").write_text("")
    assert "no boxes" in error(tracks(path), labels / "road.txt")


def test_a_truth_may_count_from_0(rmot, figures, labels, tmp_path):
    answer, truth = tracks(tmp_path / "t.parquet"), labels / "road.txt"
    truth.write_text("".join(f"{n},1,10,10,30,50\n" for n in range(4)))
    assert figures(answer, "--truth", truth)["HOTA"] == pytest.approx(100)
    # Another video of the same labels may count from 0 too, and not show it.
    assert "Add 1 to every frame" in rmot("evaluate", answer, "--truth", labels, code=1).err
    (labels / "sentences.csv").write_text("video,sentence,track,from,to\nroad,the left car,1,0,3")
    assert figures(answer, "--truth", labels)["HOTA"] == pytest.approx(100)

    imported, options = tmp_path / "truth.parquet", ["--format=mot", "--as=tracks"]
    rmot("import", truth, *options, "--first-frame", 0, "-o", imported)
    assert figures(answer, "--truth", imported)["HOTA"] == pytest.approx(100)


@pytest.mark.parametrize("name", ["road", "MOT17-09", "dancetrack0001", "KITTI-13"])
@pytest.mark.parametrize("ending", ["", ",1,3,1", ",1,car"])
def test_own_labels_score_alike_under_a_benchmarks_name(figures, tmp_path, name, ending):
    (tmp_path / f"{name}.txt").write_text("".join(f"{n},1,10,10,30,50{ending}\n" for n in (1, 2)))
    (tmp_path / "sentences.csv").write_text(f"video,sentence,track\n{name},the left car,1")
    result = figures(scores(tmp_path / "s.parquet", name), "--truth", tmp_path, "--partial")
    assert (result["DetRe"], result["DetPr"]) == pytest.approx((100, 50))


def test_cvats_classes_are_the_users_own(figures, tmp_path):
    truth = tmp_path / "MOT17-09" / "gt"
    truth.mkdir(parents=True)
    (truth / "gt.txt").write_text("1,1,10,10,30,50,1,2,1\n9,1,100,10,30,50,1,1,1\n")
    (truth / "labels.txt").write_text("dog\ncar")
    truth.with_name("img1").mkdir()
    Image.new("RGB", (160, 64)).save(truth.with_name("img1") / "frame_000000.PNG")
    answer = tracks(tmp_path / "t.parquet", [0], "MOT17-09")
    assert figures(answer, "--truth", truth.parent, "--classes", "car")["IDF1"] == 100
    assert figures(answer, "--truth", truth.parent)["AssA"] == pytest.approx(100)


def test_a_true_box_needs_an_id(rmot, tmp_path):
    truth = tmp_path / "truth.txt"
    truth.write_text("1,1,10,10,30,50\n1,-1,50,10,30,50\n")
    assert (
        "line 2" in rmot("evaluate", tracks(tmp_path / "t.parquet"), "--truth", truth, code=1).err
    )


def test_no_tracks_score_nothing(figures, labels, tmp_path):
    result = figures(tracks(tmp_path / "t.parquet", []), "--truth", labels / "road.txt")
    assert (result["HOTA"], result["ML"]) == (0, 2)


def test_kitti_needs_to_know_each_tracks_class(rmot, figures, tmp_path):
    truth = tmp_path / "label_02"
    truth.mkdir()
    lines = ("0 0 Car 0 0 0 10 10 40 60", "0 1 Pedestrian 0 0 0 100 10 130 60")
    (truth / "0001.txt").write_text("\n".join(lines))
    person = tracks(tmp_path / "a.parquet", [0], "0001", box=RIGHT, label="person")
    result = figures(person, "--truth", truth)
    assert (list(result["classes"]), result["IDF1"]) == (["pedestrian"], 100)
    unnamed = tracks(tmp_path / "b.parquet", [0], "0001", label=[None])
    assert "--classes car" in rmot("evaluate", unnamed, "--truth", truth, code=1).err
    assert figures(unnamed, "--truth", truth, "--classes", "Car")["IDF1"] == 100
    rmot("evaluate", unnamed, "--truth", truth, "--classes", "tram", code=2)


def test_the_output_never_replaces_the_truth(rmot, labels, tmp_path):
    truth = labels / "road.txt"
    before = truth.read_text()
    rmot(
        "evaluate", tracks(tmp_path / "t.parquet"), "--truth", truth, "-o", truth, "--force", code=2
    )
    assert truth.read_text() == before
