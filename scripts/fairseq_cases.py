"""Check that the plug-in lives well beside other fairseq code. From the top of the checkout:

    python -m scripts.fairseq_cases [CASE ...]

Each case trains, validates, generates and translates interactively through fairseq's Python entry points. All cases
share one process, so whatever a training leaves behind meets the next. They run three times: in stock fairseq, after
`adv_mask_mt.register()`, and, if the model is a plain autoregressive Transformer, with our task for `translation`.
The status is 1 if a case passes in stock fairseq and fails with us.
"""

import contextlib
import io
import logging
import random
import shlex
import sys
import traceback
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import fairseq
from fairseq import options
from fairseq_cli import generate, interactive, preprocess, train, validate

import adv_mask_mt
from tests.support import hydra_shortcut

MODES = ("stock", "registered", "our task")
EXAMPLES = Path(fairseq.__file__).with_name("examples")
TRAINING = "--optimizer nag --lr 0.05 --max-tokens 500 --max-epoch 1 --distributed-world-size 1"
QUIET = "--cpu --no-progress-bar --num-workers 0"

SIZES = "--encoder-layers 2 --decoder-layers 2 --encoder-embed-dim 8 --decoder-embed-dim 8"
TRANSFORMER = f"--arch transformer_iwslt_de_en {SIZES}"
CONVOLUTIONS = "--arch fconv_iwslt_de_en"
LSTM = f"--arch lstm {SIZES} --decoder-out-embed-dim 8"
LIGHT = "--arch lightconv_iwslt_de_en --encoder-embed-dim 8 --decoder-embed-dim 8"
SMOOTHED = "--criterion label_smoothed_cross_entropy --label-smoothing 0.1"
NAT = f"{SIZES} --criterion nat_loss --noise full_mask"
SEARCHES = (
    "--sampling --temperature 2 --nbest 2",
    "--sampling --sampling-topk 3 --nbest 2",
    "--sampling --sampling-topp 0.2 --nbest 2",
    "--diversity-rate 0.5",
    "--diverse-beam-groups 2",
    "--match-source-len",
    "--prefix-size 2",
    "--retain-dropout",
    "--sacrebleu --print-alignment",
    "--score-reference",
)


@dataclass(frozen=True)
class Case:
    flags: str
    task: str = "translation"  # with the flags that every command needs for it
    searches: tuple[str, ...] = ("",)
    trainings: tuple[str, ...] = ("",)  # one after another, in one folder
    first_fails: bool = False
    data: str = ""  # flags of fairseq-preprocess

    def runs_in(self, mode: str) -> bool:
        return mode != "our task" or (self.task == "translation" and self.flags.startswith(TRANSFORMER))


def any_model(name: str, model: str) -> dict[str, Case]:
    too_long = ("--max-target-positions 5", "--max-target-positions 5 --skip-invalid-size-inputs-valid-test")
    raw = "--dataset-impl raw"
    return {
        name: Case(model, searches=("", *SEARCHES)),
        f"{name}_raw": Case(f"{model} {raw}", searches=(raw,), data=raw),
        f"{name}_update_freq": Case(f"{model} --update-freq 3"),
        f"{name}_max_positions": Case(model, trainings=too_long, first_fails=True, searches=()),
        f"{name}_eval_bleu": Case(f"""{model} --eval-bleu --eval-bleu-remove-bpe --eval-bleu-args '{{"beam": 2}}'"""),
        f"{name}_resumed": Case(f"{model} --patience 1", trainings=("", "--max-epoch 2")),
    }


CASES = {
    **any_model("transformer", TRANSFORMER),
    **any_model("fconv", CONVOLUTIONS),
    "cross_entropy": Case(f"{TRANSFORMER} --criterion cross_entropy --sentence-avg"),
    "label_smoothing": Case(f"{TRANSFORMER} {SMOOTHED} --report-accuracy --optimizer adam --store-ema"),
    "cross_self_attention": Case(f"{TRANSFORMER} --no-cross-attention --cross-self-attention"),
    "layerdrop": Case(
        f"{TRANSFORMER} --encoder-layers 3 --encoder-layerdrop 0.01 --decoder-layerdrop 0.01",
        searches=("", """--model-overrides '{"encoder_layers_to_keep": "0,2", "decoder_layers_to_keep": "1"}'"""),
    ),
    "checkpoint_activations": Case(f"{TRANSFORMER} --checkpoint-activations"),
    "offload_activations": Case(f"{TRANSFORMER} --offload-activations"),
    "quant_noise": Case(f"{TRANSFORMER} --quant-noise-pq 0.1 --quant-noise-pq-block-size 8"),
    "adaptive_softmax": Case(f"{LSTM} --adaptive-softmax-cutoff 8,16 --criterion adaptive_loss --ddp-backend no_c10d"),
    "lstm": Case(LSTM),
    "lstm_bidirectional": Case(f"{LSTM} --encoder-bidirectional"),
    "lightconv": Case(f"{LIGHT} --encoder-conv-type lightweight --decoder-conv-type lightweight"),
    "dynamicconv": Case(f"{LIGHT} --encoder-conv-type dynamic --decoder-conv-type dynamic"),
    "alignment": Case(
        f"--arch transformer_align {SIZES} --load-alignments --alignment-layer 1 "
        "--criterion label_smoothed_cross_entropy_with_alignment",
        data="--align-suffix align",
    ),
    "multilingual": Case(f"--arch multilingual_transformer {SIZES}", "multilingual_translation --lang-pairs xx-yy"),
    "multi_simple_epoch": Case(
        f"{TRANSFORMER} --sampling-method temperature --virtual-epoch-size 1000",
        "translation_multi_simple_epoch --lang-pairs xx-yy --encoder-langtok src --decoder-langtok",
        data="--joined-dictionary",
    ),
    "pointer_generator": Case(
        f"--arch transformer_pointer_generator {SIZES} --alignment-layer -1 --alignment-heads 1 "
        "--source-position-markers 0",
        f"translation --user-dir {EXAMPLES}/pointer_generator/pointer_generator_src",
        data="--joined-dictionary",
    ),
    "mixture_of_experts": Case(
        TRANSFORMER,
        f"translation_moe --user-dir {EXAMPLES}/translation_moe/translation_moe_src --method hMoElp --num-experts 3 "
        "--mean-pool-gating-network",
    ),
    **{
        name: Case(f"--arch {name}_transformer {NAT}", "translation_lev", data="--joined-dictionary")
        for name in ("nonautoregressive", "iterative_nonautoregressive", "cmlm")
    },
}


