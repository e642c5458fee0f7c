"""Prepared data: dividing a corpus into splits, storing them, and reading them back."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from tabulate import tabulate

from adv_mask_mt.causal.readers import Parts, Reader
from adv_mask_mt.causal.sentences import TAGS, Sentence
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import Format, parse_json, validated
from adv_mask_mt.system.storage import new_folder

DATA_FORMAT = Format("causal_data", 1)
MANIFEST_FILE = "causal.json"
SPLITS = ("train", "valid", "test")


class _Split(BaseModel):
    sha256: str  # no later command relies on the other fields


def prepare(name: str, source: Path, out: Path, encoding: str | None = None) -> dict[str, Any]:
    """Write the splits of a corpus to the new folder `out`, and return its manifest."""
    with new_folder(out) as folder:
        reader = Reader(source, encoding)
        dealt = _deal(getattr(reader, name)())
        manifest: dict[str, Any] = {"corpus": name, "splits": {}, "notes": dict(+reader.notes)}
        for split, kept in _without_overlap(dealt).items():
            if split != "test" and not any(sentence.is_causal for sentence in kept):
                raise InputError(f"{source}: the {split} set would have no sentence with a cause or an effect")
            text = "".join(json.dumps(vars(sentence), ensure_ascii=False) + "\n" for sentence in kept).encode()
            (folder / f"{split}.jsonl").write_bytes(text)
            manifest["splits"][split] = {
                "read": len(dealt[split]),
                "read_causal": sum(sentence.is_causal for sentence in dealt[split]),
                "kept": len(kept),
                "causal": sum(sentence.is_causal for sentence in kept),
                "tags": {tag: sum(sentence.tags.count(tag) for sentence in kept) for tag in TAGS},
                "sha256": hashlib.sha256(text).hexdigest(),
            }
        DATA_FORMAT.write(folder / MANIFEST_FILE, manifest)
    return manifest


def _deal(parts: Parts) -> dict[str, list[Sentence]]:
    """Divide the training groups among the splits in turn, most causal first, so that each gets causal sentences."""

    def order(group: Sequence[Sentence]) -> tuple[int, bytes]:
        text = "\n".join(sentence.key for sentence in group)
        return -sum(sentence.is_causal for sentence in group), hashlib.sha256(text.encode()).digest()

    groups, held_out = parts["train"], [split for split in SPLITS if split not in parts]
    # Documents are few, and most hold no causal link, so a tenth of them would be too little to judge by.
    round_size = 6 if any(len(group) > 1 for group in groups) else 10
    turns = ["train", *held_out, *["train"] * (round_size - 1 - len(held_out))]
    split_of = {key: turns[index % round_size] for index, key in enumerate(sorted(set(map(order, groups))))}

    dealt: dict[str, list[Sentence]] = {split: [] for split in SPLITS}
    for split, part in parts.items():
        for group in part:
            dealt[split_of[order(group)] if split == "train" else split] += group
    return dealt


def _without_overlap(dealt: Mapping[str, list[Sentence]]) -> dict[str, list[Sentence]]:
    """A sentence that is in two splits stays in the later one, so a published test set stays whole."""
    kept, taken = {}, set[str]()
    for split in reversed(SPLITS):
        kept[split] = [sentence for sentence in dealt[split] if sentence.key not in taken]
        taken.update(sentence.key for sentence in kept[split])
    return {split: kept[split] for split in SPLITS if kept[split] or split != "test"}


def format_report(manifest: Mapping[str, Any]) -> str:
    splits = list(manifest["splits"].values())
    counts = {
        "sentences read": [split["read"] for split in splits],
        "  causal": [split["read_causal"] for split in splits],
        "  dropped: also in a later split": [split["read"] - split["kept"] for split in splits],
        "sentences kept": [split["kept"] for split in splits],
        "  with a cause or an effect": [split["causal"] for split in splits],
        **{f"words tagged {tag}": [split["tags"][tag] for split in splits] for tag in TAGS},
    }
    rows = [[label, *row, sum(row)] for label, row in counts.items()]
    table = tabulate(rows, ["", *manifest["splits"], "all"], "plain", intfmt=",", preserve_whitespace=True)
    notes = (f"{note}: {count:,}" for note, count in manifest["notes"].items())
    return "\n".join([table, *notes])


def fingerprint(data: Path) -> dict[str, str]:
    """The hash of each split, by which data that has moved is recognised."""
    if not (data / MANIFEST_FILE).is_file():
        raise InputError(f"{data} has no {MANIFEST_FILE}. Make the folder with `adv-mask-mt causal prepare`.")
    stored = DATA_FORMAT.read(data / MANIFEST_FILE, dict).get("splits")
    splits = validated(dict[str, _Split], stored, f"{data / MANIFEST_FILE}: damaged")
    return {name: split.sha256 for name, split in splits.items()}


def read_split(data: Path, split: str) -> list[Sentence]:
    if split not in (hashes := fingerprint(data)):
        raise InputError(f"{data} has no {split} set")
    path = data / f"{split}.jsonl"
    text = path.read_bytes()
    if hashlib.sha256(text).hexdigest() != hashes[split]:
        raise InputError(f"{path}: damaged, or changed since it was prepared. Prepare the data again.")
    records = [parse_json(line, f"{path}, line {number}") for number, line in enumerate(text.splitlines(), 1)]
    return validated(list[Sentence], records, f"{path}: damaged")
