"""The commands, flags, recipes and Python names of release 4e1ff2f. These tests need no samples and train nothing."""

import inspect
import json
from pathlib import Path

import pytest
from fairseq import options

import adv_mask_mt
from adv_mask_mt.cli.main import parse
from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.scores import score
from tests.released.helpers import assert_holds, dry_run, read_json, read_lines
from tests.support.commands import words

SHA256 = "sha256:" + "0a" * 32
STRATEGIES = "reinforce actor_critic token word span none"
INPUT = {"--input in": "in", "--encoding latin-1": "latin-1"}

# Each command with what it requires, and then each further argument with the value that it gives.
ARGUMENTS = {
    "demo": {"--out OUT": "OUT"},
    "prepare --out OUT": {
        "-s de": "de",
        "--source-lang pt_BR": "pt_BR",
        "-t en": "en",
        "--target-lang en": "en",
        "--train corpus": [["corpus"]],
        "--valid dev": ["dev"],
        "--valid-size 7": 7,
        "--test held": ["held"],
        "--columns 2,1": [2, 1],
        "--encoding latin-1": "latin-1",
        "--from folder": "folder",
        f"--checksum a.gz={SHA256} --checksum b.gz={SHA256}": [["a.gz", SHA256], ["b.gz", SHA256]],
        "--vocab-size 500": 500,
        "--tokenizer-from run": "run",
    },
    "train DATA --recipe RECIPE --out OUT": {"--dry-run": True, "--lr 0.1 --cpu": ["--lr", "0.1", "--cpu"]},
    "translate MODEL": {**INPUT, "--beam 2": 2, "--tokenized": True, "--cpu": True},
    "export RUN --out OUT": {"--int8": True},
    "score --hyp HYP --ref REF": {
        "--json": True,
        "--lowercase": True,
        "--compound-split": True,
        "--encoding latin-1": "latin-1",
    },
    "compare DATA --out OUT": {
        "--recipes plain b.yaml": ["plain", "b.yaml"],
        "--seeds 4 5": [4, 5],
        "--jobs 3": 3,
        "--threads 2": 2,
        "--max-update 9": ["--max-update", "9"],
    },
    "compare --out OUT": {"--merge a.json b": ["a.json", "b"]},
    "masks RUN --out PAGE": {"--data moved": "moved"},
    "causal prepare conll --from PATH --out OUT": {"--encoding latin-1": "latin-1"},
    "causal train DATA --out OUT": {"--cpu": True},  # test_training.py has the flags that the run records
    "causal evaluate RUN": {"--cpu": True, "--json": True, "--data moved": "moved"},
    "causal extract RUN": {**INPUT, "--cpu": True},
}
CHOICES = {
    "prepare --out OUT": "multi30k iwslt14 wmt14",
    "prepare --out OUT --subwords": "sentencepiece subword-nmt",
    "export RUN --out OUT --format": "fairseq ctranslate2",
    "score --hyp HYP --ref REF --tokenize": "13a none intl char zh ja-mecab ko-mecab",
    "compare DATA --out OUT --split": "valid test",
    "causal prepare --from PATH --out OUT": "semeval scite timebank conll",
    "causal train DATA --out OUT --head": "linear crf bilstm-crf",
    "causal train DATA --out OUT --mask-strategy": STRATEGIES,
    "causal train DATA --out OUT --cpu-bf16": "never auto always",
    "causal evaluate RUN --split": "valid test",
}

