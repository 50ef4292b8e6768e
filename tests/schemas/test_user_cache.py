"""What is remembered of files is right or absent, whatever happens to them or to the store."""

import hashlib
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from schemas import hashing, user_cache
from schemas.hashing import hash_file, hash_files
from schemas.user_cache import recall, remember

SECOND = 10**9


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("RMOT_CACHE", str(tmp_path / "not/yet"))
    monkeypatch.setattr(hashing, "_known", {})
    return tmp_path / "not/yet" / user_cache.STORE


@pytest.fixture
def reads(monkeypatch):
    """The files that were read, in a process whose clock is a minute on."""
    found, read, now = [], hashing._hash_bytes, hashing.time.time_ns
    monkeypatch.setattr(hashing, "_hash_bytes", lambda path: found.append(path) or read(path))
    monkeypatch.setattr(hashing, "time", SimpleNamespace(time_ns=lambda: now() + 60 * SECOND))
    return found


def test_a_file_is_read_again_only_if_it_changed(tmp_path, reads):
    (file := tmp_path / "a").write_bytes(b"one")
    first, before = (hash_file(file), hash_files(tmp_path, [file])), file.stat()
    hashing._known.clear()
    assert (hash_file(file), hash_files(tmp_path, [file]), len(reads)) == (*first, 2)
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_bytes(b"two")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hash_file(file) == hashlib.sha256(b"two").hexdigest()
    assert hash_files(tmp_path, [file]) != first[1]


@pytest.mark.parametrize(
    ("stamp", "age"), [(5 * SECOND + 1, 4_000_000), (6 * SECOND, 1.9 * SECOND)]
)
def test_a_file_rewritten_within_one_tick_is_noticed(tmp_path, monkeypatch, stamp, age):
    (file := tmp_path / "a").write_bytes(b"one")
    frozen = SimpleNamespace(st_dev=1, st_ino=1, st_size=3, st_mtime_ns=stamp, st_ctime_ns=stamp)
    stat = Path.stat
    monkeypatch.setattr(Path, "stat", lambda p, **o: frozen if p == file else stat(p, **o))
    monkeypatch.setattr(hashing, "time", SimpleNamespace(time_ns=lambda: stamp + age))
    hash_file(file)
    file.write_bytes(b"two")
    age += 60 * SECOND
    assert hash_file(file) == hashlib.sha256(b"two").hexdigest()


def test_with_no_cache_folder_a_process_still_reads_a_file_once(tmp_path, reads):
    (tmp_path / "not").write_bytes(b"a file where the folder should be")
    assert hash_file(tmp_path / "not") == hash_file(tmp_path / "not")
    assert len(reads) == 1


def test_a_store_that_another_process_holds_is_done_without(store, monkeypatch):
    monkeypatch.setattr(user_cache, "_LOCK_SECONDS", 0)
    remember("a", b"1")
    with closing(sqlite3.connect(store)) as other:
        other.execute("BEGIN EXCLUSIVE")
        remember("b", b"2")
        assert recall("a") is None
    assert (recall("a"), recall("b")) == (b"1", None)


def test_a_read_only_store_is_still_read(store, monkeypatch):
    remember("a", b"1")
    connect, tomorrow = sqlite3.connect, user_cache._today() + 1
    monkeypatch.setattr(sqlite3, "connect", lambda p, **_: connect(f"file:{p}?mode=ro", uri=True))
    monkeypatch.setattr(user_cache, "_today", lambda: tomorrow)
    remember("b", b"2")
    assert (recall("a"), recall("b"), store.exists()) == (b"1", None, True)


@pytest.mark.parametrize("seed", range(30))
def test_damage_loses_values_and_changes_none(store, seed):
    random = np.random.default_rng(seed)
    values = {str(n): random.bytes(3000) for n in range(6)}
    for key, value in values.items():
        remember(key, value)
    data = bytearray(store.read_bytes())
    start, length = random.integers(len(data) if seed % 2 else 100), random.integers(1, 5000)
    data[start : start + length] = (bytes, random.bytes, lambda _: b"")[seed % 3](length)
    store.write_bytes(data)
    assert all(recall(key) in (value, None) for key, value in values.items())
    for _ in range(2):  # The first may be what finds the damage.
        remember("0", b"again")
    assert recall("0") == b"again"


def test_what_was_used_longest_ago_goes_first(store, monkeypatch):
    monkeypatch.setattr(user_cache, "STORE_BYTES", 100_000)
    remember("daily", b"1")
    for day in range(100):
        monkeypatch.setattr(user_cache, "_today", lambda day=day: day)
        assert recall("daily") == b"1"
        remember(str(day), bytes(5000))
    assert (recall("0"), recall("99")) == (None, bytes(5000))
    assert store.stat().st_size < 120_000


def test_processes_share_the_store():
    script = (
        "import sys; from schemas import user_cache as c; c._LOCK_SECONDS = 60\n"
        "for n in range(30): c.remember(f'{sys.argv[1]}{n}', bytes([n]) * 5000)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    writers = [subprocess.Popen([sys.executable, "-c", script, w], env=environment) for w in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert all(recall(f"{w}{n}") == bytes([n]) * 5000 for w in "abc" for n in range(30))
