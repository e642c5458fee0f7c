"""Print the study's Markdown tables, from the folders that run.sh or paired/run.sh wrote."""

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from adv_mask_mt.comparison.differences import Scored
from adv_mask_mt.comparison.results import Results
from adv_mask_mt.reports.tables import LOSS_DIGITS, duration, format_change, format_score, make_tables, markdown_table

CONTROLS = {"reinforce": "token", "actor_critic": "word"}  # the random strategy that hides the same units

Scores = Mapping[str, tuple[Scored, Scored]]  # by recipe: on the clean source, and on the noisy one


def scores_of(results: Results) -> Scores:
    clean, noisy, *_ = make_tables(results)  # the test set's, if there are any
    return {row.recipe: (row, other) for row, other in zip(clean.rows, noisy.rows, strict=True)}


def control_of(name: str, recipes: Mapping[str, Mapping[str, Any]]) -> str | None:
    """The recipe that differs from a learned one only in that its masks are random."""
    flags = {flag: words for flag, words in recipes[name]["train"].items() if not flag.startswith("policy-")}
    (strategy,) = flags.get("mask-strategy", ["reinforce"])
    if strategy not in CONTROLS:
        return None
    wanted = {**recipes[name], "train": flags | {"mask-strategy": [CONTROLS[strategy]]}}
    return next((other for other, settings in recipes.items() if settings == wanted), None)


def mean_loss(row: Scored) -> str:
    """Runs from before pairing record no loss, so the lowest point of their curves stands in."""
    losses, runs = row.losses, row.runs.values()
    if not (losses or any(run.pairing for run in runs)):
        losses = [min(loss for _, loss in run.curves["valid"]) for run in runs]
    return f"{fmean(losses):.{LOSS_DIGITS}f}" if losses else "–"


def recipe_rows(scores: Scores) -> Iterator[list[str]]:
    """The best BLEU comes first."""
    baseline, _ = next(iter(scores.values()))
    for name, (clean, noisy) in sorted(scores.items(), key=lambda item: -item[1][0].systems["bleu"].mean):
        change = clean.against(baseline).get("bleu")
        yield [
            f"`{name}`",
            format_score(clean.systems["bleu"]),
            format_change(change),
            format_score(clean.systems["chrf"]),
            format_score(noisy.systems["bleu"]),
            mean_loss(clean),
            duration(fmean(run.seconds for run in clean.runs.values())),
            change.kind if change and change.kind else "–",
        ]


def control_rows(scores: Scores, recipes: Mapping[str, Mapping[str, Any]]) -> Iterator[list[str]]:
    for name in sorted(scores):
        if control := control_of(name, recipes):
            pairs = zip(scores[name], scores[control], strict=True)
            clean, noisy = (learned.against(random) for learned, random in pairs)
            yield [
                *(f"`{name}`", f"`{control}`"),
                *map(format_change, (clean["bleu"], noisy["bleu"], clean["chrf"])),
                format_change(clean.get("loss"), LOSS_DIGITS),
                clean["bleu"].kind or "–",
            ]


def tables(results: Results) -> Iterator[str]:
    scores = scores_of(results)
    baseline = next(iter(scores))
    header = ["Recipe", "BLEU", f"Δ from `{baseline}`", "chrF", "Noisy BLEU", "Validation loss", "Time", "Interval"]
    recent = any(outcome.pairing for outcome in results.runs.values())  # older results have fewer columns
    lines = [line if recent and len(scores) > 1 else line[:-1] for line in (header, *recipe_rows(scores))]
    if len(scores) == 1:  # nothing to differ from
        lines = [[recipe, bleu, *rest] for recipe, bleu, _, *rest in lines]
    yield markdown_table(lines[0], lines[1:])
    if rows := list(control_rows(scores, results.recipes)):
        header = ["Learned", "Its random control", "Δ BLEU", "Δ noisy BLEU", "Δ chrF", "Δ loss", "Interval"]
        lines = [line if recent else line[:4] for line in (header, *rows)]
        yield markdown_table(lines[0], lines[1:], labels=2)


def paired_table(comparisons: Mapping[str, Results]) -> str:
    """A row for each comparison, whose first recipe is the control of its second."""
    rows = []
    for name, results in comparisons.items():
        (random, _), (learned, _) = scores_of(results).values()
        rows.append(
            [
                f"`{name}`",
                *(format_score(arm.systems["bleu"]) for arm in (random, learned)),
                *(format_change(learned.against(random)[metric]) for metric in ("bleu", "chrf")),
                format_change(learned.against(random)["loss"], LOSS_DIGITS),
            ]
        )
    return markdown_table(["Study", "BLEU, random", "BLEU, learned", "Δ BLEU", "Δ chrF", "Δ validation loss"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--paired", action="store_true", help="print one table, with a row for each folder")
    args = parser.parse_args()
    comparisons = {folder.name: Results.read(folder / "results.json") for folder in args.folders}
    if args.paired:
        print(paired_table(comparisons))
    else:
        print(*(table for results in comparisons.values() for table in tables(results)), sep="\n\n")
