"""Recording and watching a stream: of packets that come at once, and from a real RTSP server."""

import json
import shutil
import subprocess
import time
from collections import deque
from pathlib import Path
from threading import Event

import av
import numpy as np
import pytest

import rmot as api
from benchmarks.rtsp import PASSWORD, Camera, Server
from stages import fetching
from stages.addresses import Address
from stages.media import open_video
from stages.refer import ReferSettings
from stages.site import Site
from stages.watch import recorder, segment_for
from stages.watch.recorder import Recorder
from tests.rmot_cli.clips import RMOT, WALKER, _images
from tests.samples import write_video
from tests.stages.watch.conftest import SENTENCE, alerts, film
from tests.stages.watch.test_folder import until

NOON = 1_777_636_800


def play(own, video, taken, keep_quiet=False):
    """Record a file as if it were live. `taken` is called until each finished segment has gone."""
    with av.open(video) as container:
        clock, zero = [0.0], next(container.demux(video=0)).dts

    def packets():
        for packet in filter(lambda packet: packet.size, container.demux(video=0)):
            while own.quiet and not keep_quiet:
                own.finished.append(own.quiet.popleft())
            while own.finished:
                taken()
            clock[0] = NOON + float((packet.dts - zero) * packet.time_base)
            yield packet

    with av.open(video) as container:
        own.record(container.streams.video[0], packets(), lambda: clock[0])


