"""The tables of a comparison, and the two reports that show them: table.md and report.html."""

import logging
import math
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

from tabulate import tabulate

from adv_mask_mt.comparison.results import BUDGET_FLAGS, SOURCES, Results, are_paired, stage_budgets, unequal_budgets
from adv_mask_mt.evaluation.counts import METRICS, Scorer
from adv_mask_mt.evaluation.significance import CONFIDENCE, Difference, bootstrap, difference, difference_over_seeds
from adv_mask_mt.recipes.flags import as_words, describe_changes, value_of
from adv_mask_mt.reports.pages import duration, literal, render, write_page
from adv_mask_mt.runs.noise import DROP_RATE, SLIP_RATE
from adv_mask_mt.system.storage import write_text

logger = logging.getLogger(__name__)

SPLIT_NAMES = {"test": "Test set", "valid": "Validation set"}
LOSS_DIGITS = 3  # as many as fairseq logs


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
            found["loss"] = difference_over_seeds(self.losses, baseline.losses, paired, 10**-LOSS_DIGITS)
        return found

    def p_values(self, baseline: "Scored") -> list[float]:
        """Those of sacrebleu's paired test of BLEU, for each seed that both have."""
        seeds = [seed for seed in self.runs if seed in baseline.runs and self is not baseline]
        pairs = ([each.counts[seed]["bleu"].tolist() for each in (self, baseline)] for seed in seeds)
        return [Scorer().paired_test("bleu", *pair) for pair in pairs]


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[Scored]  # the first is the baseline
    signatures: list[str]
    shows_loss: bool

    @cached_property
    def cells(self) -> list[dict[str, str]]:
        """For each row, plain text by column."""
        return [self._cells(row) for row in self.rows]

    @property
    def markdown(self) -> str:
        return markdown_table(list(self.cells[0]), [[*map(literal, cells.values())] for cells in self.cells])

    @property
    def bleu_changes(self) -> dict[str, Difference]:
        return {row.recipe: row.against(self.rows[0])["bleu"] for row in self.rows[1:]}

    def _cells(self, row: Scored) -> dict[str, str]:
        changes, runs = row.against(self.rows[0]), row.runs.values()
        cells = {
            "Recipe": row.recipe,
            "Seeds": f"{len(runs)} {changes['bleu'].kind if changes else ''}".strip(),
            "BLEU": format_mean(row.systems["bleu"].scores.tolist()),
            "Δ BLEU": format_change(changes.get("bleu")),
            "Paired p": _format_p_values(row.p_values(self.rows[0])),
            "chrF": format_mean(row.systems["chrf"].scores.tolist()),
            "Δ chrF": format_change(changes.get("chrf")),
            "Valid loss": format_mean(row.losses, LOSS_DIGITS),
            "Δ loss": format_change(changes.get("loss"), LOSS_DIGITS),
            "Updates": f"{statistics.mean(run.updates for run in runs):,.0f}",
            "Training time": duration(statistics.mean(run.seconds for run in runs)),
        }
        return {column: cell for column, cell in cells.items() if self.shows_loss or "loss" not in column}


def make_tables(results: Results) -> list[Table]:
    """A table for the clean source and one for the noisy, for each split that has been scored."""
    tables = []
    for split, source in product(SPLIT_NAMES, SOURCES):
        if rows := [Scored(results, name, split, source) for name in results.recipes if results.runs_of(name, split)]:
            identity = results.splits[split]
            title = f"{SPLIT_NAMES[split]}, {source} source ({identity['sentences']:,} sentences)"
            shows_loss = source == "clean" and any(row.losses for row in rows)
            tables.append(Table(title, rows, list(identity["signatures"].values()), shows_loss))
    return tables


def make_notes(results: Results, tables: Sequence[Table]) -> list[str]:
    """Notes on the budgets, single seeds, the loss and devices, which limit what the tables show."""
    shown = {row.recipe: results.recipes[row.recipe] for table in tables for row in table.rows}
    first = next(iter(shown.values()))
    return render(
        "notes.txt",
        tables=tables,
        unequal=unequal_budgets(shown),
        budget=[f"--{flag} {value_of(first['train'][flag])}" for flag in BUDGET_FLAGS if flag in first["train"]],
        staged=stage_budgets(first),
        single=dict.fromkeys(row.recipe for table in tables for row in table.rows if len(row.runs) == 1),
        devices=sorted({outcome.device for outcome in results.runs.values()}),
    ).split("\n\n")


def write_reports(results: Results, out: Path) -> str:
    """Write table.md and report.html into `out`, and return the Markdown."""
    tables = make_tables(results)
    key = render("key.txt", confidence=CONFIDENCE, drop_rate=DROP_RATE, slip_rate=SLIP_RATE)
    both = {"tables": tables, "notes": make_notes(results, tables), "key": key}
    markdown = render("table.md", **both)
    write_text(out / "table.md", markdown)
    logger.info(f"Wrote {out / 'table.md'}")
    baseline = results.recipes[tables[0].rows[0].recipe]
    changes = {name: describe_changes(baseline, settings, "") for name, settings in results.recipes.items()}
    flags = as_words(baseline["train"])
    write_page(out / "report.html", "comparison.html", results=results, changes=changes, flags=flags, **both)
    return markdown


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """The cells must be Markdown already. The first `labels` columns are aligned left, and the rest right."""
    alignment = ["left"] * labels + ["right"] * (len(header) - labels)
    rule = ["---" if side == "left" else "--:" for side in alignment]  # tabulate's own rule would widen every column
    lines = tabulate([header, rule, *rows], tablefmt="orgtbl", colalign=alignment, disable_numparse=True).split("\n")
    lines[1] = re.sub(r"(?<!\|) (?!\|)", "-", lines[1])
    return "\n".join(lines)


def format_mean(values: Sequence[float], digits: int = 2) -> str:
    """With the sample standard deviation, which one value does not have."""
    deviation = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{deviation}" if values else "–"


def format_change(change: Difference | None, digits: int = 2) -> str:
    if change is None:
        return "–"
    value, low, high = (f"{number:+.{digits}f}" for number in (change.value, change.low, change.high))
    if math.isinf(change.high):
        return value
    text = f"{value} ({low}, {high})"
    if not change.kind:
        return f"{text} †"
    return f"{text} {'▲' if change.value > 0 else '▼'}" if change.excludes_zero else text


def _format_p_values(values: Sequence[float]) -> str:
    """More than three would make the table too wide, and become a range."""
    if len(values) > 3:
        return " to ".join(dict.fromkeys(f"{p:.3f}" for p in (min(values), max(values))))
    return ", ".join(f"{p:.3f}" for p in values) or "–"
