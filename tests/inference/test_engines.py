"""Both engines, on an untrained model. It never ends a sentence by itself, so it shows each limit."""

import shutil
from types import SimpleNamespace

import ctranslate2
import pytest
import torch

import adv_mask_mt
from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.export import export
from tests.support.commands import Training


def untrained(toy_data, folder, flags=""):
    training = Training(shutil.copytree(toy_data, folder / "data"), folder)
    training.run(
        "--max-update 1 --max-source-positions 40 --decoder-normalize-before --encoder-normalize-before", flags
    )
    return training


@pytest.fixture(scope="module")
def models(toy_data, tmp_path_factory):
    """The decoder always finds `<pad>` likeliest, then `t1`."""
    training = untrained(toy_data, tmp_path_factory.mktemp("untrained"))
    state = training.checkpoint()
    weights = state["model"]
    weights["decoder.layer_norm.weight"].zero_()
    weights["decoder.layer_norm.bias"].zero_()[0] = 10
    weights["decoder.output_projection.weight"][[1, 25, 2], 0] = torch.tensor([2.0, 1.5, -1.0])
    torch.save(state, training.path("checkpoint_best.pt"))
    export(training.folder, training.folder / "fast", "ctranslate2", int8=True)
    return {"fairseq": training.folder, "ctranslate2": training.folder / "fast"}


@pytest.mark.parametrize("engine", ["fairseq", "ctranslate2"])
def test_a_line_is_capped_by_its_own_length_and_holds_no_padding(models, device, engine):
    translator = adv_mask_mt.load(models[engine], beam=2)
    (alone,) = translator.translate(["s1 s2"])
    assert alone.split() == ["t1"] * 44
    assert translator.translate(["s3 " * 39, "s1 s2"])[1] == alone


def test_an_option_that_ctranslate2_would_ignore_is_refused(toy_data, tmp_path):
    training = untrained(toy_data, tmp_path, "--cross-self-attention")
    with pytest.raises(InputError, match=r"CTranslate2 cannot run this model.*--cross-self-attention"):
        export(training.folder, tmp_path / "fast", "ctranslate2")
    assert not (tmp_path / "fast").exists()


def pretend_gpu(monkeypatch, translate_batch):
    """`translate_batch(translator, sources, **options)` stands for the GPU's."""
    stock = ctranslate2.Translator

    def translator(folder, device="cpu", **options):
        real = stock(folder, **options)
        on_gpu = SimpleNamespace(translate_batch=lambda *args, **kwargs: translate_batch(real, *args, **kwargs))
        return on_gpu if device == "cuda" else real

    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(ctranslate2, "Translator", translator)


def test_without_its_cublas_ctranslate2_warns_and_takes_the_cpu(models, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")

    pretend_gpu(monkeypatch, fail)
    warnings = []
    monkeypatch.setattr("adv_mask_mt.inference.ctranslate2_engine.logger.warning", warnings.append)
    assert adv_mask_mt.load(models["ctranslate2"]).translate(["s1"])[0].startswith("t1 t1")
    assert len(warnings) == 1 and "libcublas.so.12" in warnings[0]


def test_a_gpus_padding_stays_within_the_models_positions(models, monkeypatch):
    def padded(translator, sources, **options):
        longest = max(map(len, sources))
        return translator.translate_batch([each + ["s1"] * (15 - longest % 16) for each in sources], **options)

    pretend_gpu(monkeypatch, padded)
    assert adv_mask_mt.load(models["ctranslate2"]).translate(["s3 " * 39])[0].startswith("t1 t1")
