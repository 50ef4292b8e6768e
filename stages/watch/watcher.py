"""The loop: take each finished video through the pipeline, and enter its alerts in the journal."""

import json
import logging
import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import current_thread
from typing import Any, NamedTuple

from schemas.errors import RmotError, UsageError, explain
from schemas.hashing import hash_file, hash_start, hash_value
from schemas.record import Answer, Footage, Record
from stages.archive.index import update_index
from stages.batch.folders import assign_folders
from stages.batch.keeping import run_and_keep
from stages.cameras.naming import likely_camera
from stages.common.progress import log
from stages.language.parsers import Questions
from stages.render import RenderSettings
from stages.site import sites_of_videos
from stages.watch.alerts import Match, alerts_of, sort_matches
from stages.watch.budget import Budget
from stages.watch.delivery import Courier
from stages.watch.folder import Folder, state_of
from stages.watch.journal import Journal
from stages.watch.recorder import Recorder
from stages.watch.settings import WatchSettings

Source = Folder | Recorder

_BEHIND, _NAG = 30.0, 60.0
"""Seconds: that a video may wait before that is said, and between two such messages."""
_RETRY = 600.0
"""Seconds after which a video that failed is tried again, though it has not changed."""
_INDEX_SECONDS, _INDEX_SHARE = 60.0, 0.05
"""The tables are written at most this often, and take at most this share of the time."""
_INDEX = """import pathlib, sys, stages.archive.index as index
index.update_index(pathlib.Path(sys.argv[1]))"""
_RECENT = 8
"""So many of a camera's last videos may hold an object that carries on."""


class _Failure(NamedTuple):
    source: Source
    state: str
    retry: float


