import functools

import pytest

from adv_mask_mt.convert.importing import import_public
from tests.convert.pretrained import tiny


@pytest.fixture(scope="session")
def imported(tmp_path_factory):
    """A function from a family to its folder of transformers and the English-German model that was imported from it."""

    @functools.cache
    def make(family):
        folder = tmp_path_factory.mktemp(family)
        import_public(str(tiny.write(family, folder / "public")), ("en", "de"), folder / "model", lambda _: None)
        return folder / "public", folder / "model"

    return make
