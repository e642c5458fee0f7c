"""Fitting a recipe to the clock, with a stopwatch that reports a known pace."""

import time
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import Recipe, load_recipe, present
from adv_mask_mt.recipes.flags import value_of
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.plan import Request, make_plan
from adv_mask_mt.runs.planning import auto
from adv_mask_mt.runs.planning.budget import CANDIDATES, SCORING, Deadline, fit
from adv_mask_mt.runs.planning.census import Amount, Census, take_census
from adv_mask_mt.runs.planning.timing import Pace
from adv_mask_mt.runs.stages import Stage
from tests.support.runs import stages_of

CPU, GPU = Hardware(False, 1), Hardware(True, 1)
PACE = Pace(start_up=10, update=0.1, validation=2, tokens=1000)


@dataclass(frozen=True)
class Fitted(Recipe):
    seconds: dict | None = None


def census(pairs, monolingual=0, tokenizer=True, distances=(0, 0), source_text=0):
    vocabulary = 2000 if pairs < 20_000 else 16_000
    mono = Amount(source_text, 20 * source_text), Amount(monolingual, 20 * monolingual)
    return Census(("de", "en"), Amount(pairs, 20 * pairs), mono, distances, vocabulary, True, tokenizer)


def fitted(recipe, text, seconds, spent=0, own=None, hardware=CPU, **options):
    stopwatch = SimpleNamespace(pace=lambda *_: PACE, own=own or {}, hardware=hardware)
    recipe, seconds = fit(recipe, text, stopwatch, Deadline(time.monotonic() - spent, seconds), **options)
    return Fitted(**vars(recipe), seconds=seconds)


def values(recipe, stage=""):
    return {name: value_of(words) for name, words in present(recipe.flags | recipe.steps[stage].changes).items()}


