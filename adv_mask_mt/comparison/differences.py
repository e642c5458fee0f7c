"""One recipe's runs against another's: the differences, and the rule for when their intervals are paired."""

from collections.abc import Mapping

from adv_mask_mt.comparison.results import Outcome, Results
from adv_mask_mt.evaluation.counts import METRICS, Scorer
from adv_mask_mt.evaluation.significance import Difference, bootstrap, difference, difference_over_seeds

LOSS_RESOLUTION = 0.001  # fairseq logs three decimals


class Scored:
    """One recipe's runs, scored on one text. The runs are in the order of their seeds."""

    def __init__(self, results: Results, recipe: str, split: str, source: str) -> None:
        self.recipe, self.runs = recipe, results.runs_of(recipe, split)
        self.counts = {seed: results.counts(run, split, source) for seed, run in self.runs.items()}
        self.systems = {key: bootstrap([run[key] for run in self.counts.values()], METRICS[key]) for key in METRICS}
        known = [run.valid_loss for run in self.runs.values() if run.valid_loss is not None]
        self.losses = known if len(known) == len(self.runs) else []

    def against(self, baseline: "Scored") -> dict[str, Difference]:
        """The difference in each metric and, if both recipes have one, in `loss`. The baseline itself has none."""
        if self is baseline:
            return {}
        paired = are_paired(self.runs, baseline.runs)
        found = {key: difference(system, baseline.systems[key], paired) for key, system in self.systems.items()}
        if self.losses and baseline.losses:
            found["loss"] = difference_over_seeds(self.losses, baseline.losses, paired, LOSS_RESOLUTION)
        return found

    def p_values(self, baseline: "Scored") -> list[float]:
        """Those of sacrebleu's paired test of BLEU, for each seed that both have."""
        seeds = [seed for seed in self.runs if seed in baseline.runs and self is not baseline]
        pairs = ([each.counts[seed]["bleu"].tolist() for each in (self, baseline)] for seed in seeds)
        return [Scorer().paired_test("bleu", *pair) for pair in pairs]


def are_paired(first: Mapping[int, Outcome], second: Mapping[int, Outcome]) -> bool:
    """True if both have the same seeds, two or more, and the two runs of each seed record the same `pairing`.

    The paired interval is valid for any runs with the same seeds, but for runs that share little it only loses degrees
    of freedom. The rule must not look at the scores: the narrower of two intervals covers too seldom.
    """
    ours, theirs = ({seed: run.pairing for seed, run in runs.items()} for runs in (first, second))
    return ours == theirs and len(ours) > 1 and None not in ours.values()
