"""Starting from a trained model: its weights, the flags of its shape, and a recipe that changes it gently."""

import math
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import adv_mask_mt
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.recipes import AUTO, Recipe, load_recipe
from adv_mask_mt.recipes.flags import Flags, as_words, same, without
from adv_mask_mt.runs import checks
from adv_mask_mt.runs.command import BASE_FLAGS, languages, whole_number
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.guards import vetted
from adv_mask_mt.runs.planning.budget import checks_every
from adv_mask_mt.runs.planning.census import Census
from adv_mask_mt.runs.starting import Needs

MOST_PASSES = 20
LEAST_BETWEEN_CHECKS, MOST_BETWEEN_CHECKS = 5, 500  # updates; between these, once in a pass


def gentle_recipe(model: ModelFolder, census: Census) -> Recipe:
    """The shipped `fine-tune`, with its length and its validations counted in passes over the pairs."""
    recipe = load_recipe("fine-tune")
    one_pass = math.ceil(census.pairs.tokens / whole_number(recipe.flags, "max-tokens"))
    between = min(max(one_pass, LEAST_BETWEEN_CHECKS), MOST_BETWEEN_CHECKS)
    counts = {"max-update": MOST_PASSES * max(one_pass, between)} | checks_every(between)
    flags = recipe.flags | {name: [str(count)] for name, count in counts.items()}
    return replace(recipe, name=AUTO, flags=flags, decoding=replace(model.decoding, average_last=0))


def needs_of(model: ModelFolder, data: DataBin, given: Recipe | None, own: Flags) -> Needs:
    """Refuse a model or a recipe that cannot fine-tune, and say what the run must make for them."""
    model.require_fairseq_weights("fine-tuning")
    recipe = given or load_recipe("fine-tune")
    if any("arch" in step.changes for step in recipe.stages.values()):
        raise InputError(f"the recipe {recipe.name} changes its architecture between stages, so it cannot take --from")
    flags = recipe.flags | own
    monolingual = bool(recipe.stages) or "mono-objective" in flags
    mixes = _is_ours(flags) and not same(flags.get("replay-ratio"), 0) and "replay-data" not in flags
    return Needs(languages(data, flags), monolingual, mixes and not monolingual)


def starting_from(model: ModelFolder, run: Run, recipe: Recipe, data: DataBin, own: Flags) -> Recipe:
    """`recipe` with the shape of `model`, and with the weights and the old pairs that `starting` has put in `run`."""
    adv_mask_mt.register()
    from fairseq import checkpoint_utils

    from adv_mask_mt.convert.weights import by_preference

    weights = (run.start(0) if run.origin() else by_preference(model)[0]).resolve()  # the second, as older runs began
    saved = checkpoint_utils.load_checkpoint_to_cpu(str(weights))["cfg"].model
    if not getattr(saved, "arch", None):
        raise InputError(f"{model.path} does not name its architecture")
    own_shape = _shape_flags(recipe.flags["arch"][0]) if "arch" in recipe.flags else {}
    flags = without(recipe.flags, (*own_shape,)) | _shape(saved, model.path, data)
    flags["finetune-from-model"] = [str(weights)]
    if run.replay.holds("train"):
        flags["replay-data"] = [str(run.replay.folder.resolve())]
    if (rate := getattr(saved, "copy_rate", 0)) and data.vocabulary.codec and _is_ours(flags | own):
        flags = vetted({"copy-rate": [str(rate)]}, model.path) | flags  # or it would forget how to copy
    return replace(recipe, flags=flags)


def _is_ours(flags: Flags) -> bool:
    return (BASE_FLAGS | flags)["task"] == BASE_FLAGS["task"]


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
