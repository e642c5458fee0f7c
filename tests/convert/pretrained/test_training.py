"""Fine-tuning an imported model: its loss and gradients, and the real commands."""

import json
import shlex
import shutil

import pytest
import torch

import adv_mask_mt
from adv_mask_mt.convert.export import export
from adv_mask_mt.convert.restoring import restore
from adv_mask_mt.convert.weights import read_weights, translating_weights
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.model.dictionary import UNK_INDEX
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.runs.baseline import Score
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.origin import find_data
from adv_mask_mt.runs.planning.timing import Pace
from adv_mask_mt.training.adafactor import RelativeAdafactor
from adv_mask_mt.training.fused_loss import Objective, token_losses
from adv_mask_mt.training.models.adapter import adapt
from adv_mask_mt.training.models.pretrained.adapter import mean_loss
from adv_mask_mt.training.models.pretrained.model import PretrainedModel
from tests.convert.pretrained import tiny
from tests.support.commands import Training, forked

pytestmark = pytest.mark.system

WORDS = {"dog": "ᎩᏟ", "man": "ᎠᏍᎦᏯ", "book": "ᎪᏪᎵ", "red": "ᎩᎦᎨ", "two": "ᏔᎵ"}
PAIRS = [(article + word, WORDS[word]) for word in WORDS for article in ("", "a ", "the ")]


@pytest.mark.parametrize("family", ["nllb", "marian", "mbart", "t5-untied"])
def test_the_loss_and_the_gradients_are_those_of_transformers(family, imported):
    import transformers
    from fairseq.data.data_utils import collate_tokens

    public, folder = imported(family)
    task, loaded, weights, vocabulary = restore(ModelFolder.open(folder))
    dictionary, frame = task.target_dictionary, vocabulary.pretrained.frame
    texts = [[*vocabulary.codec.encode_source(line), "</s>"] for line in tiny.LINES[:2]]
    rows = [torch.tensor([*map(dictionary.index, pieces)]) for pieces in texts]
    for index in rows[0].tolist():
        dictionary.count[index] += 1
    model = PretrainedModel(vocabulary, dictionary, dictionary, dropout=0.0)
    model.load_state_dict(weights.model)
    source, target = (collate_tokens(rows, dictionary.pad(), left_pad=left) for left in (True, False))
    previous = collate_tokens(rows, dictionary.pad(), dictionary.eos(), move_eos_to_beginning=True)
    adapter, counted = adapt(model.train()), target != dictionary.pad()
    states = adapter.decode([previous], adapter.encode([source], {}))
    weight, bias, places, stands_for = adapter.columns(target, 1.0)
    loss = token_losses(
        states, weight, places, counted, Objective(), at_most=99, bias=bias, stands_for=stands_for
    ).total
    loss.backward()

    stock, expected = transformers.AutoModelForSeq2SeqLM.from_pretrained(public), 0
    for pieces in texts:
        read, written = (
            [*map(loaded.symbols.index, each)]
            for each in ([*frame.before, *pieces, *frame.after], [*frame.start, *pieces])
        )
        logits = stock(input_ids=torch.tensor([read]), decoder_input_ids=torch.tensor([written[:-1]])).logits[0]
        expected += torch.nn.functional.cross_entropy(
            logits[-len(pieces) :], torch.tensor(written[-len(pieces) :]), reduction="sum"
        )
    expected.backward()
    torch.testing.assert_close(loss, expected, rtol=1e-4, atol=1e-4)
    assert mean_loss(loaded, rows, rows) == pytest.approx(expected.item() / int(counted.sum()), rel=1e-4)
    table = model.outputs
    assert table.table.grad is None and len(table.chosen) < len(table.table) / 3
    real = table.chosen != stock.config.pad_token_id  # transformers never trains that row
    torch.testing.assert_close(
        table.rows.grad[real], stock.lm_head.weight.grad[table.chosen][real], rtol=1e-2, atol=1e-2
    )


def test_the_optimiser_steps_as_torchs_adafactor_does():
    torch.manual_seed(0)
    ours = [torch.nn.Parameter(each) for each in (torch.randn(5, 7), 30 * torch.randn(7, 3), torch.randn(4))]
    theirs = [torch.nn.Parameter(each.detach().clone()) for each in ours]
    for weights, optimizer in (
        (ours, RelativeAdafactor(ours, {"lr": 0.01})),
        (theirs, torch.optim.Adafactor(theirs, 0.01)),
    ):
        for _ in range(5):
            optimizer.zero_grad()
            sum(each.sin().sum() for each in weights).backward()
            optimizer.step()
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4)


