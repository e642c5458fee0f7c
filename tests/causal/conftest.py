from functools import partial

import pytest

from adv_mask_mt.causal.data import prepare
from tests.causal import helpers


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return helpers.write_encoder(tmp_path_factory.mktemp("encoder"))


def prepared(folder, sentences):
    (folder / "all.conll").write_text(helpers.conll(helpers.sentences(sentences)))
    prepare("conll", folder / "all.conll", folder / "data")
    return folder / "data"


@pytest.fixture(scope="session")
def tagged_data(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("tagged"), 400)


@pytest.fixture(scope="session")
def little_data(tmp_path_factory):
    """A few batches, for the tests in which nothing has to be learned."""
    return prepared(tmp_path_factory.mktemp("little"), 60)


@pytest.fixture
def causal(in_process):
    return partial(in_process, "causal")
