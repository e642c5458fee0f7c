"""What lets a comparison that an earlier release began go on as it was, and so stay whole."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from adv_mask_mt.evaluation.counts import Scorer
from adv_mask_mt.recipes import Recipe
from adv_mask_mt.recipes.flags import describe_changes
from adv_mask_mt.runs.held_out import HeldOut

logger = logging.getLogger(__name__)


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str) -> list[str]:
    """Describe the changes, less any in --cpu-bf16, which some recipes once set."""
    return [change for change in describe_changes(old, new, prefix) if not change.startswith(f"{prefix}cpu-bf16 ")]


def scored_as_before(held_out: HeldOut, splits: Mapping[str, Any], out: Path) -> HeldOut:
    """Earlier releases chose 13a for most text without spaces. `splits` are those that `out` has scored."""
    signature = splits[held_out.split]["signatures"]["bleu"] if held_out.split in splits else ""
    if held_out.scorer.tokenize not in ("zh", "char") or "|tok:13a|" not in signature:
        return held_out
    logger.warning(f"warning: {out} keeps the tokeniser 13a, whose BLEU is near 0 for text without spaces. Go by chrF.")
    return replace(held_out, scorer=Scorer())


def chosen_as_before(recipe: Recipe, stored: Mapping[str, Any]) -> Recipe:
    """Earlier releases chose no weights by chrF. `stored` has the settings of the comparison's recipes so far."""
    if all("chooses" in settings for settings in stored.values()):
        return recipe
    if recipe.chooses and (count := stored.get(recipe.name, {}).get("translate", {}).get("average_last")):
        recipe = replace(recipe, decoding=replace(recipe.decoding, average_last=count))
    return replace(recipe, chooses=None)
