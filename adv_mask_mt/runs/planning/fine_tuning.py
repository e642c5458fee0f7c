"""Starting from a trained model: its weights, the flags of its shape, and a recipe that changes it gently."""

import math
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import adv_mask_mt
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.model.run_folder import START
from adv_mask_mt.recipes import AUTO, Recipe, load_recipe
from adv_mask_mt.recipes.flags import Flags, as_words, same, value_of, without
from adv_mask_mt.runs import checks
from adv_mask_mt.runs.command import BASE_FLAGS, languages, whole_number
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.guards import vetted
from adv_mask_mt.runs.planning import pretrained
from adv_mask_mt.runs.planning.census import take_census
from adv_mask_mt.runs.starting import Needs

PART, ANCHORED_PART = "fine-tune", "fine-tune-anchored"
PASSES, LEAST_UPDATES = 10, 100
MOST_REPLAY = 3.0  # old pairs for each new one
OWN_SHARE = 0.05  # of the time at most, for the model's own pairs
RATE_SHARE = 1 / 6  # of the learning rate with which the model was trained


def needs_of(model: ModelFolder, data: DataBin, given: Recipe | None, own: Flags, hours: float | None) -> Needs:
    """Refuse a model or a recipe that cannot fine-tune, and say what the run must make for them."""
    model.require_fairseq_weights("fine-tuning")
    recipe = given or load_recipe(pretrained.PART if model.vocabulary.pretrained else PART)
    if any("arch" in step.changes for step in recipe.stages.values()):
        raise InputError(f"the recipe {recipe.name} changes its architecture between stages, so it cannot take --from")
    flags = recipe.flags | own
    monolingual = bool(recipe.stages) or "mono-objective" in flags
    mixes = keeps_old(flags) and _is_ours(flags) and not monolingual and "replay-data" not in flags
    anchors = mixes and not (given or model.vocabulary.pretrained)  # an imported model has too many languages to ramble
    own_seconds = OWN_SHARE * 3600 * (hours or 1) if anchors else 0.0
    return Needs(languages(data, flags), monolingual, keeps_old(flags), mixes, own_seconds)


def keeps_old(flags: Flags) -> bool:
    """Whether the model must keep what it knew."""
    return not same(flags.get("replay-ratio"), 0)


def starting_from(model: ModelFolder, run: Run, given: Recipe | None, data: DataBin, own: Flags) -> Recipe:
    """`given` or else a gentle recipe, with the shape of `model` and with all that `starting` has put in `run`."""
    adv_mask_mt.register()
    from fairseq import checkpoint_utils

    from adv_mask_mt.convert.weights import by_preference

    weights = (run.start(0) if run.origin() else by_preference(model)[0]).resolve()  # the second, as older runs began
    saved = checkpoint_utils.load_checkpoint_to_cpu(str(weights))["cfg"].model
    if not getattr(saved, "arch", None):
        raise InputError(f"{model.path} does not name its architecture")
    recipe = given or _default(model, saved, run, data, own)
    own_shape = _shape_flags(recipe.flags["arch"][0]) if "arch" in recipe.flags else {}
    flags = without(recipe.flags, (*own_shape,)) | _shape(saved, model.path, data)
    flags["finetune-from-model"] = [str(weights)]
    flags |= run.old_pairs()
    if (rate := getattr(saved, "copy_rate", 0)) and data.vocabulary.codec and _is_ours(flags | own):
        flags = vetted({"copy-rate": [str(rate)]}, model.path) | flags  # or it would forget how to copy
    return replace(recipe, flags=flags)


def _default(model: ModelFolder, saved: object, run: Run, data: DataBin, own: Flags) -> Recipe:
    """The recipe for a user who names none. `saved` holds the settings with which the model was trained."""
    census = take_census(data, own)
    ratio = min(MOST_REPLAY, run.replay.count_pairs().get("train", 0) / census.pairs.lines)
    mixing = {"replay-ratio": [f"{ratio:.2g}"]} if ratio else {}
    if model.vocabulary.pretrained:
        start = ModelFolder(run.folder, run.start(0), data.vocabulary, model.decoding)
        recipe = pretrained.pretrained_recipe(start, data, census)
        return replace(recipe, flags=mixing | recipe.flags)
    recipe = load_recipe(ANCHORED_PART if run.anchor.holds("train") else PART)
    one_pass = census.pairs.tokens * (1 + ratio) / whole_number(recipe.flags, "max-tokens")
    updates = max(LEAST_UPDATES, math.ceil(PASSES * one_pass))
    rate = max(value_of(recipe.flags["lr"]), _gentle_rate(saved))
    flags = recipe.flags | mixing | {"max-update": [str(updates)], "lr": [f"{rate:.2g}"]}
    return replace(recipe, name=AUTO, flags=flags, decoding=replace(model.decoding, average_last=0))


def _gentle_rate(saved: object) -> float:
    """A high rate leaves large weights, which a low one would hardly change. A fine-tuned model keeps its own."""
    rate = float((getattr(saved, "lr", None) or [0])[0])
    was_fine_tuned = Path(getattr(saved, "finetune_from_model", None) or "").name.startswith(START)
    return rate if was_fine_tuned else RATE_SHARE * rate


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
