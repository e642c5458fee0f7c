import logging

import pytest

from adv_mask_mt.causal.data import prepare
from adv_mask_mt.cli.main import main
from tests.causal import helpers
from tests.support.commands import Result, words


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return helpers.write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def tagged_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagged")
    (folder / "all.conll").write_text(helpers.conll(helpers.sentences(400)))
    prepare("conll", folder / "all.conll", folder / "data")
    return folder / "data"


@pytest.fixture
def causal(capsys, monkeypatch):
    """Run `adv-mask-mt causal` in this process. The result holds standard output, or the messages of a failure."""
    logger = logging.getLogger("adv_mask_mt")
    for name in ("handlers", "propagate"):  # the command sets them for good
        monkeypatch.setattr(logger, name, getattr(logger, name))

    def run(*parts):
        capsys.readouterr()
        status = main(words("causal", *parts))
        printed = capsys.readouterr()
        return Result(status, printed.err if status else printed.out)

    return run
