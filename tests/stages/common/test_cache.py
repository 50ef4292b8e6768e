import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from schemas.errors import RmotError
from stages.common.cache import Cache, _checked
from tests.damage import DAMAGES, overwrite

ENTRIES = {key: random.Random(key).randbytes(key * 97 % 6000) for key in range(60)}


def filled(folder):
    Cache(folder, "test", 1).put(ENTRIES)
    _checked.clear()  # As for the next command.
    (file,) = folder.rglob("*.sqlite")
    return file


def check_it_recovers(folder):
    """No value is wrong, and putting what is missing makes it whole. Gives how many were."""
    store = Cache(folder, "test", 1)
    found = dict(zip(ENTRIES, store.get(ENTRIES), strict=True))
    assert all(found[key] in (None, value) for key, value in ENTRIES.items())
    store.put(missing := {key: ENTRIES[key] for key in ENTRIES if found[key] is None})
    assert store.get(ENTRIES) == list(ENTRIES.values())
    return len(missing)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_made_again(tmp_path, damage):
    damage(filled(tmp_path))
    assert check_it_recovers(tmp_path)
    assert not check_it_recovers(tmp_path)


def test_a_damaged_value_alone_is_lost(tmp_path):
    file = filled(tmp_path)
    overwrite(file, file.read_bytes().index(ENTRIES[7]) + 100, bytes(8))
    assert check_it_recovers(tmp_path) == 1


def test_no_damage_gives_a_wrong_value(tmp_path):
    whole, chance = filled(tmp_path / "whole"), random.Random(0)
    for trial in range(100):
        file = shutil.copytree(whole.parent, tmp_path / str(trial) / ".rmot-cache") / whole.name
        # The header, the schema and the index are in the first pages.
        offset = chance.randrange(chance.choice([120, 3 * 4096, whole.stat().st_size]))
        length = chance.choice([1, 8, 512, 4096])
        overwrite(file, offset, chance.choice([bytes, chance.randbytes])(length))
        check_it_recovers(file.parents[1])


def test_a_file_that_goes_while_in_use_is_not_taken_for_empty(tmp_path):
    store = Cache(tmp_path, "test", 1)
    store.put(ENTRIES)
    shutil.rmtree(tmp_path / ".rmot-cache")
    assert store.get([7]) == [ENTRIES[7]]
    with pytest.raises(RmotError, match="Run this again"):
        store.put({1: b"one"})
    assert check_it_recovers(tmp_path) == len(ENTRIES)


def test_threads_share_one_connection(tmp_path, monkeypatch):
    store = Cache(tmp_path, "test", 1)
    store.get([0])
    monkeypatch.setattr(sqlite3, "connect", pytest.fail)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda key: store.put({key: ENTRIES[key]}), ENTRIES))
    assert store.get(ENTRIES) == list(ENTRIES.values())
