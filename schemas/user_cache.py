"""The user's cache folder, and the small store in it that spares reading a file twice."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

STORE = "files.sqlite"
STORE_BYTES = 256 * 2**20
"""Past this, the entries that were used longest ago go."""
_DAY = 86_400
_LOCK_SECONDS = 2
_OUT_OF_REACH = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN),
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR),
)


def user_cache() -> Path:
    """Where rmot keeps what belongs to no run: compiled models, and what it knows of files."""
    return Path(os.environ.get("RMOT_CACHE") or user_cache_path("rmot"))


def recall(key: str) -> bytes | None:
    """What `remember` was given, if it is still there and whole."""
    value = None
    with _optional(), _store() as store:
        query = "SELECT CAST(value AS BLOB), checksum, used FROM entries WHERE key = ?"
        found, checksum, used = store.execute(query, (key,)).fetchone() or (None, None, None)
        if found is not None and checksum == _checksum(key, found):
            value = found
            if used != _today():
                store.execute("UPDATE entries SET used = ? WHERE key = ?", (_today(), key))
    return value


def remember(key: str, value: bytes) -> None:
    """Keep a value that can be made again. Where the store cannot be written, do nothing."""
    with _optional(), _store() as store:
        row = key, _today(), _checksum(key, value), value
        store.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", row)
        oldest = (
            "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries WHERE key != ? "
            "ORDER BY used, rowid LIMIT (SELECT count(*) / 4 + 1 FROM entries))"
        )
        while _bytes_used(store) > STORE_BYTES and store.execute(oldest, (key,)).rowcount:
            pass


def _today() -> int:
    return int(time.time() // _DAY)


def _checksum(key: str, value: bytes) -> bytes:
    """SQLite does not notice damage inside a row."""
    return hashlib.sha256(key.encode() + value).digest()


def _bytes_used(store: sqlite3.Connection) -> int:
    query = (
        "SELECT (page_count - freelist_count) * page_size "
        "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    )
    return store.execute(query).fetchone()[0]


@contextmanager
def _store() -> Iterator[sqlite3.Connection]:
    path = user_cache() / STORE
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as store, store:
        store.execute("PRAGMA synchronous = OFF")
        store.execute("CREATE TABLE IF NOT EXISTS entries (key PRIMARY KEY, used, checksum, value)")
        yield store


@contextmanager
def _optional() -> Iterator[None]:
    """Go on without a store that is out of reach, and delete one that is damaged."""
    try:
        yield
    except OSError:
        pass
    except (sqlite3.Error, UnicodeDecodeError) as error:  # A message may quote damaged bytes.
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _OUT_OF_REACH:
            with suppress(OSError):
                (user_cache() / STORE).unlink()
