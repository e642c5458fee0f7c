"""Fine-tune a public translator with `train --from` and with transformers' `Seq2SeqTrainer`, on a core each.

    python benchmarks/fine_tune.py CORPORA --out DIR [--minutes 5] [--baseline-minutes 10] [--split valid]
    python benchmarks/fine_tune.py CORPORA --out DIR --tune 1.25e-4 2.5e-4 5e-4 1e-3

CORPORA holds `multi30k/raw` and `wmt14`, as for the tests. Both learn English to German from Multi30k's first 5,000
pairs. Our time is that of the whole command, with its start, validations and saving. The baseline's is that of its
updates alone. The released model and both results are then imported, and translate greedily by the same command.
`--tune` only chooses the baseline's rate, by the loss on `val` after a short run.

It needs Linux, two idle cores, and the library accelerate.
"""

import argparse
import os
import queue
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import sacrebleu
from tabulate import tabulate

from adv_mask_mt.text.reader import read_lines

PAIRS, PROMPT = 5000, "translate English to German: "
TUNING_PAIRS, VALIDATION_PAIRS = 368, 200  # that a short run trains on, and is scored on
COMMAND = [sys.executable, "-m", "adv_mask_mt"]
SETS = {
    "test": {"captions": "multi30k/raw/test_2016_flickr.{}.gz", "news": "wmt14/newstest2014.{}"},
    "valid": {"captions": "multi30k/raw/val.{}.gz", "news": "wmt14/newstest2013.{}"},
}


def baseline_trainer(args: argparse.Namespace, rate: float, spent: Callable[[int], float]) -> Any:
    """Batches by length and fused AdamW, with a rate that rises for a tenth of the run and then falls to 0.

    `spent` gives the share of the run that is over after so many updates.
    """
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(args.model)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(args.model, dropout_rate=args.dropout)

    def examples(name: str) -> list[dict[str, Any]]:
        pairs = zip(*(read_lines(args.out / f"{name}.{language}") for language in ("en", "de")), strict=True)
        return [dict(tokenizer(PROMPT + source, text_target=target)) for source, target in pairs]

    class Deadline(transformers.TrainerCallback):
        def on_step_end(self, _args: Any, state: Any, control: Any, **_: Any) -> None:
            control.should_training_stop = spent(state.global_step) >= 1

    optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=0, fused=True)
    settings = {"per_device_train_batch_size": args.batch_size, "train_sampling_strategy": "group_by_length"}
    settings |= {"max_steps": 10**6, "save_strategy": "no", "report_to": "none", "use_cpu": True, "disable_tqdm": True}
    training, validation = examples("train"), examples("valid")[:VALIDATION_PAIRS]
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: max(0, min(spent(n) / 0.1, (1 - spent(n)) / 0.9)))
    return transformers.Seq2SeqTrainer(
        model,
        transformers.Seq2SeqTrainingArguments(args.out / "trainer", **settings),
        transformers.DataCollatorForSeq2Seq(tokenizer, model),
        training,
        validation,
        processing_class=tokenizer,
        optimizers=(optimizer, schedule),
        callbacks=[Deadline()],
    )


def train_baseline(args: argparse.Namespace) -> None:
    began = cache(time.process_time)  # at the first look, when the model and the text are loaded
    trainer = baseline_trainer(args, args.lr, lambda _: (time.process_time() - began()) / (60 * args.baseline_minutes))
    print(f"{trainer.train().global_step} updates")
    trainer.save_model(args.out / "trainer")


def tune_baseline(args: argparse.Namespace) -> None:
    args.out.mkdir(parents=True)
    write_texts(args)
    rows = []
    for rate in args.tune:
        trainer = baseline_trainer(args, rate, lambda updates: updates * args.batch_size / TUNING_PAIRS)
        rows.append([rate, trainer.train().global_step, trainer.evaluate()["eval_loss"]])
    print(tabulate(rows, ["Rate", "Updates", "Loss on val"], tablefmt="github", floatfmt=("g", "g", ".4f")))