# Each flag of the task, with its default and its other choices, or one other value. The policy's rate and entropy
# weight had defaults of 1e-4 and 0.5. The changelog says how to keep those, and test_samples.py that a begun run does.
TASK_FLAGS = {
    "mask_strategy": STRATEGIES.split(),
    "mask_rate": [0.15, 0.25],
    "mask_corruption": ["bert", "blank"],
    "decoder_mask_rate": [0.0, 0.35],
    "mlm_weight": [1.0, 1.5],
    "consistency_weight": [0.0, 2.5],
    "consistency_loss": ["symmetric", "clean"],
    "policy_layers": [2, 3],
    "policy_heads": [8, 4],
    "policy_lr": [None, 3e-4],
    "policy_credit": ["sentence", "token"],
    "policy_reward": ["auto", "mlm", "guessable", "divergence", "translation"],
    "policy_entropy_weight": [None, 0.75],
    "policy_samples": [3, 5],
    "pretrain_updates": [0, 6],
    "bidirectional_updates": [0, 7],
    "mask_until_update": [None, 8],
    "cpu_bf16": ["auto", "never", "always"],
}
TASK = "--task adversarial_mask_translation"

# What each recipe expanded to. Where a flag is repeated, the last one counts.
ADAM = "--optimizer adam --adam-betas '(0.9, 0.98)' --label-smoothing 0.1"
LINEAR = f"{ADAM} --clip-norm 1 --lr-scheduler polynomial_decay"
PRE_NORM = "--encoder-normalize-before --decoder-normalize-before --share-all-embeddings"
TINY = f"{TASK} --arch transformer_multi30k_tiny {PRE_NORM}"
TWO_LAYERS = "--encoder-layers 2 --decoder-layers 2"
BUDGET = (
    f"{LINEAR} --lr 0.004 --end-learning-rate 0.0002 --warmup-updates 400 --max-update 4000 --total-num-update 4000 "
    "--max-tokens 1536 --dropout 0.2"
)
PLAIN = f"{TINY} {TWO_LAYERS} {BUDGET} --mask-strategy none"
MULTI30K = (
    f"{TINY} {BUDGET} --warmup-updates 600 --max-update 6000 --total-num-update 6000 --max-tokens 2048 --dropout 0.15 "
    "--keep-last-epochs 3"
)
LARGE = (
    f"{TASK} {ADAM} --share-all-embeddings --lr 0.0005 --lr-scheduler inverse_sqrt --warmup-updates 4000 "
    "--batch-size 128"
)
IWSLT14 = (
    f"{LARGE} --arch transformer_iwslt_de_en --encoder-attention-heads 8 --decoder-attention-heads 8 --dropout 0.3 "
    "--weight-decay 0.0001 --max-update 100000 --keep-last-epochs 10"
)
WMT14 = (
    f"{LARGE} --arch transformer --dropout 0.1 --max-update 700000 --save-interval-updates 5000 "
    "--keep-interval-updates 5"
)
VIEWS = "--mask-strategy token --mask-rate 0.075 --decoder-mask-rate 0.15 --consistency-weight 1"
SIMCUT = (
    f"{PLAIN} --mask-strategy token --mask-rate 0.05 --decoder-mask-rate 0.05 --mask-corruption blank --mlm-weight 0 "
    "--consistency-weight 3 --consistency-loss clean"
)
RECIPES = {
    "demo": (
        f"{TINY} {TWO_LAYERS} {LINEAR} --encoder-embed-dim 64 --encoder-ffn-embed-dim 128 --dropout 0 --lr 0.006 "
        "--warmup-updates 100 --max-update 880 --total-num-update 880 --max-tokens 1024"
    ),
    "multi30k-cpu": MULTI30K,
    "multi30k-recommended": f"{MULTI30K} {VIEWS} --dropout 0.1",
    "iwslt14": f"{IWSLT14} --pretrain-updates 10000 --max-update 110000",
    "iwslt14-plain": f"{IWSLT14} --mask-strategy none",
    "iwslt14-recommended": f"{IWSLT14} {VIEWS}",
    "wmt14": f"{WMT14} --pretrain-updates 50000 --max-update 750000",
    "wmt14-plain": f"{WMT14} --mask-strategy none",
    "wmt14-recommended": f"{WMT14} {VIEWS}",
    "recommended": f"{PLAIN} {VIEWS} --dropout 0.1",
    "plain": PLAIN,
    "random-token": f"{PLAIN} --mask-strategy token",
    "random-word": f"{PLAIN} --mask-strategy word",
    "random-span": f"{PLAIN} --mask-strategy span",
    "paper": f"{PLAIN} --mask-strategy reinforce",
    "paper-pretrain": f"{PLAIN} --mask-strategy reinforce --pretrain-updates 400 --total-num-update 3600",
    "actor-critic": f"{PLAIN} --mask-strategy actor_critic",
    "r-drop": f"{PLAIN} --consistency-weight 2.5",
    "simcut": SIMCUT,
    "bi-simcut": f"{SIMCUT} --bidirectional-updates 2000",
    "two-view": f"{SIMCUT} --mask-strategy reinforce",
    "convs2s": (
        f"{BUDGET} --task translation --criterion label_smoothed_cross_entropy --arch fconv --encoder-embed-dim 128 "
        "--decoder-embed-dim 128 --decoder-out-embed-dim 128 --encoder-layers '[(128, 3)] * 4' "
        "--decoder-layers '[(128, 3)] * 3' --share-input-output-embed"
    ),
    "mask-predict": (
        f"{BUDGET} {PRE_NORM} {TWO_LAYERS} --task translation_lev --criterion nat_loss --noise random_mask "
        "--arch cmlm_transformer --encoder-embed-dim 128 --encoder-ffn-embed-dim 256 --encoder-attention-heads 4 "
        "--decoder-attention-heads 4 --fixed-validation-seed 7"
    ),
}
# The settings that decide what is learned, and which checkpoints are averaged, by how their names begin.
LEARNING = (
    *TASK_FLAGS,
    *("task", "criterion", "noise", "label_smoothing", "sentence_avg", "seed", "fixed_validation_seed"),
    *("arch", "encoder_", "decoder_", "share_", "dropout", "attention_dropout", "activation_"),
    *("optimizer", "adam_", "weight_decay", "clip_norm", "lr", "warmup_", "end_learning_rate", "total_num_update"),
    *("max_update", "max_epoch", "patience", "max_tokens", "batch_size", "update_freq"),
    *("keep_last_epochs", "keep_interval_updates", "save_interval_updates"),
)

