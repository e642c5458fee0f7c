"""Exact-span and token-level F1, computed from per-sentence counts so that sentences can be resampled."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tabulate import tabulate

from adv_mask_mt.causal.sentences import TAGS, Sentence

COUNTS = 3 * (len(TAGS) + 1)  # for a sentence: how many were right, predicted and true, for each tag and then for spans


class Score(NamedTuple):
    """Precision, recall and F1, in percent."""

    precision: float
    recall: float
    f1: float


def spans_of(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """The role, the first word and the last word of each span. As in CoNLL's scorer, a stray I- tag begins one."""
    spans: list[tuple[str, int, int]] = []
    for place, tag in enumerate(tags):
        if tag.startswith("I-") and place and tags[place - 1][2:] == tag[2:]:
            spans[-1] = (*spans[-1][:2], place)
        elif tag != "O":
            spans.append((tag[2:], place, place))
    return spans


def count(sentences: Sequence[Sentence], predictions: Sequence[Sequence[str]]) -> NDArray[np.int64]:
    """Count the correct, predicted and true tags and spans of each sentence. Result: (sentences, COUNTS)."""
    rows = []
    for sentence, predicted in zip(sentences, predictions, strict=True):
        sides = predicted, sentence.tags
        pairs: list[list[set[Any]]] = [
            [{place for place, each in enumerate(tags) if each == tag} for tags in sides] for tag in TAGS
        ]
        pairs.append([set(spans_of(tags)) for tags in sides])
        rows.append([size for found, true in pairs for size in (len(found & true), len(found), len(true))])
    return np.array(rows, dtype=np.int64).reshape(-1, COUNTS)


def causal_only(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    return counts[counts[:, -1] > 0]


def _score(right: float, predicted: float, true: float) -> Score:
    return Score(100 * right / (predicted or 1), 100 * right / (true or 1), 200 * right / (predicted + true or 1))


def span_score(totals: Sequence[float]) -> Score:
    """A span counts only if its role, its first word and its last word are all right."""
    return _score(*totals[-3:])


def token_score(totals: Sequence[float]) -> Score:
    """The mean over all five tags, O included. A tag that is neither true nor predicted anywhere scores 0."""
    each = [_score(*totals[start : start + 3]) for start in range(0, COUNTS - 3, 3)]
    return Score(*(sum(column) / len(TAGS) for column in zip(*each, strict=True)))


def summarise(counts: NDArray[np.int64]) -> dict[str, Any]:
    summary = {}
    for name, rows in (("all", counts), ("causal", causal_only(counts))):
        totals = rows.sum(axis=0).tolist()
        summary[name] = {
            "sentences": len(rows),
            "token_macro": token_score(totals)._asdict(),
            "exact_span": span_score(totals)._asdict(),
            "true_tags": dict(zip(TAGS, totals[2::3], strict=False)),
        }
    return summary


def format_summary(summary: dict[str, Any]) -> str:
    rows: list[list[Any]] = []
    for name, part in summary.items():
        rows.append([f"{name} sentences ({part['sentences']:,})"])
        for measure, label in (("token_macro", "token-level macro"), ("exact_span", "exact span")):
            rows.append([f"  {label}", *part[measure].values()])
    tags = ", ".join(f"{tag} {number:,}" for tag, number in summary["all"]["true_tags"].items())
    table = tabulate(rows, ["", "P", "R", "F1"], "plain", floatfmt=".2f", preserve_whitespace=True)
    return f"{table}\ntrue tags: {tags}"
