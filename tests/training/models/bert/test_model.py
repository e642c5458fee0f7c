import copy
import json
import shutil
import sys

import pytest
import torch

from adv_mask_mt.errors import InputError
from adv_mask_mt.training.batches import reversed_direction
from adv_mask_mt.training.models.adapter import adapt
from adv_mask_mt.training.models.bert.model import FusedAttention
from tests.support import toy
from tests.training.models.bert.helpers import PIECES, POSITIONS, WIDTH, build, passes_of, write_bert

pytestmark = pytest.mark.system

STRATEGIES = ["reinforce", "actor_critic", "token", "word", "span"]
PRE_NORM = {"encoder_normalize_before": True, "decoder_normalize_before": True}


def logits(model, sample):
    return model.eval()(**sample["net_input"])[0]


def force(monkeypatch, share):
    monkeypatch.setattr(FusedAttention, "bert_share", lambda _: share)


@pytest.mark.parametrize("options", [{}, PRE_NORM])
def test_with_no_share_for_bert_it_is_the_plain_model_whose_weights_it_loaded(bert, monkeypatch, options):
    plain, fused, sample = toy.build(options)[1], build(bert, options)[1], toy.batch()
    for parameter in plain.parameters():
        parameter.data += torch.randn_like(parameter) / 10
    fused.load_state_dict(plain.state_dict())
    assert (logits(fused, sample) - logits(plain, sample)).abs().max() > 0.1
    force(monkeypatch, 0.0)
    assert torch.equal(logits(fused, sample), logits(plain, sample))


@pytest.mark.parametrize(("encoder_layers", "decoder_layers", "width"), [(1, 1, 16), (2, 3, 8)])
def test_each_layer_gains_one_attention_and_berts_weights_are_not_the_models(
    bert, encoder_layers, decoder_layers, width
):
    sizes = {"encoder_layers": encoder_layers, "decoder_layers": decoder_layers, "encoder_embed_dim": width}
    states = [model.state_dict() for model in (toy.build(sizes)[1], build(bert, sizes)[1])]
    plain, fused = (sum(map(torch.numel, state.values())) for state in states)
    attention = 2 * width * (width + 1) + 2 * width * (WIDTH + 1)
    assert fused - plain == (encoder_layers + decoder_layers) * attention + WIDTH  # and the probe


@pytest.mark.parametrize("rate", [0.0, 0.2, 0.5])
def test_drop_net_uses_each_attention_alone_at_its_rate_and_only_in_training(bert, rate):
    attention = build(bert, {"bert_drop_net": rate})[1].decoder.layers[0].encoder_attn
    draws = [attention.bert_share() for _ in range(2000)]
    assert [draws.count(share) / 2000 for share in (0, 0.5, 1)] == pytest.approx([rate, 1 - 2 * rate, rate], abs=0.04)
    assert attention.eval().bert_share() == 0.5


@pytest.mark.parametrize("left", [True, False])
def test_padding_changes_nothing(bert, left):
    model, rows = build(bert)[1], [("s1 s2 s3 s4 s5 s6", "t1 t2"), ("s7", "t3 t4")]
    together, alone = (logits(model, toy.batch(each, left_pad_source=left)) for each in (rows, rows[1:]))
    torch.testing.assert_close(together[1:], alone)


def test_stepwise_decoding_equals_the_full_pass_after_a_reorder_too(bert):
    model, inputs = build(bert)[1].eval(), toy.batch()["net_input"]
    passes, tokens, state = passes_of(model), torch.randint(4, 40, (12, 6)), {}
    encoded = model.encoder(inputs["src_tokens"])
    full = model.decoder(tokens, encoded)[0]
    projections = []
    model.decoder.layers[0].encoder_attn.bert_attn.k_proj.register_forward_hook(lambda *_: projections.append(1))
    for step in range(6):  # no step is given a later token
        if step == 3:
            order = torch.tensor([11, 0, 0, 5])
            model.decoder.reorder_incremental_state_scripting(state, order)
            encoded, tokens, full = model.encoder.reorder_encoder_out(encoded, order), tokens[order], full[order]
        torch.testing.assert_close(model.decoder(tokens[:, : step + 1], encoded, state)[0][:, 0], full[:, step])
    assert (len(passes), len(projections)) == (12, 1)
    torch.testing.assert_close(model.decoder(tokens, encoded)[0], full)


