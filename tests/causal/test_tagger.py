"""The encoder, the heads and the masks, before any training."""

from itertools import pairwise, product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import XLMRobertaConfig, XLMRobertaModel, XLMRobertaTokenizer

from adv_mask_mt.causal.encoder import Encoder, windows
from adv_mask_mt.causal.sentences import TAGS
from adv_mask_mt.causal.settings import MASKERS, Settings
from adv_mask_mt.causal.tagger import Head, Tagger
from adv_mask_mt.causal.training import Adversary, epoch_batches
from adv_mask_mt.errors import InputError
from tests.causal import helpers
from tests.causal.helpers import batch_of, untagged

HEADS = ["linear", "crf", "bilstm-crf"]
MASKING = list(MASKERS)


@pytest.fixture
def tagger(encoder):
    torch.manual_seed(0)
    return Tagger(Encoder.load(encoder), "crf").eval()


def masks_seen(tagger, strategy, rows, **settings):
    """The batch, and every mask that reached the encoder, in the policy's practice and in the tagger's training."""
    batch, seen = batch_of(tagger, rows), []
    tagger.encoder.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0] == module.mask_symbol))
    adversary = Adversary(tagger, Settings(mask_strategy=strategy, **settings))
    if adversary.learns:
        adversary.practise(batch)
    tagger.word_states(batch, adversary.hide(batch))
    return batch, [mask for mask in seen if mask.any()]


@pytest.mark.parametrize("strategy", MASKING)
def test_a_masked_word_loses_all_its_pieces_except_under_the_word_piece_control(tagger, strategy):
    batch, masks = masks_seen(tagger, strategy, helpers.sentences(200))
    continues = (batch.word_of_piece[:, 1:] == batch.word_of_piece[:, :-1]) & ~batch.piece_padding[:, 1:]
    assert len(masks) == {"actor_critic": 4, "reinforce": 2}.get(strategy, 1)
    for mask in masks:
        assert mask[:, 1:][continues].any()
        assert torch.equal(mask[:, 1:][continues], mask[:, :-1][continues]) == (strategy != "token")


@pytest.mark.parametrize("strategy", MASKING)
def test_causes_and_effects_are_never_masked(tagger, strategy):
    batch, masks = masks_seen(tagger, strategy, helpers.sentences(50), mask_rate=1.0)
    others = (batch.tags.gather(1, batch.word_of_piece) == 0) & ~batch.piece_padding
    assert masks and all(torch.equal(mask, others) for mask in masks)


@pytest.mark.parametrize("strategy", MASKING)
def test_no_sentence_loses_more_than_a_fifth(tagger, strategy):
    rows = helpers.sentences(200) + [untagged(["hereabouts"] * length) for length in range(1, 12)]
    batch, masks = masks_seen(tagger, strategy, rows)
    for mask in masks:
        if strategy == "token":
            shares = mask.sum(dim=1) / (~batch.piece_padding).sum(dim=1)
        else:
            hidden_words = mask.gather(1, batch.first_pieces) & ~batch.word_padding
            shares = hidden_words.sum(dim=1) / (~batch.word_padding).sum(dim=1)
        assert shares.max() == pytest.approx(0.2) and shares.mean() > 0.1


def is_well_formed(tags):
    return all(not after.startswith("I-") or before[2:] == after[2:] for before, after in pairwise(["O", *tags]))


@pytest.mark.parametrize("name", HEADS)
def test_a_crf_never_emits_an_i_tag_without_its_b(name):
    """Even after it is trained, and however much the scores ask for one."""
    torch.manual_seed(0)
    head, padding = Head(name, 8, 0.1, 16), torch.arange(9) >= torch.randint(1, 10, (300, 1))
    optimizer = torch.optim.Adam(head.parameters(), lr=0.1)
    for _ in range(3):
        tags = torch.tensor([1, 2, 2, 0, 3, 4, 1, 0, 3]).expand(300, -1)
        head.losses(head(torch.randn(300, 9, 8), padding), tags, padding).sum().backward()
        optimizer.step()
    scores = 1e4 * (torch.randn(300, 9, len(TAGS)) + torch.tensor([0, 0, 2, 0, 2]))
    paths = [[TAGS[tag] for tag in path] for path in head.decode(scores, padding)]
    assert list(map(len, paths)) == (~padding).sum(dim=1).tolist()
    assert {tag for path in paths for tag in path} == set(TAGS)
    assert all(map(is_well_formed, paths)) == (name != "linear")


