import hashlib

import pytest
import safetensors.torch

from adv_mask_mt.causal.data import DATA_FORMAT, MANIFEST_FILE, read_split
from adv_mask_mt.causal.folder import load_tensors
from adv_mask_mt.errors import InputError
from tests.system.test_storage import file_size_limit, files_in

DEEP = "[" * 200_000


@pytest.mark.parametrize("line", [DEEP, "[]", "{}"], ids=["nested", "a list", "no words"])
def test_bad_data_with_the_right_hash_is_refused(tmp_path, line):
    (tmp_path / "test.jsonl").write_text(line)
    splits = {"test": {"sha256": hashlib.sha256(line.encode()).hexdigest()}}
    DATA_FORMAT.write(tmp_path / MANIFEST_FILE, {"splits": splits})
    with pytest.raises(InputError, match=r"test\.jsonl.*damaged"):
        read_split(tmp_path, "test")


def test_a_deeply_nested_header_is_refused(tmp_path):
    safetensors.torch.save_file({}, tmp_path / "model.safetensors", {"adv_mask_mt": DEEP})
    with pytest.raises(InputError, match=r"model\.safetensors: damaged, nested deeper"):
        load_tensors(tmp_path / "model.safetensors")


def test_training_names_what_it_cannot_write(causal, tagged_data, encoder, tmp_path):
    command = ("train", tagged_data, "--out", tmp_path, "--encoder", encoder, "--cpu")
    with file_size_limit(2000):  # too little for the tokeniser
        result = causal(*command)
    result.refused(f"could not write {tmp_path / 'encoder'}: File too large")
    assert files_in(tmp_path) == [".lock", "log.jsonl", "tagger.json"]
