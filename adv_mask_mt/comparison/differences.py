"""One recipe's runs against another's: the differences, and the rule for when their intervals are paired."""

from collections.abc import Mapping
from dataclasses import dataclass

from adv_mask_mt.comparison.results import Outcome
from adv_mask_mt.evaluation.significance import Difference, System, difference, difference_over_seeds, paired_difference

LOSS_RESOLUTION = 0.001  # fairseq logs three decimals


@dataclass(frozen=True)
class Scored:
    """One recipe's runs, scored on one text."""

    recipe: str
    runs: dict[int, Outcome]  # by seed, in rising order
    systems: dict[str, System]  # by metric, with the runs in that order

    @property
    def losses(self) -> list[float]:
        """Each run's validation loss, or nothing if any is unknown."""
        known = [loss for run in self.runs.values() if (loss := run.training.valid_loss) is not None]
        return known if len(known) == len(self.runs) else []

    def against(self, baseline: "Scored") -> dict[str, Difference]:
        """The difference in each metric and, if both recipes have one, in `loss`."""
        paired = are_paired(self.runs, baseline.runs)
        subtract = paired_difference if paired else difference
        found = {name: subtract(system, baseline.systems[name]) for name, system in self.systems.items()}
        if self.losses and baseline.losses:
            found["loss"] = difference_over_seeds(self.losses, baseline.losses, paired, LOSS_RESOLUTION)
        return found


def are_paired(first: Mapping[int, Outcome], second: Mapping[int, Outcome]) -> bool:
    """True if both have the same seeds, two or more, and the two runs of each seed record the same `pairing`.

    The paired interval is valid for any runs with the same seeds, but for runs that share little it only loses degrees
    of freedom. The rule must not look at the scores: the narrower of two intervals covers too seldom.
    """
    ours, theirs = ({seed: run.training.pairing for seed, run in runs.items()} for runs in (first, second))
    return ours == theirs and len(ours) > 1 and None not in ours.values()
