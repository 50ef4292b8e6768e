"""`rmot cache` deletes only what can be made again, and nothing that is in use."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from schemas.files import atomic, locked
from stages.common.cache import Cache
from tests.samples import write_boxes, write_video

KEY = "0123456789abcdef"


def names(folder):
    return {f.name for f in Path(folder).rglob("*") if f.is_file() and f.suffix != ".lock"}


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    """Two videos' folders, each with a cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RMOT_CACHE", str(tmp_path / "user"))
    for name in "ab":
        video = write_video(Path(f"{name}.mp4"), np.zeros((2, 16, 16, 3), np.uint8))
        write_boxes(Path(f"runs/{name}/boxes.parquet"), "detections", [], [], video=video)
        Cache(Path("runs", name), "crops", name).put({1: bytes(10**6)})


def cached():
    return [file.parts[1] for file in sorted(Path("runs").rglob("*.sqlite"))]


def test_it_shows_and_prunes_a_folder_of_runs(rmot):
    Path("runs/a/.rmot-cache/mine.sqlite.txt").write_text("mine")
    Path(f"runs/a/.rmot-{KEY}.tmp.mp4").write_text("left by a kill")
    before = names("runs")
    what, files, size, _ = rmot("cache", "runs").out.splitlines()[2].split()
    assert (what, files, round(float(size))) == ("crops", "2", 2)
    assert names("runs") == before
    rmot("cache", "runs", "runs/a", "--prune")
    assert names("runs") == {name for name in before if not name.endswith((".sqlite", ".mp4"))}


def test_it_prunes_the_users_folder_by_age_and_leaves_strangers_files(rmot):
    Cache(Path("user"), "texts", 1).put({"a car": b"1"})
    mine = {"notes.txt", "best.blob", "yolo11n.pt"}
    Path("user/ultralytics").mkdir()
    models = [f"old-{KEY}.blob", f"new-{KEY}.blob", f"new-{KEY}.sha256"]
    for name in ("notes.txt", "best.blob", "ultralytics/yolo11n.pt", *models):
        Path("user", name).write_text("content")
        if not name.endswith("sha256"):
            os.utime(Path("user", name), (time.time() - 40 * 86400,) * 2)
    before = names("user")
    assert "compiled old" in rmot("cache", "--prune", "--older-than", 30).out
    assert before - names("user") == {models[0]}
    rmot("cache", "--prune")
    assert (names("user"), cached()) == (mine, ["a", "b"])


@pytest.mark.parametrize("replaced", [False, True])
def test_what_came_from_a_video_that_is_gone_is_kept(rmot, replaced):
    Path("a.mp4").unlink()
    if replaced:
        write_video(Path("a.mp4"), np.full((2, 16, 16, 3), 99, np.uint8))
    assert "cannot be made again" in rmot("cache", "runs", "--prune").err
    assert cached() == ["a"]


def test_a_cache_that_another_process_has_open_is_kept_until_that_dies(rmot):
    program = (
        "import pathlib; from stages.common.cache import Cache; "
        "store = Cache(pathlib.Path('runs/a'), 'crops', 'a'); "
        "print(len(store.get([1])[0])); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-uc", program], **pipes) as other:
        assert other.stdout.readline() == "1000000\n"
        assert "is using it" in rmot("cache", "runs", "--prune").err
        assert cached() == ["a"]
        other.kill()
    rmot("cache", "runs", "--prune")
    assert cached() == []


def test_a_run_and_a_file_being_written_are_left_alone(rmot):
    with locked(Path("runs/a/.rmot-cache/run.lock"), None), atomic(Path("runs/b/x.txt")) as file:
        file.write_text("whole")
        rmot("cache", "runs", "--prune")
    assert (cached(), Path("runs/b/x.txt").read_text()) == (["a"], "whole")


def test_bad_arguments_get_one_line(rmot):
    assert "not a folder" in rmot("cache", "a.mp4", code=1).err
    assert "0 or more" in rmot("cache", "--older-than", -1, code=2).err
