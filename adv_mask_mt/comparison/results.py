"""results.json: all that the tables and the statistics need, and no text of the corpus. See docs/evaluating.md."""

import base64
import logging
import lzma
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, PositiveInt

from adv_mask_mt.comparison.earlier import changed_settings
from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.counts import METRICS, WIDTHS
from adv_mask_mt.evaluation.significance import Counts
from adv_mask_mt.recipes.flags import Flags, describe_changes, differences, same, shown, value_of
from adv_mask_mt.runs.history import Curve
from adv_mask_mt.system.formats import Format

logger = logging.getLogger(__name__)

RESULTS_FORMAT = Format("results", 1, max_bytes=1 << 29)
RESULTS_FILE = "results.json"
BUDGET_FLAGS = ("max-update", "max-epoch", "max-tokens", "batch-size", "update-freq", "patience", "stop-time-hours")
SOURCES = ("clean", "noisy")

Packed = dict[str, Any]  # one metric's `score`, and the `counts` that it comes from


@dataclass
class Outcome:
    """One recipe, trained with one seed, and scored on any number of splits. Equal ones come from one training."""

    recipe: str
    seed: int
    updates: int
    seconds: float
    device: str
    # "train" and "valid": nll_loss, in bits. Each is stored as a string, which keeps the indented file short.
    curves: dict[str, Annotated[Curve, BeforeValidator(lambda text: [xy.split(":") for xy in str(text).split()])]]
    valid_loss: FiniteFloat | None = None  # of the checkpoint that is scored, if it is known and compares
    pairing: str | None = None  # two runs with the same seed are a pair if both have this and agree in it
    scores: dict[str, dict[str, dict[str, Packed]]] = field(kw_only=True, compare=False)  # by split, source and metric

    def stored(self) -> dict[str, Any]:
        curves = {name: " ".join(f"{x}:{y}" for x, y in curve) for name, curve in self.curves.items()}
        return {name: value for name, value in vars(self).items() if value is not None} | {"curves": curves}


class _Data(BaseModel, extra="allow"):
    languages: list[str] = Field(min_length=2, max_length=2)


class _Settings(BaseModel, extra="allow"):
    train: Flags


class _Split(BaseModel):
    sentences: PositiveInt
    sha256: dict[str, str]
    signatures: dict[str, str]


class _File(BaseModel):
    """The content of results.json."""

    data: _Data
    flags: Flags
    recipes: dict[str, _Settings]
    splits: dict[Literal["test", "valid"], _Split]
    runs: list[Outcome]


@dataclass
class Results:
    data: dict[str, Any]  # the languages, and a hash of each file that training reads
    flags: Flags  # those that were given to every recipe
    recipes: dict[str, dict[str, Any]] = field(default_factory=dict)  # the settings of each; the first is the baseline
    splits: dict[str, dict[str, Any]] = field(default_factory=dict)  # `HeldOut.identity`
    runs: dict[tuple[str, int], Outcome] = field(default_factory=dict)  # by recipe and seed

    def runs_of(self, recipe: str, split: str | None = None) -> dict[int, Outcome]:
        """By seed, in rising order. With `split`, only the runs that are scored on it."""
        runs = (self.runs[key] for key in sorted(self.runs))
        return {run.seed: run for run in runs if run.recipe == recipe and split in (None, *run.scores)}

    def counts(self, run: Outcome, split: str, source: str) -> dict[str, Counts]:
        """By metric."""
        stored, sentences = run.scores[split][source], self.splits[split]["sentences"]
        return {key: unpack(str(stored[key]["counts"]), (sentences, width)) for key, width in WIDTHS.items()}

    def curves(self, name: str) -> dict[str, list[Curve]]:
        """For each recipe that has any, its seeds' curves of the loss in "train" or "valid"."""
        found = {recipe: [run.curves.get(name) for run in self.runs_of(recipe).values()] for recipe in self.recipes}
        return {recipe: list(filter(None, curves)) for recipe, curves in found.items() if any(curves)}

    def merge(self, other: "Results", origin: object) -> None:
        """Add the runs of `other`, or none of them if its data or settings differ. `origin` names it in messages."""
        conflicts = [f"the data differs in {name}" for name, _, _ in differences(self.data, other.data)]
        conflicts += describe_changes(self.flags, other.flags, "--")
        for name in self.splits.keys() & other.splits.keys():
            ours, theirs = self.splits[name], other.splits[name]
            conflicts += [f"the {name} {text} differs" for text, _, _ in differences(ours["sha256"], theirs["sha256"])]
            conflicts += describe_changes(_unversioned(ours), _unversioned(theirs), "the signature of ")
        for name in self.recipes.keys() & other.recipes.keys():
            conflicts += changed_settings(self.recipes[name], other.recipes[name], f"in {name}, ")
        if conflicts:
            raise InputError(f"{origin} holds results from other data or settings: {'; '.join(conflicts)}")

        self.splits |= {name: split for name, split in other.splits.items() if name not in self.splits}
        self.recipes |= {name: settings for name, settings in other.recipes.items() if name not in self.recipes}
        for (name, seed), outcome in other.runs.items():
            kept = self.runs.setdefault((name, seed), outcome)
            if kept == outcome:
                kept.scores = outcome.scores | kept.scores
            else:
                logger.warning(f"warning: {name}, seed {seed} was trained twice; the run in {origin} is left out")

    def write(self, path: Path) -> None:
        """Recipes and splits with no result are left out, so that a recipe which failed may be mended."""
        runs = [run.stored() for name in self.recipes for run in self.runs_of(name).values()]
        recipes = {name: settings for name, settings in self.recipes.items() if self.runs_of(name)}
        splits = {name: split for name, split in self.splits.items() if any(name in run["scores"] for run in runs)}
        RESULTS_FORMAT.write(
            path, {"data": self.data, "flags": self.flags, "recipes": recipes, "splits": splits, "runs": runs}
        )

    @classmethod
    def read(cls, path: Path) -> "Results":
        stored = RESULTS_FORMAT.read(path, _File)
        results = cls(**stored.model_dump(exclude={"runs"}), runs={(run.recipe, run.seed): run for run in stored.runs})
        try:
            for run in stored.runs:
                if run.recipe not in results.recipes:
                    raise KeyError(run.recipe)
                for split, source in product(run.scores, SOURCES):
                    results.counts(run, split, source)
        except (KeyError, ValueError, OverflowError, lzma.LZMAError) as error:  # parts that do not fit each other
            raise InputError(f"{path}: damaged ({type(error).__name__}: {error})") from error
        return results


