"""The rotary Transformer outside training: in CTranslate2, and in fairseq's own commands."""

import shutil

import pytest
import torch

import adv_mask_mt
from adv_mask_mt.convert.export import export
from adv_mask_mt.training.models.rotary import rotated
from tests.support import toy
from tests.support.commands import Training, run

FLAGS = "--arch transformer_rotary --max-update 105 --lr 0.02 --dropout 0 --mask-strategy none --save-interval 15"


def test_the_product_of_a_query_and_a_key_depends_on_their_distance_alone():
    query, key = torch.randn(2, 1, 1, 1, 8)
    products = [(rotated(query, at) * rotated(key, other)).sum() for at, other in [(3, 1), (52, 50), (1, 3)]]
    torch.testing.assert_close(products[0], products[1], atol=1e-4, rtol=0)
    assert not torch.isclose(products[0], products[2])


@pytest.fixture(scope="module")
def trained(toy_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rotary")
    Training(shutil.copytree(toy_data, folder / "data"), folder).run(FLAGS).ok()
    export(folder, folder / "export")
    export(folder, folder / "converted", "ctranslate2")
    return folder


@pytest.mark.system
def test_both_engines_find_the_same_translations_and_attention(trained):
    """`export` has already compared their scores of a given pair."""
    sources = [source.split() for source, _ in toy.pairs(12, seed=2)]
    engines = [
        adv_mask_mt.load(trained / "export", engine="fairseq").engine,
        adv_mask_mt.load(trained / "converted").engine,
    ]
    ours, theirs = ([best for _, (best, *_) in sorted(engine.search(sources))] for engine in engines)
    assert [each.pieces for each in ours] == [each.pieces for each in theirs]
    assert len({" ".join(each.pieces) for each in ours}) > 6
    expected, found = (engine.align(sources[:1], [ours[0].pieces])[0] for engine in engines)
    torch.testing.assert_close(torch.tensor(found), torch.tensor(expected), atol=1e-3, rtol=0)


@pytest.mark.system
def test_fairseqs_commands_load_an_export_with_no_user_dir(trained):
    output = run("fairseq-generate", trained / "data", "--cpu --beam 2 --path", trained / "export/model.pt").ok().output
    found = [line.split("\t")[2] for line in output.splitlines() if line.startswith("D-")]
    sources = [source for source, _ in toy.pairs(16, seed=2)]
    assert sorted(found) == sorted(adv_mask_mt.load(trained / "export", beam=2).translate(sources, tokenized=True))
