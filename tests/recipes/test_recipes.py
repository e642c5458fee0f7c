import io

import pytest

from adv_mask_mt.cli.main import main
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import Decoding, load_recipe, shipped
from adv_mask_mt.runs.command import Hardware, share_batch
from adv_mask_mt.training import config
from tests.recipes.helpers import expanded

BASELINES = ["convs2s", "mask-predict"]


@pytest.mark.parametrize("name", [name for name, path in shipped().items() if path.parent.name != "parts"])
def test_every_shipped_recipe_is_accepted(name):
    args = expanded(name)
    if name not in BASELINES:
        config.check(args)
        assert args.criterion == "adversarial_mask"
    assert not args.fp16
    kept = max(args.keep_last_epochs, args.keep_interval_updates, int(not args.no_last_checkpoints))
    assert kept >= load_recipe(name).decoding.average_last


@pytest.mark.parametrize("corpus", ["iwslt14", "wmt14"])
def test_the_papers_recipes_hold_the_papers_settings(corpus):
    masked, plain = expanded(corpus, gpu=True), expanded(f"{corpus}-plain", gpu=True)
    for args in (masked, plain):
        assert (args.encoder_layers, args.decoder_layers, args.encoder_embed_dim) == (6, 6, 512)
        assert (args.encoder_attention_heads, args.lr, args.batch_size, args.fp16) == (8, [5e-4], 128, True)
    assert (masked.mask_strategy, plain.mask_strategy) == ("reinforce", "none")
    assert masked.max_update - masked.pretrain_updates == plain.max_update < masked.max_update


@pytest.mark.parametrize(
    ("corpus", "base", "dropout"),
    [("iwslt14", "iwslt14-plain", 0.3), ("wmt14", "wmt14-plain", 0.1), ("multi30k", "multi30k-cpu", 0.1)],
)
def test_each_form_of_recommended_has_its_masks_on_the_model_and_budget_of_its_base(corpus, base, dropout):
    plain, recommended = vars(expanded("plain")), vars(expanded("recommended"))
    changes = {name: value for name, value in recommended.items() if value != plain[name]}
    assert vars(expanded(f"{corpus}-recommended")) == vars(expanded(base)) | changes | {"dropout": dropout}


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        ("plain", "random-token", {"mask_strategy"}),
        ("random-token", "random-word", {"mask_strategy"}),
        ("random-token", "random-span", {"mask_strategy"}),
        ("random-token", "random-rare", {"mask_strategy"}),
        ("random-token", "paper", {"mask_strategy"}),
        ("random-word", "actor-critic", {"mask_strategy"}),
        ("paper", "paper-pretrain", {"pretrain_updates", "total_num_update"}),
        ("plain", "r-drop", {"consistency_weight"}),
        ("simcut", "bi-simcut", {"bidirectional_updates"}),
        ("simcut", "two-view", {"mask_strategy"}),
    ],
)
def test_neighbouring_recipes_differ_in_one_thing(first, second, difference):
    one, other = vars(expanded(first)), vars(expanded(second))
    assert {name for name in one if one[name] != other[name]} == difference


def test_fairseqs_own_tasks_do_without_bf16_unless_it_is_demanded():
    assert expanded("plain", ["--cpu-bf16", "auto"]).cpu_bf16 == "auto"
    assert vars(expanded("convs2s", ["--cpu-bf16", "auto"])) == vars(expanded("convs2s"))
    with pytest.raises(InputError, match="--cpu-bf16"):
        expanded("convs2s", ["--cpu-bf16", "always"])


def test_the_users_flags_win_and_the_schedule_follows_them():
    args = expanded("demo", ["--lr=0.5", "--max-update", "70", "--pretrain-updates", "20", "--stop-min-lr", "-1"])
    assert (args.lr, args.max_update, int(args.total_num_update), args.stop_min_lr) == ([0.5], 70, 50, -1)


@pytest.mark.parametrize("workers", [1, 2, 3, 4, 7, 8, 16])
@pytest.mark.parametrize(("name", "size", "accumulated"), [("batch-size", 128, 1), ("max-tokens", 4096, 8)])
def test_the_effective_batch_is_the_same_on_any_number_of_workers(workers, name, size, accumulated):
    flags = share_batch({name: [str(size)], "update-freq": [str(accumulated)]}, workers)
    each, steps = int(flags[name][0]), int(flags["update-freq"][0])
    assert each <= size
    assert abs(each * steps * workers - size * accumulated) <= steps * workers / 2


