"""Starting from a trained model: its weights, the flags of its shape, and a recipe that changes it gently."""

import logging
import math
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import adv_mask_mt
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.recipes import AUTO, Recipe, load_recipe
from adv_mask_mt.recipes.flags import Flags, as_words, without
from adv_mask_mt.runs import checks
from adv_mask_mt.runs.command import languages, whole_number
from adv_mask_mt.runs.guards import vetted
from adv_mask_mt.runs.planning.budget import checks_every
from adv_mask_mt.runs.planning.census import Census

logger = logging.getLogger(__name__)

MOST_PASSES = 20
LEAST_BETWEEN_CHECKS, MOST_BETWEEN_CHECKS = 5, 500  # updates; between these, once in a pass


def gentle_recipe(census: Census) -> Recipe:
    """The shipped `fine-tune`, with its length and its validations counted in passes over the pairs."""
    recipe = load_recipe("fine-tune")
    one_pass = math.ceil(census.pairs.tokens / whole_number(recipe.flags, "max-tokens"))
    between = min(max(one_pass, LEAST_BETWEEN_CHECKS), MOST_BETWEEN_CHECKS)
    counts = {"max-update": MOST_PASSES * max(one_pass, between)} | checks_every(between)
    return replace(recipe, name=AUTO, flags=recipe.flags | {name: [str(count)] for name, count in counts.items()})


def starting_from(model: Path, recipe: Recipe, data: DataBin, own: Flags) -> Recipe:
    """`recipe` with the shape of `model`, a run, a checkpoint or an export, and with its weights to begin with."""
    adv_mask_mt.register()
    from fairseq import checkpoint_utils

    from adv_mask_mt.convert.weights import by_preference

    if any("arch" in step.changes for step in recipe.stages.values()):
        raise InputError(f"the recipe {recipe.name} changes its architecture between stages, so it cannot take --from")
    folder = ModelFolder.open(model)
    folder.require_fairseq_weights("fine-tuning")
    if folder.vocabulary.symbols != data.vocabulary.symbols:
        raise InputError(
            f"{data} has other subwords than {model}, whose weights are tied to its own. "
            f"Prepare the data again with --tokenizer-from {folder.vocabulary.folder}"
        )
    weights = by_preference(folder)[0].resolve()  # of an average, the newest
    cfg = checkpoint_utils.load_checkpoint_to_cpu(str(weights))["cfg"]
    saved, learnt, wanted = cfg.model, (cfg.task.source_lang, cfg.task.target_lang), languages(data, recipe.flags | own)
    if all(learnt) and learnt != wanted:
        old, new = " to ".join(learnt), " to ".join(wanted)
        logger.warning(f"warning: {model} translates {old}, and will now learn {new}. -s and -t set the direction.")
    if not getattr(saved, "arch", None):
        raise InputError(f"{weights} does not name its architecture")
    own_shape = _shape_flags(recipe.flags["arch"][0]) if "arch" in recipe.flags else {}
    flags = without(recipe.flags, (*own_shape,)) | _shape(saved, weights, data)
    return replace(recipe, flags=flags | {"finetune-from-model": [str(weights)]})


def _shape_flags(arch: str) -> dict[str, str]:
    """The flags of an architecture, with the attribute that each sets. Rates of dropout belong to a recipe."""
    from fairseq.models import ARCH_MODEL_REGISTRY

    parser = ArgumentParser(add_help=False)
    if arch in ARCH_MODEL_REGISTRY:
        ARCH_MODEL_REGISTRY[arch].add_args(parser)
    names = {action.option_strings[0].lstrip("-"): action.dest for action in parser._actions}
    return {flag: name for flag, name in names.items() if not flag.endswith(("dropout", "embed-path"))}


def _shape(saved: object, origin: Path, data: DataBin) -> Flags:
    """The flags in which a saved model differs from the defaults of its architecture."""
    arch = vars(saved)["arch"]
    flags = vetted({"arch": [str(arch)]}, origin)
    defaults = checks.parse([str(data), *as_words(flags), "--max-tokens", "1"])
    for flag, name in _shape_flags(arch).items():
        value = getattr(saved, name, None)
        if value is not None and value is not False and hasattr(defaults, name) and value != getattr(defaults, name):
            flags[flag] = [] if value is True else [str(value)]
    return vetted(flags, origin)
