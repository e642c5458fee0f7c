"""Train taggers with no masks, random whole words and actor-critic, and store their counts on the test sets."""

import argparse
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adv_mask_mt.causal.data import read_split
from adv_mask_mt.causal.folder import TaggerRun
from adv_mask_mt.causal.scores import count
from adv_mask_mt.causal.training import best_entry, train
from adv_mask_mt.cli.main import show_messages
from adv_mask_mt.comparison.results import pack
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import Format

STUDY_FORMAT = Format("causal_study", 1)

Flags = Mapping[str, Any]  # of `causal train`


@dataclass(frozen=True)
class Part:
    corpus: str
    flags: Flags
    seeds: Sequence[int] = (1,)
    strategies: Sequence[str] = ("none", "word", "actor_critic")
    candidates: Sequence[Flags] = ({},)  # each strategy that masks takes its best on validation data, by the first seed


POLICY = {"policy_lr": 1e-3, "policy_entropy_weight": 0.1, "policy_advantage": "paper"}  # as in docs/results.md
COMMON = {**POLICY, "batch_size": 16, "cpu_bf16": "auto", "warmup_epochs": 3}
SMALL = {**COMMON, "encoder": "sentence-transformers/all-MiniLM-L6-v2", "head": "crf", "lr": 1e-4, "max_epoch": 8}
BERT = {**COMMON, "encoder": "google-bert/bert-base-uncased", "head": "crf", "lr": 3e-5, "max_epoch": 6}
WORDS = {"head": "bilstm-crf", "batch_size": 32, "lr": 1e-2, "head_lr": 3e-3, "warmup_epochs": 10, "patience": 10}
HELD_POLICY = {"policy_lr": 1e-3, "policy_entropy": 0.9, "policy_advantage": "sentence"}
SHARP = {name: value for name, value in SMALL.items() if name not in POLICY} | HELD_POLICY
CANDIDATES = ({}, {"mask_probability": 1.0}, {"mask_rate": 0.4})
PARTS = {
    "semeval": Part("semeval", SMALL, (1, 2, 3), candidates=CANDIDATES),
    "semeval-sharp": Part("semeval", SHARP, (1, 2, 3), candidates=CANDIDATES),
    "timebank": Part("timebank", {**SMALL, "warmup_epochs": 8, "max_epoch": 18}, (1, 2, 3), candidates=CANDIDATES),
    "semeval-linear": Part("semeval", {**SMALL, "head": "linear"}),
    "semeval-bilstm-crf": Part("semeval", {**SMALL, "head": "bilstm-crf"}),
    "scite": Part("scite", SMALL),
    "semeval-bert": Part("semeval", BERT, strategies=("actor_critic",)),
    **{
        f"{corpus}-{encoder}": Part(corpus, {"encoder": encoder, **WORDS, "max_epoch": epochs}, (1, 2, 3), ("none",))
        for corpus, epochs in (("semeval", 20), ("timebank", 30))
        for encoder in ("words", "words+chars")
    },
}


class Study:
    """The runs of one part. Its file is written after each, and what it already holds is not done again."""

    def __init__(self, part: Part, data: Path, folder: Path, file: Path) -> None:
        self.part, self.data, self.folder, self.file = part, data, folder, file
        stored = STUDY_FORMAT.read(file, dict) if file.exists() else {"flags": part.flags, "runs": {}}
        if stored["flags"] != part.flags:
            raise InputError(f"{file} holds runs with other settings. Choose another folder.")
        self.runs: dict[str, dict[str, Any]] = stored["runs"]

    def complete(self) -> None:
        chosen = {strategy: self._choose(strategy) for strategy in self.part.strategies}
        for seed in self.part.seeds:
            for strategy, candidate in chosen.items():
                self._score(self._train(strategy, candidate, seed))

    def _choose(self, strategy: str) -> Flags:
        def validation_f1(candidate: Flags) -> float:
            return self.runs[self._train(strategy, candidate, self.part.seeds[0])]["valid_f1"]

        return {} if strategy == "none" else max(self.part.candidates, key=validation_f1)

    def _train(self, strategy: str, candidate: Flags, seed: int) -> str:
        """The warm-up masks nothing, so the runs of a seed share one. Each still equals a run trained by itself."""
        name = "-".join(map(str, [strategy, *(word for pair in candidate.items() for word in pair), "seed", seed]))
        if name not in self.runs:
            flags, warm_up = {**self.part.flags, "seed": seed}, self.folder / f"warm-up-seed-{seed}"
            if not (self.folder / name).exists():
                train(self.data, warm_up, {**flags, "mask_strategy": "none", "max_epoch": flags["warmup_epochs"]})
                shutil.copytree(warm_up, self.folder / "copying", dirs_exist_ok=True).rename(self.folder / name)
            log = train(self.data, self.folder / name, {**flags, **candidate, "mask_strategy": strategy})
            best, policy = best_entry(log), [entry for entry in log if entry["phase"] == "policy"]
            self.runs[name] = {
                **{"strategy": strategy, "flags": candidate, "seed": seed},
                **{"best_epoch": best["epoch"], "valid_f1": best["valid_f1"]},
                "valid_curve": " ".join(f"{entry['valid_f1']:.1f}" for entry in log if "valid_f1" in entry),
                "reward_curve": " ".join(f"{entry['ratio_reward']:.2f}" for entry in policy),
                "mask_rates": [entry["mask_rate"] for entry in log if entry["phase"] == "tagger"],
                "learned_rewards": [entry.get("learned_reward") for entry in policy],
                "random_rewards": [entry.get("random_reward") for entry in policy],
                "entropy_curve": " ".join(f"{entry['policy_entropy']:.2f}" for entry in policy),
            }
            self._write()
        return name

    def _score(self, name: str) -> None:
        if "test_counts" not in self.runs[name]:
            (tagger, _), sentences = TaggerRun(self.folder / name).load_best(), read_split(self.data, "test")
            counts = count(sentences, tagger.predict(tagger.encode(sentences))[0])
            self.runs[name].update(test_sentences=len(sentences), test_counts=pack(counts))
            self._write()

    def _write(self) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        STUDY_FORMAT.write(self.file, {"corpus": self.part.corpus, "flags": self.part.flags, "runs": self.runs})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds data/CORPUS from `causal prepare`; gets runs/ and results/")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    args = parser.parse_args()
    show_messages()
    try:
        for name in args.parts:
            data, file = args.folder / "data" / PARTS[name].corpus, args.folder / "results" / f"{name}.json"
            Study(PARTS[name], data, args.folder / "runs" / name, file).complete()
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
