"""Synthetic pairs, sampled subwords and monolingual text, as the task loads them."""

import re
import signal
from collections import Counter

import numpy as np
import pytest
import torch
from fairseq import tasks
from fairseq.data import LanguagePairDataset, ListDataset

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.vocabulary import PLACEHOLDERS
from adv_mask_mt.runs import checks
from adv_mask_mt.training.batches import SourceVocabulary
from adv_mask_mt.training.datasets.views import sorted_by_longer_side
from tests.support import toy
from tests.support.commands import Training, words


def task_for(data, *flags):
    return tasks.setup_task(
        checks.parse(words(data, "--task adversarial_mask_translation --arch transformer --max-tokens 99", *flags))
    )


def text(task, split="train", epoch=1):
    task.load_dataset(split, epoch=epoch)
    return [(tuple(each["source"].tolist()), tuple(each["target"].tolist())) for each in task.dataset(split)]


def test_synthetic_pairs_are_tagged_and_take_turns(tmp_path):
    real = toy.write_data_bin(tmp_path / "real", toy.pairs(10, 1), toy.pairs(4, 2))
    synthetic = toy.write_data_bin(tmp_path / "synthetic", toy.pairs(45, 3), toy.pairs(4, 2))
    task = task_for(real, "--synthetic-ratio 1.5 --synthetic-data", synthetic)
    tag, used = task.src_dict.eos(), Counter()
    for epoch in range(1, 7):
        pairs = text(task, epoch=epoch)
        assert pairs[:10] == text(task_for(real)) and len(pairs) == 25
        assert [len(source) for source, _ in pairs] == task.dataset("train").src_sizes.tolist()
        used.update(pairs[10:])
    assert used == {((tag, *source), target): 2 for source, target in text(task_for(synthetic))}
    assert not any(source[0] == tag for source, _ in pairs[:10] + text(task, "valid"))
    assert (
        not SourceVocabulary(task.src_dict, task.data.vocabulary)
        .describe(torch.tensor([pairs[-1][0]]), None)
        .maskable[0, 0]
    )


@pytest.mark.parametrize(("real_stretch", "looped", "kept"), [(1, 3, 7), (2, 3, 10), (1, 10, 0)])
def test_synthetic_sources_that_are_longer_than_real_ones_are_left_out(real_stretch, looped, kept, tmp_path, caplog):
    """In a language that takes two words for one, a source of twice the target's length is no loop."""

    def stretched(pairs, times):
        return [(" ".join([source] * times), target) for source, target in pairs]

    made = stretched(toy.pairs(looped, 3), 2) + toy.pairs(10 - looped, 4)
    real = toy.write_data_bin(tmp_path / "real", stretched(toy.pairs(30, 1), real_stretch), toy.pairs(4, 2))
    synthetic = toy.write_data_bin(tmp_path / "synthetic", made, toy.pairs(4, 2))
    with caplog.at_level("INFO"):
        used = {(source[1:], target) for source, target in text(task_for(real, "--synthetic-data", synthetic))[30:]}
    assert used == set(text(task_for(synthetic))[10 - kept :])
    (said,) = (each for each in caplog.records if re.search(rf"\b{10 - kept}\D+10 synthetic", each.message))
    assert said.levelname == ("INFO" if kept else "WARNING")


def test_synthetic_pairs_of_another_direction_or_dictionary_are_refused(toy_data, tmp_path):
    with pytest.raises(InputError, match=r"--synthetic-data.* tgt to src"):
        text(task_for(toy_data, "-s tgt -t src --synthetic-data", toy_data))
    other = toy.write_data_bin(tmp_path / "other", toy.pairs(5, 3), toy.pairs(4, 2))
    toy.dictionary("t", "s").save(str(other / "dict.src.txt"))
    with pytest.raises(InputError, match=r"--synthetic-data .* src "):
        text(task_for(toy_data, "--synthetic-data", other))


def test_subwords_are_sampled_by_epoch_and_seed_and_never_for_validation(mono_data):
    plain, sampled, other = (
        task_for(mono_data, flags) for flags in ("", "--subword-dropout .2", "--subword-dropout .2 --seed 9")
    )
    assert text(plain) != text(sampled) == text(sampled) != text(sampled, epoch=2) != text(other, epoch=2)
    assert text(sampled, "valid") == text(plain, "valid")


def test_pretraining_reads_all_text_of_both_languages(mono_data, toy_data):
    pairs, lines = text(task_for(mono_data)), text(task_for(mono_data, "--mono-objective mlm"))
    assert all(source == target for source, target in lines) and len(lines) > 2 * len(pairs) + 300
    assert {side for pair in pairs for side in pair} < {source for source, _ in lines}
    with pytest.raises(InputError, match=r"--mono-source .* --mono-target"):
        text(task_for(toy_data, "--mono-objective mass"))


