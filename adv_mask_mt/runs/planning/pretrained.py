"""The recipe that fine-tunes an imported model."""

import math
from dataclasses import replace

import numpy as np

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.recipes import AUTO, Recipe, load_recipe
from adv_mask_mt.runs.command import whole_number
from adv_mask_mt.runs.planning.census import Census

PART = "fine-tune-pretrained"
MOST_PASSES = 6
FITTING_SHARE = 0.999  # of the pairs fit in a batch. fairseq leaves out the rest, and says so


def pretrained_recipe(start: ModelFolder, data: DataBin, census: Census) -> Recipe:
    """The shipped part, at its longest. `data` has the subwords of `start`."""
    recipe = load_recipe(PART)
    lengths = np.maximum(*(side.sizes for side in data.pairs("train", census.languages)))
    batch = max(whole_number(recipe.flags, "max-tokens"), math.ceil(np.quantile(lengths, FITTING_SHARE)))
    settings = {"max-tokens": batch, "max-update": MOST_PASSES * math.ceil(lengths.sum() / batch)}
    flags = recipe.flags | {name: [str(value)] for name, value in settings.items()}
    return replace(recipe, name=AUTO, flags=flags, decoding=replace(start.decoding, average_last=0))
