"""`rmot run` on a folder of videos: alone, with workers, and on Ray."""

import csv
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.rmot_cli.clips import PARKED, RMOT, tables, write_clip

HOSTILE = '=[red]a person</h2><script>document.title="run"</script> ../"\x1b[2J'
ASK = ("-q", "a person", "-q", "bicycles", "-q", HOSTILE)
FOLDERS = {"a", "day #2 é/a", "day #2 é/50% still"}


@pytest.fixture(scope="module")
def serial(tmp_path_factory, rmot):
    folder = tmp_path_factory.mktemp("folders")
    write_clip(folder / "in/a.mp4")
    write_clip(folder / "in/day #2 é/a.MOV", count=13)
    write_clip(folder / "in/day #2 é/50% still.mkv", PARKED)
    (folder / "in/broken.mp4").write_bytes(b"broken")
    return folder, rmot("run", folder / "in", *ASK, "-o", folder / "serial", code=1)


def test_a_broken_video_is_reported_and_the_rest_go_on(serial):
    folder, result = serial
    assert "broken.mp4 is not a video" in result.err
    assert result.err.splitlines()[-1].startswith("rmot: 1 of 4 videos failed")
    done = {path.parent for path in (folder / "serial").rglob("scores.parquet")}
    assert done == {folder / "serial" / name for name in FOLDERS}


def test_ids_start_afresh_in_each_video(serial):
    for name in FOLDERS:
        rows = tables(serial[0] / "serial" / name)[Path("tracks.parquet")]
        assert min(row["track_id"] for row in rows) == 1


def test_the_matches_say_which_videos_show_what(serial):
    rows = tables(serial[0] / "serial")[Path("matches.parquet")]
    assert {r["folder"] for r in rows if r["sentence"] == "bicycles"} == FOLDERS
    people = {r["video"] for r in rows if r["sentence"] == "a person"}
    assert people == {"../in/a.mp4", "../in/day #2 é/a.MOV"}
    with (serial[0] / "serial/matches.csv").open(encoding="utf-8-sig") as file:
        sentences = [row["sentence"] for row in csv.DictReader(file)]
    assert sentences == [r["sentence"].replace("=[", "'=[") for r in rows]
    assert "[red]a person" in serial[1].out
    assert "\x1b" not in serial[1].out + serial[1].err


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_index_shows_pictures_that_play_and_sentences_as_text(serial):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((serial[0] / "serial/index.html").as_uri())
        assert page.title() == "Matches"
        assert page.locator("h2").all_text_contents() == ["a person", "bicycles", HOSTILE]
        assert page.locator(".reading").first.text_content() == "Read as person"
        page.wait_for_function("[...document.images].slice(0, 3).every(i => i.naturalWidth)")
        page.get_by_role("searchbox").fill("50% STILL")
        assert set(page.locator("li:visible b").all_text_contents()) == {"day #2 é/50% still"}
        page.locator("li:visible a").first.click()
        page.wait_for_function("document.querySelector('video')?.videoWidth === 640")


def test_a_second_run_does_only_what_is_new_and_skips_its_own_videos(tmp_path, rmot):
    write_clip(tmp_path / "a.mp4", PARKED, 2)
    rmot("run", tmp_path, "-o", tmp_path)
    write_clip(tmp_path / "b.mp4", PARKED, 2)
    result = rmot("run", tmp_path, "-o", tmp_path)
    assert "2 videos: 1 detected before, 1 run." in result.err
    assert "up to date" not in result.err
    assert {row["video"] for row in tables(tmp_path)[Path("matches.parquet")]} == {"a.mp4", "b.mp4"}


def test_workers_give_the_serial_tables(serial):
    folder = serial[0]
    command = [RMOT, "run", "in", *ASK, "-o", "parallel", "--workers", "2", "--no-render"]
    assert subprocess.run(command, cwd=folder).returncode == 1
    assert tables(folder / "parallel") == tables(folder / "serial")


@pytest.fixture
def cluster(monkeypatch):
    """A real Ray cluster on loopback."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Makes Ray bind to loopback.
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))  # Or Ray keeps one in ~/.ray.
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # The API server asks the clouds' metadata addresses where it is, even with statistics off.
    monkeypatch.setattr(Node, "start_api_server", lambda *_, **__: None)
    with tempfile.TemporaryDirectory() as folder:  # Sockets need a path shorter than pytest's.
        head = {"num_cpus": 2, "node_ip_address": "127.0.0.1", "include_dashboard": False}
        monkeypatch.setenv("RAY_TMPDIR", folder)
        head |= {"object_store_memory": 2**27, "no_monitor": True}
        started = Cluster(initialize_head=True, head_node_args=head)
        yield started
        started.shutdown()


def test_ray_gives_the_serial_tables_though_a_worker_is_killed(serial, cluster):
    import psutil

    folder = serial[0]
    (folder / "schemas.py").write_text("raise SystemExit('the wrong schemas')")
    command = [RMOT, "run", "in", *ASK, "-o", "ray", "--ray", cluster.address, "--no-render"]
    run = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
    while not list((folder / "ray").rglob("boxes-*.sqlite")):
        assert run.poll() is None, run.stderr.read()
        time.sleep(0.05)
    workers = psutil.Process().children(recursive=True)
    busy = [p for p in workers if p.is_running() and "ray::_attempt" in " ".join(p.cmdline())]
    os.kill(busy[0].pid, signal.SIGKILL)
    assert "1 of 4 videos failed" in run.communicate()[1]
    assert tables(folder / "ray") == tables(folder / "serial")


@pytest.mark.skipif(sys.platform == "darwin", reason="a Mac has this device")
def test_the_chosen_device_reaches_the_workers(rmot, tmp_path):
    videos = [tmp_path / "a.mp4", tmp_path / "b.mp4"]
    for video in videos:
        write_clip(video, count=2)
    failed = rmot(
        "run", *videos, "-o", tmp_path / "runs", "--workers", 2, "--device", "mps", code=2
    )
    assert "--device mps cannot be used" in failed.err
