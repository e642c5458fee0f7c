from itertools import count
from types import SimpleNamespace

import pytest

from adv_mask_mt.cli.main import main


@pytest.fixture
def prepare(tmp_path, capsys, monkeypatch):
    """Run `prepare` into a new folder. It must succeed or, with `refused=True`, fail cleanly."""
    monkeypatch.setenv("ADV_MASK_MT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    numbers = count()

    def run(*arguments, refused=False):
        out = tmp_path / f"run{next(numbers)}" / "data"
        status = main(["prepare", *map(str, arguments), "--out", str(out)])
        report, messages = capsys.readouterr()
        assert status == (2 if refused else 0), messages
        assert out.parent.exists() != refused
        return SimpleNamespace(data=out, report=report, messages=messages)

    return run


@pytest.fixture
def prepare_own(prepare):
    """Prepare one German-English text as all three splits."""

    def run(prefix, *flags, **options):
        splits = "--train", prefix, "--valid", prefix, "--test", prefix, "--no-drop-leaked"
        return prepare("-s", "de", "-t", "en", *splits, *flags, **options)

    return run
