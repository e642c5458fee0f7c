import pytest

import adv_mask_mt
from adv_mask_mt.convert.export import _write_shortlist, export
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import SHORTLIST_FILE
from adv_mask_mt.model.vocabulary import PLACEHOLDERS
from tests.convert.untrained import LINES, write_run
from tests.support import toy

pytestmark = pytest.mark.system


def written(model, nbest):
    hypotheses = [each for found in adv_mask_mt.load(model).search(LINES[:4], nbest) for each in found]
    assert all(-20 < score < 0 for _, score in hypotheses)
    return {word for text, _ in hypotheses for word in text.split()}


def test_only_the_words_of_the_training_targets_are_written(tmp_path):
    run = write_run(tmp_path / "run")
    data = toy.write_data_bin(tmp_path / "data", [("s1 s2", "t1 t2"), ("s3", "t3 s4")], [("s5", "t5")])
    export(run, tmp_path / "short", "ctranslate2", shortlist=data)
    allowed = {"t1", "t2", "t3", "s4"}
    assert written(run, 1) - allowed
    assert written(tmp_path / "short", 1) <= allowed
    assert written(tmp_path / "short", 60) == allowed  # a beam far wider than the list


def test_placeholders_and_letters_that_no_target_has_can_be_written(mono_data, tmp_path):
    data = DataBin(mono_data)
    _write_shortlist(tmp_path, data, data.vocabulary, "en")
    listed, symbols = (
        set((tmp_path / SHORTLIST_FILE).read_text("utf-8").split()),
        data.vocabulary.dictionary("en").symbols,
    )
    letters = {symbol for symbol in symbols if len(symbol) == 1}
    assert listed >= {*PLACEHOLDERS, *letters} and len(listed) < len(symbols) - 20


def test_the_wrong_data_or_format_is_refused(toy_data, tmp_path):
    run, out = write_run(tmp_path / "run", prefixes="ts"), tmp_path / "out"
    for data, engine, message in [
        (toy_data, "ctranslate2", f"{toy_data} .*dictionary"),
        (tmp_path / "absent", "ctranslate2", "absent .* tgt"),
        (toy_data, "fairseq", "--shortlist .*--format"),
    ]:
        with pytest.raises(InputError, match=message):
            export(run, out, engine, shortlist=data)
    assert not out.exists()
