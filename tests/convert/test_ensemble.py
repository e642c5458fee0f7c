import pytest
import torch

import adv_mask_mt
from adv_mask_mt.convert.export import export
from adv_mask_mt.convert.restoring import restore
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.subwords import SubwordNmt
from tests.convert.untrained import CONVS2S, LINES, MASK_PREDICT, write_run

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("first"))


@torch.no_grad()
def probabilities(run, source, translation):
    task, model, *_ = restore(ModelFolder.open(run))
    source, target = (task.source_dictionary.encode_line(text).long() for text in (source, translation))
    logits = model(source[None], torch.tensor([len(source)]), target.roll(1)[None])[0][0]
    return logits.softmax(dim=-1).gather(1, target[:, None])[:44]  # the length cap


def test_a_run_a_checkpoint_and_an_export_average_their_probabilities(first, tmp_path):
    second, third = write_run(tmp_path / "second", seed=1), write_run(tmp_path / "third", seed=2, **CONVS2S)
    export(third, tmp_path / "export")
    translator = adv_mask_mt.load([first, second / "checkpoints" / "checkpoint_last.pt", str(tmp_path / "export")])
    assert all(f"(update {update})" in translator.description for update in (1, 2, 3))
    (found,) = translator.search(["s1 s2"], nbest=2)
    assert len(found) == 2
    for text, score in found:
        mean = sum(probabilities(run, "s1 s2", text) for run in (first, second, third)) / 3
        assert score == pytest.approx(mean.log().mean().item(), abs=1e-4)


def test_an_ensemble_of_copies_is_the_model(first):
    alone = adv_mask_mt.load(first, engine="fairseq", beam=2).translate(LINES[:3])
    assert adv_mask_mt.load([first, first], beam=2).translate(LINES[:3]) == alone


def test_the_shortest_member_limits_the_length(first, tmp_path):
    short = write_run(tmp_path, max_source_positions=4, max_target_positions=6)
    (translation,) = adv_mask_mt.load([first, short], beam=1).translate(["s1 s2 s3 s4 s5 s6"])
    assert 2 <= len(translation.split()) <= 2 * 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"languages": ("tgt", "src")}, "src to tgt.*tgt to src"),
        ({"prefixes": "ts"}, "source.*--tokenizer-from"),  # of one size, which is all that fairseq checks
        ({"left_pad_source": False}, "--left-pad-source"),
        (MASK_PREDICT, "Mask-Predict"),
    ],
)
def test_models_that_cannot_decode_together_are_refused(first, tmp_path, options, message):
    with pytest.raises(InputError, match=message) as refusal:
        adv_mask_mt.load([first, write_run(tmp_path, **options)])
    assert str(tmp_path) in str(refusal.value)


def test_another_tokeniser_is_refused_even_with_the_same_dictionaries(tmp_path):
    runs = [write_run(tmp_path / name) for name in ("a", "b")]
    for run, merge in zip(runs, (b"s 1", b"s 2"), strict=True):
        Codec("src", "tgt", None, SubwordNmt(b"#version: 0.2\n" + merge + b"\n")).save(run / "data")
    with pytest.raises(InputError, match=f"{runs[1]} .*--tokenizer-from"):
        adv_mask_mt.load(runs)


def test_ctranslate2_joins_no_ensemble(first, tmp_path):
    export(first, fast := tmp_path / "fast", "ctranslate2")
    for models in ([first, fast], [fast, first]):
        with pytest.raises(InputError, match=str(fast)):
            adv_mask_mt.load(models)
    with pytest.raises(InputError, match="--engine"):
        adv_mask_mt.load([first, first], engine="ctranslate2")
