"""Watching a folder, and handing its alerts over."""

import json
import shutil
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest

import rmot as api
from stages.watch import folder, watcher
from stages.watch.delivery import file_sink
from stages.watch.journal import Journal
from tests.stages.watch.conftest import SENTENCE, alerts, film

PASSING = range(20, 320, 15)


@pytest.fixture
def once(rmot, squares):
    def run(*options, sentence=SENTENCE, code=0):
        return rmot("watch", "in", "-q", sentence, "--once", *options, "-o", "runs", code=code).err

    return run


def test_each_match_is_one_alert_with_its_picture_and_clip(once):
    video = film(Path("in/gate_20260501_140000.mp4"), [None] * 10 + [*PASSING])
    assert "Alert" in once()
    (alert,), (match,) = alerts(), api.open("runs").matches.to_pylist()
    assert [*alert] == ["id", "video", "sentence", "track", "from", "clock", "relevance", "picture"]
    assert all(alert[name] == match[name] for name in ("video", "sentence", "track", "from"))
    assert alert["clock"] == match["clock"].isoformat() and "T14:00:01" in alert["clock"]
    picture = Path("runs", alert["picture"])
    assert picture.stat().st_size and picture.with_suffix(".mp4").stat().st_size
    assert "Alert" not in once()
    video = video.rename("in/gate_20260501_140000_motion.mp4")
    assert "Alert" not in once()
    shutil.copy(video, "in/gate_20260501_150000.mp4")
    once("-q", "anything going right")
    assert len({each["id"] for each in alerts()}) == len(alerts()) == 4


def test_an_object_that_spans_files_is_one_alert_and_the_next_is_another(once):
    for second, xs in enumerate([PASSING[:10], PASSING[10:], range(320, 420, 10), PASSING[:10]]):
        film(Path(f"in/gate_20260501_14000{second}.mp4"), xs)
        film(Path(f"in/yard_20260501_14000{second}.mp4"), [None] * 10)
        once()
    assert [each["video"][-10:] for each in alerts()] == ["140000.mp4", "140003.mp4"]
    assert len(api.open("runs").matches) == 4