def are_paired(first: Mapping[int, Outcome], second: Mapping[int, Outcome]) -> bool:
    """True if both have the same seeds, two or more, and the two runs of each seed record the same `pairing`.

    The paired interval is valid for any runs with the same seeds, but for runs that share little it only loses degrees
    of freedom. The rule must not look at the scores: the narrower of two intervals covers too seldom.
    """
    ours, theirs = ({seed: run.pairing for seed, run in runs.items()} for runs in (first, second))
    return ours == theirs and len(ours) > 1 and None not in ours.values()


def unequal_budgets(recipes: Mapping[str, Mapping[str, Any]]) -> str | None:
    """Say how the recipes' budgets differ, if they do."""
    found = []
    for flag in BUDGET_FLAGS:
        default = ["1"] if flag == "update-freq" else None
        values = {name: settings["train"].get(flag, default) for name, settings in recipes.items()}
        users: dict[str, list[str]] = {}
        for name, value in values.items():
            users.setdefault(shown(next(each for each in values.values() if same(each, value))), []).append(name)
        if len(users) > 1:
            found.append(f"--{flag} is " + " and ".join(f"{value} for {', '.join(users[value])}" for value in users))
    stages = {name: stage_budgets(settings) for name, settings in recipes.items()}
    if any(each != stages[next(iter(stages))] for each in stages.values()):
        staged = ", ".join(name for name in stages if stages[name])
        found.append(f"the earlier stages of {staged}, which count in the updates and time, are not matched")
    return f"The budgets differ: {'; '.join(found)}." if found else None


def stage_budgets(settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each of a recipe's earlier stages, the settings that decide how much it trains or translates."""
    stages = [settings["train"] | changes for key, changes in settings.items() if key.startswith("stage ")]
    return [{name: value_of(stage.get(name)) for name in (*BUDGET_FLAGS, "data", "lines")} for stage in stages]


def _unversioned(split: Mapping[str, Any]) -> dict[str, str]:
    """The signatures without sacrebleu's version, which may differ between machines."""
    return {metric: signature.split("|version:")[0] for metric, signature in split["signatures"].items()}


def packed(counts: Mapping[str, Counts]) -> dict[str, Packed]:
    """What `Scorer.count` returns, as it is stored."""
    return {
        key: {"score": round(METRICS[key](each.sum(axis=0).tolist()), 4), "counts": pack(each)}
        for key, each in counts.items()
    }


def pack(counts: Counts) -> str:
    return base64.b64encode(lzma.compress(counts.astype("<u4").tobytes(), preset=2)).decode()


def unpack(text: str, shape: tuple[int, int]) -> Counts:
    raw = lzma.LZMADecompressor().decompress(base64.b64decode(text), 4 * shape[0] * shape[1] + 1)
    return np.frombuffer(raw, "<u4").reshape(shape).astype(np.int64)