@pytest.mark.parametrize("mode", ["read", "skip"])
@pytest.mark.parametrize("two_views", [False, True])
def test_what_a_mask_hides_changes_nothing_in_the_masked_view(bert, mode, two_views):
    model = adapt(build(bert, {"bert_on_masks": mode})[1].eval())
    outputs = []
    for source in ("s1 s2 s3", "s1 s17 s3"):
        inputs = toy.batch([(source, "t1 t2")])["net_input"]
        views = [inputs["src_tokens"].index_fill(1, torch.tensor(1), 0), inputs["src_tokens"]][: 1 + two_views]
        encoded = model.encode(views, inputs)
        decoded = model.decode([inputs["prev_output_tokens"]] * len(views), encoded)[:, 0]
        outputs.append(torch.cat([model.states(encoded), decoded], dim=1))
    assert torch.equal(outputs[0][0], outputs[1][0])
    if two_views:  # the clean view is the one of translation, with BERT
        torch.testing.assert_close(
            model.model.decoder.output_projection(decoded[1]), logits(model.model, {"net_input": inputs})[0]
        )
        assert not torch.allclose(outputs[0][1], outputs[1][1])


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("flags", [{}, {"consistency_weight": 1}, {"pretrain_updates": 1}])
def test_in_every_pass_of_a_step_bert_reads_only_what_the_encoder_reads(bert, monkeypatch, strategy, flags):
    task, model, criterion = build(bert, mask_strategy=strategy, mask_rate=0.3, **flags)
    reader, passes = model.encoder.reader, []
    monkeypatch.setattr(
        reader.bert, "run", lambda rows, _: [torch.tensor(row)[:, None].expand(-1, WIDTH) for row in rows]
    )
    model.encoder.register_forward_hook(lambda _, inputs, output: passes.append((inputs[0], output["bert"])))
    criterion(model, toy.batch())
    assert any((tokens == 0).any() for tokens, _ in passes)
    for tokens, seen in passes:
        for row, states, padding in zip(tokens, seen.states[..., 0].t(), seen.padding, strict=True):
            read = "".join(PIECES[int(index)].removeprefix("##") for index in states[~padding])
            given = "".join(task.source_dictionary[index] for index in row if index not in (1, 2))
            assert read == f"[CLS]{given.replace('<s>', '[MASK]')}[SEP]"


def test_skipping_masked_sentences_leaves_bert_nothing_to_compute_after_the_first_epoch(bert, tmp_path):
    options = {"bert_on_masks": "skip", "bert_cache": str(tmp_path)}
    _, model, criterion = build(bert, options, mask_strategy="actor_critic", consistency_weight=1)
    criterion(model, toy.batch())
    passes = passes_of(model)
    criterion(model, toy.batch())
    assert not passes