def test_a_file_that_grows_waits_and_is_not_told_twice(once, monkeypatch, squares):
    xs = [*PASSING, *[None] * 20, *PASSING]
    whole, video = film(Path("whole.ts"), xs).read_bytes(), Path("in/a.ts")
    video.parent.mkdir()
    video.write_bytes(whole[: (half := len(whole) // 376 * 188) // 4])
    monkeypatch.setattr(folder, "SETTLE", 1.0)

    def record():
        for share in (2, 3, 4):
            time.sleep(0.2)
            calls.append(squares.calls)
            video.write_bytes(whole[: share * half // 4])

    calls, recorder = [], Thread(target=record)
    recorder.start()
    once()
    assert calls == [0, 0, 0] and len(alerts()) == 1
    video.write_bytes(whole)
    once()
    assert [round(each["from"]) for each in alerts()] == [0, 4]


def test_a_file_that_is_cut_short_is_tried_again_when_it_changes(squares, messages):
    whole, stop = film(Path("whole.mp4"), PASSING).read_bytes(), Event()
    Path("in").mkdir()
    Path("in/a.mp4").write_bytes(whole[:2000])
    watching = Thread(target=api.watch, args=("in", SENTENCE), kwargs={"stop": stop})
    watching.start()
    try:
        until(lambda: "Skipped in/a.mp4" in messages.text)
        with pytest.raises(api.RmotError, match="Another rmot watches"):
            api.watch("in", SENTENCE)
        Path("in/a.mp4").write_bytes(whole)
        until(alerts)
    finally:
        stop.set()
        watching.join()
    assert len(alerts()) == messages.text.count("Skipped") == 1


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_program_is_given_the_sentence_as_data_and_no_secret(once, monkeypatch):
    film(Path("in/a.mp4"), PASSING)
    Path("told.py").write_text(
        "import os, sys\n"
        "print(sys.stdin.read().strip(), file=open('told.jsonl', 'a'))\n"
        "assert len(sys.argv) == 1 and 'HOOK' not in os.environ and os.environ['RMOT_RUNS']\n"
    )
    still = {"node": "Motion", "how": "moving"}
    hostile = '"; touch owned; $(touch owned) `touch owned`'
    reading = {"sentence": hostile, "subjects": [{"noun": "thing", "conditions": [still]}]}
    Path("q.json").write_text(json.dumps(reading))
    with Hook() as hook:
        monkeypatch.setenv("HOOK", hook.url)
        options = "--exec", f"{sys.executable} told.py", "--webhook", "env:HOOK"
        once("--queries", "q.json", *options)
    told = [*map(json.loads, Path("told.jsonl").read_text().splitlines())]
    assert told == alerts() == hook.taken and hostile in {each["sentence"] for each in told}
    assert not Path("owned").exists()


class Hook(HTTPServer):
    def __init__(self):
        self.status, self.taken, self.refused = 200, [], []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(handler):
                alert = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
                assert handler.headers["Idempotency-Key"] == alert["id"]
                (self.taken if self.status == 200 else self.refused).append(alert)
                handler.send_response(self.status)
                handler.end_headers()

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/t0ken"
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def test_an_alert_that_is_refused_is_sent_again_with_its_id(once):
    film(Path("in/a.mp4"), PASSING)
    with Hook() as hook:
        hook.status = 503
        said = once("--webhook", hook.url, code=1)
        assert "answered 503" in said and "t0ken" not in said
        hook.status = 200
        once("--webhook", hook.url)
        once("--webhook", hook.url)
    assert hook.taken == hook.refused[:1] == alerts()
    assert not any(b"t0ken" in f.read_bytes() for f in Path("runs").rglob("*") if f.is_file())


@pytest.mark.parametrize("step", ["INTO videos", "INTO outbox", "DELETE FROM outbox"])
def test_no_alert_is_lost_or_doubled_wherever_it_is_stopped(once, step):
    class Killed(BaseException):
        pass

    def run(journal, statement, *values):
        if step in statement:
            raise api.RmotError("killed") if "DELETE" in step else Killed
        return usual(journal, statement, *values)

    film(Path("in/a.mp4"), PASSING)
    usual = Journal.run
    with pytest.MonkeyPatch.context() as patch, pytest.raises((Killed, api.RmotError)):
        patch.setattr(Journal, "run", run)
        api.watch("in", SENTENCE, once=True)
    once()
    assert len(alerts()) == 1


def test_a_line_that_was_cut_short_is_written_again():
    Path("alerts.jsonl").write_text('{"id": "a"}\n{"id": "b", "vid')
    for id in "bab":
        file_sink(Path("alerts.jsonl"))(json.dumps({"id": id}))
    assert alerts(".") == [{"id": "a"}, {"id": "b"}]


def test_an_alert_goes_without_pictures_that_cannot_be_drawn(once, monkeypatch):
    film(Path("in/a.mp4"), PASSING)
    monkeypatch.setattr("stages.watch.alerts.render", None)
    assert "lack pictures" in once()
    assert [each["picture"] for each in alerts()] == [None]


def test_a_folders_own_videos_are_never_deleted(once):
    video = film(Path("in/a.mp4"), PASSING)
    once("--disk", "1KB")
    assert video.exists() and not Path("runs/a/tracks.parquet").exists()
    assert "Alert" not in once("--disk", "1KB") and len(alerts()) == 1


def test_it_says_when_it_falls_behind(squares, messages, monkeypatch):
    film(Path("in/a.mp4"), [None] * 2)
    monkeypatch.setattr(watcher, "_BEHIND", 0.0)
    monkeypatch.setattr(watcher.Budget, "keep", lambda _: stop.set())
    api.watch("in", SENTENCE, stop=(stop := Event()))
    assert "Falling behind: a.mp4 has waited" in messages.text


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["."], "Give a sentence"),
        (["nowhere", "-q", "a"], "nowhere is no folder"),
        (["admin:hunter2@cam/1", "-q", "a"], "That is no folder"),
        (["http://admin:hunter2@127.0.0.1/", "-q", "a"], "Write it as rtsp://"),
        (["rtsp://admin:hunter2/1", "-q", "a"], "Write it as rtsp://"),
        (["rtsp://admin:a@hunter2/b@127.0.0.1/1", "-q", "a"], "%2F"),
        (["rtsp://admin:hunter2@127.0.0.1/", "-q", "a", "--once"], "Leave out --once"),
        (["env:NOT_SET", "-q", "a"], "Put the URL in it"),
        ([".", ".", "-q", "a"], "once"),
        ([".", "-q", "a", "--exec", "no-such-program"], "names no program"),
        ([".", "-q", "a", "--webhook", "hunter2"], "Write it as https://"),
        ([".", "-q", "a", "--disk", "lots"], "20GB"),
        ([".", "-q", "a", "--segment", "0"], "1 s to 1 h"),
    ],
)
def test_bad_requests_name_their_fix_and_no_password(rmot, arguments, fix):
    said = rmot("watch", *arguments, code=1 if "no folder" in fix else 2).err
    assert fix in said and "hunter2" not in said
