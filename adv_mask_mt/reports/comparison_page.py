"""The two reports of a comparison: table.md and report.html."""

import logging
from functools import partial
from pathlib import Path

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from adv_mask_mt.comparison.results import Results
from adv_mask_mt.recipes.flags import as_words, describe_changes
from adv_mask_mt.reports.pages import COLOURS, chart, line_style, write_page
from adv_mask_mt.reports.tables import KEY, Table, as_markdown, make_notes, make_tables
from adv_mask_mt.system.storage import write_text

logger = logging.getLogger(__name__)

TABLE_FILE, PAGE_FILE = "table.md", "report.html"
_CURVES = {"valid": "Validation loss", "train": "Training loss"}


def write_reports(results: Results, out: Path) -> str:
    """Write table.md and report.html into `out`, and return the Markdown."""
    tables = make_tables(results)
    notes = make_notes(results, tables)
    markdown = as_markdown(tables, notes)
    write_text(out / TABLE_FILE, markdown)
    logger.info(f"Wrote {out / TABLE_FILE}")

    baseline = results.recipes[tables[0].rows[0].recipe]
    height = max(3.2, 0.6 + 0.24 * len(results.recipes))  # room for the legend
    write_page(
        out / PAGE_FILE,
        "comparison.html",
        languages=results.data["languages"],
        notes=notes,
        key=KEY,
        tables=[(table, _interval_chart(table)) for table in tables],
        curves={
            title: chart(f"{title} of each recipe, by update", partial(_draw_curves, results, name), (10, height))
            for name, title in _CURVES.items()
            if any(outcome.curves.get(name) for outcome in results.runs.values())
        },
        baseline=tables[0].rows[0].recipe,
        flags=" ".join(as_words(baseline["train"])),
        changes={name: describe_changes(baseline, settings, "") for name, settings in results.recipes.items()},
    )
    return markdown


def _interval_chart(table: Table) -> Markup | None:
    baseline, *rows = table.rows

    def draw(axes: Axes) -> None:
        axes.axvline(0, color=COLOURS[0], linewidth=1)
        labels = []
        for place, row in enumerate(rows):
            change = row.against(baseline)["bleu"]
            labels.append(f"{row.recipe} ({change.kind})" if change.kind else f"{row.recipe} †")
            line, fill = ("-", COLOURS[1]) if change.kind else (":", "white")
            axes.plot([change.low, change.high], [place, place], color=COLOURS[1], linestyle=line, marker="|")
            axes.plot(change.value, place, "o", color=COLOURS[1], markerfacecolor=fill)
        axes.set_yticks(range(len(rows)), labels)
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"BLEU above {baseline.recipe}")

    return chart(f"{table.title}: Δ BLEU and its interval", draw, (10, 0.7 + 0.28 * len(rows))) if rows else None


def _draw_curves(results: Results, name: str, axes: Axes) -> None:
    """Plot each recipe's mean loss over seeds, with a band from the lowest seed to the highest."""
    lines, labels, late = [], [], []
    for number, recipe in enumerate(results.recipes):
        curves = [curve for run in results.runs_of(recipe).values() if (curve := run.curves.get(name))]
        if not curves:
            continue
        # Seeds need not log at the same updates, nor stop at the same one.
        updates = sorted({update for curve in curves for update, _ in curve})
        losses = np.array([np.interp(updates, xs, ys, np.nan, np.nan) for xs, ys in map(np.transpose, curves)])
        means, lowest, highest = (pick(losses, axis=0) for pick in (np.nanmean, np.nanmin, np.nanmax))
        style = line_style(number)
        lines += axes.plot(updates, means, markevery=max(1, len(updates) // 10), markersize=4.5, **style)
        labels.append(recipe)
        axes.fill_between(updates, lowest, highest, color=style["color"], alpha=0.15, linewidth=0)
        late += [min(lowest), *highest[len(updates) // 6 :]]
    if (margin := (max(late) - min(late)) / 20) > 0:  # the first, steep fall would flatten all that follows
        axes.set_ylim(min(late) - margin, max(late) + margin)
    axes.set(xlabel="update", ylabel="bits per target token")
    axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1.01, 1), handlelength=3.5)
