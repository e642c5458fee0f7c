"""Both engines, on an untrained model. It never ends a sentence by itself, so it shows each limit."""

import ctypes
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch
from fairseq.models import ARCH_CONFIG_REGISTRY
from fairseq.tasks.translation_lev import TranslationLevenshteinConfig, TranslationLevenshteinTask
from omegaconf import OmegaConf

import adv_mask_mt
from adv_mask_mt.convert.export import export
from adv_mask_mt.convert.fairseq_engine import FairseqEngine
from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.convert.restoring import Restored, restore
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.translate.ctranslate2_engine import CTranslate2Engine
from tests.support import toy
from tests.support.commands import Training

ctranslate2 = pytest.importorskip("ctranslate2")
pytestmark = pytest.mark.system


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
    export(training.folder, training.folder / "export")
    shutil.rmtree(training.folder / "export" / "ctranslate2")
    return {"run": training.folder, "fairseq": training.folder / "export", "ctranslate2": training.folder / "fast"}


def device_of(engine):
    return engine.translator.device if isinstance(engine, CTranslate2Engine) else engine.device.type


@pytest.mark.parametrize("engine", ["run", "fairseq", "ctranslate2"])
def test_a_line_is_capped_by_its_own_length_and_holds_no_padding(models, device, engine):
    if (device, engine) == ("cuda", "ctranslate2"):
        try:
            ctypes.CDLL("libcublas.so.12")
        except OSError:
            pytest.skip("CTranslate2 needs cuBLAS 12, and would take the CPU")
    translator = adv_mask_mt.load(models[engine], beam=2, cpu=device == "cpu")
    assert device_of(translator.engine) == device
    (alone,) = translator.translate(["s1 s2"])
    assert alone.split() == ["t1"] * 44
    assert translator.translate(["s3 " * 39, "s1 s2"])[1] == alone


@pytest.mark.parametrize("engine", ["fairseq", "ctranslate2"])
def test_threads_that_share_a_translator_get_the_lines_of_one_thread(models, engine):
    translator = adv_mask_mt.load(models[engine], beam=1)
    lines = ["s1 " * length for length in (1, 9, 17)] * 3  # each length has another cap
    with ThreadPoolExecutor(3) as pool:
        shared = [line for (line,) in pool.map(translator.translate, ([line] for line in lines))]
    assert shared == translator.translate(lines[:3]) * 3


@pytest.fixture(scope="module")
def ending(toy_data, tmp_path_factory):
    """A model that has learnt to end its sentences, and its CTranslate2 export."""
    flags = "--max-update 105 --lr 0.02 --label-smoothing 0 --dropout 0 --mask-strategy none --save-interval 15"
    run = untrained(toy_data, tmp_path_factory.mktemp("ending"), flags)
    export(run.folder, run.folder / "exact", "ctranslate2")
    return run


@torch.no_grad()
def forward_score(task, model, source, pieces, cap=44, only_writable=False):
    source, target = (task.source_dictionary.encode_line(" ".join(each)).long() for each in (source, pieces))
    logits = model(source[None], torch.tensor([len(source)]), target.roll(1)[None])[0][0]
    if only_writable:  # as in CTranslate2: no <s>, <pad> or <unk>, and no </s> first
        logits[:, [0, 1, 3]] = logits[0, 2] = -torch.inf
    return logits.log_softmax(dim=-1).gather(1, target[:, None])[:cap].mean().item()


@pytest.mark.parametrize(("beam", "penalty"), [(1, 1.0), (1, 0.0), (1, 2.0), (3, -1.0), (3, 0.0), (3, 1.0), (3, 2.0)])
def test_both_engines_score_as_a_forward_pass_whatever_the_length_penalty(ending, beam, penalty):
    task, model, *_ = restored = restore(ModelFolder.open(ending.path("checkpoint_best.pt")))
    decoding = Decoding(beam=beam, length_penalty=penalty)
    sources = [["s1", "s2"], ["s3"], ["s4", "s5", "s6"]]
    fairseq = FairseqEngine([restored], decoding, cpu=True)
    exact = ModelFolder.open(ending.folder / "exact")
    converted = CTranslate2Engine(exact.path / "ctranslate2", exact.export, decoding, cpu=True)
    found = [dict(engine.search(sources, beam)) for engine in (fairseq, converted)]
    for index, source in enumerate(sources):
        for hypotheses, only_writable in ((found[0][index], False), (found[1][index], True)):
            expected = [
                forward_score(task, model, source, pieces, only_writable=only_writable) for pieces, _ in hypotheses
            ]
            assert len(hypotheses) == beam
            assert [score for _, score in hypotheses] == pytest.approx(expected, abs=1e-4)
            ranks = [score * min(44, len(pieces) + 1) ** (1 - penalty) for pieces, score in hypotheses]
            assert ranks == sorted(ranks, reverse=True)
        if beam == 1:  # wider beams keep their finished hypotheses by different rules
            assert found[0][index][0].pieces == found[1][index][0].pieces
            assert found[0][index][0].score == pytest.approx(found[1][index][0].score, abs=0.01)


def test_a_length_penalty_lengthens_translations_alike_in_both_engines(ending):
    lines = [source for source, _ in toy.pairs(30, seed=5)]
    found = {
        (engine, penalty): load_translator(ending.folder, engine=engine, length_penalty=penalty).translate(lines)
        for engine in ("fairseq", "ctranslate2")
        for penalty in (0, 3)
    }
    for engine in ("fairseq", "ctranslate2"):
        assert len(" ".join(found[engine, 0]).split()) < len(" ".join(found[engine, 3]).split())
    assert found["fairseq", 0] == found["ctranslate2", 0]
    # At its last step, CTranslate2 may finish more hypotheses than fairseq, which stops at the beam's size.
    assert sum(map(str.__eq__, found["fairseq", 3], found["ctranslate2", 3])) >= 24


