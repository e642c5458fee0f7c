"""Carry out PROTOCOL.md on the corpora of prepare.sh. The same command resumes, and OUT/STEP/table.md has the scores.

An arm is USE-STRATEGY[-NUMBER], as in masks-reinforce-0.7. The use is masks or pretraining. The number is a learner's
entropy, or the share of the subwords that a control of whole words hides.
"""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

import yaml
from tabulate import tabulate

from adv_mask_mt.comparison.results import RESULTS_FILE, Outcome, Results
from adv_mask_mt.comparison.trial import RUNS_FOLDER
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.masking.strategies import LEARNERS
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.history import Entry

HERE = Path(__file__).resolve().parent
REFERENCE = "masks-none"
LEARNED = (
    *(f"masks-{learner}-{entropy}" for learner in LEARNERS for entropy in (0.9, 0.7, 0.5)),
    "pretraining-reinforce-0.7",
)
CONTROLS = {"reinforce": ("token", "rare"), "actor_critic": ("word", "rare_word")}
ENTROPY_MARGIN, LEAST_LEAD = 0.1, 2.0  # the latter in standard errors


class Learning(NamedTuple):
    """The second half of a phase of a run's log."""

    entropy: float
    learned_reward: float
    random_reward: float
    lead: float  # of the first reward over the second, in standard errors

    @classmethod
    def of(cls, phase: Sequence[Entry]) -> "Learning":
        late = phase[len(phase) // 2 :]
        rewards = [(each["learned_reward"], each["random_reward"]) for each in late if "learned_reward" in each]
        leads = [learned - random for learned, random in rewards]
        lead = fmean(leads) * len(leads) ** 0.5 / max(stdev(leads), 1e-5)  # the log's last decimal
        return cls(fmean(each["policy_entropy"] for each in late), *map(fmean, zip(*rewards, strict=True)), lead)

    def counts(self, entropy: float) -> bool:
        return abs(self.entropy - entropy) <= ENTROPY_MARGIN and self.lead > LEAST_LEAD


def word_rate(strategy: str, share: float, data: DataBin) -> float:
    """The `--mask-rate` at which a masker of whole words hides this share of the training text's subwords."""
    import torch

    import adv_mask_mt

    adv_mask_mt.register()
    from fairseq.data import Dictionary, data_utils

    from adv_mask_mt.masking import make_strategy
    from adv_mask_mt.training.batches import SourceVocabulary

    languages = data.direction()
    dictionary, text = Dictionary.load(str(data.folder / f"dict.{languages[0]}.txt")), data.pairs("train", languages)[0]
    tokens = data_utils.collate_tokens([text[row].long() for row in range(len(text))], dictionary.pad())
    sentences = SourceVocabulary(dictionary, data.vocabulary).describe(tokens, torch.empty(0))
    sentences, rate = replace(sentences, frequency_ranks=tokens), share
    for _ in range(5):
        torch.manual_seed(1)
        hidden = make_strategy(strategy, rate=rate).choose(sentences).mask.sum() / sentences.maskable.sum()
        rate *= share / float(hidden)
    return round(rate, 3)


def run_compare(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "adv_mask_mt", "compare", *map(str, words)], check=True)


