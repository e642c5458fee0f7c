"""results.json: all that the tables and the statistics need, and no text of the corpus. See docs/comparing.md."""

import base64
import logging
import lzma
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import Flags
from adv_mask_mt.runs.history import Curve
from adv_mask_mt.scoring.counts import METRICS, WIDTHS
from adv_mask_mt.scoring.significance import Counts
from adv_mask_mt.system.storage import Format

logger = logging.getLogger(__name__)

RESULTS_FORMAT = Format("results", 1, max_bytes=1 << 29)
RESULTS_FILE = "results.json"
BUDGET_FLAGS = ("max-update", "max-epoch", "max-tokens", "batch-size", "update-freq", "patience", "stop-time-hours")
SOURCES = ("clean", "noisy")

SplitCounts = dict[str, dict[str, Counts]]  # by source, then by metric


@dataclass(frozen=True)
class Training:
    updates: int
    seconds: float
    device: str
    curves: dict[str, Curve]  # "train" and "valid": nll_loss, in bits


@dataclass
class Outcome:
    """One recipe, trained with one seed, and scored on any number of splits."""

    training: Training
    counts: dict[str, SplitCounts] = field(default_factory=dict)


@dataclass
class Results:
    data: dict[str, Any]  # the languages, and a hash of each file that training reads
    flags: Flags  # those that were given to every recipe
    recipes: dict[str, dict[str, Any]] = field(default_factory=dict)  # the settings of each; the first is the baseline
    splits: dict[str, dict[str, Any]] = field(default_factory=dict)  # `HeldOut.identity`
    runs: dict[tuple[str, int], Outcome] = field(default_factory=dict)  # by recipe and seed

    def runs_of(self, recipe: str) -> dict[int, Outcome]:
        return {seed: self.runs[name, seed] for name, seed in sorted(self.runs) if name == recipe}

    def put_first(self, names: Sequence[str]) -> None:
        self.recipes = {name: self.recipes[name] for name in (*names, *self.recipes) if name in self.recipes}

    def merge(self, other: "Results", origin: object) -> None:
        """Take in the runs of `other`, or refuse all of them. `origin` names it in messages."""
        conflicts = [f"the data differs in {name}" for name, _, _ in differences(self.data, other.data)]
        conflicts += describe_changes(self.flags, other.flags, "--")
        for name in self.splits.keys() & other.splits.keys():
            ours, theirs = self.splits[name], other.splits[name]
            conflicts += [f"the {name} {text} differs" for text, _, _ in differences(ours["sha256"], theirs["sha256"])]
            conflicts += describe_changes(_unversioned(ours), _unversioned(theirs), "the signature of ")
        for name in self.recipes.keys() & other.recipes.keys():
            conflicts += describe_changes(self.recipes[name], other.recipes[name], f"in {name}, ")
        if conflicts:
            raise InputError(f"{origin} holds results from other data or settings: {'; '.join(conflicts)}")

        self.splits |= {name: split for name, split in other.splits.items() if name not in self.splits}
        self.recipes |= {name: settings for name, settings in other.recipes.items() if name not in self.recipes}
        for (name, seed), outcome in other.runs.items():
            kept = self.runs.setdefault((name, seed), outcome)
            if kept.training == outcome.training:
                kept.counts = outcome.counts | kept.counts
            else:
                logger.warning(f"warning: {name}, seed {seed} was trained twice; the run in {origin} is left out")

    def write(self, path: Path) -> None:
        """Recipes and splits with no result are left out, so that a recipe which failed may be mended."""
        runs = [_stored(name, seed, outcome) for name in self.recipes for seed, outcome in self.runs_of(name).items()]
        recipes = {name: settings for name, settings in self.recipes.items() if self.runs_of(name)}
        splits = {name: split for name, split in self.splits.items() if any(name in run["scores"] for run in runs)}
        RESULTS_FORMAT.write(
            path, {"data": self.data, "flags": self.flags, "recipes": recipes, "splits": splits, "runs": runs}
        )

    @classmethod
    def read(cls, path: Path) -> "Results":
        fields = RESULTS_FORMAT.read(path)
        try:
            results = cls(*(dict(fields[name]) for name in ("data", "flags", "recipes", "splits")))
            for run in fields["runs"]:
                if run["recipe"] not in results.recipes:
                    raise KeyError(run["recipe"])
                results.runs[run["recipe"], int(run["seed"])] = _restored(run, results.splits)
        except (KeyError, TypeError, ValueError, OverflowError, AttributeError, lzma.LZMAError) as error:
            raise InputError(f"{path}: damaged ({type(error).__name__}: {error})") from error
        return results


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """Yield the name and both values of each entry that differs, looking inside nested mappings."""
    for name in sorted({*old, *new}):
        before, after = old.get(name), new.get(name)
        if isinstance(before, Mapping) and isinstance(after, Mapping):
            yield from differences(before, after)
        elif before != after:
            yield name, before, after


