import functools
import io
import logging
import lzma
import os
import tarfile

import pytest

from adv_mask_mt.cli.main import main
from tests.support.commands import Result, words

RELEASES = ("4e1ff2f", "adf6230")


@functools.cache
def decompressed(path):
    return lzma.decompress(path.read_bytes())


@pytest.fixture(params=RELEASES)
def samples(request, tmp_path, monkeypatch):
    """A fresh copy of what each release stored. It becomes the working directory."""
    folder = os.environ.get("ADV_MASK_MT_RELEASED", "")
    path = request.config.invocation_params.dir / folder / f"{request.param}.tar.xz"
    if not folder or not path.is_file():
        pytest.skip(f"set ADV_MASK_MT_RELEASED to a folder that holds {path.name} (see docs/development.md)")
    with tarfile.open(fileobj=io.BytesIO(decompressed(path))) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # early builds of 3.10 and 3.11 have none
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path / request.param)
    return tmp_path / request.param


@pytest.fixture
def command(capsys):
    """Run `adv-mask-mt` in this process. The result holds standard output, or the messages of a failure."""

    def run(*parts):
        capsys.readouterr()
        try:
            status = main(words(*parts))
        except SystemExit as stop:  # argparse refused a flag
            status = stop.code
        printed = capsys.readouterr()
        return Result(status, printed.err if status else printed.out)

    loggers = [logging.getLogger(name) for name in ("adv_mask_mt", "adv_mask_mt.training", "fairseq")]
    before = [(logger, logger.handlers[:], logger.propagate, logger.level) for logger in loggers]
    yield run
    for logger, handlers, propagate, level in before:  # the commands change these for the whole process
        logger.handlers, logger.propagate = handlers, propagate
        logger.setLevel(level)