@pytest.fixture(scope="module")
def cherokee(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cherokee")
    for name, rows in (("train", PAIRS * 6), ("valid", PAIRS[::3])):
        (folder / f"{name}.tsv").write_text("en\tchr\n" + "".join(f"{source}\t{target}\n" for source, target in rows))
    flags = f"--train {folder}/train.tsv --valid {folder}/valid.tsv --no-drop-leaked --no-check-pairs"
    forked("adv-mask-mt", "prepare -s en -t chr", flags, "--out", folder / "data").ok()
    return folder / "data"


@pytest.fixture
def planned(in_process, forked_trainer, monkeypatch):
    monkeypatch.setattr("adv_mask_mt.runs.planning.timing.Stopwatch.pace", lambda *_: Pace(0, 0.1, 0, 1000))
    return in_process


def test_it_learns_a_language_that_it_lacked_and_needs_its_start_no_more(cherokee, planned, tmp_path):
    public, model, run = (
        tiny.write("nllb", tmp_path / "first", d_model=32, init_std=0.3),
        tmp_path / "model",
        tmp_path / "run",
    )
    planned("import", public, "-s en -t de --out", model).ok()
    planned("train", cherokee, "--from", model, "--max-update 200 --max-tokens 96 --lr 0.06 --out", run).ok()
    shutil.rmtree(model)
    assert not any(UNK_INDEX in row for side in find_data(Run(run)).pairs("train", ("en", "chr")) for row in side)
    sources, references = zip(*PAIRS, strict=True)
    translations = adv_mask_mt.load(run).translate(sources)
    assert sum(map(str.__eq__, translations, references)) > 0.7 * len(PAIRS)
    export(run, tmp_path / "public", "transformers")
    planned("import", tmp_path / "public", "-s en -t chr --out", tmp_path / "again").ok()
    assert adv_mask_mt.load(tmp_path / "again").translate(sources) == translations


def test_the_printed_command_resumes_exactly_with_learned_masks_in_fp16_on_two_workers(
    imported, cherokee, planned, two_devices, tmp_path, monkeypatch
):
    flags = "--mask-strategy reinforce --mlm-weight 1 --mask-rate 0.3 --dropout 0.1 --fp16 --fp16-init-scale 1 "
    flags += "--max-update 4 --save-interval-updates 2 --max-tokens 32 --log-interval 1"
    printed = planned("train", cherokee, "--from", imported("marian")[1], flags, "--dry-run --out", tmp_path / "run")
    program, data, *words = shlex.split(printed.ok().output.splitlines()[-1])
    assert program == "fairseq-train" and DataBin.open(tmp_path / data).vocabulary.pretrained
    monkeypatch.setattr("tests.support.commands.MODEL", "")
    monkeypatch.setattr("tests.support.commands.TRAINING", shlex.join(words))
    whole, resumed = (Training(data, tmp_path / name, two_devices) for name in ("whole", "resumed"))
    whole.run(workers=2).ok()
    resumed.path().parent.mkdir(parents=True)
    shutil.copy(whole.path("checkpoint_1_2.pt"), resumed.path())
    resumed.run(workers=2).ok()
    assert whole.trail(0) == whole.trail(1) and resumed.trail(0) == resumed.trail(1) == whole.trail(0)[2:]
    assert len({policy for *_, policy in whole.trail(0)}) == len({model for _, model, *_ in whole.trail(0)}) == 4


def test_a_small_gain_is_handed_over_as_a_blend_with_the_start(imported, cherokee, planned, tmp_path, monkeypatch):
    scores = iter([Score(0, 50.0, 5), Score(0, 52.0, 5)])  # of the start and the blend; the last weights are not scored
    monkeypatch.setattr(Score, "of", lambda _: next(scores))
    planned("train", cherokee, "--from", imported("t5")[1], "--max-update 2 --out", run := tmp_path / "run").ok()
    start, last = (read_weights(path).model for path in (Run(run).start(0), Run(run).last_checkpoint))
    blend = translating_weights(ModelFolder.open(run)).model
    assert not all(start[name].equal(last[name]) for name in start)
    torch.testing.assert_close(blend, {name: (start[name] + 2 * last[name]) / 3 for name in start})


def test_a_run_that_saved_nothing_resumes_elsewhere_without_its_model(imported, planned, tmp_path, monkeypatch):
    model = shutil.copytree(imported("t5")[1], tmp_path / "model")
    for language in ("en", "de"):
        (tmp_path / f"text.{language}").write_text("".join(f"{line}\n" for line in tiny.LINES))
    texts = f"--train {tmp_path}/text --valid {tmp_path}/text --no-drop-leaked --no-check-pairs"
    planned("prepare -s en -t de", texts, "--out", data := tmp_path / "data").ok()
    with monkeypatch.context() as patch:
        patch.setattr("adv_mask_mt.runs.launch.run_command", lambda *_: 130)
        planned("train", data, "--from", model, "--max-update 2 --replay-ratio 0 --out", tmp_path / "run")
    shutil.rmtree(model)
    run = Run((tmp_path / "run").rename(tmp_path / "moved"))
    planned("train", run.folder).ok()
    assert run.origin().unchanged and json.loads(run.choice.read_text())["chrf"].keys() == {"start", "best"}


def test_data_is_not_prepared_with_subwords_that_would_lose_characters(imported, cherokee, in_process, tmp_path):
    texts = f"--train {cherokee.parent}/train.tsv --valid {cherokee.parent}/valid.tsv --out {tmp_path}/data"
    in_process("prepare -s en -t chr", texts, "--tokenizer-from", imported("t5")[1]).refused("--tokenizer-from")
