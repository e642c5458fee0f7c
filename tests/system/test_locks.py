"""A folder's lock refuses a second holder at once, and lasts no longer than its process."""

import errno
import fcntl
import os
import subprocess
import sys

import pytest

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import lock_folder, new_folder

HOLDER = """
import os, pathlib, sys
from adv_mask_mt.system.storage import lock_folder
held = lock_folder(pathlib.Path(sys.argv[1]))
if not os.fork():  # as a data loader's worker
    print(flush=True)
sys.stdin.read()
"""


def test_a_lock_lasts_for_its_block_or_while_it_is_held(tmp_path):
    with lock_folder(tmp_path), pytest.raises(InputError, match=str(tmp_path)):
        lock_folder(tmp_path)
    held = lock_folder(tmp_path)
    with pytest.raises(InputError, match=str(tmp_path)):
        lock_folder(tmp_path)
    del held
    lock_folder(tmp_path)


def test_a_lock_dies_with_its_process_though_a_forked_worker_lives_on(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(InputError, match=str(tmp_path)):
            lock_folder(tmp_path)
        holder.kill()
        holder.wait()
        lock_folder(tmp_path)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_works(tmp_path, monkeypatch, code):
    def unsupported(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with lock_folder(tmp_path / "run"), lock_folder(tmp_path / "run"), new_folder(tmp_path / "out"):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "run"]


def test_a_lock_file_that_cannot_be_opened_is_an_error(tmp_path):
    (tmp_path / ".lock").mkdir()
    with pytest.raises(IsADirectoryError):
        lock_folder(tmp_path)
