import errno
import os

import pytest
import safetensors.torch

from adv_mask_mt.causal.folder import RUN_FORMAT, TaggerRun, load_tensors
from adv_mask_mt.errors import InputError
from tests.support.files import file_size_limit, files_in

DEEP = "[" * 200_000


@pytest.mark.parametrize("settings", [5, {"head": "other"}, {"haed": "crf"}, {"lr": "fast"}, {"lr": 2}], ids=str)
def test_a_damaged_record_is_refused(tmp_path, settings):
    run, fields = TaggerRun(tmp_path), {"data": "data", "sha256": {}}
    RUN_FORMAT.write(run.record_file, {"settings": {"non_causal_ratio": "inf"}, **fields})
    assert run.read_record().settings.non_causal_ratio == float("inf")
    RUN_FORMAT.write(run.record_file, {"settings": settings, **fields})
    with pytest.raises(InputError, match=r"tagger\.json"):
        run.read_record()


def test_a_deeply_nested_header_is_refused(tmp_path):
    safetensors.torch.save_file({}, tmp_path / "model.safetensors", {"adv_mask_mt": DEEP})
    with pytest.raises(InputError, match=r"model\.safetensors.*\b32\b"):
        load_tensors(tmp_path / "model.safetensors")


def test_training_names_what_it_cannot_write(causal, tagged_data, encoder, tmp_path):
    command = ("train", tagged_data, "--out", tmp_path, "--encoder", encoder, "--cpu")
    with file_size_limit(2000):  # too little for the tokeniser
        result = causal(*command)
    result.refused(tmp_path / "encoder", os.strerror(errno.EFBIG))
    assert files_in(tmp_path) == [".lock", "log.jsonl", "tagger.json"]
