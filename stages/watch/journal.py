"""What `watch` has done, in SQLite. A video and its alerts are entered together, or not at all."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

from schemas.errors import RmotError
from schemas.ledger import LEDGER_FOLDER

_TABLES = """
CREATE TABLE IF NOT EXISTS videos (
    source, path, state, size, hash, camera, folder, PRIMARY KEY (source, path)
);
CREATE INDEX IF NOT EXISTS by_camera ON videos (source, camera);
CREATE INDEX IF NOT EXISTS by_hash ON videos (hash);
CREATE TABLE IF NOT EXISTS told (id PRIMARY KEY, folder, sentence, start);
CREATE TABLE IF NOT EXISTS outbox (source, sink, alert, tries DEFAULT 0);
CREATE TABLE IF NOT EXISTS kept (source, is_alert, bytes, path PRIMARY KEY, segment);
"""
"""`videos` have been handled. `told` are the matches that have had an alert, or whose objects have.
`outbox` holds each alert until its sink has taken it. `kept` is what the disk budget may delete.
Paths are bytes, since a file's name need not be valid text."""


class Journal:
    """Any thread may use it, and so may other processes that watch other sources."""

    def __init__(self, runs: Path) -> None:
        self._path, self._turn = runs / LEDGER_FOLDER / "watch.sqlite", RLock()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(
            self._path, 600, isolation_level=None, check_same_thread=False
        )
        for table in _TABLES.split(";"):
            self.run(table)

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._turn:
            try:
                return self._database.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                raise RmotError(
                    f"{self._path} failed: {error}. Free some disk space. If it is damaged, delete "
                    "it: alerts are then sent again, with the ids that they had."
                ) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._turn, self._database:
            self.run("BEGIN IMMEDIATE")
            yield

    def close(self) -> None:
        with self._turn:
            self._database.close()
