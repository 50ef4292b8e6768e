"""The worked pages in docs/jobs run as they are written, on the working clips."""

import csv
import json
import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO

import rmot as api
from benchmarks.arms import REAL_ROUTES
from stages.common.boxes import boxes_of, iou
from stages.media import open_video

PAGES = Path(__file__).parents[1] / "docs/jobs"


@pytest.fixture
def work(rmot, data, tmp_path, monkeypatch):
    def work(name):
        text = (PAGES / f"{name}.md").read_text("utf-8")
        for language, block in re.findall(r"^```(sh|toml)\n(.*?)^```", text, re.M | re.S):
            if language == "toml":  # Its first line names its file.
                Path(block.splitlines()[0].removeprefix("# ")).write_text(block)
            for line in block.splitlines() if language == "sh" else ():
                if line.startswith("rmot "):
                    rmot(*shlex.split(line)[1:])
                else:
                    subprocess.run(line, shell=True, check=True)

    monkeypatch.setenv("RMOT_DATA", str(data.absolute()))
    monkeypatch.chdir(tmp_path)
    return work


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text("utf-8-sig").splitlines()))


def labelled(data, clip):
    frames = json.loads((data / f"work/{clip}.json").read_bytes())["frames"]
    return {int(frame): boxes for frame, boxes in frames.items()}


def test_security(work, data):
    work("security")
    runs, truth = api.open("runs"), labelled(data, "tailgate")
    told = [*map(json.loads, Path("messages.txt").read_text().splitlines())]
    assert told and sorted(a["track"] for a in told) == sorted(runs.matches["track"].to_pylist())
    for alert in told:  # The other man comes after 4.5 s.
        assert Path("runs", alert["picture"]).exists() and alert["clock"] < "2026-05-01T14:00:04"
    reaches = runs.tracks("door_20260501_140000").group_by("track_id").aggregate([("x2", "max")])
    assert min(reaches["x2_max"].to_pylist()) > 110, "nothing stays in the waiting room"
    shared, original = (open_video(v) for v in (Path("shared.mp4"), data / "work/tailgate.mp4"))
    kept = {"white": [], "grey": []}
    for after, before in zip(shared.frames([*truth]), original.frames([*truth]), strict=True):
        for name in kept.keys() & truth[after.number]:
            x1, y1, x2, y2 = truth[after.number][name]
            part = np.s_[y1 + 25 : y2 - 10, x1 + 10 : x2 - 10]
            edges = [(abs(np.diff(f.image[part].mean(2))) > 12).sum() for f in (after, before)]
            kept[name].append(edges[0] / edges[1])
    assert np.median(kept["grey"]) < 0.1 and max(kept["white"]) > 0.5


def test_traffic(work):
    work("traffic")
    moves = [r for r in rows_of("survey.csv") if r["event"] == "movement" and r["count"] != "0"]
    found = Counter(
        {(r["zone"], r["to_zone"]): int(r["count"]) for r in moves if r["class"] == "car"}
    )
    assert (found & Counter(REAL_ROUTES)).total() >= 11 and sum(
        int(r["count"]) for r in moves
    ) <= 14
    assert all(3 < float(r["mean_speed_kmh"]) < 50 for r in moves if r["mean_speed_kmh"])
    assert any(r["p85_speed_kmh"] for r in moves) and Path("survey.lines.png").exists()
    assert 2 <= sum(int(r["count"]) for r in rows_of("red.csv") if r["event"] == "movement") <= 5


def test_science(work, data):
    work("science")
    climber, other = sorted(rows_of("measures.csv"), key=lambda row: -float(row["distance"]))
    assert 0.4 < float(climber["distance"]) < 0.8 and 2 < float(climber["time_in_shelter"]) < 4
    assert float(other["time_in_centre"]) > 0.9 * float(other["time_in_view"]) > 3
    tracks, owners = api.open("runs").tracks("mice"), set()
    for frame, boxes in labelled(data, "mice").items():
        seen = tracks.filter(abs(tracks["frame"].to_numpy() - frame) <= 10)  # A track has gaps.
        mice = iou(np.array([*boxes.values()]), boxes_of(seen)).argmax(0)
        owners |= {*zip(mice.tolist(), seen["track_id"].to_pylist(), strict=True)}
    assert owners == {(0, int(climber["track_id"])), (1, int(other["track_id"]))}
    assert Path("measures.heat.png").exists()


def test_labels(work):
    work("labels")
    sets = [COCO(f"as-coco/annotations/instances_{subset}.json") for subset in ("train", "val")]
    assert sorted(len(each.imgs) for each in sets) == [9, 10]
    (porch,) = (each for each in sets if each.imgs[1]["file_name"].startswith("porch"))
    labels = {(porch.cats[a["category_id"]]["name"], a["track_id"]) for a in porch.anns.values()}
    assert {name for name, _ in labels} == {"a person", "a potted plant"}
    assert ("a potted plant", 4) in labels
    assert len([*Path("doors").glob("labels/*/*.txt")]) == 19 and Path("for-cvat/val.xml").exists()
