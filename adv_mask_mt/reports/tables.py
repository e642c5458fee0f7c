"""From results to the tables of a comparison, and the cautions that belong with them."""

import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tabulate import tabulate

from adv_mask_mt.comparison.noise import DROP_RATE, SLIP_RATE
from adv_mask_mt.comparison.results import BUDGET_FLAGS, SOURCES, Outcome, Results, unequal_budgets
from adv_mask_mt.recipes.flags import value_of
from adv_mask_mt.scoring.counts import METRICS, paired_test
from adv_mask_mt.scoring.significance import CONFIDENCE, Difference, System, bootstrap, difference

SPLIT_NAMES = {"test": "Test set", "valid": "Validation set"}
COLUMNS = ("Recipe", "Seeds", "BLEU", "Δ BLEU", "Paired p", "chrF", "Δ chrF", "Updates", "Training time")
KEY = (
    f"Scores are the mean ± the standard deviation over seeds. Δ is the difference from the first recipe, with a "
    f"{CONFIDENCE:.0%} interval for other seeds and other sentences; ▲ and ▼ mark an interval that excludes zero. "
    "Paired p is sacrebleu's paired bootstrap test of BLEU, for each seed that both recipes have; it does not allow "
    "for seed noise. Updates and training time are means for one run. The noisy source has "
    f"{DROP_RATE:.0%} of its words dropped, and a typing slip in up to {SLIP_RATE:.0%} of the rest."
)


@dataclass(frozen=True)
class Row:
    recipe: str
    runs: dict[int, Outcome]
    systems: dict[str, System]  # by metric
    differences: dict[str, Difference]  # the same; the baseline has none
    p_values: list[float]

    def cells(self) -> list[str]:
        """Plain text, in the order of COLUMNS."""
        trainings = [outcome.training for outcome in self.runs.values()]
        bleu, chrf = (
            [format_score(self.systems[name]), format_change(self.differences.get(name))] for name in ("bleu", "chrf")
        )
        return [
            *(self.recipe, str(len(self.runs))),
            *(*bleu, ", ".join(f"{p:.3f}" for p in self.p_values) or "–", *chrf),
            f"{statistics.mean(training.updates for training in trainings):,.0f}",
            duration(statistics.mean(training.seconds for training in trainings)),
        ]


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[Row]  # the first is the baseline
    signatures: list[str]


def make_tables(results: Results) -> list[Table]:
    """A table for the clean source and one for the noisy, for each split that has been scored."""
    tables = []
    for split, split_name in SPLIT_NAMES.items():
        for source in SOURCES:
            if rows := _rows(results, split, source):
                identity = results.splits[split]
                title = f"{split_name}, {source} source ({identity['sentences']:,} sentences)"
                tables.append(Table(title, rows, list(identity["signatures"].values())))
    return tables


def _rows(results: Results, split: str, source: str) -> list[Row]:
    rows: list[Row] = []
    for recipe in results.recipes:
        runs = {seed: outcome for seed, outcome in results.runs_of(recipe).items() if split in outcome.counts}
        if not runs:
            continue
        counts = {seed: outcome.counts[split][source] for seed, outcome in runs.items()}
        systems = {name: bootstrap([run[name] for run in counts.values()], metric) for name, metric in METRICS.items()}
        if not rows:
            baseline, baseline_counts = systems, counts
            rows.append(Row(recipe, runs, systems, {}, []))
            continue
        differences = {name: difference(systems[name], baseline[name]) for name in METRICS}
        shared = [seed for seed in counts if seed in baseline_counts]
        p_values = [paired_test(counts[seed]["bleu"], baseline_counts[seed]["bleu"]) for seed in shared]
        rows.append(Row(recipe, runs, systems, differences, p_values))
    return rows


def make_notes(results: Results, tables: Sequence[Table]) -> list[str]:
    """Notes on the budgets, single seeds and devices, which limit what the tables show."""
    shown = {row.recipe: results.recipes[row.recipe] for table in tables for row in table.rows}
    budget = next(iter(shown.values()))["train"]
    flags = " ".join(f"--{flag} {value_of(budget[flag])}" for flag in BUDGET_FLAGS if flag in budget)
    notes = [unequal_budgets(shown) or f"Every recipe has the same budget: {flags}."]
    if single := dict.fromkeys(row.recipe for table in tables for row in table.rows if len(row.runs) == 1):
        notes.append(
            f"With one seed ({', '.join(single)}), this comparison cannot judge seed noise. An interval marked † "
            "allows only for the choice of sentences, and another seed could fall outside it."
        )
    devices = sorted({outcome.training.device for outcome in results.runs.values()})
    caution = ", so the training times do not compare" if len(devices) > 1 else ""
    return [*notes, f"Trained on {' and on '.join(devices)}{caution}."]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """The cells must be Markdown already. The first `labels` columns are aligned left, and the rest right."""
    alignment = ["left"] * labels + ["right"] * (len(header) - labels)
    rule = ["---" if side == "left" else "--:" for side in alignment]  # tabulate's own rule would widen every column
    lines = tabulate([header, rule, *rows], tablefmt="orgtbl", colalign=alignment, disable_numparse=True).split("\n")
    lines[1] = re.sub(r"(?<!\|) (?!\|)", "-", lines[1])
    return "\n".join(lines)


def as_markdown(tables: Sequence[Table], notes: Sequence[str]) -> str:
    blocks = []
    for table in tables:
        rows = ([literal(row.recipe), *row.cells()[1:]] for row in table.rows)
        blocks += [f"### {literal(table.title)}", markdown_table(COLUMNS, rows)]
    signatures = dict.fromkeys(signature for table in tables for signature in table.signatures)
    items = [*map(literal, notes), *(f"`{re.sub(r'[^ -_a-~]', '?', signature)}`" for signature in signatures)]
    return "\n\n".join([*blocks, KEY, "\n".join(f"- {item}" for item in items)]) + "\n"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def literal(text: str) -> str:
    """Escape text for Markdown, on one line, so that it cannot form markup, HTML, a link or a new table cell."""
    text = re.sub(r"[\\`*_\[\]|~$#@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def format_score(system: System) -> str:
    return f"{system.mean:.2f}" + ("" if system.deviation is None else f" ± {system.deviation:.2f}")


def format_change(change: Difference | None) -> str:
    if change is None:
        return "–"
    text = f"{change.value:+.2f} ({change.low:+.2f}, {change.high:+.2f})"
    if not change.covers_seeds:
        return f"{text} †"
    return f"{text} {'▲' if change.value > 0 else '▼'}" if change.excludes_zero else text
