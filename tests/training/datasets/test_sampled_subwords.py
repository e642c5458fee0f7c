import random
from collections import Counter

import numpy as np
import pytest
import torch
from fairseq.data import Dictionary, LanguagePairDataset
from subword_nmt import apply_bpe

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.bpe_dropout import Ragged
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.subwords import CONTROL_SYMBOLS, SCHEMES, SubwordNmt
from adv_mask_mt.training.datasets.subwords import SubwordSampler
from tests.corpus.helpers import synthetic_pairs

PLAIN = [side for pair in synthetic_pairs(60) for side in pair]
AWKWARD = [*CONTROL_SYMBOLS, "a<s>", "@@", "@", "a@@", "@@a", "▁a", "</w>", "a</w>b", "<0x41>", "猫が", "aaaaa", ""]
LINES = PLAIN + [f"{first} {second}".strip() for first in AWKWARD for second in AWKWARD]


class Data:
    """A folder with a subword model, and a dictionary as `prepare` builds it, with `extra` pieces."""

    def __init__(self, folder, subwords, lines, extra=()):
        self.folder, self.subwords, self.dictionary = folder, subwords, Dictionary()
        Codec("de", "en", None, subwords).save(folder)
        for piece in [*subwords.inventory, *extra]:
            self.dictionary.add_symbol(piece)
        self.sentences = [self.dictionary.encode_line(line, subwords.split).long() for line in lines]

    def sample(self, rate, seed=(1, 1, 0), longest=1024):
        sampled = SubwordSampler(Vocabulary(self.folder), self.dictionary, rate).sample(self.sentences, seed, longest)
        assert sampled.sizes.tolist() == [len(sampled[i]) for i in range(len(sampled))]
        return self.pieces(sampled[i] for i in range(len(sampled)))

    def pieces(self, sentences):
        rows = [[self.dictionary[index] for index in sentence.tolist()] for sentence in sentences]
        assert all(row.pop() == "</s>" for row in rows)
        return rows


@pytest.fixture(scope="module", params=SCHEMES)
def subwords(request):
    return SCHEMES[request.param].learn(Counter(" ".join(LINES).split()), 1000)


@pytest.fixture
def data(subwords, tmp_path):
    """Its dictionary has every character in both of subword-nmt's forms."""
    characters = sorted(set("".join(LINES)) - {" "}) if subwords.name == "subword-nmt" else []
    return Data(tmp_path, subwords, LINES, [char + mark for char in characters for mark in ("", "@@")])


def merges(*lines):
    return SubwordNmt("\n".join(["#version: 0.2", *lines]).encode())


def test_rate_0_is_the_plain_split(data):
    assert data.sample(0) == [data.subwords.split(line) for line in LINES]


def test_rate_1_gives_characters(data):
    for line, pieces in zip(PLAIN, data.sample(1), strict=False):
        assert [piece.removesuffix("@@") for piece in pieces if piece != "▁"] == list(line.replace(" ", ""))


@pytest.mark.parametrize("rate", [0.1, 0.5, 1])
def test_joining_restores_the_text_and_no_control_symbol_appears(data, rate):
    sampled = data.sample(rate)
    assert sampled != data.pieces(data.sentences)
    assert [data.subwords.join(pieces) for pieces in sampled] == LINES
    assert not {piece for pieces in sampled for piece in pieces} & set(CONTROL_SYMBOLS)


def test_the_draws_are_those_of_subword_nmt(tmp_path):
    ranked = ["c d", "a b", "b c", "d e</w>", "ab cd", "a bc", "cd e</w>", "abcd e</w>", "abc de</w>"]
    inner = ["a", "b", "c", "d", "ab", "bc", "cd", "abc", "abcd"]
    data = Data(tmp_path, merges(*ranked), ["abcde"] * 20_000, [*(f"{piece}@@" for piece in inner), "e", "de", "cde"])
    ours = Counter(tuple(piece.removesuffix("@@") for piece in pieces) for pieces in data.sample(0.3))
    ranks = {tuple(merge.split()): rank for rank, merge in enumerate(ranked)}
    random.seed(0)
    theirs = Counter(apply_bpe.encode("abcde", ranks, {}, None, "@@", (0, 2), {}, dropout=0.3) for _ in range(20_000))
    assert ours.keys() == theirs.keys()
    assert all(abs(ours[split] - count) < 4 * (2 * count) ** 0.5 for split, count in theirs.items())


def test_with_no_drop_the_merges_lead_to_the_library_s_split(data):
    dropout = SubwordSampler(Vocabulary(data.folder), data.dictionary, 0.1)._dropout
    words = sorted(set(" ".join(PLAIN).split()))
    plain = Ragged.of([[*map(data.dictionary.index, data.subwords.split(word))] for word in words])
    characters = plain.expand(dropout._characters)
    merged = dropout._merge(characters, np.zeros(len(words), int), np.random.default_rng(0)).pack()
    assert len(characters.values) > 2 * len(plain.values)
    assert merged.values.tolist() == plain.values.tolist()


def test_a_piece_that_the_dictionary_lacks_is_split_again_or_the_word_stays(tmp_path):
    data = Data(tmp_path, merges("a b", "ab c</w>", "x y</w>"), ["abc xy"] * 50, ["a@@", "b@@", "c", "x@@"])
    assert set(map(" ".join, data.sample(0.5))) == {"abc xy", "a@@ b@@ c xy"}


def test_unknown_pieces_and_tags_stay_in_place(data):
    before = torch.tensor([data.dictionary.add_symbol("<tag>")])
    data.sentences = [torch.cat([before, each[:-1], torch.tensor([3]), each[-1:]]) for each in data.sentences[:20]]
    for line, (tag, *pieces, unknown) in zip(PLAIN, data.sample(0.5), strict=False):
        assert (tag, data.subwords.join(pieces), unknown) == ("<tag>", line, "<unk>")


def test_a_sample_that_is_too_long_gives_way_to_the_plain_pieces(data, monkeypatch):
    monkeypatch.setattr("adv_mask_mt.training.datasets.subwords.BLOCK_SENTENCES", 50)
    free, plain = data.sample(0.3), data.pieces(data.sentences)
    expected = [sampled if len(sampled) < 20 else pieces for sampled, pieces in zip(free, plain, strict=True)]
    assert free != expected != plain
    assert data.sample(0.3, longest=20) == expected


def test_the_seed_alone_decides(data):
    sampler = SubwordSampler(Vocabulary(data.folder), data.dictionary, 0.1)
    seeds = [(1, 1, 1), (1, 2, 0), (2, 1, 0), (1, 1, 0)]
    samples = [data.pieces(sampler.sample(data.sentences, seed, 1024)) for seed in seeds]
    assert len(set(map(str, samples))) == 4
    assert samples[-1] == data.sample(0.1, (1, 1, 0))


def test_fairseq_batches_by_the_sampled_lengths(data):
    side = SubwordSampler(Vocabulary(data.folder), data.dictionary, 0.5).sample(data.sentences[:8], (1,), 1024)
    pairs = LanguagePairDataset(side, side.sizes, data.dictionary, side, side.sizes, data.dictionary)
    batch = pairs.collater([pairs[i] for i in range(8)])
    assert batch["target"].dtype == torch.long
    assert batch["ntokens"] == sum(map(pairs.num_tokens, range(8))) > sum(map(len, data.sentences[:8]))


def test_data_without_a_subword_model_is_refused(toy_data):
    with pytest.raises(InputError, match=f"--subword-dropout.*{toy_data}"):
        SubwordSampler(Vocabulary(toy_data), Dictionary(), 0.1)
