"""How soon `watch` alerts, and its memory: python -m benchmarks.watching ROW DATA WORK OUTPUT.json.

ROW is a number of cameras, or `day`: DATA is then car-detection.mp4. Its first white car is the
event, and the second before that is the quiet scene. For `sentences`, DATA is the working clips.
Every file is encoded anew, with a key frame each second.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from functools import partial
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
from stages.refer import ReferSettings
from stages.site import Site
from stages.watch import segment_for
from stages.watch.recorder import Recorder

SECURITY = "mugging", "office", "porch", "tailgate", "till"
SENTENCE, ENTERS, EVENTS, APART = "a white car", 0.6, 6, 17.3
"""The car appears so many seconds into the event. So many events are played, so far apart."""


def encode(
    clip: Path, path: Path, frames: Sequence[int], size: tuple[int, int], fps: float
) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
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


def replay(
    files: Iterator[Path], sentences: list[str], runs: Path, each: Callable, **options
) -> None:
    """Watch some files as if they were a camera's stream, as fast as it goes."""
    stop, clock, first = Event(), [1.8e9], next(files)

    def packets(recorder: Recorder) -> Iterator[av.Packet]:
        for packet in end_to_end(chain([first], files)):
            while recorder.finished or recorder.quiet:
                time.sleep(0.01)
            clock[0] = 1.8e9 + (seconds := float(packet.dts * packet.time_base))
            each(seconds)
            yield packet

    def run(recorder: Recorder) -> None:
        try:
            with av.open(first) as container:
                recorder.record(container.streams.video[0], packets(recorder), lambda: clock[0])
            while recorder.finished or recorder.quiet:
                time.sleep(0.01)
        finally:
            stop.set()

    with patch.object(Recorder, "run", run):
        rmot.watch("yard=rtsp://127.0.0.1/", sentences, runs, stop=stop, **options)


def day(clip: Path, work: Path) -> dict[str, float]:
    """24 hours with an event in each: 320×180, at 4 frames a second."""
    quiet = encode(clip, work / "quiet.mp4", [50] * 240, (320, 180), 4)
    event = encode(clip, work / "event.mp4", [*range(50, 122, 3)] + [50] * 216, (320, 180), 4)
    files = islice(cycle(chain([event], repeat(quiet, 59))), 24 * 60 + 1)
    memory, disk = {}, []

    def sample(seconds: float) -> None:
        if (hour := int(seconds // 3600)) not in memory:
            memory[hour] = resident_megabytes("self")
            disk.append(sum(f.stat().st_size for f in (work / "runs").rglob("*") if f.exists()))

    replay(files, [SENTENCE], work / "runs", sample, disk="50MB")
    figures = {f"hour_{hour}": round(memory[hour]) for hour in (2, 12, 24)}
    return figures | {"alerts": len(lines(work / "runs/alerts.jsonl")), "disk": max(disk) / 1e6}


def sentences(clips: Path, work: Path) -> dict[str, dict[str, int]]:
    """The security clips' sentences about a moment: of each whole clip, and of it as a stream."""
    found = {"whole": Counter[str](), "stream": Counter[str]()}
    for name in SECURITY:
        video, labels = open_video(clips / f"{name}.mp4"), (clips / f"{name}.json").read_bytes()
        true = {
            s["text"]: len(s["yes"]) for s in json.loads(labels)["sentences"] if not s["either"]
        }
        asked = [text for text in true if segment_for(ReferSettings((text,)), Site()) == 2]
        arguments = video.numbers.tolist(), video.size, round(video.source.rate)
        file = encode(clips / f"{name}.mp4", work / f"in/{name}/{name}.mp4", *arguments)
        rmot.watch(file.parent, asked, work / f"runs/whole/{name}", once=True)
        replay(iter([file]), asked, work / f"runs/stream/{name}", float)
        for way, counts in found.items():
            told = Counter(a["sentence"] for a in lines(work / f"runs/{way}/{name}/alerts.jsonl"))
            for text in asked:
                kind = "true" if true[text] else "absent"
                counts.update({kind: 1, f"{kind}_told": bool(told[text])})
                counts["extra"] += max(told[text] - true[text], 0) if true[text] else 0
    return found


if __name__ == "__main__":
    row, (data, work, output) = sys.argv[1], map(Path, sys.argv[2:])
    shutil.rmtree(work / "runs", ignore_errors=True)
    work.mkdir(parents=True, exist_ok=True)
    measure = {"day": day, "sentences": sentences}.get(row) or partial(latency, count=int(row))
    output.write_text(json.dumps(measure(data, work)))