def test_the_census_counts_lines_and_subwords(mono_data):
    forwards, backwards = (
        take_census(DataBin(mono_data), flags) for flags in ({}, {"source-lang": ["en"], "target-lang": ["de"]})
    )
    sizes = {path.stem: path.stat().st_size // 2 for path in mono_data.glob("*.bin")}
    assert forwards.pairs == backwards.pairs == (60, (sizes["train.de-en.de"] + sizes["train.de-en.en"]) // 2)
    assert forwards.monolingual == backwards.monolingual[::-1]
    assert forwards.distances == backwards.distances[::-1]
    assert [each.tokens for each in forwards.monolingual] == [sizes["mono.de"], sizes["mono.en"]]


@pytest.mark.parametrize("name", ["fast", "paper-pretrain", "mass", "back-translation"])
@pytest.mark.parametrize("seconds", [600, 86_400])
def test_the_stages_fill_the_time_that_is_left_and_keep_their_proportions(name, seconds):
    before = load_recipe(name)
    after = fitted(before, census(5000, 10**6), seconds, spent=60)
    assert sum(after.seconds.values()) == pytest.approx(seconds - 60, rel=0.05)
    factor = values(after)["max-update"] / values(before)["max-update"]
    for stage, step in before.steps.items():
        if not step.back_translates:
            old, new = values(before, stage), values(after, stage)
            for flag in {"max-update", "pretrain-updates", "bidirectional-updates"} & old.keys():
                assert new[flag] == pytest.approx(factor * old[flag], abs=2)
            assert new["save-interval-updates"] * PACE.update <= 601  # a crash costs ten minutes at most


def test_long_stages_with_a_time_to_fill_are_held_to_the_clock():
    recipe = fitted(load_recipe("mass"), census(5000, 10**6), 3600)
    for stage, seconds in recipe.seconds.items():
        flags = values(recipe, stage)
        besides = PACE.start_up + (0 if stage else CANDIDATES * SCORING * PACE.validation)
        assert flags["update-seconds"] * flags["max-update"] == pytest.approx(seconds - besides, rel=0.005)
    fast, text = load_recipe("fast"), census(5000)
    assert values(fitted(fast, text, 100))["update-seconds"] == 0
    others = {"own": {"max-update": ["9000"]}}, {"stretch": False}, {"own": {"task": ["translation"]}}
    assert not any("update-seconds" in values(fitted(fast, text, 3600, **options)) for options in others)


def test_back_translation_takes_all_the_text_or_its_share_of_the_time():
    little, much = (fitted(load_recipe("back-translation"), census(5000, lines), 3600) for lines in (900, 10**8))
    assert values(little, "synthetic")["lines"] == 900
    assert much.seconds["synthetic"] == pytest.approx(0.15 * 3600 + PACE.start_up, abs=1)
    assert much.seconds["synthetic"] < values(much, "synthetic")["seconds"] < 0.21 * 3600
    shared = fitted(load_recipe("back-translation"), census(5000, 10**8), 3600, hardware=Hardware(False, 4))
    assert values(shared, "synthetic")["lines"] == pytest.approx(values(much, "synthetic")["lines"] / 4, abs=1)


def test_lengths_that_the_clock_does_not_set():
    fast, text = load_recipe("fast"), census(5000)
    assert values(fitted(fast, text, 3600, stretch=False))["max-update"] == 2000
    assert values(fitted(fast, text, 3600, own={"max-update": ["40"]}))["max-update"] == 40
    assert values(fitted(fast, text, 40, spent=50))["max-update"] == 100
    with pytest.raises(InputError, match=r"--max-update.*endless"):
        fitted(Recipe("endless"), text, 3600)


@pytest.mark.parametrize("hardware", [CPU, GPU])
def test_auto_grows_with_the_data_and_the_time_and_regularises_what_it_repeats(hardware):
    def design(pairs, hours):
        return values(auto.design(census(pairs), hardware, 4, hours))

    by_data = [design(pairs, 24) for pairs in (500, 10_000, 200_000, 5_000_000)]
    by_time = [design(200_000, hours) for hours in (0.001, 0.1, 2, 24)]
    for plans in (by_data, by_time):
        widths = [each["encoder-embed-dim"] for each in plans]
        assert widths == sorted(widths) and widths[0] == 128 < widths[-1]
    dropouts = [each["dropout"] for each in by_data]
    assert dropouts == sorted(dropouts, reverse=True) and by_time[0]["mask-strategy"] == "none"
    assert "subword-dropout" in by_data[0]
    assert "subword-dropout" not in values(auto.design(census(500, tokenizer=False), hardware, 4, 24))


def machine(operations, overhead, tried):
    """A timer for a machine that does so many operations a second, and loses `overhead` seconds in each update."""

    def timer(recipe):
        flags = values(recipe)
        size = next(
            each
            for each in auto.SIZES
            if each.feed_forward == flags["encoder-ffn-embed-dim"] and each.width == flags["encoder-embed-dim"]
        )
        tried.append(size)
        return (
            overhead + auto.views(recipe.flags) * auto.batch_tokens(recipe.flags) * size.operations(10_000) / operations
        )

    return timer


@pytest.mark.parametrize(
    ("pairs", "hours", "workers", "operations", "shape"),
    [
        (160_000, 1, 1, 1e14, (6, 512, 1024)),  # IWSLT14 and the paper's model
        (4_500_000, 24, 8, 8e14, (6, 512, 2048)),  # WMT14 and Transformer-base
        (160_000, 1, 1, 3e12, (4, 256, 1024)),
    ],
)
def test_the_model_follows_the_timed_speed_of_the_gpus(pairs, hours, workers, operations, shape):
    tried = []
    timer = machine(operations, 0.008, tried)
    recipe = auto.design(census(pairs), Hardware(True, workers), 4, hours, timer)
    assert len(tried) == len(set(tried)) <= 2
    flags = values(recipe)
    assert (flags["encoder-layers"], flags["encoder-embed-dim"], flags["encoder-ffn-embed-dim"]) == shape
    assert auto.batch_tokens(recipe.flags) >= 4096 * workers
    assert flags["max-update"] * timer(recipe) == pytest.approx(3600 * hours, rel=0.25)  # `fit` refines it


def test_a_cpu_gets_the_model_and_the_regularisation_of_its_timed_speed_whatever_its_cores_suggest():
    def planned(cores, operations):
        flags = values(auto.design(census(60_000), CPU, cores, 1, machine(operations, 0, [])))
        return flags["encoder-embed-dim"], flags["dropout"]

    slow, fast = planned(2, 3e10), planned(2, 3e12)
    assert slow[0] < fast[0] and slow[1] < fast[1]
    assert (planned(64, 3e10), planned(64, 3e12)) == (slow, fast)


@pytest.mark.parametrize(
    ("text", "passes", "width"),
    [
        (census(10_000), 20, 128),
        (census(10_000), 30, 192),
        (census(2000), 30, 128),
        (census(10_000, 100_000), 30, 128),
    ],
)
def test_a_larger_model_takes_the_time_that_the_smallest_would_spend_on_many_passes(text, passes, width):
    timer = machine(1e11, 0.02, [])
    smallest = auto.design(text, CPU, 2, 0.01, timer)
    updates = passes * text.pairs.tokens / (auto.BATCH_FILL * auto.batch_tokens(smallest.flags))
    seconds = updates * timer(smallest)
    recipe = auto.design(text, CPU, 2, seconds / 3600, timer)
    assert values(recipe)["encoder-embed-dim"] == width
    assert auto.batch_tokens(recipe.flags) == auto.batch_tokens(smallest.flags)
    assert values(recipe)["max-update"] * timer(recipe) == pytest.approx(seconds, rel=0.01)


@pytest.mark.parametrize(
    ("pairs", "passes", "dropout"),
    [(10_000, 8, None), (10_000, 12, ["0.05"]), (10_000, 60, ["0.1"]), (10**5, 30, None)],
)
def test_a_small_corpus_has_its_subwords_sampled_sooner(pairs, passes, dropout):
    assert auto.last_stage(1000, passes, census(pairs), back_translates=False).get("subword-dropout") == dropout


def test_auto_back_translates_only_with_enough_text_and_time():
    def stages(monolingual, hours):
        return list(auto.design(census(5000, monolingual), CPU, 2, hours).stages)

    assert stages(100_000, 1) == stages(100_000, None) == ["reverse", "synthetic"]
    assert not auto.design(census(5000, 10_000, distances=(0, 1)), CPU, 2, 1).stages and stages(10_000, 1)
    assert stages(100, 1) == stages(100_000, 0.1) == []


def test_with_source_text_and_more_time_the_reverse_model_learns_from_synthetic_pairs_too(mono_data, tmp_path):
    text, far = (census(5000, 100_000, source_text=20_000, distances=(bits, 0)) for bits in (0, 2))
    for one_round in (auto.design(text, CPU, 2, 0.5), auto.design(far, CPU, 2, 1)):
        assert list(one_round.stages) == ["reverse", "synthetic"]
    recipe = auto.with_rates(fitted(auto.design(text, CPU, 2, 1), text, 3600))
    forward, to_english, reverse, to_german, last = stages_of(mono_data, recipe, Run(tmp_path), {}, CPU)
    assert [stage.args.source_lang for stage in (forward, reverse, last)] == [None, "en", None]
    assert forward.args.bidirectional_updates == forward.args.max_update and not forward.args.synthetic_data
    rounds = (forward, to_english, reverse, 20_000, 1), (reverse, to_german, last, 100_000, 2)
    for model, pairs, trained, lines, ratio in rounds:
        assert pairs.command[2] == trained.args.finetune_from_model == str(model.run.last_checkpoint)
        assert pairs.command[-2:] == ["--lines", str(lines)] and trained.args.synthetic_data == str(pairs.folder)
        assert (trained.args.synthetic_ratio, trained.args.bidirectional_updates) == (ratio, 0)
    assert forward.args.subword_dropout == reverse.args.subword_dropout == last.args.subword_dropout == 0.1


def test_synthetic_pairs_however_many_leave_a_run_its_sampled_subwords():
    plans = [values(auto.design(census(5000, lines), CPU, 2, 0.5)) for lines in (0, 12_000, 400_000)]
    assert ["synthetic-ratio" in each for each in plans] == [False, True, True]
    assert {each["subword-dropout"] for each in plans} == {0.1}


def test_masks_come_after_sampled_subwords_and_both_directions():
    early, late = (auto.last_stage(1000, passes, census(5000), back_translates=False) for passes in (300, 900))
    assert early.keys() >= {"subword-dropout", "bidirectional-updates"}
    assert (early["mask-strategy"], late["mask-strategy"]) == (["none"], ["token"])
    assert (auto.views(early), auto.views(late), late["max-update"]) == (1, 2, ["500"])


def test_auto_regularises_less_when_more_of_its_synthetic_pairs_are_new():
    little, much = (values(auto.design(census(5000, lines), CPU, 2, 1)) for lines in (40_000, 400_000))
    assert little["synthetic-ratio"] == much["synthetic-ratio"] and little["dropout"] > much["dropout"]


def test_fairseq_takes_every_size_that_auto_can_choose(mono_data, tmp_path):
    widths = set()
    for pairs in (500, 10_000, 50_000, 200_000, 2_000_000, 5_000_000):
        recipe = auto.with_rates(fitted(auto.design(census(pairs, pairs), GPU, 1, 24), census(pairs, pairs), 999))
        for stage in stages_of(mono_data, recipe, Run(tmp_path), {}, GPU):
            if isinstance(stage, Stage):
                assert stage.args.fp16 and stage.args.decoder_embed_dim % stage.args.decoder_attention_heads == 0
                widths.add((stage.args.decoder_embed_dim, stage.args.decoder_ffn_embed_dim))
    assert widths >= {(size.width, size.feed_forward) for size in auto.SIZES[1:]}


@pytest.mark.parametrize("name", ["multi30k-cpu", "iwslt14", "wmt14"])
def test_a_fitted_recipe_keeps_its_average_and_takes_it_from_the_end_of_the_run(name):
    count, recipe = load_recipe(name).decoding.average_last, fitted(load_recipe(name), census(5000), 600)
    flags = values(recipe)
    assert recipe.decoding.average_last == count <= flags["keep-interval-updates"] and not recipe.chooses
    assert (count - 1) * flags["save-interval-updates"] <= 0.34 * flags["max-update"]


@pytest.mark.parametrize("name", ["fast", "plain", "paper-mono", "mass", "back-translation", "fine-tune"])
def test_a_recipe_that_names_no_average_leaves_the_choice_open(name):
    assert fitted(load_recipe(name), census(5000), 3600).chooses


def test_typed_flags_win_in_every_stage_of_auto(mono_data, tmp_path, monkeypatch):
    monkeypatch.setattr("adv_mask_mt.runs.planning.timing.Stopwatch.pace", lambda *_: PACE)
    own = {"lr": ["0.0005"], "mask-strategy": ["none"], "dropout": ["0.35"]}
    recipe = make_plan(Request(Run(tmp_path), mono_data, hours=1, flags=own)).recipe
    for args in (stage.args for stage in stages_of(mono_data, recipe, Run(tmp_path), own, CPU)[::2]):
        assert (args.lr, args.mask_strategy, args.decoder_mask_rate, args.dropout) == ([0.0005], "none", 0, 0.35)
    with pytest.raises(InputError, match="--bidirectional-updates"):
        stages_of(mono_data, recipe, Run(tmp_path), {"bidirectional-updates": ["5"]}, CPU)[-1].rehearse()