@pytest.mark.parametrize("share", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("mode", ["read", "skip"])
@pytest.mark.parametrize("precision", ["half", "autocast"])
def test_every_parameter_has_a_gradient_whatever_drop_net_draws(bert, device, monkeypatch, share, mode, precision):
    """Several workers wait for one."""
    force(monkeypatch, share)
    flags = {"mask_strategy": "token", "consistency_weight": 1, "mlm_weight": 0}
    _, model, criterion = build(bert, {"bert_on_masks": mode} | PRE_NORM, **flags)
    for module in (model, criterion):
        module.to(device, torch.float16 if precision == "half" else None)
    sample = toy.batch()
    sample["net_input"] = {name: values.to(device) for name, values in sample["net_input"].items()}
    with torch.autocast(device, enabled=precision == "autocast"):
        loss, *_ = criterion(model, sample | {"target": sample["target"].to(device)})
    loss.backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    assert model.encoder.layers[0].self_attn.bert_attn.v_proj.weight.grad.any() == (0 < share < 1)
    assert model.decoder.layers[0].encoder_attn.bert_attn.v_proj.weight.grad.any() == (share > 0)


def test_it_learns_from_bert_alone_and_bert_stays_as_it_was(bert, monkeypatch, tmp_path):
    force(monkeypatch, 1.0)
    _, model, criterion = build(bert, {"bert_cache": str(tmp_path)}, mask_strategy="none")
    frozen = model.encoder.reader.bert
    before, optimizer = frozen.digest(), torch.optim.Adam(model.parameters(), 0.02)
    sample = toy.batch([(f"s{word}", f"t{word}") for word in range(toy.WORDS)])
    for _ in range(60):
        optimizer.zero_grad()
        criterion(model.train(), sample)[0].backward()
        optimizer.step()
    assert frozen.digest() == before and not frozen.model.training
    assert torch.equal(logits(model, sample).argmax(dim=-1), sample["target"])
    assert copy.deepcopy(model.encoder.reader).bert is frozen


def test_a_hit_and_a_miss_give_the_same_bits_in_any_batch_and_precision(bert, tmp_path):
    model, tokens = build(bert, {"save_dir": str(tmp_path)})[1], toy.batch()["net_input"]["src_tokens"]
    missed = model.eval().encoder(tokens)["bert"].states
    assert not any(tmp_path.iterdir())  # translating keeps nothing
    with torch.autocast("cpu"):
        model.train().encoder(tokens[5:])
    passes = passes_of(model)
    assert torch.equal(model.eval().encoder(tokens)["bert"].states, missed) and len(passes) == 5
    assert torch.equal(model.encoder(tokens)["bert"].states, missed) and len(passes) == 5


def test_another_bert_shares_no_states_and_cannot_take_the_place_of_the_first(bert, tmp_path):
    folders, tokens = (bert, write_bert(tmp_path / "other", seed=1)), toy.batch()["net_input"]["src_tokens"]
    first, other = (build(folder, {"bert_cache": str(tmp_path)})[1] for folder in folders)
    assert not torch.allclose(first.encoder(tokens)["bert"].states, other.encoder(tokens)["bert"].states)
    with pytest.raises(InputError, match=r"--bert .*other "):
        other.load_state_dict(first.state_dict())


def test_empty_overlong_and_reversed_sources_are_read(bert):
    task, model, _ = build(bert)
    sample = toy.batch([("s1 " * POSITIONS, "t1"), ("", "t2 t3")])
    for each, lengths in ((sample, [POSITIONS - 2, 2]), (reversed_direction(sample, task.source_dictionary), [4, 6])):
        assert (~model.encoder(each["net_input"]["src_tokens"])["bert"].padding).sum(dim=1).tolist() == lengths


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bert": None}, "--bert "),
        ({"bert": "./absent"}, "--bert ./absent"),
        ({"bert_drop_net": 0.6}, "--bert-drop-net"),
        ({"bert_cache_gb": float("nan")}, "--bert-cache-gb"),
        ({"bert_cache": __file__}, "--bert-cache .*test_model.py"),
        ({"bert_on_masks": "skip", "mask_strategy": "token"}, "--bert-on-masks"),
        ({"checkpoint_activations": True}, "--checkpoint-activations"),
    ],
)
def test_wrong_flags_are_refused(bert, options, message):
    with pytest.raises(InputError, match=message):
        build(bert, options)


@pytest.mark.parametrize(
    ("settings", "removed", "message"),
    [
        ({}, "model.safetensors", "--bert"),
        ({}, "tokenizer.json", "--bert .*tokeniser"),
        ({"num_hidden_layers": 2}, "", "--bert .* 16 "),
        ({"is_encoder_decoder": True}, "", "--bert .*encoder-decoder"),
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "", "--bert"),
    ],
)
def test_a_folder_that_is_no_whole_encoder_is_refused_and_its_code_is_not_run(
    bert, tmp_path, settings, removed, message
):
    folder = shutil.copytree(bert, tmp_path / "bert", ignore=shutil.ignore_patterns(removed))
    (folder / "config.json").write_text(json.dumps(json.loads((bert / "config.json").read_text()) | settings))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match=message):
        build(folder)
    assert not (tmp_path / "ran").exists()


def test_without_transformers_the_message_names_the_extra(bert, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"pip install '\.\[bert\]'"):
        build(bert)
