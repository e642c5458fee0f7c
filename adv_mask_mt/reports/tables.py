"""From results to the tables of a comparison, and the cautions that belong with them."""

import math
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from tabulate import tabulate

from adv_mask_mt.comparison.differences import Scored
from adv_mask_mt.comparison.results import BUDGET_FLAGS, SOURCES, Results, stage_budgets, unequal_budgets
from adv_mask_mt.evaluation.significance import CONFIDENCE, Difference, System
from adv_mask_mt.recipes.flags import value_of
from adv_mask_mt.runs.noise import DROP_RATE, SLIP_RATE

SPLIT_NAMES = {"test": "Test set", "valid": "Validation set"}
LOSS_DIGITS = 3
KEY = (
    f"Scores are the mean ± the standard deviation over seeds. Δ is the difference from the first recipe, with a "
    f"{CONFIDENCE:.0%} interval for other seeds and other sentences; ▲ and ▼ mark an interval above or below zero. "
    "A paired row's intervals come from the difference within each seed, and an unpaired row's treat all runs as "
    "independent. Paired p is sacrebleu's paired bootstrap test of BLEU, for each seed that both recipes have; it "
    "does not allow for seed noise. Updates and training time are means for one run. The noisy source has "
    f"{DROP_RATE:.0%} of its words dropped, and a typing slip in up to {SLIP_RATE:.0%} of the rest."
)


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

    def _cells(self, row: Scored) -> dict[str, str]:
        changes, runs = row.against(self.rows[0]), row.runs.values()
        cells = {
            "Recipe": row.recipe,
            "Seeds": f"{len(runs)} {changes['bleu'].kind if changes else ''}".strip(),
            "BLEU": format_score(row.systems["bleu"]),
            "Δ BLEU": format_change(changes.get("bleu")),
            "Paired p": _format_p_values(row.p_values(self.rows[0])),
            "chrF": format_score(row.systems["chrf"]),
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
    flags = " ".join(f"--{flag} {value_of(first['train'][flag])}" for flag in BUDGET_FLAGS if flag in first["train"])
    stages = ", after earlier stages whose budgets are equal too" if stage_budgets(first) else ""
    notes = [unequal_budgets(shown) or f"Every recipe has the same budget: {flags}{stages}."]
    if single := dict.fromkeys(row.recipe for table in tables for row in table.rows if len(row.runs) == 1):
        notes.append(
            f"With one seed ({', '.join(single)}), this comparison cannot judge seed noise. An interval marked † "
            "allows only for the choice of sentences, and another seed could fall outside it."
        )
    if any(table.shows_loss for table in tables):
        notes.append(
            "Valid loss is the scored checkpoint's loss on the clean validation set, in bits per target token, so "
            "lower is better. Of averaged checkpoints, it is the last one's. Its interval allows only for other seeds."
        )
    devices = sorted({outcome.device for outcome in results.runs.values()})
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
        rows = ([*map(literal, cells.values())] for cells in table.cells)
        blocks += [f"### {literal(table.title)}", markdown_table(list(table.cells[0]), rows)]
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
    return format_mean(system.scores.tolist())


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