@pytest.mark.parametrize("engine", ["fairseq", "ctranslate2"])
@pytest.mark.parametrize("nbest", [4, 30, 100])  # the dictionary has 44 symbols
def test_the_beam_widens_to_give_distinct_hypotheses(ending, engine, nbest):
    translator = load_translator(ending.folder, engine=engine, beam=2)
    (before,), (found,) = translator.search(["s1 s2 s3"]), translator.search(["s1 s2 s3"], nbest)
    assert min(nbest, 40) <= len(found) == len({text for text, _ in found}) <= nbest
    assert all(-20 < score < 0 and re.fullmatch(r"([st]\d+ ?)+", text) for text, score in found)
    assert translator.search(["s1 s2 s3"]) == [before]


def test_a_capped_hypothesis_is_scored_without_the_end_that_was_forced_on_it(models):
    task, model, *_ = restored = restore(ModelFolder.open(models["run"]))
    ((_, (best,)),) = FairseqEngine([restored], Decoding(beam=1), cpu=True).search([["s1"]])
    assert len(best.pieces) == 44
    assert best.score == pytest.approx(forward_score(task, model, ["s1"], best.pieces), abs=1e-4)


@torch.no_grad()
def test_mask_predict_scores_the_tokens_that_it_fills_in():
    adv_mask_mt.register()
    torch.manual_seed(0)
    symbols = toy.dictionary("s", "t")
    task = TranslationLevenshteinTask(OmegaConf.structured(TranslationLevenshteinConfig()), symbols, symbols)
    args = toy.model_args()
    args.arch = "cmlm_transformer"
    ARCH_CONFIG_REGISTRY[args.arch](args)
    model = task.build_model(args).eval()
    engine = FairseqEngine([Restored(task, model, None, Vocabulary(None, start=("<s>",)))], Decoding(), cpu=True)
    model.decoder.embed_length.weight[:] = 0
    model.decoder.embed_length.weight[6] = torch.eye(16)[0]
    model.encoder.layers[-1].final_layer_norm.bias[0] = 10  # so the predicted length is 6
    model.decoder.output_projection.weight[: symbols.nspecial] = 0
    engine.generator.max_iter = 0  # one pass, which is easy to repeat here
    ((_, (best,)),) = engine.search([["s1", "s2"]])

    source = torch.tensor([[symbols.bos(), symbols.index("s1"), symbols.index("s2"), symbols.eos()]])
    encoded = model.encoder(source, torch.tensor([4]))
    blanks = model.initialize_output_tokens(encoded, source).output_tokens
    log_probs, tokens = model.decoder(normalize=True, prev_output_tokens=blanks, encoder_out=encoded)[0, 1:-1].max(-1)
    assert best.pieces == [symbols[token] for token in tokens] and len(tokens) == 4
    assert best.score == pytest.approx(log_probs.mean().item(), abs=1e-4)


@pytest.mark.parametrize(
    "change",
    [{"engine": 1}, {"languages": ["de"]}, {"decoding": []}, {"max_positions": [1, 1]}, {"suppressed": ["absent"]}],
    ids=str,
)
def test_a_damaged_export_is_refused(models, tmp_path, change):
    path = shutil.copytree(models["ctranslate2"], tmp_path / "copy") / "export.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=str(tmp_path)):
        adv_mask_mt.load(path.parent)


def test_an_option_that_ctranslate2_would_ignore_is_refused(toy_data, tmp_path):
    training = untrained(toy_data, tmp_path, "--cross-self-attention")
    with pytest.raises(InputError, match="--cross-self-attention"):
        export(training.folder, tmp_path / "fast", "ctranslate2")
    assert not (tmp_path / "fast").exists()


def pretend_gpu(monkeypatch, translate_batch):
    """`translate_batch(translator, sources, **options)` stands for the GPU's."""
    stock = ctranslate2.Translator

    def translator(folder, device="cpu", **options):
        real = stock(folder, **options)
        on_gpu = SimpleNamespace(translate_batch=lambda *args, **kwargs: translate_batch(real, *args, **kwargs))
        on_gpu.compute_type = real.compute_type
        return on_gpu if device == "cuda" else real

    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(ctranslate2, "Translator", translator)


def test_without_its_cublas_ctranslate2_warns_and_takes_the_cpu(models, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")

    pretend_gpu(monkeypatch, fail)
    warnings = []
    monkeypatch.setattr("adv_mask_mt.translate.ctranslate2_engine.logger.warning", warnings.append)
    assert adv_mask_mt.load(models["ctranslate2"]).translate(["s1"])[0].startswith("t1 t1")
    assert len(warnings) == 1 and "libcublas.so.12" in warnings[0]


def test_a_gpus_padding_stays_within_the_models_positions(models, monkeypatch):
    def padded(translator, sources, **options):
        longest = max(map(len, sources))
        return translator.translate_batch([each + ["s1"] * (15 - longest % 16) for each in sources], **options)

    pretend_gpu(monkeypatch, padded)
    assert adv_mask_mt.load(models["ctranslate2"]).translate(["s3 " * 39])[0].startswith("t1 t1")
