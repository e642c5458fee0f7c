"""Statistics of prepared data, for the manifest and for the table that `prepare` prints."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from tabulate import tabulate

from adv_mask_mt.corpus.databin import MAX_PIECES
from adv_mask_mt.corpus.shards import Shard, pair_hashes

SIDES = ("source", "target")
REASONS = {
    "empty": "dropped: an empty side",
    "too_long": "dropped: too long",
    "length_ratio": "dropped: length ratio",
    "copied": "dropped: the same on both sides",
    "held_out": "held out",
    "shares_held_out": "dropped: shares a held-out sentence",
    "leaked": "dropped: repeats a validation or test sentence",
}
MONO_REASONS = {
    "empty": "dropped: empty",
    "too_long": "dropped: too long",
    "leaked": "dropped: repeats a validation or test sentence",
    "repeated": "dropped: repeats an earlier line",
}


def describe(splits: Mapping[str, Sequence[Shard]], unknown: Mapping[str, Sequence[int]]) -> dict[str, Any]:
    """The figures of each split. `unknown` counts each side's pieces that the dictionary lacks."""
    keys = {name: np.concatenate([shard.keys[shard.kept] for shard in shards]) for name, shards in splits.items()}
    report = {}
    for name, shards in splits.items():
        sizes = np.concatenate([shard.sizes[shard.kept] for shard in shards])
        dropped = sum((shard.dropped for shard in shards), Counter[str]())
        pairs = pair_hashes(np.concatenate([shard.hashes[shard.kept] for shard in shards]))
        figures: dict[str, Any] = {
            "read": sum(shard.read for shard in shards),
            "kept": len(sizes),
            "dropped": {reason: dropped[reason] for reason in REASONS},
            "duplicates": int((np.diff(np.sort(pairs)) == 0).sum()),
        }
        if name != "train":
            figures["in_training"] = {
                "pair": int(np.isin(pair_hashes(keys[name]), pair_hashes(keys["train"])).sum()),
                **{side: int(np.isin(keys[name][:, i], keys["train"][:, i]).sum()) for i, side in enumerate(SIDES)},
            }
        for i, side in enumerate(SIDES):
            stored = int(sizes[:, i].clip(max=MAX_PIECES).sum())
            figures[side] = {
                "mean_pieces": round(float(sizes[:, i].mean()), 2),
                "max_pieces": int(sizes[:, i].max()),
                "unknown_rate": unknown[name][i] / max(stored, 1),
            }
        report[name] = figures
    return report


def describe_monolingual(shards: Sequence[Shard]) -> dict[str, Any]:
    """The figures of one language's text. Its tokens include the end of each sentence, as fairseq's do."""
    return {
        "read": sum(shard.read for shard in shards),
        "kept": sum(int(shard.kept.sum()) for shard in shards),
        "tokens": sum(int((shard.sizes[shard.kept] + 1).sum()) for shard in shards),
        "dropped": {reason: sum(shard.dropped[reason] for shard in shards) for reason in MONO_REASONS},
    }


def format_report(manifest: Mapping[str, Any]) -> str:
    tables = [_pairs_table(manifest), *([_monolingual_table(manifest["mono"])] if "mono" in manifest else [])]
    if skipped := manifest.get("skipped"):
        tables.append(_table(["skipped", ""], [[key.replace("_", " "), f"{n:,}"] for key, n in skipped.items()]))
    return "\n\n".join(tables) + f"\ndictionary: {manifest['dictionary_size']:,} entries ({manifest['subwords']})"


def _pairs_table(manifest: Mapping[str, Any]) -> str:
    splits = manifest["splits"].values()
    rows = [["pairs read", *(f"{split['read']:,}" for split in splits)], *_dropped_rows(splits, REASONS)]
    rows.append(["pairs kept", *(f"{split['kept']:,}" for split in splits)])
    rows.append(["  duplicates", *(f"{split['duplicates']:,}" for split in splits)])
    for part in ("pair", *SIDES):
        overlaps = (f"{split['in_training'][part]:,}" if "in_training" in split else "" for split in splits)
        rows.append([f"  {part} also in training", *overlaps])
    for side in SIDES:
        lang, figures = manifest[f"{side}_lang"], [split[side] for split in splits]
        rows.append([f"{lang} pieces, mean / most", *(f"{f['mean_pieces']:.1f} / {f['max_pieces']}" for f in figures)])
        rows.append([f"{lang} pieces unknown", *(f"{f['unknown_rate']:.3%}" for f in figures)])
    return _table(["", *manifest["splits"]], rows)


def _monolingual_table(mono: Mapping[str, Any]) -> str:
    def row(label: str, key: str) -> list[str]:
        return [label, *(f"{figures[key]:,}" for figures in mono.values())]

    rows = [row("lines read", "read"), *_dropped_rows(mono.values(), MONO_REASONS), row("lines kept", "kept")]
    return _table(["monolingual text", *mono], [*rows, row("tokens", "tokens")])


def _dropped_rows(columns: Collection[Mapping[str, Any]], reasons: Mapping[str, str]) -> list[list[str]]:
    counts = {label: [column["dropped"][reason] for column in columns] for reason, label in reasons.items()}
    return [[f"  {label}", *(f"{count:,}" for count in row)] for label, row in counts.items() if any(row)]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    alignment = ["left"] + ["right"] * (len(header) - 1)
    return tabulate(rows, header, "plain", colalign=alignment, disable_numparse=True, preserve_whitespace=True)
