"""`adv-mask-mt masks`: its figures, and its page."""

import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.masker import MaskSettings, Sentences
from adv_mask_mt.masking.reinforce import ReinforceMasker
from adv_mask_mt.reports.mask_page import (
    Token,
    Word,
    by_frequency,
    by_position,
    losses_alone,
    mean_loss,
    rank_words,
    survey,
    write_mask_page,
)
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.training.models.adapter import adapt
from tests.comparison.helpers import Page
from tests.support import toy
from tests.support.commands import forked


@pytest.fixture(scope="module")
def learned(comparison):
    (folder,) = (comparison.out / "runs").glob("_script_*")
    return folder


@pytest.fixture(scope="module")
def found(learned):
    return survey(learned)


def test_chances_are_those_of_drawing_without_replacement():
    torch.manual_seed(0)
    scores, maskable = torch.tensor([0.6, 0.3, 0.1, 5.0]).log(), torch.tensor([True, True, True, False])
    # Two of three are drawn, so each is masked unless the other two come first, in either order.
    left_out = [0.03 / 0.7 + 0.03 / 0.9, 0.06 / 0.4 + 0.06 / 0.9, 0.18 / 0.4 + 0.18 / 0.7]
    learner = ReinforceMasker(MaskSettings(rate=2 / 3, width=8, heads=1))
    learner.policy.forward = lambda features, padding: features
    sentence = Sentences(scores[None], torch.zeros(1, 4, dtype=torch.bool), maskable[None], maskable[None])
    chances = learner.chances(sentence, draws=40_000).tolist()
    assert chances == pytest.approx([*(1 - chance for chance in left_out), 0], abs=0.01)


@torch.no_grad()
def test_a_tokens_loss_is_that_of_guessing_it_from_all_the_others():
    task, model, criterion = toy.build()
    tokens = task.source_dictionary.encode_line("s1 s2 s3").long()
    losses = losses_alone(adapt(model.eval()), criterion, tokens)
    for place in range(3):
        hidden = tokens.index_fill(0, torch.tensor(place), task.source_dictionary.bos())
        state = criterion.mlm_head(model.encoder(hidden[None])["encoder_out"][0][place, 0])
        guess = (model.encoder.embed_tokens.weight @ state + criterion.mlm_head.bias).softmax(dim=0)
        assert losses[place].item() == pytest.approx(-guess[tokens[place]].log2().item(), rel=1e-4)


def test_words_are_ranked_and_grouped_by_their_tokens():
    the = Word("the", 50_000, [Token("the", 0.1, 1.0)])
    zebras = Word("zebras", 0, [Token("zebra", 0.5, 9.0), Token("s", 0.3, 2.0)])
    ranked = [(one.text, one.sightings, one.chance, mean_loss(one.tokens)) for one in rank_words([the, zebras, the])]
    assert ranked == [("zebras", 1, 0.4, 5.5), ("the", 2, 0.1, 1.0)]
    assert by_frequency([the, zebras]) == {"unseen": [0.5, 0.3], "10k+": [0.1]}
    assert by_position([[the, zebras]]) == {"first": [0.1], "third": [0.5], "last": [0.3]}
    assert mean_loss(zebras.tokens, as_masked=True) == pytest.approx((0.5 * 9 + 0.3 * 2) / 0.8)


def test_the_survey_spells_the_validation_source_and_spends_the_mask_rate(comparison, found):
    spelt = [" ".join(word.text for word in sentence) for sentence in found.sentences]
    assert sorted(spelt) == sorted(read_lines(comparison.data / "text" / "valid.de"))
    for sentence in found.sentences:
        chances = [token.chance for word in sentence for token in word.tokens]
        assert sum(chances) == pytest.approx(0.15 * len(chances), abs=0.07)
    training = " ".join(read_lines(comparison.data.parent / "text" / "train.de")).split()
    word = found.sentences[0][0]
    assert word.frequency == pytest.approx(1e6 * training.count(word.text) / len(training))


def test_the_survey_agrees_with_the_probe_on_how_hard_random_tokens_are(comparison, learned, found):
    tokens = [token for sentence in found.sentences for word in sentence for token in word.tokens]
    probe = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "multi30k" / "probe_policy.py"))["probe"]
    probed = probe(learned / "checkpoints" / "checkpoint_last.pt", comparison.data, repeats=30)
    assert mean_loss(tokens) == pytest.approx(probed.random_loss, rel=0.1)
    assert found.rewards == pytest.approx((probed.policy_loss, probed.random_loss), rel=0.2)


def test_the_page_shows_corpus_text_as_text_and_needs_no_network(learned, found, tmp_path):
    forked("adv-mask-mt", "masks", learned, "--out", tmp_path / "report.html").ok()
    page = Page(tmp_path / "report.html")
    assert page.is_inert() and page.tags.count("svg") == 5
    assert page.text.count("<script>") >= len(found.sentences)
    token = found.sentences[0][0].tokens[0]
    assert f"{token.text}{token.chance:.0%}{token.loss:.1f}" in page.text
    assert f"{found.rewards.learned:.3g}" in page.text and f"{found.rewards.random:.3g}" in page.text


def test_an_actor_critic_run_gets_a_page_of_whole_words(comparison, tmp_path):
    flags = "--recipe actor-critic --cpu --max-update 4 --max-tokens 256 --log-interval 2 --policy-lr 0.01"
    forked("adv-mask-mt", "train", comparison.data, flags, "--out", tmp_path / "run").ok()
    found = survey(tmp_path / "run")
    chances = [{token.chance for token in word.tokens} for words in found.sentences for word in words]
    assert any(len(word.tokens) > 1 for word in found.sentences[0]) and all(len(each) == 1 for each in chances)
    write_mask_page(found, tmp_path / "report.html")
    assert "masked loss / clean loss" in Page(tmp_path / "report.html").text


def test_a_run_without_mlm_or_a_log_still_gets_a_page(found, tmp_path):
    sentences = [[Word("a", 5, [Token("a", 0.15, None)])]]
    write_mask_page(replace(found, run=Run(tmp_path), sentences=sentences), tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert "a15%" in page.text and page.tags.count("svg") == 2 and "i" not in page.tags  # a loss would be in italics


def test_a_run_without_a_policy_is_refused(comparison):
    with pytest.raises(InputError, match="--mask-strategy none"):
        survey(comparison.out / "runs" / "control-seed7")


def test_missing_data_and_other_data_are_refused(comparison, learned, tmp_path):
    with pytest.raises(InputError, match="--data"):
        survey(learned, tmp_path)
    other = shutil.copytree(comparison.data, tmp_path / "data")
    (other / "dict.de.txt").write_text("".join(reversed((other / "dict.de.txt").read_text().splitlines(True))))
    with pytest.raises(InputError, match="dictionary"):
        survey(learned, other)
