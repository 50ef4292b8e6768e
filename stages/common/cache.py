"""The content-keyed store in `.rmot-cache/`: whatever was slow to compute from pixels."""

import logging
import sqlite3
import weakref
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import Lock

import pyarrow as pa

from schemas.errors import RmotError
from schemas.files import CACHE_FOLDER, in_use, locked
from schemas.hashing import hash_value
from schemas.paths import is_writable

log = logging.getLogger("rmot")

Key = bytes | int | str

_TABLE = "CREATE TABLE entries (key PRIMARY KEY, checksum, value)"
_checked: dict[Path, tuple[int, ...]] = {}
"""The state in which this process last knew each file to be sound."""


class Cache:
    """A map from keys to bytes, in one SQLite file. Each `put` is kept whole or not at all.

    A damaged value reads as missing, and a damaged file as empty. For as long as the object lives,
    a key that it has given or taken stays there: `rmot cache --prune` leaves its folder alone.
    In a read-only folder, what is put lasts only that long.

    Args:
        folder: The folder that holds the artifact.
        name: What is stored, for people who list the folder.
        identity: Everything but the key that decides a value, as JSON: the video's hash, the
            model's revision, the preprocessing.
    """

    def __init__(self, folder: Path, name: str, identity: object) -> None:
        self._folder = folder.absolute()
        key = hash_value([_TABLE, identity])[:24]
        self._path = self._folder / CACHE_FOLDER / f"{name}-{key}.sqlite"
        self._database: sqlite3.Connection | None = None
        self._readable, self._turn = "entries", Lock()

    def get(self, keys: Iterable[Key]) -> list[bytes | None]:
        keys = list(keys)
        with self._transaction("BEGIN") as database:
            columns = "CAST(checksum AS INTEGER), CAST(value AS BLOB)"
            query = f"SELECT {columns} FROM {self._readable} WHERE key = ?"
            rows = [database.execute(query, (key,)).fetchone() or (None, None) for key in keys]
        return [
            value if value is not None and checksum == _checksum(key, value) else None
            for key, (checksum, value) in zip(keys, rows, strict=True)
        ]

    def names(self) -> list[str]:
        """The keys that are text."""
        with self._transaction("BEGIN") as database:
            query = f"SELECT key FROM {self._readable} WHERE typeof(key) = 'text'"
            return [key for (key,) in database.execute(query)]

    def put(
        self, entries: Mapping[bytes, bytes] | Mapping[int, bytes] | Mapping[str, bytes]
    ) -> None:
        rows = [(key, _checksum(key, value), value) for key, value in entries.items()]
        with self._transaction("BEGIN IMMEDIATE") as database:
            was_sound = _checked.get(self._path) == _state(self._path)
            database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
        if was_sound:
            _checked[self._path] = _state(self._path)

    def get_table(self, key: str) -> pa.Table | None:
        (value,) = self.get([key])
        return None if value is None else pa.ipc.open_stream(value).read_all()

    def put_table(self, key: str, table: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        self.put({key: sink.getvalue().to_pybytes()})

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with self._turn:
                self._database = self._database or self._open()
                with self._database as database:
                    database.execute(begin)
                    yield database
        except sqlite3.Error as error:
            _checked.pop(self._path, None)
            if _is_damage(error) or (self._database and not self._path.exists()):
                raise RmotError(
                    f"{self._path} was damaged or deleted while in use. Run this again."
                ) from error
            raise RmotError(
                f"The cache {self._path} failed: {error}. Free some disk space, or delete it."
            ) from error

    def _open(self) -> sqlite3.Connection:
        held = ExitStack()
        weakref.finalize(self, held.close)
        if not is_writable(self._path.parent):
            return held.enter_context(closing(self._open_read_only()))
        held.enter_context(in_use(self._folder))
        # The whole file is checked first: damage found later would take back keys already given.
        if _checked.get(self._path) != _state(self._path):
            with locked(self._path.with_name("repair.lock"), None):
                _make_sound(self._path)
        database = held.enter_context(closing(_connect(self._path)))
        # What a power cut damages is found and made again, so no write need wait for the disk.
        database.execute("PRAGMA synchronous = OFF")
        return database

    def _open_read_only(self) -> sqlite3.Connection:
        """What is new goes to a temporary database, and the file gives the rest."""
        database = _connect("")
        database.execute(_TABLE)
        with suppress(sqlite3.Error):
            database.execute("ATTACH ? AS kept", [f"{self._path.as_uri()}?mode=ro&immutable=1"])
            database.execute("SELECT count(key) FROM kept.entries")
            self._readable = "(SELECT * FROM main.entries UNION ALL SELECT * FROM kept.entries)"
        return database


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, 600, isolation_level=None, check_same_thread=False, uri=not path)


def _make_sound(path: Path) -> None:
    if _state(path)[0] and not _is_sound(path):
        log.info("%s is damaged, and is made again.", path)
        path.unlink()
    with closing(_connect(path)) as database:
        database.execute(_TABLE.replace("TABLE", "TABLE IF NOT EXISTS"))
    _checked[path] = _state(path)


def _is_sound(path: Path) -> bool:
    try:
        with closing(_connect(path)) as database:
            database.text_factory = bytes
            tables = database.execute("SELECT sql FROM sqlite_master WHERE type = 'table'")
            expected = tables.fetchall() in ([], [(_TABLE.encode(),)])
            return expected and database.execute("PRAGMA integrity_check(1)").fetchone()[0] == b"ok"
    except UnicodeDecodeError:  # SQLite's message quotes the damaged bytes.
        return False
    except sqlite3.Error as error:
        if _is_damage(error):
            return False
        raise


def _is_damage(error: sqlite3.Error) -> bool:
    # A header with an unknown format number gives the generic code.
    codes = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in codes


def _state(path: Path) -> tuple[int, ...]:
    with suppress(FileNotFoundError):
        stat = path.stat()
        return stat.st_size, stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns
    return (0,)


def _checksum(key: Key, value: bytes) -> int:
    """SQLite checks a file's structure, but not what its rows hold."""
    return zlib.crc32(value, zlib.crc32(key if isinstance(key, bytes) else str(key).encode()))
