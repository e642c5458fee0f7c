"""The recipe that fine-tunes an imported model. The further the model is from the text, the more it is changed."""

import math
import random
from dataclasses import replace

import numpy as np

from adv_mask_mt.corpus.databin import DataBin, Text
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.recipes import AUTO, Recipe, load_recipe
from adv_mask_mt.recipes.flags import value_of
from adv_mask_mt.runs.command import whole_number
from adv_mask_mt.runs.planning.census import Census

PART = "fine-tune-pretrained"
# The part's rate is for a model of this width, whose loss is one nat a token.
USUAL_WIDTH, LOSS_POWER, MOST_LOSS = 512, 1.5, 6.0
PASSES_A_NAT = 2
SAMPLE_TOKENS = 800  # of the training targets, on which the loss is taken
FITTING_SHARE = 0.999  # of the pairs fit in a batch. fairseq leaves out the rest, and says so


def pretrained_recipe(start: ModelFolder, data: DataBin, census: Census) -> Recipe:
    """The shipped part, at its longest. `data` has the subwords of `start`."""
    recipe, (source, target) = load_recipe(PART), data.pairs("train", census.languages)
    lengths = np.maximum(source.sizes, target.sizes)
    batch = max(whole_number(recipe.flags, "max-tokens"), math.ceil(np.quantile(lengths, FITTING_SHARE)))
    loss, width = _loss_and_width(start, source, target)
    loss = min(max(loss, 1.0), MOST_LOSS)
    rate = value_of(recipe.flags["lr"]) * loss**LOSS_POWER * math.sqrt(USUAL_WIDTH / width)
    updates = math.ceil(PASSES_A_NAT * loss * lengths.sum() / batch)
    settings = {"lr": [f"{rate:.2g}"], "max-tokens": [str(batch)], "max-update": [str(updates)]}
    return replace(recipe, name=AUTO, flags=recipe.flags | settings, decoding=replace(start.decoding, average_last=0))


def _loss_and_width(start: ModelFolder, source: Text, target: Text) -> tuple[float, int]:
    from adv_mask_mt.convert.restoring import restore
    from adv_mask_mt.training.models.pretrained.adapter import mean_loss

    model = restore(start).model
    fitting = np.flatnonzero(np.maximum(source.sizes, target.sizes) <= model.positions).tolist()
    if not fitting:
        raise InputError(f"every pair is longer than the {model.positions:,} subwords that the model takes")
    rows = random.Random(1).sample(fitting, min(len(fitting), math.ceil(SAMPLE_TOKENS / target.sizes.mean())))
    loss = mean_loss(model, [source[row] for row in rows], [target[row] for row in rows])
    return loss, model.encoder.embed_tokens.embedding_dim
