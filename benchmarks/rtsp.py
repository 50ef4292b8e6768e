"""A real RTSP server on loopback, MediaMTX, and cameras that play files to it in real time."""

import json
import socket
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from threading import Event, Thread

import av

USER, PASSWORD = "guard", "s3cr#t@pw"


class Server(AbstractContextManager):
    """Anyone may publish, and only USER may watch."""

    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = {"rtspAddress": f"127.0.0.1:{self.port}", "rtspTransports": ["tcp"]}
        settings |= dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
        settings |= {"authInternalUsers": users, "paths": {"all_others": {}}, "logLevel": "error"}
        (file := folder / "mediamtx.yml").write_text(json.dumps(settings))
        self._command = ["mediamtx", file]
        self.start()

    def url(self, path: str, password: str = PASSWORD) -> str:
        return f"rtsp://{USER}:{password}@127.0.0.1:{self.port}/{path}"

    def start(self) -> None:
        self._process = subprocess.Popen(self._command)
        while self._process.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.05)
        raise RuntimeError("MediaMTX did not start.")

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()


class Camera(Thread, AbstractContextManager):
    """It plays `quiet` over and over, and each file in `events` once. All are encoded alike."""

    def __init__(self, server: Server, path: str, quiet: Path) -> None:
        super().__init__(daemon=True)
        self._url, self._quiet = f"rtsp://127.0.0.1:{server.port}/{path}", quiet
        self.events, self.began, self._stopping = deque[Path](), list[float](), Event()
        self.start()

    def files(self) -> Iterator[Path]:
        while True:
            self.began += [time.time()] * bool(self.events)
            yield self.events.popleft() if self.events else self._quiet

    def run(self) -> None:
        while not self._stopping.wait(0.2):
            with suppress(av.FFmpegError), av.open(self._quiet) as first:
                options, zero = {"rtsp_transport": "tcp"}, time.time()
                with av.open(self._url, "w", "rtsp", options) as output:
                    stream = output.add_stream_from_template(first.streams.video[0])
                    for packet in end_to_end(self.files()):
                        if self._stopping.wait(zero + packet.dts * packet.time_base - time.time()):
                            return
                        packet.stream = stream
                        output.mux(packet)

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.join()


def end_to_end(files: Iterator[Path]) -> Iterator[av.Packet]:
    """The packets of some files, with one clock."""
    offset = 0
    for file in files:
        with av.open(file) as container:
            for packet in filter(lambda packet: packet.size, container.demux(video=0)):
                packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                yield packet
            offset += container.streams.video[0].duration
