"""The videos of a folder that grows."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from natsort import natsorted

from schemas.files import written_by_rmot
from schemas.hashing import hash_value
from stages.media import VIDEO_SUFFIXES

SETTLE = 5.0
"""Seconds for which a file must not change. Recorders write in bursts."""
_POLL, _POLL_SHARE = 1.0, 0.1
"""A folder is listed so many seconds apart, unless that takes over this share of the time.
Polling also works on a network share, where no notice of a change comes."""


class Folder:
    def __init__(self, root: Path, runs: Path) -> None:
        self.root, self._runs = root, runs.resolve()
        self.source = f"folder-{hash_value(str(root.resolve()))[:16]}"
        self.finished: deque[Path] = deque()
        """The videos that have stopped growing, and wait to be looked at."""
        self.quiet: deque[Path] = deque()
        """It stays empty: only a recorder knows that nothing moves in a video."""
        self.growing: dict[Path, tuple[str, float]] = {}
        """Each with its state, and since when it has had that."""
        self._first: set[Path] | None = None
        self._next = 0.0

    def scan(self, is_new: Callable[[Path, str], bool], once: bool) -> None:
        """`is_new` takes a video and its state. With `once`, later videos are left alone."""
        if (began := time.monotonic()) < self._next:
            return
        before, self.growing, waiting = self.growing, {}, {*self.finished}
        for video in natsorted(self._videos()):
            with suppress(OSError):  # The recorder may have deleted it.
                state = state_of(video)
                if video in waiting or not is_new(video, state) or written_by_rmot(video):
                    continue
                if self._first is not None and video not in self._first:
                    continue
                known, since = before.get(video, (None, began))
                # Only a file that is seen unchanged has settled: a share's clock may be wrong.
                still = max(began - since, time.time() - video.stat().st_ctime)
                if known == state and still >= SETTLE:
                    self.finished.append(video)
                else:
                    self.growing[video] = state, since if known == state else began
        if once and self._first is None:
            self._first = {*self.growing}
        self._next = began + max(_POLL, (time.monotonic() - began) / _POLL_SHARE)

    def _videos(self) -> Iterator[Path]:
        seen = {self._runs} - {self.root.resolve()}
        for parent, folders, names in os.walk(self.root, followlinks=True):
            real = Path(parent).resolve()
            folders[:] = [name for name in folders if name[0] != "." and real not in seen]
            if real not in seen:
                seen.add(real)
                videos = (n for n in names if n[0] != "." and n.lower().endswith(VIDEO_SUFFIXES))
                yield from (Path(parent, name) for name in videos)


def state_of(video: Path) -> str:
    """What writing to a file changes."""
    stat = video.stat()
    return f"{stat.st_size} {stat.st_mtime_ns}"