class Cores:
    """Runs jobs in the order given, each on a core of its own."""

    def __init__(self, out: Path) -> None:
        self.out, self.free, self.pool = out, queue.Queue[int](), ThreadPoolExecutor(2)
        for core in sorted(os.sched_getaffinity(0))[:2]:
            self.free.put(core)

    def submit(self, name: str, *commands: list[Any], after: Future[float] | None = None) -> Future[float]:
        """The result is the seconds that the first command took. The output goes to NAME.log."""
        return self.pool.submit(self._run, name, commands, after.result if after else float)

    def _run(self, name: str, commands: tuple[list[Any], ...], wait: Callable[[], float]) -> float:
        wait()
        core, seconds = self.free.get(), []
        try:
            with (self.out / f"{name}.log").open("w") as log:
                for command in commands:
                    began, pinned = time.monotonic(), ["taskset", "-c", *map(str, (core, *command))]
                    subprocess.run(
                        pinned, stdout=log, stderr=log, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True
                    )
                    seconds.append(time.monotonic() - began)
        finally:
            self.free.put(core)
        return seconds[0]


def write_texts(args: argparse.Namespace) -> None:
    files = {"train": "multi30k/raw/train.{}.gz", "valid": SETS["valid"]["captions"], **SETS[args.split]}
    cuts = {"train": (PAIRS,), "news": (0, None, args.news_step)}
    for name, pattern in files.items():
        for language in ("en", "de"):
            lines = islice(read_lines(args.corpora / pattern.format(language)), *cuts.get(name, (None,)))
            (args.out / f"{name}.{language}").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def compare(args: argparse.Namespace) -> None:
    out, cores, languages = args.out, Cores(args.out), ["-s", "en", "-t", "de"]
    out.mkdir(parents=True)
    write_texts(args)
    ready = {
        "baseline": cores.submit(
            "baseline",
            [sys.executable, *sys.argv, "--only-baseline"],
            [*COMMAND, "import", out / "trainer", *languages, "--out", out / "baseline"],
        ),
        "released": cores.submit(
            "released",
            [*COMMAND, "import", args.model, *languages, "--out", out / "released"],
            [
                *COMMAND,
                "prepare",
                *languages,
                "--train",
                out / "train",
                "--valid",
                out / "valid",
                "--out",
                out / "data",
            ],
        ),
    }
    training = [*COMMAND, "train", out / "data", "--from", out / "released", "--hours", args.minutes / 60]
    ready["ours"] = cores.submit("ours", [*training, "--out", out / "ours"], after=ready["released"])
    jobs = {}
    for model in ("released", "ours", "baseline"):
        for name in ("news", "captions"):
            files = ["--input", out / f"{name}.en", "--output", out / f"{name}.{model}"]
            command = [*COMMAND, "translate", out / model, "--beam", 1, *files]
            jobs[model, name] = cores.submit(f"{name}.{model}", command, after=ready[model])

    rows = []
    for model in ("released", "baseline", "ours"):
        rows.append([model, 0 if model == "released" else ready[model].result() / 60])
        for name in ("captions", "news"):
            jobs[model, name].result()
            found, wanted = (list(read_lines(out / f"{name}.{suffix}")) for suffix in (model, "de"))
            rows[-1] += [metric(found, [wanted]).score for metric in (sacrebleu.corpus_bleu, sacrebleu.corpus_chrf)]
    headers = ["", "Minutes", "Captions, BLEU", "chrF", "News, BLEU", "chrF"]
    print(tabulate(rows, headers, tablefmt="github", floatfmt=".1f"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("corpora", type=Path, metavar="CORPORA")
    add("--out", type=Path, required=True, help="a new folder")
    add("--model", default="google-t5/t5-small", help="a T5")
    add("--split", choices=SETS, default="test")
    add("--news-step", type=int, default=3, help="score one line of the news in this many")
    add("--minutes", type=float, default=5)
    add("--baseline-minutes", type=float, default=10)
    add("--lr", type=float, default=5e-4, help="the baseline's, as --tune chose it")
    add("--batch-size", type=int, default=16, help="the baseline's")
    add("--dropout", type=float, default=0.0, help="the baseline's")
    add("--tune", type=float, nargs="+", metavar="RATE", help="only try these rates for the baseline")
    add("--only-baseline", action="store_true", help="only train that, on the text in an earlier --out")
    args = parser.parse_args()
    (tune_baseline if args.tune else train_baseline if args.only_baseline else compare)(args)


if __name__ == "__main__":
    main()