@dataclass(frozen=True)
class Step:
    """One comparison, on one corpus."""

    data: Path
    folder: Path
    seeds: Sequence[int]
    updates: int

    @property
    def pretraining(self) -> int:
        """How many of the updates pre-train, in an arm that does so."""
        return self.updates // 2

    def compare(self, arms: Sequence[str], split: str = "valid") -> None:
        recipes = [self._recipe(arm) for arm in dict.fromkeys(arms)]
        setting = "--out", self.folder, "--cpu", "--split", split, "--seeds", *self.seeds
        run_compare(self.data, *setting, "--recipes", *recipes)

    def controls(self, arm: str) -> list[str]:
        """The uniform one, and the one that favours rare words. A learner of whole words must have been trained."""
        use, learner, _ = arm.split("-")
        if learner == "reinforce":
            return [f"{use}-{strategy}" for strategy in CONTROLS[learner]]
        share = fmean(each["mask_rate"] for seed in self.seeds for each in self._log(arm, seed))
        return [f"{use}-{strategy}-{share:.3f}" for strategy in CONTROLS[learner]]

    def learnt(self, arm: str) -> bool:
        """Print the evidence, and return whether the policy learnt with every seed and in every phase."""
        rows, starts = [], (0, self.pretraining) if arm.startswith("pretraining") else (0,)
        for seed in self.seeds:
            log = self._log(arm, seed)
            for start, end in zip(starts, (*starts[1:], log[-1]["update"]), strict=True):
                learning = Learning.of([each for each in log if start < each["update"] <= end])
                rows.append((arm, seed, end, *learning, learning.counts(float(arm.split("-")[2]))))
        print(tabulate(rows, ("arm", "seed", "until", *Learning._fields, "counts"), floatfmt=".3f"), end="\n\n")
        return all(row[-1] for row in rows)

    def scores(self, arm: str) -> list[float]:
        """The validation BLEU of each seed."""
        return [run.scores["valid"]["clean"]["bleu"]["score"] for run in self._runs(arm)]

    def minutes(self, arm: str) -> float:
        return min(run.seconds for run in self._runs(arm)) / 60  # a run that was killed also counts what it lost

    def _runs(self, arm: str) -> list[Outcome]:
        return list(Results.read(self.folder / RESULTS_FILE).runs_of(arm).values())

    def _log(self, arm: str, seed: int) -> list[Entry]:
        entries = Run(self.folder / RUNS_FOLDER / f"{arm}-seed{seed}").history().entries
        return [entry for (_, kind), entry in sorted(entries.items()) if kind == "train_inner"]

    def _recipe(self, arm: str) -> Path:
        use, strategy, *number = arm.split("-")
        flags: dict[str, Any] = {"mask-strategy": strategy, "max-update": self.updates}
        if use == "pretraining":
            flags["pretrain-updates"] = self.pretraining
        if strategy in LEARNERS:
            flags |= {"policy-entropy": float(*number), "policy-compare-interval": 10, "log-interval": 10}
        elif number:
            flags["mask-rate"] = word_rate(strategy, float(*number), DataBin(self.data))
        recipe = {"description": arm, "extends": str(HERE / "base.yaml"), "translate": {"average-last": 1}}
        path = self.folder.with_name(f"{self.folder.name}-recipes") / f"{arm}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(recipe | {"train": flags}))
        return path


def screen(out: Path) -> None:
    step = Step(out / "screening", out / "screen", seeds=(1, 2), updates=500)
    step.compare([REFERENCE, *LEARNED])
    step.compare([control for arm in LEARNED for control in step.controls(arm)])
    rows = []
    for arm in LEARNED:
        control = max(step.controls(arm), key=lambda each: fmean(step.scores(each)))
        lead = fmean(step.scores(arm)) - fmean(step.scores(control))
        rows.append((arm, step.learnt(arm), step.minutes(arm), *step.scores(arm), control, lead))
    rows.sort(key=lambda row: (row[1], row[-1]), reverse=True)
    headings = ("arm, best first", "counts", "minutes", *(f"BLEU, seed {n}" for n in step.seeds), "control", "lead")
    print(tabulate(rows, headings, floatfmt=".2f"))


def confirm(out: Path, arm: str, control: str) -> None:
    for corpus in ("multi30k", "friulian"):
        step = Step(out / corpus, out / f"confirm-{corpus}", seeds=range(3, 9), updates=1000)
        step.compare([arm])
        if not step.learnt(arm):
            print(f"The policy did not learn on {corpus}, so that test set stays unscored.")
            continue
        [matched] = (each for each in step.controls(arm) if each.split("-")[1] == control)
        step.compare([matched, arm], "test")
        run_compare("--merge", step.folder, "--recipes", matched, "--out", step.folder)  # which makes it the baseline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--confirm", nargs=2, metavar=("ARM", "CONTROL"), help="such as masks-reinforce-0.7 rare")
    args = parser.parse_args()
    if not args.confirm:
        return screen(args.out)
    arm, control = args.confirm
    if arm not in LEARNED or control not in CONTROLS[arm.split("-")[1]]:
        parser.error(f"the arms are {', '.join(LEARNED)}, and the learners' controls are {CONTROLS}")
    confirm(args.out, arm, control)


if __name__ == "__main__":
    main()