def payloads(video):
    with av.open(video) as container:
        return [bytes(packet) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize("b_frames", ["0", "2"])
def test_segments_are_short_while_something_moves_and_are_not_encoded_again(b_frames, monkeypatch):
    monkeypatch.setattr(recorder, "QUIET_SEGMENT", 8.0)
    video = film(Path("a.mp4"), [None] * 155 + [*range(0, 400, 10)] + [None] * 45, bf=b_frames)
    own, segments = Recorder(Address("yard", ""), Path("footage"), 2), []
    play(own, video, lambda: segments.append(own.finished.popleft()))
    segments += own.quiet
    starts = [round(float(each.stem[-7:-1])) for each in segments]
    assert starts == [0, 1, 9, 14, 16, 18, 20] and segments == own.recover()
    original = payloads(video)
    for start, end, segment in zip(starts, [*starts[1:], 24], segments, strict=True):
        assert payloads(segment) == original[10 * start : 10 * end + 10]
        assert len([*open_video(segment).frames()]) == len(payloads(segment))


def test_a_clock_in_the_picture_soon_counts_as_quiet(monkeypatch):
    images = np.full((45, 90, 160, 3), 90, np.uint8)
    images[::2, :8, :40] = 255
    video, lengths = write_video(Path("a.mp4"), images, 1, options={"g": "1"}), []
    own = Recorder(Address("yard", ""), Path("footage"), 2)
    play(own, video, lambda: lengths.append(len(payloads(own.finished.popleft()))))
    assert max(lengths) == 3 and len(payloads(own.quiet[0])) > 20


@pytest.fixture
def watched(squares, monkeypatch):
    def watch(video, sentence, keep_quiet=False, **keywords):
        def run(own):
            if keep_quiet:  # The watcher sees that one waits, and never gets to take it.
                own.quiet = type("Held", (deque,), {"popleft": lambda _: Path("none")})()
            play(own, video, lambda: time.sleep(0.01), keep_quiet)
            until(lambda: not own.finished)
            stop.set()

        stop = Event()
        monkeypatch.setattr(Recorder, "run", run)
        monkeypatch.setattr(fetching, "warm_up", lambda: None)
        return api.watch("yard=rtsp://127.0.0.1/", sentence, stop=stop, **keywords)

    return watch


def test_a_crossing_at_a_seam_is_one_alert_and_one_count(watched):
    Path("site.toml").write_text("fixed = true\n[lines]\ngate = [[224, 0], [224, 270]]")
    video = film(Path("a.mp4"), range(5, 400, 5))  # Its middle is on the line between two segments.
    runs = watched(video, [SENTENCE, "anything that crosses the gate"], site="site.toml")
    assert len(runs.asked) == 8
    assert sorted(each["sentence"] for each in alerts()) == sorted(
        {*runs.asked["sentence"].to_pylist()}
    )
    assert runs.count()["count"].to_pylist() == [1, 0]


def test_what_stood_through_a_quiet_segment_that_still_waits_is_not_told_again(watched):
    xs = [*range(5, 155, 10), *[150] * 135, *range(150, 300, 10)]
    runs = watched(film(Path("a.mp4"), xs), "anything", keep_quiet=True)
    assert len(runs.matches) == 2 and len(alerts()) == 1


def test_the_oldest_go_to_keep_to_the_disk_budget(watched):
    runs = watched(film(Path("a.mp4"), range(5, 400, 4)), SENTENCE, disk="700KB")
    kept = [
        file for name in ("footage", "yard", "alerts") for file in Path("runs", name).rglob("*")
    ]
    assert sum(file.stat().st_size for file in kept) < 700_000
    segments = sorted(Path("runs").glob("footage/yard/*/*.mp4"))
    assert 0 < len(segments) == len(runs.asked) < 5 and "T120007" in segments[-1].name
    assert Path("runs", alerts()[0]["picture"]).exists()


def test_a_sentence_that_takes_time_gets_longer_segments():
    sentences = "a man in red", "a car that waits for over a minute", "someone loitering"
    assert [segment_for(ReferSettings((each,)), Site()) for each in sentences] == [2, 150, 50]


def test_a_cameras_name_holds_nothing_of_its_password():
    urls = "rtsp://a:{}@10.0.0.5/main", "rtsp://10.0.0.5/user=a&password={}&channel=1"
    names = [{Address.parse(url.format(x), ("rtsp",)).name for x in ("one", "two")} for url in urls]
    assert [len(own) for own in names] == [1, 1] and names[0] != names[1]


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs MediaMTX")
def test_a_real_camera_with_a_password_an_outage_and_a_kill(tmp_path):
    options, walker = {"g": "25", "sc_threshold": "0", "bf": "0"}, _images(WALKER, 25)
    quiet = write_video(Path("quiet.mp4"), [0 * walker[0] + 90] * 25, 25, options=options)
    event = write_video(Path("event.mp4"), walker, 25, options=options)
    log, processes = Path("log.txt"), []

    def start(url):
        command = [RMOT, "--traceback", "watch", f"gate={url}", "-q", "a person", "-o", "runs"]
        with log.open("a") as file:
            processes.append(subprocess.Popen(command, stdout=file, stderr=file))
        return processes[-1]

    def recorded():
        return sum(file.stat().st_size for file in Path("runs").glob("footage/gate/*/*.mp4"))

    with Server(tmp_path) as server, Camera(server, "gate", quiet) as camera:
        try:
            process = start(server.url("gate"))
            until(lambda: "gate is recording" in log.read_text())
            assert b"s3cr" not in Path(f"/proc/{process.pid}/cmdline").read_bytes()
            server.__exit__()
            until(lambda: "gate is not recorded" in log.read_text())
            server.start()
            until(lambda: log.read_text().count("gate is recording") == 2)
            before = recorded()
            camera.events.append(event)
            until(lambda: recorded() - before > event.stat().st_size / 2)
            process.kill()
            process.wait()
            process = start(server.url("gate", f"{PASSWORD}s3cr"))
            until(lambda: alerts() and "Unauthorized" in log.read_text())
            process.terminate()
            assert process.wait() == 0
        finally:
            for process in processes:
                process.kill()
    (alert,) = alerts()
    assert Path("runs", alert["video"]).exists() and Path("runs", alert["picture"]).exists()
    assert alert["video"] in json.dumps(api.open("runs").matches["video"].to_pylist())
    for file in [log, *filter(Path.is_file, Path("runs").rglob("*"))]:
        assert b"s3cr" not in file.read_bytes() + bytes(file)
