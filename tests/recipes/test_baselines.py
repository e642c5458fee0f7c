"""The recipes that use fairseq's own tasks go through the same commands as ours."""

import pytest

import adv_mask_mt
from adv_mask_mt.convert.export import export
from adv_mask_mt.evaluation.scores import score
from tests.support import toy
from tests.support.commands import forked

pytestmark = pytest.mark.system

SMALLER = {
    "convs2s": "--encoder-layers '[(32, 3)]' --decoder-layers '[(32, 3)]' --encoder-embed-dim 32 "
    "--decoder-embed-dim 32 --decoder-out-embed-dim 32 --max-update 120",
    "mask-predict": "--encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 32 --encoder-ffn-embed-dim 32 "
    "--max-update 400",
}


@pytest.mark.parametrize("recipe", SMALLER)
def test_a_baseline_learns_translates_and_exports(tmp_path, recipe):
    data = toy.write_data_bin(tmp_path / "data", toy.pairs(2000, 1), toy.pairs(20, 2))
    budget = "--warmup-updates 30 --lr 0.01 --max-tokens 256 --dropout 0 --cpu-bf16 auto"
    forked("adv-mask-mt", "train", data, f"--recipe {recipe} {SMALLER[recipe]} {budget} --out", tmp_path / "run").ok()
    export(tmp_path / "run", tmp_path / "export")
    sources, references = zip(*toy.pairs(50, 3), strict=True)
    translations = adv_mask_mt.load(tmp_path / "run").translate(sources)
    assert score(translations, references).bleu.score > 50
    assert adv_mask_mt.load(tmp_path / "export").translate(sources) == translations
