"""Print the Markdown tables of what study.py has stored."""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from study import PARTS, STUDY_FORMAT

from adv_mask_mt.causal.scores import COUNTS, Score, causal_only, span_score, token_score
from adv_mask_mt.comparison.results import unpack
from adv_mask_mt.evaluation.significance import System, bootstrap, difference
from adv_mask_mt.reports.tables import format_change, format_mean, markdown_table

CONTROL = "word"
LATE = 3  # the policy's last epochs, which show whether it has learnt
CORPORA = {"semeval": "SemEval", "timebank": "TimeBank"}
# The paper's systems. Ours are a part's ending and a strategy. Then come its token F1s on CORPORA (Zhao et al. 2022).
PUBLISHED = {
    "BiLSTM-CRF": ("-words", "none", (53.72, 31.64)),
    "TARGER": ("-words+chars", "none", (65.49, 44.69)),
    "BERT-CRF": ("", "none", (78.26, 50.66)),
    "BERT-CRF, `actor_critic`": ("", "actor_critic", (79.71, 50.50)),
}

Runs = Sequence[Mapping[str, Any]]


def systems(runs: Runs, measures: Sequence[Callable[..., Score]] = (span_score, token_score)) -> list[System]:
    """Each measure's F1 on all sentences, and then on the causal ones."""
    counts = [unpack(run["test_counts"], (run["test_sentences"], COUNTS)) for run in runs]
    return [
        bootstrap(subset, lambda totals, score=score: score(totals).f1)
        for score in measures
        for subset in (counts, [causal_only(each) for each in counts])
    ]


def format_score(system: System) -> str:
    return format_mean(system.scores.tolist())


def tested(runs: Runs, strategy: str) -> Runs:
    return [run for run in runs if run["strategy"] == strategy and "test_counts" in run]


def test_rows(part: str, runs: Runs) -> Iterator[list[str]]:
    scored = {strategy: found for strategy in PARTS[part].strategies if (found := tested(runs, strategy))}
    figures = {strategy: systems(found) for strategy, found in scored.items()}
    for place, (strategy, (spans, *others)) in enumerate(figures.items()):
        change = difference(spans, figures[CONTROL][0]) if strategy != CONTROL and CONTROL in figures else None
        epochs = ", ".join(str(run["best_epoch"]) for run in scored[strategy])
        cells = [format_score(spans), format_change(change), *map(format_score, others)]
        yield ["" if place else part, f"`{strategy}`", epochs, *cells]


def mask_rows(part: str, runs: Runs) -> Iterator[list[str]]:
    """What each tested run hid and, if it has a policy, how that did in its last epochs."""
    for run in (run for strategy in PARTS[part].strategies if strategy != "none" for run in tested(runs, strategy)):
        hidden = f"{fmean(run['mask_rates']):.1%}" if run.get("mask_rates") else "–"
        rewards = [*zip(run.get("learned_rewards", ()), run.get("random_rewards", ()), strict=True)][-LATE:]
        entropies = ", ".join(run.get("entropy_curve", "").split()[-LATE:])
        leads = ", ".join(f"{learned:.2f} / {random:.2f}" for learned, random in rewards)
        yield [part, f"`{run['strategy']}`", str(run["seed"]), hidden, entropies or "–", leads or "–"]


def published_rows(runs: Mapping[str, Runs]) -> Iterator[list[str]]:
    for column, (corpus, title) in enumerate(CORPORA.items()):
        for place, (system, (ending, strategy, published)) in enumerate(PUBLISHED.items()):
            found = tested(runs.get(corpus + ending, []), strategy)
            ours = map(format_score, systems(found, [token_score])) if found else ["–", "–"]
            yield ["" if place else title, system, *ours, f"{published[column]:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the folder results/ that study.py wrote")
    folder = parser.parse_args().results
    files = {part: file for part in PARTS if (file := folder / f"{part}.json").is_file()}
    if not files:
        parser.error(f"{folder} holds no results of study.py")
    runs = {part: list(STUDY_FORMAT.read(file, dict)["runs"].values()) for part, file in files.items()}

    measures = ["Span F1", f"Δ from `{CONTROL}`", "Span F1, causal", "Token F1", "Token F1, causal"]
    rows = [row for part in runs for row in test_rows(part, runs[part])]
    print(markdown_table(["Test set", "Masks", "Best epochs", *measures], rows, labels=2), end="\n\n")
    columns = ["Part", "Masks", "Seed", "Pieces hidden", "Entropy, last epochs", "Reward, learned / random"]
    print(markdown_table(columns, [row for part in runs for row in mask_rows(part, runs[part])], labels=2), end="\n\n")
    columns = ["Token F1", "The paper's system", "Ours", "Ours, causal", "Published"]
    print(markdown_table(columns, list(published_rows(runs)), labels=2))


if __name__ == "__main__":
    main()
