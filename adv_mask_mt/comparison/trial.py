"""One job of a comparison: train one recipe with one seed, then translate and count."""

import hashlib
import logging
import platform
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import adv_mask_mt
from adv_mask_mt.comparison.results import RESULTS_FILE, Outcome, Packed, Results, packed
from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.recipes import Recipe
from adv_mask_mt.recipes.flags import Flags
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.held_out import HeldOut
from adv_mask_mt.runs.history import History
from adv_mask_mt.runs.launch import launch
from adv_mask_mt.runs.plan import Plan
from adv_mask_mt.system.storage import write_text

if TYPE_CHECKING:  # it imports torch
    from adv_mask_mt.convert.weights import Weights

logger = logging.getLogger(__name__)

RUNS_FOLDER = "runs"
PAIRED_FILE = "paired"  # marks a run whose masks have drawn from a stream of their own since its first update
CURVE_POINTS = 100
# These criteria log the left-to-right negative log-likelihood of the target. Any other's loss does not compare.
_LIKELIHOODS = ("adversarial_mask", "label_smoothed_cross_entropy", "cross_entropy")


@dataclass(frozen=True)
class Trial:
    data: Path
    out: Path
    recipe: Recipe
    seed: int
    flags: Flags  # those that the user typed
    held_out: HeldOut
    setting: Results  # with no runs

    def __str__(self) -> str:
        return f"{self.recipe.name}, seed {self.seed}"

    @property
    def key(self) -> tuple[str, int]:
        return self.recipe.name, self.seed

    @property
    def run(self) -> Run:
        """fairseq cannot take every character in a path, so an odd name is made plain, and kept distinct."""
        name = re.sub(r"[^\w.+-]", "_", self.recipe.name)
        if name != self.recipe.name:
            name += "-" + hashlib.sha256(ascii(self.recipe.name).encode()).hexdigest()[:6]
        return Run(self.out / RUNS_FOLDER / f"{name}-seed{self.seed}")

    @property
    def log(self) -> Path:
        return self.run.folder / "job.log"

    @property
    def results(self) -> Path:
        """This run's own results. The file appears once training is complete."""
        return self.run.folder / RESULTS_FILE

    def announce(self) -> None:
        action = "Scoring" if self.results.exists() else "Resuming" if self.run.started else "Training"
        logger.info(f"{action} {self} (progress: {self.log})")

    def execute(self) -> int:
        """Train unless that is done, and score. Return an exit status."""
        results = replace(self.setting, runs={})
        if self.results.exists():
            results.merge(Results.read(self.results), self.results)
        else:
            if not self.run.has_saved:  # or else an earlier release may have begun it
                write_text(self.run.folder / PAIRED_FILE, "")
            plan = Plan.of(self.run, self.data, self.recipe, self.flags | {"seed": [str(self.seed)]})
            if status := launch(plan.rehearsed()):
                return status
            results.runs[self.key] = self._outcome()
            results.write(self.results)
        results.runs[self.key].scores[self.held_out.split] = self._translate_and_count()
        results.write(self.results)
        return 0

    def _outcome(self) -> Outcome:
        histories = [stage.history() for stage in (*map(self.run.stage, self.recipe.stages), self.run)]
        history = histories[-1]
        curves = {
            name: history.curve(log, "nll_loss", CURVE_POINTS) or history.curve(log, "loss", CURVE_POINTS)
            for name, log in (("train", "train_inner"), ("valid", "valid"))
        }
        updates, seconds = sum(each.updates for each in histories), sum(each.seconds for each in histories)
        weights = scored_weights(self.run)
        loss = validation_loss(weights, history) if weights else None
        pairing = shape_digest(weights) if weights and (self.run.folder / PAIRED_FILE).exists() else None
        return Outcome(*self.key, updates, round(seconds, 1), _device_name(), curves, loss, pairing, scores={})

    def _translate_and_count(self) -> dict[str, dict[str, Packed]]:
        translator, held_out = load_translator(self.run.folder), self.held_out
        print(f"Translating with {translator.description}", flush=True)
        scores = {}
        for source, lines in held_out.sources.items():
            translations = translator.translate(lines, tokenized=held_out.tokenized, split=False)
            write_text(self.run.folder / f"{held_out.split}.{source}.hyp", "\n".join([*translations, ""]))
            scores[source] = packed(held_out.scorer.count(translations, held_out.references))
        return scores


def scored_weights(run: Run) -> "Weights | None":
    """The checkpoint that translates or, of an average, the newest. None if there is none; translating says why."""
    adv_mask_mt.register()
    from adv_mask_mt.convert.weights import translating_weights

    try:
        model = ModelFolder.open(run.folder)
        newest = replace(model.decoding, average_last=min(1, model.decoding.average_last))
        return translating_weights(replace(model, decoding=newest, chosen=model.chosen[:1]))
    except InputError:
        return None


def validation_loss(weights: "Weights", history: History) -> float | None:
    """The loss that training logged for these weights, in bits per target token of the whole validation set."""
    criterion = weights.cfg.criterion
    partial = weights.cfg.dataset.max_valid_steps is not None or getattr(criterion, "ignore_prefix_size", 0) > 0
    if criterion._name not in _LIKELIHOODS or partial:
        return None
    entry = history.entries.get((weights.update, "valid"), {})
    return entry.get("nll_loss", entry.get("loss"))  # with no label smoothing, fairseq logs only the second


def shape_digest(weights: "Weights") -> str:
    """A hash of the names and shapes of the model's tensors. Models that differ in it start from other weights."""
    shapes = sorted((name, tuple(tensor.shape)) for name, tensor in weights.model.items())
    return hashlib.sha256(repr(shapes).encode()).hexdigest()[:12]


def _device_name() -> str:
    import torch

    if torch.cuda.is_available():
        return torch.cuda.get_device_name()
    description = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", description.read_text()) if description.exists() else None
    threads = torch.get_num_threads()
    share = "one thread" if threads == 1 else f"{threads} threads"
    return f"{share} of {model[1] if model else platform.machine()}"