def test_a_batch_size_that_the_user_types_is_not_divided():
    assert expanded("iwslt14", workers=4).batch_size == 32
    assert expanded("iwslt14", ["--batch-size", "64"], workers=4).batch_size == 64
    assert expanded("iwslt14", ["--max-tokens", "4000"], workers=4).batch_size == 32


def test_validation_keeps_room_for_a_long_sentence():
    args = expanded("multi30k-cpu", workers=8)
    assert (args.max_tokens, int(args.max_tokens_valid)) == (256, 2048)


def test_workers_are_counted_as_fairseq_counts_them(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 4)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert Hardware.detect({}, {}) == Hardware(True, 4)
    assert Hardware.detect({}, {"cpu": []}) == Hardware(False, 1)
    assert Hardware.detect({}, {"distributed-world-size": ["2"]}) == Hardware(True, 2)
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "16")
    assert Hardware.detect({}, {}) == Hardware(True, 16)


def test_a_file_can_extend_a_recipe_and_undo_its_flags(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("extends: demo\ntrain: {mask_rate: 0.2, share-all-embeddings: false}\ntranslate: {beam: 2}")
    recipe = load_recipe(str(path))
    assert (recipe.flags["mask-rate"], recipe.flags["optimizer"]) == (["0.2"], ["adam"])
    assert "share-all-embeddings" not in recipe.flags
    assert recipe.decoding == Decoding(beam=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trian: {lr: 1}", r"`trian`.* train\?"),
        ("translate: {baem: 1}", "`baem`"),
        ("translate: {beam: wide}", "`beam`"),
        ("train: [lr]", "`train`"),
        ("train: {adam-betas: [0.9, 0.98]}", "`adam-betas`"),
        ("train: {lr: 1", "line 1"),
        ("extends: mine.yaml", "mine.yaml"),
        ("extends: [demo, recomended]", "recomended .* recommended"),
        ("stages: {../up: {}}", "stages.*/up"),
        ("stages: {first: {trian: {}}}", "`stages.first`.*`trian`"),
        ("", "mine.yaml"),
    ],
)
def test_a_bad_recipe_is_refused(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(str(tmp_path / "mine.yaml"))


def test_a_model_a_method_and_a_budget_combine_and_the_later_one_wins(tmp_path):
    (tmp_path / "long.yaml").write_text("train: {max-update: 9000, clip-norm: false}")
    (tmp_path / "mine.yaml").write_text("extends: [two-layer-model, masked-views, short-budget, long.yaml]")
    args = expanded(str(tmp_path / "mine.yaml"))
    assert (args.encoder_layers, args.consistency_weight, args.max_tokens) == (2, 1, 1536)
    assert (args.max_update, args.clip_norm) == (9000, 0)


def test_the_command_lists_every_recipe_and_shows_one_as_a_file_that_means_the_same(tmp_path, capsys):
    assert main(["recipes"]) == 0
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    assert sorted(listed) == sorted(["auto", *shipped()]) and listed.index("recommended") < listed.index("actor-critic")
    path = tmp_path / "mine.yaml"
    path.write_text("extends: wmt14\nstages: {first: {data: ., train: {lr: 1e-3, share-all-embeddings: false}}}")
    before = load_recipe(str(path))
    assert main(["recipes", str(path)]) == 0
    path.write_text(capsys.readouterr().out)
    assert "extends" not in path.read_text() and load_recipe(str(path)) == before


def test_a_recipe_is_shown_in_utf8_in_any_locale(tmp_path, monkeypatch):
    (tmp_path / "mine.yaml").write_text("description: für mich", encoding="utf-8")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    assert main(["recipes", str(tmp_path / "mine.yaml")]) == 0
    assert written.getvalue().startswith("description: für mich\n".encode())


@pytest.mark.parametrize(
    ("own", "fp16", "amp"), [([], True, False), (["--no-fp16"], False, False), (["--amp"], False, True)]
)
def test_a_typed_precision_replaces_the_recipes(own, fp16, amp):
    args = expanded("iwslt14", own, gpu=True)
    assert (args.fp16, args.amp) == (fp16, amp)


@pytest.mark.parametrize("own", [["--bf16"], ["--amp", "--fp16"]])
def test_a_precision_that_fairseq_cannot_train_in_is_refused(own):
    with pytest.raises(InputError, match=own[0]):
        expanded("iwslt14", own, gpu=True)
