"""The parts of release 4e1ff2f's interface that only a real run or a new process shows. These need no samples."""

import json
import math
import shutil
from collections.abc import Iterator

import pytest
from transformers import BertConfig, BertModel, BertTokenizer

import adv_mask_mt
from tests.released.helpers import assert_holds, read_json, read_lines
from tests.support.commands import Training, fairseq, run

pytestmark = pytest.mark.system

LOGGED = ["loss", "translation_loss", "nll_loss", "mlm_loss", "divergence", "mask_rate", "policy_entropy"]
LOGGED_BY = {"reinforce": ["reward", "policy_loss"], "actor_critic": ["ratio_reward", "critic_loss"]}

# Each setting of `causal train`, with its default and another value. The changelog says how to keep the policy's
# earlier rate and entropy weight, 1e-4 and 0.1.
TAGGER_SETTINGS = {
    "head": ("crf", "linear"),
    "mask_strategy": ("actor_critic", "reinforce"),
    "max_epoch": (100, 2),
    "warmup_epochs": (10, 1),
    "patience": (20, 1),
    "seed": (1, 5),
    "non_causal_ratio": (1.0, 1.5),
    "batch_size": (8, 4),
    "lr": (1e-5, 0.0),
    "head_lr": (1e-3, 1e-20),
    "mask_rate": (0.2, 0.3),
    "mask_probability": (0.5, 0.75),
    "policy_warmup_epochs": (1, 0),
    "policy_lr": (1e-3, 2e-4),
    "policy_samples": (3, 2),
    "policy_entropy_weight": (None, 0.4),
    "cpu_bf16": ("never", "auto"),
}
STALLING = {"lr", "head_lr", "patience"}  # their other values end a run soon after its warm-up


def test_the_module_is_the_command_and_scores_standard_input(tmp_path):
    (tmp_path / "ref").write_text("The dog is asleep now.\n")
    result = run(
        "python", "-m adv_mask_mt score --json --hyp - --ref", tmp_path / "ref", stdin="The dog is asleep now.\n"
    )
    assert json.loads(result.ok().output)["bleu"]["score"] == pytest.approx(100)


@pytest.fixture(scope="module")
def trained(toy_data, tmp_path_factory, learner):
    """A folder with `data` and `checkpoints`, and what `fairseq-train` printed while it filled it."""
    folder = tmp_path_factory.mktemp("run")
    training = Training(shutil.copytree(toy_data, folder / "data"), folder)
    flags = training.flags(
        "--criterion adversarial_mask --consistency-weight 1 --max-update 3 --mask-strategy", learner
    )
    return folder, fairseq("train", flags, "--distributed-world-size 1").ok()


def test_the_log_has_its_names(trained, learner):
    _, result = trained
    update, epoch, valid = (result.logged(source)[-1] for source in ("train_inner", "train", "valid"))
    for name in LOGGED + LOGGED_BY[learner]:
        assert math.isfinite(float(update[name])), name
        assert math.isfinite(float(epoch[f"train_{name}"])), name
    assert float(epoch["train_policy_entropy"]) == pytest.approx(1, abs=0.05)  # a new policy is uniform
    assert float(valid["valid_loss"]) == float(valid["valid_nll_loss"]) > 1  # with no label smoothing


def test_the_translator_has_its_methods_and_keywords(trained):
    folder, _ = trained
    translator, lines = adv_mask_mt.load(model=str(folder), beam=1, cpu=True), ["s1 s2 s3", ""]
    translations = translator.translate(lines=lines, tokenized=False)
    assert translations[1:] == [""]
    stream = translator.stream(lines=iter(lines), tokenized=True)
    assert isinstance(stream, Iterator)
    assert list(stream) == translations
    assert "checkpoint_best.pt" in translator.description


@pytest.mark.parametrize(
    ("given", "policy_names"),
    [(STALLING, {"ratio_reward", "critic_loss"}), (TAGGER_SETTINGS.keys() - STALLING, {"reward"})],
    ids=["defaults", "flags"],
)
def test_the_tagger_has_its_flags_defaults_and_json_keys(command, tmp_path, monkeypatch, given, policy_names):
    monkeypatch.chdir(tmp_path)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "rain", "brought", "floods", "on", "that", "day"]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained("encoder")
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained("encoder")
    sentence = "rain B-Cause\nbrought O\nfloods B-Effect\non O\nthat O\nday O\n{} O\n\n"
    (tmp_path / "all.conll").write_text("".join(sentence.format(number) for number in range(10)))

    command("causal prepare conll --from all.conll --out data").ok()
    splits = [[json.loads(line) for line in read_lines(f"data/{name}.jsonl")] for name in ("train", "valid", "test")]
    assert [len(split) for split in splits] == [8, 1, 1]
    assert splits[0][0]["words"][:3] == ["rain", "brought", "floods"]
    assert splits[0][0]["tags"] == ["B-Cause", "O", "B-Effect", "O", "O", "O", "O"]

    settings = {name: other if name in given else default for name, (default, other) in TAGGER_SETTINGS.items()}
    flags = [f"--{name.replace('_', '-')} {settings[name]}" for name in given]
    command("causal train data --out run --encoder encoder --cpu", *flags).ok()
    stored = {name: value for name, value in settings.items() if value is not None}
    assert_holds(read_json("run/tagger.json"), {"format": "adv_mask_mt.tagger", "settings": stored})
    log = {entry["phase"]: entry for entry in map(json.loads, read_lines("run/log.jsonl"))}
    assert log["warm-up"]["epoch"] == settings["warmup_epochs"]
    assert log["tagger"].keys() >= {"epoch", "loss", "mask_rate", "valid_loss", "valid_f1", "seconds"}
    assert log["policy"].keys() >= {"epoch", "policy_entropy", *policy_names}

    scores = json.loads(command("causal evaluate run --json --cpu").ok().output)
    assert scores["split"] == "test"
    assert 1 <= scores["epoch"] <= log["tagger"]["epoch"]
    for part in (scores["all"], scores["causal"]):
        assert_holds(part, {"sentences": 1, "true_tags": {"O": 5, "B-Cause": 1, "B-Effect": 1}})
        for measure in ("token_macro", "exact_span"):
            assert all(0 <= part[measure][key] <= 100 for key in ("precision", "recall", "f1"))
