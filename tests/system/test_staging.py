"""A command's results lose no file, give nothing away, and leave nothing behind."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from adv_mask_mt.cli.main import main
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.outputs import open_output
from adv_mask_mt.system.storage import new_folder, remove_folder

# A command that is in the middle of a file and a folder, and whose workers are busy.
BUSY = """
import itertools, pathlib, sys, time
from contextlib import closing
from adv_mask_mt.cli import main, recipes
from adv_mask_mt.system import outputs, storage, workers

def run(_):
    top = pathlib.Path(sys.argv[1])
    with outputs.open_output(top / "file"), storage.new_folder(top / "folder"), closing(workers.Workers()) as pool:
        for number, _ in enumerate(pool.starmap(time.sleep, itertools.repeat((0.01,)))):
            if number == 5:
                print("busy", flush=True)

recipes.run = run
sys.exit(main.main(["recipes"]))
"""


def busy(folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", BUSY, folder], start_new_session=True, **pipes)
    assert process.stdout.readline() == b"busy\n"
    return process


def write(path, content=b"new"):
    with open_output(path) as file:
        file.write(content)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "old.html").write_text("old")
    return path


def test_a_private_file_and_folder_stay_private_throughout(tmp_path, old):
    old.chmod(0o600)
    (empty := tmp_path / "empty").mkdir(0o700)
    with open_output(old) as file, new_folder(empty):
        file.write(b"new")
        assert [mode(path) for path in tmp_path.glob(".*")] == [0o700, 0o700]
    assert (old.read_text(), mode(old), mode(empty)) == ("new", 0o600, 0o700)


def test_a_new_file_has_the_usual_mode_and_may_have_the_longest_name(tmp_path, old):
    write(new := tmp_path / ("a" * 255))
    assert mode(new) == mode(old)


def test_a_link_is_followed_and_a_read_only_file_is_kept(tmp_path, old, capsys):
    (link := tmp_path / "link.html").symlink_to(old)
    write(link)
    assert link.is_symlink() and old.read_text() == "new"
    old.chmod(0o444)
    for path in (old, link):
        with pytest.raises(InputError, match=old.name):
            write(path, b"newer")
        assert main(["report", str(tmp_path / "run"), "--out", str(path)]) == 2
        assert old.name in capsys.readouterr().err
    assert old.read_text() == "new"


def test_an_open_file_is_added_to(old, capfd):
    with old.open("ab") as file:
        write(Path(f"/dev/fd/{file.fileno()}"))
    write(Path("/dev/stdout"))
    assert (old.read_text(), capfd.readouterr().out) == ("oldnew", "new")


def test_two_writers_each_publish_their_own_whole_file(tmp_path, old):
    with open_output(old) as first:
        first.write(b"fir")
        write(old, b"second")
        assert old.read_text() == "second"
        first.write(b"st")
    assert (old.read_text(), list(tmp_path.iterdir())) == ("first", [old])


def test_a_folder_made_anew_does_not_follow_a_link(tmp_path):
    (link := tmp_path / "vocabulary").symlink_to(tmp_path / "outside")
    remove_folder(link)
    with new_folder(link):
        pass
    assert list(tmp_path.iterdir()) == [link]


@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGTERM, os.kill), (signal.SIGTERM, os.killpg), (signal.SIGHUP, os.killpg)]
)
def test_a_signal_leaves_nothing(tmp_path, number, send):
    earlier = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    process = busy(tmp_path)
    signal.signal(signal.SIGHUP, earlier)
    send(process.pid, number)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors, list(tmp_path.iterdir())) == (128 + number, b"", [])


def test_the_next_write_removes_what_a_kill_left(tmp_path):
    process = busy(tmp_path)
    process.kill()
    process.communicate(timeout=60)
    assert len(list(tmp_path.iterdir())) == 2
    write(tmp_path / "other")
    assert list(tmp_path.iterdir()) == [tmp_path / "other"]


def test_the_light_commands_import_without_what_windows_lacks():
    code = (
        "import os, signal, sys, sacrebleu; "  # which chooses its own imports by platform
        "del signal.SIGHUP, signal.SIGKILL, signal.SIGPIPE, os.fork, os.O_DIRECTORY; "
        "sys.modules['fcntl'] = None; from adv_mask_mt.cli import main, score, serve, translate"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
