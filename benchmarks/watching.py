"""How soon `watch` alerts, and its memory: python -m benchmarks.watching ROW CLIP WORK OUTPUT.json.

CLIP is car-detection.mp4, enlarged to 720p with a key frame every second. Its first white car is the
event, and the second before that is the quiet scene. ROW is a number of cameras, or `day`.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from fractions import Fraction
from itertools import chain, cycle, islice, repeat
from pathlib import Path
from threading import Event
from unittest.mock import patch

import av
import numpy as np

import rmot
from benchmarks.bench import RMOT
from benchmarks.rtsp import Camera, Server, end_to_end
from stages.media import open_video
from stages.watch.recorder import Recorder

SENTENCE, ENTERS, EVENTS, APART = "a white car", 0.6, 6, 17.3
"""The car appears so many seconds into the event. So many events are played, so far apart."""


def encode(
    clip: Path, path: Path, frames: Sequence[int], size: tuple[int, int], fps: float
) -> Path:
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "g": str(max(round(fps), 2)), "sc_threshold": "0"}
        stream = container.add_stream("libx264", Fraction(fps), options | {"bf": "0"})
        stream.width, stream.height = size
        images = {frame.number: frame.scaled(*size) for frame in open_video(clip).frames(frames)}
        for number in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(images[number], "rgb24")))
        container.mux(stream.encode())
    return path


def lines(path: Path) -> list[dict]:
    return [*map(json.loads, path.read_text().splitlines())] if path.exists() else []


def resident_megabytes(process: int | str) -> float:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def latency(clip: Path, work: Path, count: int) -> dict[str, float]:
    """The events go to the cameras in turn, and the last is played to all at once."""
    quiet = encode(
        clip, work / "quiet.mp4", [*range(38, 50), *range(50, 38, -1)], (1280, 720), 12.5
    )
    event = encode(clip, work / "event.mp4", range(50, 122), (1280, 720), 12.5)
    with Server(work) as server, ExitStack() as held:
        cameras = [held.enter_context(Camera(server, f"cam{n}", quiet)) for n in range(count)]
        urls = [f"cam{n}={server.url(f'cam{n}')}" for n in range(count)]
        watcher = subprocess.Popen([RMOT, "watch", *urls, "-q", SENTENCE, "-o", work / "runs"])
        held.callback(watcher.wait)
        held.callback(watcher.terminate)
        time.sleep(20)
        began, used, seen = time.time(), cpu_seconds(watcher.pid), dict[str, tuple[str, float]]()
        for number in range(EVENTS):
            for camera in cameras if number == EVENTS - 1 else [cameras[number % count]]:
                camera.events.append(event)
            while time.time() < began + APART * (number + 1):
                for alert in lines(work / "runs/alerts.jsonl"):
                    seen.setdefault(alert["id"], (alert["video"].split("/")[1], time.time()))
                time.sleep(0.05)
        cores = (cpu_seconds(watcher.pid) - used) / (time.time() - began)
        memory = resident_megabytes(watcher.pid)
    delays = []
    for number, camera in enumerate(cameras):
        times = np.array([at for name, at in seen.values() if name == f"cam{number}"])
        delays += [times[times > at].min(initial=np.inf) - at - ENTERS for at in camera.began]
    figures = {"events": len(delays), "alerts": len(seen), "cores": cores, "memory": round(memory)}
    return figures | {"median": float(np.median(delays)), "worst": max(delays)}


def day(clip: Path, work: Path) -> dict[str, float]:
    """24 hours with an event in each, fed as fast as it goes: 320×180, at a frame every 2 s."""
    quiet = encode(clip, work / "quiet.mp4", [50] * 30, (320, 180), 0.5)
    event = encode(clip, work / "event.mp4", [*range(50, 122, 6)] + [50] * 18, (320, 180), 0.5)
    files = islice(cycle(chain([event], repeat(quiet, 59))), 24 * 60 + 1)
    memory, disk, stop, clock = {}, [], Event(), [1.8e9]

    def packets(recorder: Recorder):
        for packet in end_to_end(files):
            while recorder.finished:
                time.sleep(0.01)
            clock[0] = 1.8e9 + (seconds := float(packet.dts * packet.time_base))
            if (hour := int(seconds // 3600)) not in memory:
                memory[hour] = resident_megabytes("self")
                disk.append(sum(f.stat().st_size for f in (work / "runs").rglob("*") if f.exists()))
            yield packet

    def run(recorder: Recorder) -> None:
        try:
            with av.open(quiet) as first:
                recorder.record(first.streams.video[0], packets(recorder), lambda: clock[0])
        finally:
            stop.set()

    with patch.object(Recorder, "run", run):
        rmot.watch("yard=rtsp://127.0.0.1/", SENTENCE, work / "runs", disk="50MB", stop=stop)
    figures = {f"hour_{hour}": round(memory[hour]) for hour in (2, 12, 24)}
    return figures | {"alerts": len(lines(work / "runs/alerts.jsonl")), "disk": max(disk) / 1e6}


if __name__ == "__main__":
    row, (clip, work, output) = sys.argv[1], map(Path, sys.argv[2:])
    shutil.rmtree(work / "runs", ignore_errors=True)
    work.mkdir(parents=True, exist_ok=True)
    output.write_text(
        json.dumps(day(clip, work) if row == "day" else latency(clip, work, int(row)))
    )