HYPOTHESES = ["The well-known Dog is asleep now.", "Ein Bär sat on the mat."]
REFERENCES = ["The well-known dog is asleep.", "Ein Bär sat on a mat."]


def parsed(*parts):
    """The parsed arguments as plain values. Tests look at the values, since the attributes' names are not public."""
    return json.loads(json.dumps(vars(parse(words(*parts))), default=str))


def fairseq_settings(arguments):
    adv_mask_mt.register()
    return vars(options.parse_args_and_arch(options.get_training_parser(), arguments))


def learning_settings(arguments):
    return {name: value for name, value in fairseq_settings(arguments).items() if name.startswith(LEARNING)}


@pytest.mark.parametrize("line", ARGUMENTS)
def test_each_argument_of_a_command_gives_its_value(line):
    required = parsed(line)
    for word in filter(str.isupper, line.split()):
        assert word in required.values() or [word] in required.values()  # a flag may have learnt to take several
    for argument, value in ARGUMENTS[line].items():
        changed = [new for name, new in parsed(line, argument).items() if new != required.get(name)]
        assert changed == [value], argument


@pytest.mark.parametrize("line", CHOICES)
def test_each_documented_choice_is_accepted(line):
    assert [choice for choice in CHOICES[line].split() if choice not in parsed(line, choice).values()] == []


def test_the_demo_has_its_default_folder():
    assert "demo-run" in parsed("demo").values()


def test_the_task_has_its_defaults_and_its_criterion():
    settings = fairseq_settings(words("data", TASK, "--arch transformer"))
    assert {name: settings[name] for name in TASK_FLAGS} == {name: values[0] for name, values in TASK_FLAGS.items()}
    assert settings["criterion"] == "adversarial_mask"


