"""The taggers without BERT: the BiLSTM-CRF and TARGER."""

import json
import shutil
from itertools import pairwise, product

import pytest
import torch

from adv_mask_mt.causal import training
from adv_mask_mt.causal.folder import TaggerRun
from adv_mask_mt.causal.sentences import TAGS, Sentence
from adv_mask_mt.causal.settings import MASKERS, WORD_DEFAULTS, WORD_ENCODERS, Settings
from adv_mask_mt.causal.tagger import Tagger
from adv_mask_mt.causal.training import Adversary
from adv_mask_mt.causal.word_encoder import MAX_CHARACTERS, PAD, CharacterFeatures, WordEncoder
from tests.causal import helpers
from tests.causal.helpers import assert_same_run, batch_of, log_of, untagged

ROWS = helpers.sentences(12)


def new_tagger(name, rows=ROWS):
    torch.manual_seed(0)
    return Tagger(WordEncoder.for_sentences(rows, name == "words+chars"), "bilstm-crf").eval()


@pytest.fixture(params=WORD_ENCODERS)
def tagger(request):
    return new_tagger(request.param)


def losses(tagger, rows):
    batch = batch_of(tagger, rows)
    return tagger.losses(batch, tagger.word_states(batch))


@pytest.mark.parametrize(("name", "width"), [("words", 100), ("words+chars", 850)])
def test_the_sizes_are_the_published_ones(name, width):
    lstm = new_tagger(name).head.lstm
    assert (lstm.input_size, lstm.hidden_size, lstm.num_layers, lstm.bidirectional) == (width, 100, 1, True)


@torch.no_grad()
def test_the_loss_and_viterbi_match_a_sum_and_a_maximum_over_all_paths(tagger):
    crf, gold = tagger.head.crf, (1, 2, 0, 3)
    for parameter in crf.parameters():
        parameter += torch.randn_like(parameter)
    tagger.head.emit.weight *= 30  # so that the words matter as much as the transitions
    row = Sentence(("heavy", "rain", "causes", "floods"), tuple(TAGS[tag] for tag in gold))
    batch = batch_of(tagger, [row])
    [emissions] = tagger.head(tagger.word_states(batch), batch.word_padding)

    def score(path):
        steps = sum(crf.transitions[before, after] for before, after in pairwise(path))
        return crf.start_transitions[path[0]] + emissions[range(4), path].sum() + steps + crf.end_transitions[path[-1]]

    paths = list(product(range(len(TAGS)), repeat=4))
    scores = torch.stack([score(path) for path in paths])
    [best], loss = tagger.predict(tagger.encode([row]))
    assert loss == pytest.approx((scores.logsumexp(dim=0) - score(gold)).item(), abs=1e-4)
    assert best == [TAGS[tag] for tag in paths[scores.argmax()]]


def test_padding_changes_no_loss_gradient_or_tag(tagger, device):
    tagger.to(device).head.lstm.train()  # cuDNN has no backward pass in eval mode
    rows = [*ROWS[:4], untagged(["a"]), untagged(["firestorms" * 5, "今", "today"] * 9)]
    together, alone = losses(tagger, rows), torch.cat([losses(tagger, [row]) for row in rows])
    torch.testing.assert_close(together, alone, atol=1e-3, rtol=1e-3)
    gradients = (torch.autograd.grad(each.sum(), list(tagger.parameters())) for each in (together, alone))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)
    examples = tagger.encode(rows)
    assert tagger.predict(examples)[0] == [tagger.predict([example])[0][0] for example in examples]


def test_character_features_are_the_maximum_of_a_grouped_convolution_over_each_word():
    torch.manual_seed(0)
    features, lengths = CharacterFeatures(1000).eval(), torch.tensor([1, MAX_CHARACTERS, 2, 7])
    spellings = torch.randint(1, 1000, (4, MAX_CHARACTERS))
    spellings[torch.arange(MAX_CHARACTERS) >= lengths[:, None]] = PAD
    plain = [features.convolution(features.embed(row[row != PAD]).t()).amax(dim=1) for row in spellings]
    found, expected, direction = features(spellings), torch.stack(plain), torch.randn(4, 750)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, [*features.parameters()], direction) for y in (found, expected))
    )


def test_only_characters_tell_unknown_words_apart(tagger):
    first, second = tagger.word_states(batch_of(tagger, [untagged(["rains", "smoky"])]))[0]
    assert torch.equal(first, second) == (tagger.encoder.characters is None)


def test_training_reads_half_of_the_rare_words_as_unknown():
    tagger = new_tagger("words", [untagged(["often", "often", "once"])]).train()
    tagger.encoder.dropout.eval()
    often, once, never = tagger.word_states(batch_of(tagger, [untagged(["often", "once", "never"])] * 400)).unbind(1)
    assert (once == never).all(dim=1).float().mean() == pytest.approx(0.5, abs=0.1)
    assert not (often == never).all(dim=1).any()


