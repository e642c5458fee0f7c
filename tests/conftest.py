import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    """The folder of public corpora, which the repository may not hold."""
    folder = os.environ.get("ADV_MASK_MT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set ADV_MASK_MT_TEST_DATA to a folder of the public corpora (see docs/development.md)")
    return Path(folder).resolve()