@pytest.mark.parametrize("index", range(1, max(map(len, TASK_FLAGS.values()))))
def test_the_task_takes_each_value_of_each_flag(index):
    given = {name: values[index] for name, values in TASK_FLAGS.items() if index < len(values)}
    flags = [f"--{name.replace('_', '-')} {value}" for name, value in given.items()]
    assert_holds(fairseq_settings(words("data", TASK, "--arch transformer", *flags)), given)


@pytest.mark.parametrize("criterion", ["adversarial_mask", "label_smoothed_cross_entropy"])
def test_the_criterion_can_be_named_and_has_the_flags_of_label_smoothing(criterion):
    flags = f"--criterion {criterion} --label-smoothing 0.2 --report-accuracy --ignore-prefix-size 1"
    settings = fairseq_settings(words("data --user-dir adv_mask_mt", TASK, "--arch transformer", flags))
    assert_holds(settings, {"label_smoothing": 0.2, "report_accuracy": True, "ignore_prefix_size": 1})


def test_the_tiny_architecture_has_its_sizes():
    settings = fairseq_settings(words("data", TASK, "--arch transformer_multi30k_tiny"))
    for side in ("encoder", "decoder"):
        sizes = [settings[f"{side}_{name}"] for name in ("layers", "embed_dim", "ffn_embed_dim", "attention_heads")]
        assert sizes == [4, 128, 256, 4]


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_expands_to_the_same_settings(command, toy_data, tmp_path, name):
    arguments = dry_run(command, toy_data, "--recipe", name, "--out", tmp_path, "--cpu")
    assert learning_settings(arguments) == learning_settings(words("data", RECIPES[name]))


def test_a_recipe_file_extends_a_file_beside_it_and_further_flags_win(command, toy_data, tmp_path, device):
    (tmp_path / "parent.yaml").write_text(
        "description: a higher rate, on top of a shipped recipe\n"
        "extends: multi30k-cpu\n"
        "train:\n  mask-rate: 0.2\n  dropout: 0.4\n"
        "on-gpu:\n  fp16: true\n"
        "translate:\n  average-last: 3\n  beam: 5\n  length-penalty: 1.0\n"
    )
    (tmp_path / "child.yaml").write_text(
        "extends: parent.yaml\ntrain: {sentence-avg: true, encoder-normalize-before: false, mlm_weight: 2}\n"
    )
    further = "--dropout 0.25 --max-update 70 --pretrain-updates 20"
    hardware = "--cpu" if device == "cpu" else "--distributed-world-size 1"
    arguments = dry_run(
        command, toy_data, "--recipe", tmp_path / "child.yaml", "--out", tmp_path / "run", further, hardware
    )
    inherited = MULTI30K.replace("--encoder-normalize-before", "")
    expected = words("data", inherited, "--mask-rate 0.2 --sentence-avg --mlm-weight 2 --total-num-update 50", further)
    assert learning_settings(arguments) == learning_settings(expected)
    assert fairseq_settings(arguments)["fp16"] == (device == "cuda")


def test_a_recipe_file_with_an_unknown_key_is_refused(command, toy_data, tmp_path):
    recipe = tmp_path / "mine.yaml"
    recipe.write_text("extends: demo\ntrian: {lr: 1}\n")
    command("train", toy_data, "--recipe", recipe, "--out", tmp_path / "run", "--cpu --dry-run").refused("trian")


