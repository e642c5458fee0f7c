"""Statistics of prepared data, for the manifest and for the table that `prepare` prints."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from tabulate import tabulate

from adv_mask_mt.corpus.arrays import pair_hashes
from adv_mask_mt.corpus.databin import MAX_PIECES
from adv_mask_mt.corpus.shards import REASONS, Split

SIDES = ("source", "target")


def describe_pairs(split: Split, train: Split) -> dict[str, Any]:
    figures = _totals(split) | {
        "dropped": {reason: split.dropped[reason] for reason in REASONS if reason != "repeated"},
        "duplicates": int((np.diff(np.sort(pair_hashes(split.hashes[split.kept]))) == 0).sum()),
    }
    if split is not train:
        keys, trained = split.keys[split.kept], train.keys[train.kept]
        figures["in_training"] = {
            "pair": int(np.isin(pair_hashes(keys), pair_hashes(trained)).sum()),
            **{side: int(np.isin(keys[:, i], trained[:, i]).sum()) for i, side in enumerate(SIDES)},
        }
    for side, sizes, unknown in zip(SIDES, split.sizes[split.kept].T, split.unknown, strict=True):
        figures[side] = {
            "mean_pieces": round(float(sizes.mean()), 2),
            "max_pieces": int(sizes.max()),
            "unknown_rate": unknown / max(int(sizes.clip(max=MAX_PIECES).sum()), 1),
        }
    return figures


def describe_lines(lines: Split) -> dict[str, Any]:
    """The figures of monolingual text. Its tokens include the end of each sentence, as fairseq's do."""
    dropped = {reason: lines.dropped[reason] for reason in ("empty", "too_long", "leaked", "repeated")}
    return _totals(lines) | {"tokens": int((lines.sizes[lines.kept] + 1).sum()), "dropped": dropped}


def _totals(split: Split) -> dict[str, Any]:
    kept = int(split.kept.sum())
    return {"read": kept + split.dropped.total(), "kept": kept}


def leaked_shares(manifest: Mapping[str, Any]) -> list[str]:
    """In words, how much of each held-out set is also in training."""
    return [
        f"{leaked:,} of {split['kept']:,} {label} pairs ({leaked / split['kept']:.1%})"
        for name, label in (("valid", "validation"), ("test", "test"))
        if (split := manifest["splits"].get(name)) and (leaked := split["in_training"]["pair"])
    ]


def format_report(manifest: Mapping[str, Any]) -> str:
    splits = list(manifest["splits"].values())
    rows = [*_total_rows(splits, "pairs"), _row("  duplicates", splits, "duplicates")]
    for part in ("pair", *SIDES):
        rows.append(_row(f"  {part} also in training", [split.get("in_training", {}) for split in splits], part))
    for side in SIDES:
        lang, figures = manifest[f"{side}_lang"], [split[side] for split in splits]
        rows.append([f"{lang} pieces, mean / most", *(f"{f['mean_pieces']:.1f} / {f['max_pieces']}" for f in figures)])
        rows.append(_row(f"{lang} pieces unknown", figures, "unknown_rate", ".3%"))
    tables = [_table(["", *manifest["splits"]], rows)]
    if mono := manifest.get("mono"):
        rows = [*_total_rows(list(mono.values()), "lines"), _row("tokens", mono.values(), "tokens")]
        tables.append(_table(["monolingual text", *mono], rows))
    if skipped := manifest.get("skipped"):
        tables.append(_table(["skipped", ""], [_row(key.replace("_", " "), [skipped], key) for key in skipped]))
    return "\n\n".join(tables) + f"\ndictionary: {manifest['dictionary_size']:,} entries ({manifest['subwords']})"


def _total_rows(columns: Sequence[Mapping[str, Any]], unit: str) -> list[list[str]]:
    dropped = [column["dropped"] for column in columns]
    reasons = [reason for reason in dropped[0] if any(counts[reason] for counts in dropped)]
    rows = [_row(f"  {REASONS[reason]}", dropped, reason) for reason in reasons]
    return [_row(f"{unit} read", columns, "read"), *rows, _row(f"{unit} kept", columns, "kept")]


def _row(label: str, columns: Iterable[Mapping[str, Any]], key: str, form: str = ",") -> list[str]:
    return [label, *(format(column[key], form) if key in column else "" for column in columns)]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    alignment = ["left"] + ["right"] * (len(header) - 1)
    return tabulate(rows, header, "plain", colalign=alignment, disable_numparse=True, preserve_whitespace=True)