def describe_changes(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str) -> list[str]:
    def shown(value: Any) -> str:
        return "not set" if value is None else (" ".join(value) or "set") if isinstance(value, list) else str(value)

    return [
        f"{prefix}{name} is {shown(after)} against {shown(before)}" for name, before, after in differences(old, new)
    ]


def unequal_budgets(recipes: Mapping[str, Mapping[str, Any]]) -> str | None:
    """Say how the recipes' budgets differ, if they do."""
    found = []
    for flag in BUDGET_FLAGS:
        users: dict[str, list[str]] = {}
        for name, settings in recipes.items():
            value = settings["train"].get(flag, ["1"] if flag == "update-freq" else ["not set"])
            users.setdefault(" ".join(value), []).append(name)
        if len(users) > 1:
            found.append(f"--{flag} is " + " and ".join(f"{value} for {', '.join(users[value])}" for value in users))
    return f"The budgets differ: {'; '.join(found)}." if found else None


def _unversioned(split: Mapping[str, Any]) -> dict[str, str]:
    """Machines need not have the same release of sacrebleu 2."""
    return {metric: signature.split("|version:")[0] for metric, signature in split["signatures"].items()}


def _stored(recipe: str, seed: int, outcome: Outcome) -> dict[str, Any]:
    """Curves and counts are strings, which keeps the indented file short."""
    training = outcome.training
    curves = {name: " ".join(f"{x}:{y}" for x, y in curve) for name, curve in training.curves.items()}
    scores = {
        split: {source: {metric: _packed(metric, found[source][metric]) for metric in METRICS} for source in SOURCES}
        for split, found in outcome.counts.items()
    }
    return {"recipe": recipe, "seed": seed, **vars(training), "curves": curves, "scores": scores}


def _restored(run: Mapping[str, Any], splits: Mapping[str, Any]) -> Outcome:
    curves = {
        name: [(int(x), float(y)) for x, y in (point.split(":") for point in text.split())]
        for name, text in run["curves"].items()
    }
    outcome = Outcome(Training(int(run["updates"]), float(run["seconds"]), str(run["device"]), curves))
    for split, found in run["scores"].items():
        sentences = splits[split]["sentences"]
        outcome.counts[split] = {
            source: {metric: unpack(found[source][metric]["counts"], (sentences, WIDTHS[metric])) for metric in METRICS}
            for source in SOURCES
        }
    return outcome


def _packed(metric: str, counts: Counts) -> dict[str, Any]:
    return {"score": round(METRICS[metric](counts.sum(axis=0).tolist()), 4), "counts": pack(counts)}


def pack(counts: Counts) -> str:
    return base64.b64encode(lzma.compress(counts.astype("<u4").tobytes(), preset=2)).decode()


def unpack(text: str, shape: tuple[int, int]) -> Counts:
    raw = lzma.LZMADecompressor().decompress(base64.b64decode(text), 4 * shape[0] * shape[1] + 1)
    return np.frombuffer(raw, "<u4").reshape(shape).astype(np.int64)