@pytest.mark.parametrize(
    ("subwords", "model"), [("", "sentencepiece.model"), ("--subwords subword-nmt --vocab-size 5", "bpe.codes")]
)
def test_prepare_writes_its_files_and_its_report(command, tmp_path, monkeypatch, subwords, model):
    monkeypatch.chdir(tmp_path)
    rows = [f"the bear {number}\tder Bär {number}\n" for number in range(20)]
    Path("train.tsv").write_text("".join(rows) + "no source\t\n", encoding="latin-1")
    Path("test.tsv").write_text("a bear\tein Bär\n" * 2, encoding="latin-1")
    flags = "-s de -t en --train train.tsv --test test.tsv --valid-size 3 --columns 2,1 --encoding latin-1 --out data"
    command("prepare", flags, subwords).ok()

    for name in (model, "dict.de.txt", "dict.en.txt", "train.de-en.de.bin", "valid.de-en.en.idx", "text/valid.de"):
        assert Path("data", name).stat().st_size > 0
    assert (read_lines("data/text/test.de"), read_lines("data/text/test.en")) == (["ein Bär"] * 2, ["a bear"] * 2)
    assert read_json("data/tokenizer.json")["format"] == "adv_mask_mt.tokenizer"
    manifest = read_json("data/manifest.json")
    dropped = {"empty": 1, "too_long": 0, "length_ratio": 0, "held_out": 3, "shares_held_out": 0}
    splits = {
        "train": {"read": 21, "kept": 17, "dropped": dropped, "duplicates": 0, "target": {"unknown_rate": 0.0}},
        "valid": {"kept": 3},
        "test": {"read": 2, "kept": 2, "duplicates": 1, "in_training": {"source": 0, "target": 0, "pair": 0}},
    }
    assert_holds(manifest, {"format": "adv_mask_mt.data", "source_lang": "de", "target_lang": "en", "splits": splits})
    source = manifest["splits"]["test"]["source"]
    assert source["mean_pieces"] == source["max_pieces"] >= 2


@pytest.mark.parametrize(
    ("flags", "keywords", "bleu", "chrf", "signature"),
    [
        ("", {}, 31.4806, 75.5197, "case:mixed|eff:no|tok:13a"),
        ("--lowercase", {"lowercase": True}, 57.2125, 85.4937, "case:lc|eff:no|tok:13a"),
        ("--tokenize none", {"tokenize": "none"}, 32.4668, 75.5197, "case:mixed|eff:no|tok:none"),
        ("--compound-split", {"compound_split": True}, 70.9444, 75.5197, "case:mixed|eff:no|tok:13a"),
    ],
)
def test_score_gives_the_same_figures(command, tmp_path, flags, keywords, bleu, chrf, signature):
    scores = score(HYPOTHESES, REFERENCES, **keywords)
    assert (scores.bleu.score, scores.chrf.score) == pytest.approx((bleu, chrf), abs=1e-4)
    assert signature in scores.bleu.signature

    for name, lines in (("hyp", HYPOTHESES), ("ref", REFERENCES)):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="latin-1")
    files = "--hyp", tmp_path / "hyp", "--ref", tmp_path / "ref", "--encoding latin-1"
    printed = json.loads(command("score", *files, flags, "--json").ok().output)
    for metric in ("bleu", "chrf"):
        keys = ("name", "score", "signature", "details")
        assert_holds(printed[metric], {key: getattr(getattr(scores, metric), key) for key in keys})
    bleu_name = "compound-split BLEU" if "compound_split" in keywords else "BLEU"
    assert (printed["bleu"]["name"], printed["chrf"]["name"]) == (bleu_name, "chrF2")


def test_load_has_its_arguments_and_their_defaults():
    arguments = inspect.signature(adv_mask_mt.load).bind(model="run")
    arguments.apply_defaults()
    assert_holds(dict(arguments.arguments), {"model": "run", "beam": None, "cpu": False})


def test_bad_input_is_an_input_error_in_python_and_status_2_in_a_command(command, tmp_path):
    with pytest.raises(InputError, match="absent"):
        adv_mask_mt.load(tmp_path / "absent", beam=2, cpu=True)
    with pytest.raises(InputError):
        score(["one", "two"], ["one"])
    command("export", tmp_path / "absent", "--out", tmp_path / "new").refused("absent")
