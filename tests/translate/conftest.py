"""Translators whose model knows a few words."""

import pytest

from adv_mask_mt.model.profile import Profile, WordFilter
from tests.translate.scripted import GERMAN, scripted

TAUGHT = Profile(placeholders=True, words=(WordFilter.of(GERMAN.split()),), complete=True)


@pytest.fixture(scope="module")
def untaught(tmp_path_factory):
    return scripted(tmp_path_factory.mktemp("untaught"))


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return scripted(tmp_path_factory.mktemp("taught"), TAUGHT)


@pytest.fixture
def own(tmp_path):
    return scripted(tmp_path)
