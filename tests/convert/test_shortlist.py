import pytest

import adv_mask_mt
from adv_mask_mt.convert.export import _write_shortlist, export
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import SHORTLIST_FILE
from adv_mask_mt.model.vocabulary import PLACEHOLDERS
from tests.convert.untrained import write_run
from tests.support import toy

pytestmark = pytest.mark.system


def written(model, lines, nbest):
    hypotheses = [each for found in adv_mask_mt.load(model).search(lines, nbest) for each in found]
    assert all(-20 < score < 0 for _, score in hypotheses)
    return {word for text, _ in hypotheses for word in text.split()}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    run = write_run(tmp_path_factory.mktemp("shortlist") / "run")
    data = toy.write_data_bin(run.with_name("data"), [("s1 s2", "t1 t2"), ("s3", "t3 s4")], [("s5", "t5")])
    export(run, run / "short", "ctranslate2", shortlist=data)
    return run


def test_only_the_words_of_the_training_pairs_are_written(run):
    lines, allowed = ["s1 s3", "s2", "s3 s2 s1"], {"t1", "t2", "t3", "s1", "s2", "s3", "s4"}
    assert written(run, lines, 60) - allowed
    assert set((run / "short" / "ctranslate2" / SHORTLIST_FILE).read_text().split()) == allowed
    for nbest in (1, 60):  # the second beam is far wider than the list
        assert set() < written(run / "short", lines, nbest) <= allowed


def test_a_line_with_another_subword_is_searched_without_the_list_and_leaves_its_neighbours_alone(run):
    whole, short = adv_mask_mt.load(run), adv_mask_mt.load(run / "short")
    assert whole.search(["s1 s3"], 3) != short.search(["s1 s3"], 3)
    assert short.search(["s1 s5", "s1 s3"], 3) == whole.search(["s1 s5"], 3) + short.search(["s1 s3"], 3)


def test_placeholders_and_letters_that_no_target_has_can_be_written(mono_data, tmp_path):
    data = DataBin(mono_data)
    _write_shortlist(tmp_path, data, data.vocabulary, ("de", "en"))
    listed, symbols = (
        set((tmp_path / SHORTLIST_FILE).read_text("utf-8").split()),
        data.vocabulary.dictionary("en").symbols,
    )
    letters = {symbol for symbol in symbols if len(symbol) == 1}
    assert listed >= {*PLACEHOLDERS, *letters} and len(listed) < len(symbols)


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
