import pytest

from adv_mask_mt.corpus.manifest import DATA_FORMAT, MANIFEST_FILE, Manifest, read_manifest
from adv_mask_mt.errors import InputError


def test_a_manifest_is_optional_but_must_name_its_languages(tmp_path):
    assert read_manifest(tmp_path) is None
    DATA_FORMAT.write(tmp_path / MANIFEST_FILE, {"source_lang": "de", "target_lang": "en", "splits": {}})
    assert read_manifest(tmp_path) == Manifest("de", "en")
    DATA_FORMAT.write(tmp_path / MANIFEST_FILE, {"source_lang": "de", "target_lang": 5})
    with pytest.raises(InputError, match=r"manifest\.json: damaged: `target_lang`"):
        read_manifest(tmp_path)
