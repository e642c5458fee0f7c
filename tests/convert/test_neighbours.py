"""A line's hypotheses are the same alone and among others. Random weights make near ties, so any leak would show."""

import pytest

import adv_mask_mt
from adv_mask_mt.convert.export import export
from tests.convert.untrained import CONVS2S, LINES, MASK_PREDICT, write_run
from tests.support import toy

pytestmark = pytest.mark.system


def alone_and_together(translator, lines):
    alone = [hypothesis for line in lines for hypothesis in translator.search([line], 2)[0]]
    return alone, [hypothesis for found in translator.search([*lines, "s7 " * 20], 2)[:-1] for hypothesis in found]


@pytest.mark.parametrize(
    ("engine", "options"),
    [
        ("ctranslate2", {}),
        ("fairseq", {}),
        ("fairseq", {"encoder_learned_pos": True, "left_pad_source": False}),
        ("fairseq", CONVS2S),
        ("fairseq", MASK_PREDICT),
    ],
    ids=["ctranslate2", "fairseq", "right-padded", "convs2s", "mask-predict"],
)
def test_padding_changes_no_more_than_the_last_digits_of_a_score(tmp_path, engine, options):
    translator = adv_mask_mt.load(write_run(tmp_path, **options), engine=engine, beam=2)
    alone, together = alone_and_together(translator, ["s4", *LINES[:4]])
    assert [text for text, _ in alone] == [text for text, _ in together]
    assert [score for _, score in alone] == pytest.approx([score for _, score in together], abs=1e-5)


@pytest.mark.parametrize("shortlist", [False, True])
def test_int8_gives_the_same_bits(toy_data, tmp_path, shortlist):
    run = write_run(tmp_path / "run", encoder_layers=2, decoder_layers=2)
    export(run, tmp_path / "int8", "ctranslate2", int8=True, shortlist=toy_data if shortlist else None)
    lines = [" ".join(source.split() * (number % 5 + 1)) for number, (source, _) in enumerate(toy.pairs(60, seed=4))]
    alone, together = alone_and_together(adv_mask_mt.load(tmp_path / "int8", beam=2), lines)
    assert alone == together
