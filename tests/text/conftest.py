"""The fixture that reads a table."""

import logging
from collections import Counter

import pytest

from adv_mask_mt.text.columns import read_columns
from adv_mask_mt.text.headings import Wanted
from tests.text.saved_tables import DE_EN


@pytest.fixture
def read(tmp_path, caplog, monkeypatch):
    logger = logging.getLogger("adv_mask_mt")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    caplog.set_level(logging.INFO, logger.name)

    def run(name, content, columns=None, langs=DE_EN):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_columns(tmp_path / name, Wanted(langs, columns), None, Counter()))

    return run
