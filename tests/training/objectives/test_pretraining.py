"""The objectives for monolingual text: MLM, MASS and BERT+LM."""

import pytest
import torch
import torch.nn.functional as F

from adv_mask_mt.masking.masker import MaskSettings, Sentences
from adv_mask_mt.training.objectives import HalfMasker
from tests.support import toy


def sentences(count=12, seed=0):
    return toy.batch([(source, source) for source, _ in toy.pairs(count, seed)], left_pad_source=False)


def test_mass_hides_one_span_of_half_the_tokens_and_favours_the_ends():
    torch.manual_seed(0)
    maskable = (torch.arange(12) < 9).expand(6000, -1)
    mask = HalfMasker(MaskSettings()).choose(Sentences(None, ~maskable, maskable, maskable)).mask
    starts = mask.int().argmax(dim=1)
    assert torch.equal(mask, (torch.arange(12) >= starts[:, None]) & (torch.arange(12) < starts[:, None] + 5))
    assert (starts.bincount() / 6000).tolist() == pytest.approx([0.32, 0.12, 0.12, 0.12, 0.32], abs=0.02)


def test_mass_equals_a_sentence_by_sentence_reckoning():
    _, model, criterion = toy.build(mono_objective="mass", mask_corruption="blank")
    sample, seen = sentences(), []
    with model.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        _, _, log = criterion(model, sample)

    expected, symbols, decoder = 0, criterion.vocabulary.dictionary, model.decoder.eval()
    for source, clean in zip(seen[0], sample["target"], strict=True):
        source, clean = source[clean != symbols.pad()], clean[clean != symbols.pad()]
        span = source == symbols.bos()
        assert torch.equal(source[~span], clean[~span]) and span.sum() == len(clean) // 2
        states = model.encoder(source[None])["encoder_out"][0][~span]
        previous = clean.roll(1)[None]
        x = (decoder.embed_scale * decoder.embed_tokens(previous) + decoder.embed_positions(previous))[0, span, None]
        for layer in decoder.layers:
            x, *_ = layer(x, states, self_attn_mask=decoder.buffered_future_mask(x))
        expected += F.cross_entropy(decoder.output_layer(x[:, 0]), clean[span], reduction="sum").item()
    assert log["mass_loss"].item() == pytest.approx(expected, rel=1e-4)


def test_the_language_model_reads_nothing_from_the_encoder():
    _, model, criterion = toy.build(mono_objective="bert-lm", mask_strategy="span")
    before = criterion(model, sentences())[2]
    for parameter in model.encoder.layers.parameters():
        parameter.data.normal_()
    after = criterion(model, sentences())[2]
    assert after["lm_loss"] == before["lm_loss"] and after["mlm_loss"] != before["mlm_loss"]


@pytest.mark.parametrize(
    ("objective", "kept", "figure"),
    [("mlm", "decoder.", "mlm_loss"), ("bert-lm", "encoder_attn", "lm_loss"), ("mass", "nothing", "mass_loss")],
)
def test_an_objective_learns_and_weight_decay_spares_what_it_does_not_train(objective, kept, figure):
    _, model, criterion = toy.build(mono_objective=objective, mask_strategy="token")
    first = {name: parameter.clone() for name, parameter in model.named_parameters()}
    optimizer = torch.optim.AdamW([*model.parameters(), *criterion.parameters()], 0.02, weight_decay=0.1)
    sample, losses = toy.batch([("s1 s2 s3 s4 s5 s6 s7",) * 2] * 8, left_pad_source=False), []
    for _ in range(30):
        optimizer.zero_grad()
        loss, _, log = criterion(model, sample)
        loss.backward()
        optimizer.step()
        losses.append(log[figure].item())
    assert losses[-1] < 0.6 * losses[0]
    unmoved = {name for name, parameter in model.named_parameters() if torch.equal(parameter, first[name])}
    assert unmoved == {name for name in first if kept in name}


def test_either_learner_learns_from_mlm_alone(learner):
    _, model, criterion = toy.build(mono_objective="mlm", mask_strategy=learner, policy_entropy_weight=0.0)
    first = [parameter.clone() for parameter in criterion.learner.policy.parameters()]
    for _ in range(3):
        criterion(model, sentences())
        criterion.learner.step()
    assert not all(map(torch.equal, first, criterion.learner.policy.parameters()))
