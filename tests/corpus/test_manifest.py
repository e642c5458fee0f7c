import pytest

from adv_mask_mt.corpus.databin import DATA_FORMAT, MANIFEST_FILE, DataBin, Manifest
from adv_mask_mt.errors import InputError


def test_a_manifest_is_optional_but_must_name_its_languages(tmp_path):
    assert DataBin(tmp_path).manifest() is None
    DATA_FORMAT.write(tmp_path / MANIFEST_FILE, {"source_lang": "de", "target_lang": "en", "splits": {}})
    assert DataBin(tmp_path).manifest() == Manifest("de", "en")
    DATA_FORMAT.write(tmp_path / MANIFEST_FILE, {"source_lang": "de", "target_lang": 5})
    with pytest.raises(InputError, match=r"manifest\.json: damaged: `target_lang`"):
        DataBin(tmp_path).manifest()