@pytest.mark.parametrize("strategy", MASKERS)
def test_nothing_shows_of_a_hidden_word_and_no_cause_or_effect_is_hidden(tagger, strategy):
    batch = batch_of(tagger, ROWS[:6])
    adversary = Adversary(tagger, Settings(mask_strategy=strategy, mask_rate=0.5))
    if adversary.learns:
        assert all(value.isfinite() for value in adversary.practise(batch).values())
    hidden = adversary.hide(batch)
    clean, masked = tagger.word_states(batch), tagger.word_states(batch, hidden)
    assert len(batch.pieces[hidden].unique(dim=0)) > 3 and not batch.tags[hidden].any()
    torch.testing.assert_close(masked[hidden], masked[hidden][:1].expand_as(masked[hidden]))
    torch.testing.assert_close(masked[~hidden], clean[~hidden])


def test_the_defaults_follow_the_encoder_even_after_a_false_start():
    words = Settings.at_start({"encoder": "words", "batch_size": 3}, Settings(seed=7))
    assert vars(words).items() >= {**WORD_DEFAULTS, "head": "bilstm-crf", "batch_size": 3, "seed": 1}.items()
    assert Settings.at_start({"encoder": "words+chars"}, words).batch_size == 3
    assert Settings.at_start({"encoder": Settings().encoder}, words).model_dump() == Settings().model_dump()


@pytest.fixture
def train(causal, little_data, tmp_path):
    return lambda name, *flags, data=little_data: causal("train", data, "--out", tmp_path / name, *flags)


@pytest.fixture
def vectors(tmp_path):
    """Each kind of word has a direction. `drizzle` and `fumes` are in no sentence of the corpus."""
    kinds = ["rain fire rainstorm firestorms drizzle", "smoke flood floods fumes", "causes", "follows", "meets"]
    rows = [(word, [2.0 * (kind == other) for other in kinds]) for kind in kinds for word in kind.split()]
    (tmp_path / "vectors.txt").write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows))
    return tmp_path / "vectors.txt"


@pytest.mark.system
@pytest.mark.parametrize("name", WORD_ENCODERS)
def test_it_learns_with_its_defaults(causal, train, tagged_data, tmp_path, device, name):
    train("run", f"--encoder {name} --max-epoch 7", "--cpu" * (device == "cpu"), data=tagged_data).ok()
    test, valid = (
        json.loads(causal("evaluate", tmp_path / "run", "--json --split", split).ok().output)["all"]["exact_span"]["f1"]
        for split in ("test", "valid")
    )
    assert test > 90 and valid == training.best_entry(log_of(tmp_path / "run"))["valid_f1"]


@pytest.mark.system
def test_vectors_serve_for_words_that_training_never_saw_after_their_file_is_gone(
    causal, train, tagged_data, vectors, tmp_path
):
    train(
        "run", "--encoder words --head bilstm-crf --max-epoch 8 --head-lr 1e-2 --vectors", vectors, data=tagged_data
    ).ok()
    vectors.unlink()
    (tmp_path / "text").write_text("Drizzle causes fumes.\nDrizzle meets fumes.\n")
    output = causal("extract", tmp_path / "run", "--input", tmp_path / "text").ok().output
    found = [
        [span["text"] for span in each["causes"] + each["effects"]] for each in map(json.loads, output.splitlines())
    ]
    assert found == [["Drizzle", "fumes"], []]


@pytest.mark.system
@pytest.mark.parametrize(("name", "strategy"), [("words", "reinforce"), ("words+chars", "actor_critic")])
def test_a_resumed_run_ends_with_the_same_weights(train, vectors, tmp_path, name, strategy):
    flags = f"--encoder {name} --mask-strategy {strategy} --warmup-epochs 0 --policy-warmup-epochs 0 --policy-samples 1"
    flags += " --non-causal-ratio 0 --mask-probability 1 --cpu --vectors"
    train("whole", flags, vectors, "--max-epoch 2").ok()
    train("stopped", flags, vectors, "--max-epoch 1").ok()
    vectors.unlink()
    train("stopped", flags, vectors, "--max-epoch 2").ok()
    assert_same_run(tmp_path / "whole", tmp_path / "stopped")
    assert log_of(tmp_path / "whole")[-1]["mask_rate"] > 0
    train("stopped", "--vectors other.txt").refused("--vectors", vectors, "other.txt")


def test_bad_vectors_are_refused_before_a_run_exists(train, vectors, tmp_path):
    train("run", "--vectors", vectors).refused("--vectors", "--encoder")
    train("run", "--encoder words --vectors", tmp_path / "none.txt").refused("none.txt")
    assert not TaggerRun(tmp_path / "run").record_file.exists()


@pytest.mark.system
def test_a_damaged_vocabulary_is_named(causal, train, vectors, tmp_path):
    train("run", "--encoder words --max-epoch 1 --non-causal-ratio 0 --vectors", vectors).ok()
    file = tmp_path / "run" / "encoder" / "words.json"
    file.write_text(file.read_text().replace('"drizzle",', ""))
    causal("evaluate", tmp_path / "run").refused("unseen.safetensors")
    file.unlink()
    causal("evaluate", tmp_path / "run").refused("words.json")


@pytest.mark.system
def test_a_pretrained_encoder_in_a_folder_called_words_is_still_that(causal, train, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(encoder, "words")
    train("run", "--encoder words --max-epoch 1 --non-causal-ratio 0 --batch-size 64").ok()
    shutil.rmtree("words")
    tagger, _ = TaggerRun(tmp_path / "run").load_best()
    assert tagger.encoder.window == helpers.WINDOW
