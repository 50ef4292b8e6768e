"""Keeping what `watch` writes within a disk budget. The videos of a folder are never deleted."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from schemas.files import CACHE_FOLDER, unless_locked
from stages.archive.belongings import delete_results
from stages.common.progress import log
from stages.watch.alerts import pictures_of
from stages.watch.folder import Folder
from stages.watch.journal import Journal
from stages.watch.recorder import Recorder


class Budget:
    """With no `limit` it only keeps count, for a later `watch` that has one."""

    def __init__(
        self, journal: Journal, runs: Path, sources: Sequence[Folder | Recorder], limit: int | None
    ) -> None:
        self._journal, self._runs, self._limit = journal, runs, limit
        self._sources = {source.source: source for source in sources}
        self._recorders = [source for source in sources if isinstance(source, Recorder)]
        self._own = f"FROM kept WHERE source IN ({','.join('?' * len(sources))})"
        self._largest = 0

    def add(self, source: Folder | Recorder, video: Path, folder: Path, alerts: list[str]) -> None:
        """Count a video's results, its alerts' pictures and, if it was recorded, the video."""
        size, segment = _bytes(folder.rglob("*")), None
        if isinstance(source, Recorder):
            self._largest = max(self._largest, _bytes([video]))
            size, segment = size + _bytes([video]), os.fsencode(video.relative_to(source.root))
        rows = [(False, size, os.fsencode(folder.relative_to(self._runs)), segment)]
        rows += [(True, _bytes(pictures_of(self._runs, id)), id.encode(), None) for id in alerts]
        for row in rows:
            self._journal.run("REPLACE INTO kept VALUES (?, ?, ?, ?, ?)", source.source, *row)

    def keep(self) -> None:
        """The oldest go first. Alerts' pictures stay for as long as they take under half."""
        if not self._limit:
            return
        query = f"SELECT is_alert, sum(bytes) {self._own} GROUP BY is_alert"
        kept = {0: 0, 1: 0} | dict(self._journal.run(query, *self._sources))
        queues = [queue for each in self._recorders for queue in (each.quiet, each.finished)]
        unseen = _bytes(video for queue in queues for video in queue.copy())
        # Room is left for the segment that each camera is recording.
        excess = sum(kept.values()) + unseen + self._largest * len(self._recorders) - self._limit
        # While the tables are being written, their records must stay.
        with unless_locked(self._runs / CACHE_FOLDER / "folders.lock") as is_free:
            while is_free and excess > 0 and any(kept.values()):
                is_alert = int(kept[1] > self._limit / 2 or not kept[0])
                size = self._delete_oldest(is_alert)
                kept[is_alert], excess = kept[is_alert] - size, excess - size
        while is_free and excess > 0:
            queue = max(queues, key=len, default=None)
            if not queue or len(queue) == 1:
                break
            excess -= _bytes([video := queue.popleft()])
            video.unlink(missing_ok=True)
            log.error("%s is deleted unseen, to keep to --disk. Give a larger one.", video)

    def _delete_oldest(self, is_alert: int) -> int:
        query = f"SELECT source, bytes, path, segment {self._own} AND is_alert = ?"
        oldest = self._journal.run(f"{query} ORDER BY rowid LIMIT 1", *self._sources, is_alert)
        ((source, size, path, segment),) = oldest
        files = pictures_of(self._runs, path.decode()) if is_alert else []
        files += [self._sources[source].root / os.fsdecode(segment)] if segment else []
        for file in files:
            file.unlink(missing_ok=True)
        if not is_alert:
            delete_results(folder := self._runs / os.fsdecode(path))
        if segment:
            self._journal.run("DELETE FROM videos WHERE source = ? AND path = ?", source, segment)
            for day in (folder.parent, files[0].parent):
                with suppress(OSError):
                    day.rmdir()
        self._journal.run("DELETE FROM kept WHERE path = ?", path)
        return size


def _bytes(files: Iterable[Path]) -> int:
    total = 0
    for file in files:
        with suppress(OSError):
            total += file.stat().st_size
    return total