def parse(parser: ArgumentParser, flags: str) -> Namespace:
    return options.parse_args_and_arch(parser, shlex.split(flags))


def write_data(folder: Path, flags: str) -> None:
    draw = random.Random(1)
    lines = [" ".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=draw.randint(2, 12))) for _ in range(60)]
    for suffix, rows in (("xx", lines), ("yy", [line[::-1] for line in lines]), ("align", ["0-1 1-0"] * len(lines))):
        (folder / f"text.{suffix}").write_text("\n".join(rows) + "\n")
    flags += f" -s xx -t yy --trainpref {folder}/text --validpref {folder}/text --destdir {folder}"
    preprocess.main(options.get_preprocessing_parser().parse_args(shlex.split(flags)))


def run_case(case: Case, task: str, folder: Path) -> None:
    write_data(folder, case.data)
    common = f"{folder} --task {task} {QUIET}"
    with patch("sys.argv", ["fairseq", *shlex.split(common)]):  # where fairseq's parsers look for --user-dir
        for number, further in enumerate(case.trainings):
            args = parse(
                options.get_training_parser(), f"{common} {TRAINING} {case.flags} {further} --save-dir {folder}"
            )
            with refusal() if case.first_fails and not number else contextlib.nullcontext():
                train.main(args)
        common += f" --path {folder}/checkpoint_last.pt"
        if case.searches:
            validate.main(parse(options.get_validation_parser(), f"{common} --max-tokens 500"))
        for search in case.searches:
            flags = f"{common} -s xx -t yy --beam 2 --max-len-b 5 --gen-subset valid {search}"
            flags += " --beam 1 --iter-decode-max-iter 1" * (task == "translation_lev")
            generate.main(parse(options.get_generation_parser(), f"{flags} --batch-size 64"))
            if search == case.searches[0]:
                with patch("sys.stdin", io.StringIO("h e l l o\n")):
                    interactive.main(parse(options.get_interactive_generation_parser(), flags))


@contextlib.contextmanager
def refusal() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # fairseq raises no narrower class
        if "--skip-invalid-size-inputs-valid-test" not in str(error):
            raise
    else:
        raise AssertionError("a sentence that is too long was accepted")


def passing(mode: str, names: list[str]) -> set[str]:
    hydra_shortcut.install()
    warnings.simplefilter("ignore")  # of fairseq's age
    logging.getLogger().handlers = [logging.NullHandler()]
    if mode != "stock":
        adv_mask_mt.register()
    passed = set()
    for name in names:
        task = "adversarial_mask_translation" if mode == "our task" else CASES[name].task
        try:
            with TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
                run_case(CASES[name], task, Path(folder))
            passed.add(name)
        except (Exception, SystemExit):
            traceback.print_exc(limit=-3)
        print(f"{mode:12}{name:30}{'passed' if name in passed else 'FAILED'}", flush=True)
    return passed


def main() -> int:
    parser = ArgumentParser(description="Run fairseq's translation models without the plug-in, and with it.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"by default all: {', '.join(CASES)}")
    names = parser.parse_args().cases or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    broken = False
    for mode in MODES:
        tried = [name for name in names if CASES[name].runs_in(mode)]
        with ProcessPoolExecutor(1) as pool:
            passed = pool.submit(passing, mode, tried).result()
        print(f"{mode}: {len(passed)} of {len(tried)} passed")
        if mode == "stock":
            names = [name for name in names if name in passed]
        else:
            broken |= len(passed) < len(tried)
    return int(broken)


if __name__ == "__main__":
    sys.exit(main())