@pytest.mark.system
@pytest.mark.parametrize(
    ("flags", "workers"),
    [
        ("--copy-rate 0.3 --join-rate 0.4 --subword-dropout 0.2 --synthetic-ratio 0.3 --synthetic-data {}", 1),
        ("--copy-rate 0.3", 2),
        ("--mono-objective mass", 2),
        ("--mono-objective bert-lm", 2),
    ],
)
def test_resuming_is_exact(flags, workers, mono_data, tmp_path):
    """With sampled subwords an epoch has about four updates, so the stops fall in and between epochs."""
    flags = f"{flags.format(mono_data)} --batch-size 24 --max-update 9 --dropout 0.1"
    whole, parted = (Training(mono_data, tmp_path / name) for name in ("whole", "parted"))
    ends = [int(line["train_num_updates"]) for line in whole.run(flags, workers=workers).ok().logged("train")]
    for update in (ends[0], ends[0] + 1) if workers == 1 else (3,):
        assert parted.run(flags, workers=workers, signal=[update, 0, signal.SIGTERM]).status == 143
    parted.run(flags, workers=workers).ok()
    assert parted.trail() == whole.trail() == whole.trail(workers - 1) and len(whole.trail()) == 9


def test_sorting_by_the_longer_side_keeps_every_pair_and_pads_less():
    rng, symbols = np.random.default_rng(0), toy.dictionary("s")
    lengths = rng.integers(5, 60, 3000)
    sides = [
        [torch.full((n,), 5) for n in side] for side in (lengths, (lengths * rng.uniform(0.6, 1.5, 3000)).astype(int))
    ]
    source, target = (ListDataset(side, np.array([len(row) for row in side])) for side in sides)
    stock = LanguagePairDataset(source, source.sizes, symbols, target, target.sizes, symbols)

    def slots(pairs):
        batches = pairs.batch_by_size(pairs.ordered_indices(), max_tokens=2048)
        assert sorted(np.concatenate(batches)) == list(range(3000))
        return sum(len(rows) * (source.sizes[rows].max() + target.sizes[rows].max()) for rows in batches)

    assert slots(sorted_by_longer_side(stock)) < 0.95 * slots(stock)


def test_words_to_copy_are_drawn_by_epoch_and_seed_and_never_for_validation(mono_data):
    plain, copying, other = (task_for(mono_data, flags) for flags in ("", "--copy-rate .5", "--copy-rate .5 --seed 9"))
    second = text(copying, epoch=2)
    assert text(plain) != text(copying) != second == text(task_for(mono_data, "--copy-rate .5"), epoch=2)
    assert second != text(other, epoch=2) and text(copying, "valid") == text(plain, "valid")
    pairs = text(copying)
    assert [len(target) for _, target in pairs] == copying.dataset("train").tgt_sizes.tolist()
    marks = set(map(copying.src_dict.index, PLACEHOLDERS))
    assert all(marks & set(source) == marks & set(target) for source, target in pairs)
    assert any(marks & set(source) for source, _ in pairs)
    assert not any(copying.src_dict.unk() in source + target for source, target in pairs)


def test_a_name_to_copy_is_split_alike_on_both_sides(mono_data):
    task = task_for(mono_data, "--copy-rate 1 --subword-dropout .5")

    def split(sentence):
        pieces = task.src_dict.string(torch.tensor(sentence))
        return {word.replace(" ", ""): word.strip() for word in pieces.split("▁") if word.replace(" ", "").isalpha()}

    sides = [(split(source), split(target)) for source, target in text(task)]
    shared = [(source[word], target[word]) for source, target in sides for word in source.keys() & target.keys()]
    assert len(shared) > 20 and all(source == target for source, target in shared)


def test_copying_needs_the_tokeniser(toy_data):
    with pytest.raises(InputError, match=f"--copy-rate.*{toy_data}"):
        text(task_for(toy_data, "--copy-rate 0.1"))


def test_short_real_pairs_are_joined_anew_in_each_epoch_and_no_text_is_lost(tmp_path):
    long = [(" ".join(["s1"] * 95), " ".join(["t1"] * 95))] * 4
    real = toy.write_data_bin(tmp_path / "real", toy.pairs(36, 1) + long, toy.pairs(4, 2))
    synthetic = toy.write_data_bin(tmp_path / "synthetic", toy.pairs(10, 3), toy.pairs(4, 2))
    flags = "--synthetic-ratio 0.25 --synthetic-data", synthetic
    plain, task = text(task_for(real, *flags)), task_for(real, *flags, "--join-rate 0.5")
    known = {(a[:-1] + c, b[:-1] + d) for a, b in plain[:36] for c, d in plain[:36]}
    epochs = [text(task, epoch=epoch) for epoch in (1, 2)]
    assert [len(source) for source, _ in epochs[1]] == task.dataset("train").src_sizes.tolist()
    for pairs in epochs:
        joined = [pair for pair in pairs if pair not in plain]
        assert 6 <= len(joined) == len(plain) - len(pairs) <= 10 and known.issuperset(joined)
        assert Counter(t for _, target in pairs for t in target[:-1]) == Counter(
            t for _, target in plain for t in target[:-1]
        )
    assert epochs[1] != epochs[0] and text(task, "valid") == text(task_for(real), "valid")


def test_epochs_that_are_made_ahead_are_the_same(mono_data):
    flags = "--copy-rate .3 --subword-dropout .2 --join-rate .3"
    plain, ahead = task_for(mono_data, flags), task_for(mono_data, flags)
    ahead._spare_cores = 2
    for epoch in range(2, 6):
        assert text(ahead, epoch=epoch) == text(plain, epoch=epoch)
    assert len(ahead._epochs._sides._due) == 2
