"""The Weighted and the Evolved Transformer in the real commands."""

import re
import shutil

import pytest

import adv_mask_mt
from adv_mask_mt.convert.export import export
from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.scores import score
from tests.support import toy
from tests.support.commands import Training, fairseq, forked
from tests.training.models.rivals import EVOLVED, WEIGHTED

pytestmark = pytest.mark.system


@pytest.mark.parametrize("recipe", ["weighted", "evolved"])
def test_it_learns_translates_and_exports(tmp_path, recipe):
    data, run = toy.write_data_bin(tmp_path / "data", toy.pairs(2000, 1), toy.pairs(20, 2)), tmp_path / "run"
    size = "--encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 32 --encoder-ffn-embed-dim 32 --dropout 0"
    budget = "--max-update 200 --warmup-updates 30 --lr 0.015 --max-tokens 256 --log-interval 100"
    forked("adv-mask-mt", "train", data, f"--recipe {recipe} {size} {budget} --out", run).ok()
    sources, references = zip(*toy.pairs(20, 2), strict=True)
    translator = adv_mask_mt.load(run)
    translations = translator.translate(sources)
    assert "by fairseq" in translator.description and score(translations, references).bleu.score > 70

    with pytest.raises(InputError, match=f"--arch {recipe}_transformer"):
        export(run, tmp_path / "refused", "ctranslate2")
    export(run, tmp_path / "export")
    assert adv_mask_mt.load(tmp_path / "export").translate(sources) == translations
    flags = "--user-dir adv_mask_mt --task translation --num-workers 0 --path"
    output = fairseq("generate", data, flags, tmp_path / "export" / "model.pt").ok().output
    generated = {int(index): line for index, line in re.findall(r"(?m)^H-(\d+)\t.*\t(.*)", output)}
    assert generated == dict(enumerate(translations))


@pytest.mark.parametrize(("arch", "optimizer"), [(WEIGHTED, "adam"), (EVOLVED, "muon")])
def test_two_workers_agree_in_fp16_and_resume_exactly(arch, optimizer, toy_data, two_devices, tmp_path):
    flags = f"--arch {arch} --optimizer {optimizer} --fp16 --fp16-init-scale 1 --pretrain-updates 1 "
    flags += "--consistency-weight 1 --max-update 6 --save-interval-updates 3"
    whole, resumed = (Training(toy_data, tmp_path / name, two_devices) for name in ("whole", "resumed"))
    whole.run(flags, workers=2).ok()
    resumed.path().parent.mkdir(parents=True)
    shutil.copy(whole.path("checkpoint_1_3.pt"), resumed.path())
    resumed.run(flags, workers=2).ok()
    assert whole.trail(0) == whole.trail(1) and resumed.trail(0) == resumed.trail(1) == whole.trail(0)[3:]

    before, after = whole.checkpoint("checkpoint_1_3.pt")["model"], whole.checkpoint()["model"]
    branch_weights = [name for name in after if name.endswith(("kappa", "alpha"))]
    assert len(branch_weights) == 4 * (arch == WEIGHTED)
    assert all(after[name].float().sum().item() == pytest.approx(1, abs=1e-3) for name in branch_weights)
    assert arch == EVOLVED or any(not before[name].equal(after[name]) for name in branch_weights)
