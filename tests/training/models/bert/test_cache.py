import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from adv_mask_mt.training.models.bert.reader import RESERVE, DiskCache
from tests.support.files import file_size_limit

# More than SQLite holds in memory, so that the file has been changed by the time of the kill.
KILLED_WRITER = """
import os, signal, sys, pathlib
from adv_mask_mt.training.models.bert.reader import DiskCache
with DiskCache(pathlib.Path(sys.argv[1]), 10**8)._transaction("IMMEDIATE") as database:
    database.execute("UPDATE entries SET value = zeroblob(2000000)")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def entries(count):
    return {os.urandom(32): os.urandom(10_000) for _ in range(count)}


@pytest.fixture
def stored(tmp_path):
    cache, values = DiskCache(tmp_path / "new", 10**8), entries(5)
    cache.write(values)
    return cache, values


def test_it_stays_within_its_size_keeps_what_it_has_and_warns_once(tmp_path, caplog):
    cache, values = DiskCache(tmp_path, 100_000), entries(20)
    for key, value in values.items():
        cache.write({key: value})
    found = cache.read([*values])
    assert len(found) > 6 and found == dict([*values.items()][: len(found)])
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 100_000
    assert caplog.text.count("--bert-cache-gb") == 1


def test_several_writers_lose_nothing(tmp_path):
    common = entries(3)
    batches = [entries(3) | common for _ in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda batch: DiskCache(tmp_path, 10**8).write(batch), batches))
    assert all(DiskCache(tmp_path, 10**8).read([*batch]) == batch for batch in batches)


def test_a_writer_that_is_killed_changes_nothing(stored):
    cache, values = stored
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, cache.path.parent]).returncode == -signal.SIGKILL
    assert cache.path.stat().st_size > 10**6
    assert cache.read([*values]) == values


def test_a_write_that_fails_or_would_fill_the_disk_changes_nothing(stored, monkeypatch):
    (cache, values), more = stored, entries(20)
    with file_size_limit(100_000):
        cache.write(more)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=RESERVE))
        cache.write(more)
    assert cache.read([*values, *more]) == values
    cache.write(more)
    assert cache.read([*more]) == more


def test_damage_is_never_read_as_a_value(stored, caplog):
    cache, values = stored
    key, value = next(iter(values.items()))
    cache.path.write_bytes(cache.path.read_bytes().replace(value[-50:], bytes(50)))
    assert values.keys() - cache.read([*values]).keys() == {key}
    cache.write({key: value})
    assert cache.read([*values]) == values

    cache.path.write_bytes(b"not a database" * 100)
    cache.write(values)
    assert not cache.read([*values]) and "delete it" in caplog.text
    cache.path.unlink()
    cache.write(values)
    assert cache.read([*values]) == values
