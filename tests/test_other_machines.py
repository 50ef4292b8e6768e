"""What differs on Windows, on ARM and in containers, tried here with their rules stood in."""

import json
import ntpath
import os
import subprocess
import sys
import tomllib
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from schemas import paths
from stages.common import threads
from stages.media import open_video
from stages.models import network
from stages.search.index import Index
from tests.rmot_cli.clips import environment, write_clip
from tests.samples import write_boxes

ROOT = Path(__file__).parents[1]
WINDOWS_PATHS = st.builds(
    PureWindowsPath,
    st.sampled_from(["C:/", "E:/", "//nas/share/"]),
    *[st.sampled_from(["runs", "DCIM", "a b", "."])] * 3,
)


@given(WINDOWS_PATHS, WINDOWS_PATHS)
def test_a_windows_path_is_found_again_from_any_drive(video, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "os", SimpleNamespace(path=ntpath, fspath=os.fspath))
        stored = paths.relative(video, folder)
    assert "\\" not in stored and ntpath.isabs(stored) == (video.drive != folder.drive)
    assert PureWindowsPath(ntpath.normpath(folder / stored)) == video


def test_footage_on_another_drive(rmot, tmp_path, monkeypatch):
    relpath = os.path.relpath

    def on_windows(path, start="."):
        on_card = ("card" in Path(each).absolute().parts for each in (path, start))
        ntpath.relpath(*("E:\\" if each else "C:\\" for each in on_card))
        return relpath(path, start)

    monkeypatch.setattr(os.path, "relpath", on_windows)
    monkeypatch.chdir(tmp_path)
    video = write_clip(tmp_path / "card/a.mp4", count=3)
    video.with_name("site.toml").write_text("fixed = true\n[lines]\na = [[9, 9], [99, 99]]")
    rmot("run", "card", "-q", "a person", "--no-render")
    rmot("search", "runs", "-q", "a person", "-o", "hits.html")
    assert video.as_uri() in Path("hits.html").read_text()
    assert str(video) in Path("runs/matches.csv").read_text()
    for command in ("show runs", "show runs/a/scores.parquet", "count runs"):
        assert str(video.parent) in rmot(*command.split()).out
    assert "results of 0 missing" in rmot("forget", "runs", "--missing").err


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_stale_index_is_not_mapped_while_it_is_replaced(rmot, tmp_path, monkeypatch):
    tracks = write_boxes(tmp_path / "tracks.parquet", "tracks", [0], [0, 0, 9, 9], track_id=1)
    rmot("describe", tracks, "-o", tmp_path / "described.parquet")
    Index(tmp_path).update()
    (index := tmp_path / ".rmot-cache/search-tracks.arrow").write_bytes(bytes(800))
    replace = Path.replace

    def on_windows(path, target):
        if str(target) in Path("/proc/self/maps").read_text():
            raise PermissionError
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", on_windows)
    Index(tmp_path).update()
    assert any(index.read_bytes())


def test_coco_exports_agree_on_categories_and_name_frames_as_cvat_does(rmot, tmp_path):
    found = []
    for labels in (["goat", "car"], ["car", "tent", "goat"]):
        boxes = [[0, 0, 9, 9]] * len(labels)
        path = write_boxes(
            tmp_path / "d.parquet", "detections", range(len(labels)), boxes, label=labels
        )
        rmot("export", path, "--format", "coco", "-o", tmp_path / "c.json")
        coco = json.loads((tmp_path / "c.json").read_text())
        found.append({category["name"]: category["id"] for category in coco["categories"]})
    assert found[0].items() < found[1].items() and len(set(found[1].values())) == 3
    assert [image["file_name"] for image in coco["images"]][:2] == [
        "frame_000000.jpg",
        "frame_000001.jpg",
    ]


@pytest.mark.parametrize(("value", "limit"), [("4,2", 4), (" 3 ", 3), ("", 0), ("auto", 0)])
def test_openmps_list_of_threads(monkeypatch, value, limit):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    monkeypatch.setattr(threads, "usable_cores", os.cpu_count)
    assert threads.thread_limit() == limit


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="it needs an affinity")
def test_only_the_cores_that_are_allowed_are_used():
    code = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
        "from stages.common.threads import thread_limit; print(thread_limit())"
    )
    variables = environment(OMP_NUM_THREADS="")
    assert subprocess.check_output([sys.executable, "-c", code], env=variables).strip() == b"1"


def test_avif_frames_are_read_by_every_pillow_that_is_allowed(tmp_path):
    assert (
        "pillow>=11.3"
        in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    )
    Image.fromarray(np.full((16, 16, 3), 200, np.uint8)).save(tmp_path / "1.avif")
    assert next(open_video(tmp_path).frames()).image.mean() == pytest.approx(200, abs=3)


@pytest.mark.parametrize(
    ("machine", "quantised"), [("aarch64", False), ("arm64", False), ("AMD64", True)]
)
def test_arm_keeps_floating_point_convolutions(monkeypatch, machine, quantised):
    monkeypatch.setattr(network.platform, "machine", lambda: machine)
    monkeypatch.setattr(network, "expected_device", lambda: "cpu")
    assert network.prefers_int8() == quantised


def test_transformers_fetches_no_kernels():
    from transformers.integrations import hub_kernels

    assert not hub_kernels._kernels_enabled()


def test_fetched_models_work_offline_with_nothing_left_to_compile(rmot, tmp_path):
    from stages import fetching
    from stages.models.sam2 import SAM_2

    with patch.object(fetching, "model_folder", wraps=fetching.model_folder) as fetched:
        rmot("cache", "--fetch")
    fetched.assert_any_call(SAM_2)
    code = "import sys; sys.modules['torch'] = None; from rmot_cli.main import main; main()"
    asked = ["-q", "a man in a long dark coat", "-q", "a wheel", "-q", "en man som går"]
    command = [sys.executable, "-c", code, "run", write_clip(tmp_path / "a.mp4", count=2), *asked]
    variables = environment(HF_HUB_OFFLINE=1)
    done = subprocess.run(
        [*command, "--device", "cpu"], cwd=tmp_path, env=variables, capture_output=True
    )
    assert done.returncode == 0 and b"could not be" not in done.stderr, done.stderr