class Watcher:
    def __init__(
        self,
        sources: Sequence[Source],
        runs: Path,
        settings: WatchSettings,
        journal: Journal,
        couriers: Sequence[Courier],
    ) -> None:
        self._sources, self._runs, self._settings = sources, runs, settings
        self._journal, self._couriers = journal, couriers
        self._folders = [source for source in sources if isinstance(source, Folder)]
        self._recorders = [source for source in sources if isinstance(source, Recorder)]
        self._budget = Budget(journal, runs, sources, settings.disk)
        self._asked = hash_value(sorted(Questions(settings.run.refer.queries).sentences))[:16]
        self._failed: dict[Path, _Failure] = {}
        self._said = deque[str](maxlen=256)
        self._began, self._nagged = time.time(), -_NAG
        self._indexer: subprocess.Popen[bytes] | None = None
        self._indexed, self._next_index = 0.0, time.monotonic() + _INDEX_SECONDS
        self._is_stale = bool(journal.run("SELECT 1 FROM videos LIMIT 1"))

    def run(self) -> None:
        once, run = self._settings.once, self._settings.run
        for recorder in self._recorders:
            recorder.finished += (v for v in recorder.recover() if self._is_new(recorder, v, ""))
        for thread in (*self._couriers, *self._recorders):
            thread.start()
        if self._recorders and not (run.detect.model or run.embedder or run.refer.verifier):
            from stages.fetching import warm_up

            warm_up()  # Or the first alert would wait for the models.
        while not self._settings.stop.is_set():
            for folder in self._folders:
                folder.scan(partial(self._is_new, folder), once)
            # In turn, so that a busy camera starves no other. A quiet segment waits for a lull,
            # or until two more have come.
            waiting = [(s, s.quiet if len(s.quiet) > 2 else s.finished) for s in self._sources]
            waiting = [(source, queue) for source, queue in waiting if queue]
            waiting = waiting or [(s, s.quiet) for s in self._sources if s.quiet][:1]
            for source, queue in waiting:
                if queue:  # The disk budget may have emptied it.
                    self._say_delay(queue[0])
                    self._attempt(source, queue.popleft())
                self._budget.keep()
            if once and not any(folder.growing or folder.finished for folder in self._folders):
                self._finish()
                break
            self._retry()
            self._index()
            self._settings.stop.wait(0 if waiting else 0.05)

    def _finish(self) -> None:
        for courier in self._couriers:
            courier.stop(wait=True)
        for kind in [courier.kind for courier in self._couriers if not courier.deliver()]:
            raise RmotError(f"Some alerts still wait for the {kind}. Mend it, and run this again.")
        if self._failed:
            raise RmotError(f"{len(self._failed)} of the videos failed. Each is tried next time.")

    def end(self) -> None:
        for recorder in self._recorders:
            recorder.stop()
        for courier in self._couriers:
            courier.stop(wait=False)
        if (self._indexer and self._indexer.wait()) or self._is_stale:
            update_index(self._runs)

    def _is_new(self, source: Source, video: Path, state: str) -> bool:
        """A segment is asked once. A folder's video is again, if it or the sentences change."""
        if video in self._failed and self._failed[video].state == state:
            return False
        known = self._entry(source, video, "state")
        return not known or (isinstance(source, Folder) and known != [(f"{state} {self._asked}",)])

    def _entry(self, source: Source, video: Path, columns: str) -> list[Any]:
        query = f"SELECT {columns} FROM videos WHERE source = ? AND path = ?"
        return self._journal.run(query, source.source, _key(source, video))

    def _attempt(self, source: Source, video: Path) -> None:
        try:
            state = state_of(video)
        except OSError:  # The recorder has deleted or renamed it.
            return
        folder, alerts, answers = None, list[dict[str, Any]](), list[Answer]()
        try:
            with self._quietly():
                folder = self._claim(source, video)
                answers, alerts = self._handle(source, video, state, folder)
            self._failed.pop(video, None)
        except Exception as error:
            # A usage error would be wrong for every video.
            if isinstance(error, UsageError) or log.level == logging.DEBUG:
                raise
            self._say(logging.ERROR, f"Skipped {video} for now: {explain(error)}")
            self._failed[video] = _Failure(source, state, time.monotonic() + _RETRY)
        for courier in self._couriers:
            courier.wake.set()
        if folder:
            self._budget.add(source, video, folder, [alert["id"] for alert in alerts])
        self._is_stale |= bool(answers)
        for answer in answers:
            self._say(logging.INFO, f'"{answer.sentence}" is read as {answer.reading}')
            for part in answer.unjudged:
                self._say(logging.WARNING, f'"{answer.sentence}" is not judged: {part}')
        for alert in alerts:
            when = alert["clock"] or f"{alert['from']:.1f} s"
            log.info('Alert %s: "%s", at %s in %s.', alert["id"], alert["sentence"], when, video)

    def _retry(self) -> None:
        for video, failure in [*self._failed.items()]:
            if failure.retry < time.monotonic() and not self._settings.once:
                failure.source.finished.append(video)
                del self._failed[video]

    def _claim(self, source: Source, video: Path) -> Path:
        """The folder that `run` would give a video. A new one is had without reading any record."""
        name = video.relative_to(source.root).with_suffix("")
        if (folder := self._runs / name).exists():
            return assign_folders(self._runs, {video: name})[video]
        Record(folder, Footage.seen(video, folder)).write()
        return folder

    def _handle(
        self, source: Source, video: Path, state: str, folder: Path
    ) -> tuple[list[Answer], list[dict[str, Any]]]:
        run, journal = self._settings.run, self._journal
        name, key, size = source.source, _key(source, video), video.stat().st_size
        site = sites_of_videos([video], [source.root], run.site)[video]
        scores, answers = run_and_keep(video, folder, replace(run, render=False), site)
        camera = ascii((site and site.camera_of(video)) or likely_camera(video))
        recent = journal.run(
            "SELECT folder FROM videos WHERE source = ? AND camera = ? AND path != ? "
            "ORDER BY rowid DESC LIMIT ?",
            *(name, camera, key, _RECENT),
        )
        earlier = [self._runs / os.fsdecode(each) for (each,) in recent]
        skips_quiet = bool(source.quiet) and source.quiet[0] < video
        matches, old = sort_matches(folder, answers, earlier, self._is_told, skips_quiet)
        new, former = matches, self._former_selves(source, video)
        for _, old_folder in former:
            new = self._not_told_in(old_folder, new)
        drawing = RenderSettings(clip_seconds=run.clip_seconds, blur=self._settings.blur)
        alerts = [*alerts_of(new, scores, self._runs, drawing)] if new else []
        entry = f"{state} {self._asked}", size, hash_file(video), camera
        with journal.transaction():
            results = os.fsencode(folder.relative_to(self._runs))
            for path, old_folder in former:
                journal.run("DELETE FROM videos WHERE source = ? AND path = ?", name, path)
                journal.run("UPDATE told SET folder = ? WHERE folder = ?", results, old_folder)
            journal.run(
                "REPLACE INTO videos VALUES (?, ?, ?, ?, ?, ?, ?)", name, key, *entry, results
            )
            for id in (*old, *(match.id for match in matches)):
                journal.run("INSERT OR IGNORE INTO told (id) VALUES (?)", id)
            for alert in alerts:
                row = alert["id"], results, alert["sentence"], alert["from"]
                journal.run("REPLACE INTO told VALUES (?, ?, ?, ?)", *row)
                for courier in self._couriers:
                    letter = name, courier.kind, json.dumps(alert)
                    journal.run("INSERT INTO outbox VALUES (?, ?, ?, 0)", *letter)
        return answers, alerts

    def _is_told(self, id: str) -> bool:
        return bool(self._journal.run("SELECT 1 FROM told WHERE id = ?", id))

    def _former_selves(self, source: Source, video: Path) -> list[tuple[bytes, bytes]]:
        """The paths and folders that a video had before it grew, or before it was renamed."""
        query = "SELECT path, folder FROM videos WHERE hash = ? AND source = ?"
        twins = self._journal.run(query, hash_file(video), source.source)
        former = [twin for twin in twins if not (source.root / os.fsdecode(twin[0])).exists()]
        for size, content, path, folder in self._entry(source, video, "size, hash, path, folder"):
            if hash_start(video, size) != content:  # Another video has taken its path.
                self._journal.run("UPDATE told SET folder = NULL WHERE folder = ?", folder)
            elif size < video.stat().st_size:
                former.append((path, folder))
        return former

    def _not_told_in(self, folder: bytes, new: list[Match]) -> list[Match]:
        """A former self's matches had other ids, but began at the same times."""
        query = "SELECT sentence, start FROM told WHERE folder = ?"
        for sentence, start in self._journal.run(query, folder):
            same = [m for m in new if m.sentence == sentence and abs(m.row["from"] - start) < 1]
            new = [match for match in new if match not in same[:1]]
        return new

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Of what the stages say, only warnings pass, and each only once in a while."""
        thread = current_thread()

        def passes(record: logging.LogRecord) -> bool:
            if current_thread() is not thread:
                return True
            return record.levelno >= logging.WARNING and self._is_unsaid(record.getMessage())

        log.addFilter(passes)
        try:
            yield
        finally:
            log.removeFilter(passes)

    def _is_unsaid(self, text: str) -> bool:
        if is_unsaid := text not in self._said:
            self._said.append(text)
        return is_unsaid

    def _say(self, level: int, text: str) -> None:
        if self._is_unsaid(text):
            log.log(level, "%s", text)

    def _say_delay(self, video: Path) -> None:
        with suppress(OSError):
            late = time.time() - max(video.stat().st_mtime, self._began)
            if late > _BEHIND and time.time() > self._nagged + _NAG and not self._settings.once:
                self._nagged, count = (
                    time.time(),
                    sum(len(s.finished) + len(s.quiet) for s in self._sources),
                )
                log.warning(
                    "Falling behind: %s has waited %.0f s, and %s videos wait in all.",
                    *(video.name, late, count),
                )

    def _index(self) -> None:
        """The tables take time and memory that grow with the archive, so a child writes them."""
        now = time.monotonic()
        if self._indexer and (code := self._indexer.poll()) is not None:
            self._next_index = now + max(_INDEX_SECONDS, (now - self._indexed) / _INDEX_SHARE)
            self._indexer, self._is_stale = None, self._is_stale or bool(code)
            if code:
                self._say(logging.WARNING, f"The tables in {self._runs} could not be written.")
        if self._is_stale and not self._indexer and now > self._next_index:
            command = [sys.executable, "-P", "-c", _INDEX, str(self._runs)]
            self._indexer = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            self._indexed, self._is_stale = now, False


def _key(source: Source, video: Path) -> bytes:
    return os.fsencode(video.relative_to(source.root))