def test_the_crf_shares_all_probability_among_well_formed_paths():
    paths = [path for path in product(range(len(TAGS)), repeat=3) if is_well_formed([TAGS[tag] for tag in path])]
    scores, padding = torch.randn(1, 3, len(TAGS)).expand(len(paths), -1, -1), torch.zeros(len(paths), 3).bool()
    losses = Head("crf", 8, 0.1, 16).losses(scores, torch.tensor(paths), padding)
    assert (-losses).exp().sum().item() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("head", HEADS)
def test_a_sentences_loss_does_not_depend_on_its_batch(encoder, device, head):
    tagger = Tagger(Encoder.load(encoder), head).to(device).eval()

    def losses(rows):
        batch = batch_of(tagger, rows)
        return tagger.losses(batch, tagger.word_states(batch))

    rows = [*helpers.sentences(10), untagged(["rainstorm", "today"] * helpers.WINDOW)]
    torch.testing.assert_close(losses(rows), torch.cat([losses([row]) for row in rows]), atol=1e-3, rtol=1e-3)


@given(st.integers(1, 300), st.integers(1, 40))
def test_windows_read_each_piece_once_with_context_on_both_sides(length, size):
    found = windows(length, size)
    assert [piece for _, first, end in found for piece in range(first, end)] == list(range(length))
    for start, first, end in found:
        assert first - start >= min(first, size // 4) and start + size - end >= min(length - end, size // 4)


def test_a_long_sentence_is_read_as_its_windows_would_be(tagger):
    words = [word for row in helpers.sentences(30) for word in row.words if word in helpers.PIECES]
    whole = tagger.word_states(batch_of(tagger, [untagged(words)]))[0]
    assert tagger.encoder.window == helpers.WINDOW < len(words) / 5
    for start, first, end in windows(len(words), helpers.WINDOW):
        part = tagger.word_states(batch_of(tagger, [untagged(words[start : start + helpers.WINDOW])]))[0]
        torch.testing.assert_close(whole[first:end], part[first - start : end - start], atol=1e-4, rtol=0)


def test_every_word_has_a_piece_and_text_never_becomes_a_special_symbol(tagger):
    [example] = tagger.encode([untagged(["Firestorms", "\u200b", "[MASK]"])])
    pieces = [helpers.PIECES[piece] for piece in example.pieces]
    assert pieces == ["fire", "##storm", "##s", "[UNK]", "[", "[UNK]", "]"]
    assert example.first_pieces.tolist() == [0, 3, 4]


def test_an_encoder_of_robertas_kind_with_sentencepiece_reads_any_text():
    """It keeps two positions for itself, states no longest input, and has its special symbols among its pieces."""
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "▁", "▁a", "▁rain"]
    tokenizer = XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = XLMRobertaModel(XLMRobertaConfig(vocab_size=len(pieces), max_position_embeddings=14, **sizes))
    tagger = Tagger(Encoder(model, tokenizer), "crf")
    [example] = tagger.encode([untagged(["<mask>", "</s>", *["rain"] * 30])])
    assert {pieces[piece] for piece in example.pieces} == {"▁", "<unk>", "▁rain"}
    assert tagger.encoder.window == 10 and len(tagger.predict([example])[0][0]) == 32


def test_an_encoder_with_no_mask_symbol_is_refused_for_masking(tagger):
    tagger.encoder.mask_symbol = None
    with pytest.raises(InputError, match="--mask-strategy none"):
        Adversary(tagger, Settings())


@pytest.mark.parametrize(("ratio", "others"), [(0, 0), (1, 20), (2.5, 50), (float("inf"), 100)])
def test_an_epoch_has_every_causal_sentence_and_a_new_sample_of_the_others(tagger, ratio, others):
    rows = helpers.sentences(400)
    examples = tagger.encode([row for row in rows if row.is_causal][:20] + [r for r in rows if not r.is_causal][:100])
    first, second = ({id(each) for batch in epoch_batches(examples, ratio, 8) for each in batch} for _ in range(2))
    assert len(first) == 20 + others and first >= set(map(id, examples[:20]))
    assert (first != second) == (0 < others < 100)
