"""Stands in for fairseq's tests/utils.py, which no distribution holds. test_binaries.py fixes these names."""

import io
import json
import random
from pathlib import Path
from string import ascii_lowercase
from unittest.mock import patch

from fairseq import options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.distributed.utils import call_main
from fairseq_cli import generate, interactive, preprocess, train, validate

QUIET = "--cpu --no-progress-bar --num-workers 0"

# Imported by test_binaries.py, for language models and for a case that skips itself on any torch after 1.8.
preprocess_lm_data = preprocess_summarization_data = train_language_model = None


def create_dummy_data(folder, num_examples=50, maxlen=20, alignment=False):
    draw = random.Random(1)
    for split in ("train", "valid", "test"):
        for language in ("in", "out"):
            lines = (draw.choices(ascii_lowercase, k=draw.randint(1, maxlen)) for _ in range(num_examples))
            Path(folder, f"{split}.{language}").write_text("".join(" ".join(line) + "\n" for line in lines))
        if alignment:
            Path(folder, f"{split}.align").write_text("0-0\n" * num_examples)


def preprocess_translation_data(folder, extra_flags=()):
    flags = ["--source-lang", "in", "--target-lang", "out", "--destdir", folder]
    flags += [f"--{split}pref={folder}/{split}" for split in ("train", "valid", "test")]
    preprocess.main(options.get_preprocessing_parser().parse_args([*flags, *extra_flags]))


def create_laser_data_and_config_json(folder):
    create_dummy_data(folder)
    preprocess_translation_data(folder, ["--dataset-impl", "cached"])
    corpus = {"id": 0, "src": f"{folder}/train.in-out.in", "tgt": f"{folder}/train.in-out.out"}
    config = {"src_vocab": f"{folder}/dict.in.txt", "tgt_vocab": f"{folder}/dict.out.txt", "train": [corpus]}
    with Path(folder, "laser.json").open("w") as file:
        json.dump(config, file)
    return file


def train_translation_model(
    data,
    arch,
    extra_flags=(),
    task="translation",
    run_validation=False,
    lang_flags=("--source-lang", "in", "--target-lang", "out"),
    extra_valid_flags=(),
):
    common = [data, "--task", task, "--max-tokens", "500", *QUIET.split(), *lang_flags]
    training = f"--arch {arch} --optimizer nag --lr 0.05 --max-epoch 1 --distributed-world-size 1".split()
    args = options.parse_args_and_arch(
        options.get_training_parser(), [*common, *training, "--save-dir", data, *extra_flags]
    )
    call_main(convert_namespace_to_omegaconf(args), train.main)
    if run_validation:
        flags = [*common, "--path", f"{data}/checkpoint_last.pt", *extra_valid_flags]
        validate.main(options.parse_args_and_arch(options.get_validation_parser(), flags))


def generate_main(data, extra_flags=("--print-alignment",)):
    search = f"--beam 3 --max-len-b 5 --batch-size 64 --gen-subset valid {QUIET}".split()
    flags = [data, "--path", f"{data}/checkpoint_last.pt", *search, *extra_flags]
    args = options.parse_args_and_arch(options.get_generation_parser(), flags)
    generate.main(args)
    vars(args).update(input="-", buffer_size=0, batch_size=None)
    with patch("sys.stdin", io.StringIO("h e l l o\n")):
        interactive.main(args)
