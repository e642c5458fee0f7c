"""The recipe `auto`: a model, its regularisation and its stages, from the amount of text and of time.

docs/auto.md has the measurements behind each choice.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from tabulate import tabulate

from adv_mask_mt.planning.census import Census
from adv_mask_mt.recipes import AUTO, Decoding, EarlierStage, Recipe, load_recipe
from adv_mask_mt.recipes.flags import Flags
from adv_mask_mt.runs.command import Hardware, whole_number

DESCRIPTION = "the default: a model, its regularisation and its stages, planned for your data and --hours"
LONGEST_HOURS = 2.0  # without --hours
# Operations in a second of training, roughly. They choose the rows below; the length of a run is timed.
CORE_SPEED, GPU_SPEED = 5e10, 1e13


class Size(NamedTuple):
    pairs_tokens: int  # the least subwords on a side of the pairs
    trained_tokens: int  # the least subwords that the time must allow this model to train on
    layers: int  # in the encoder, and in the decoder
    width: int
    inner_width: int
    batch_tokens: int
    learning_rate: float

    def operations(self, vocabulary: int) -> float:
        """For a source and a target token, forwards and backwards."""
        return 6.0 * self.width * (self.layers * (12 * self.width + 4 * self.inner_width) + vocabulary)


class Regularisation(NamedTuple):
    passes: int  # the least passes over the pairs
    dropout: float
    subword_dropout: float
    masks: bool
    two_views: bool


SIZES = (  # the last that the data and the time allow
    Size(0, 0, 2, 128, 256, 1536, 0.008),
    Size(30_000, 15_000_000, 3, 192, 512, 1536, 0.006),
    Size(1_000_000, 60_000_000, 4, 256, 1024, 4096, 0.004),
    Size(4_000_000, 300_000_000, 6, 512, 1024, 8192, 0.002),
    Size(30_000_000, 1_000_000_000, 6, 512, 2048, 16384, 0.002),
)
REGULARISATIONS = (  # the last that the passes reach
    Regularisation(0, 0.0, 0.0, False, False),
    Regularisation(5, 0.1, 0.0, False, False),
    Regularisation(12, 0.1, 0.0, True, False),
    Regularisation(40, 0.1, 0.1, True, False),
    Regularisation(100, 0.2, 0.1, True, True),
)
REVERSE_SHARE = 0.25  # of the updates, for the model that back-translates
LEAST_PASSES = 30  # with fewer, the time is better spent on the real pairs
LEAST_MONOLINGUAL = 0.5  # times the subwords on a side of the pairs
MOST_SYNTHETIC = 4.0  # for each real pair; below that, a synthetic pair is seen a quarter as often as a real one


def usual_passes(census: Census) -> float:
    """The passes over the pairs that a run without `--hours` aims for."""
    return min(200.0, max(10.0, 100 * (300_000 / census.pairs.tokens) ** 0.4))


def design(census: Census, hardware: Hardware, cores: int, hours: float | None) -> Recipe:
    """The recipe, with about as many updates as the time will allow."""
    speed = GPU_SPEED * hardware.workers if hardware.gpu else CORE_SPEED * (cores * hardware.workers) ** 0.75
    text, monolingual = census.pairs.tokens, census.monolingual[1].tokens
    ratio = min(MOST_SYNTHETIC, monolingual / text / 4)
    may_back_translate = census.one_dictionary and monolingual >= LEAST_MONOLINGUAL * text

    def tokens(size: Size) -> float:
        affordable = speed * 3600 * (hours or LONGEST_HOURS) / size.operations(census.vocabulary)
        return affordable if hours else min(affordable, usual_passes(census) * text * (1 + may_back_translate * ratio))

    usable = text + may_back_translate * monolingual
    size = [each for each in SIZES if usable >= each.pairs_tokens and tokens(each) >= each.trained_tokens][-1]
    passes, updates = tokens(size) / text, math.ceil(tokens(size) / size.batch_tokens)
    base = _model(size, census)
    decoding, gpu_flags = Decoding(average_last=1), load_recipe("muon-budget").gpu_flags | {"fp16": []}
    if not may_back_translate or passes < LEAST_PASSES:
        return Recipe(AUTO, DESCRIPTION, base | _training(updates, passes, census), gpu_flags, decoding)

    first, last = math.ceil(REVERSE_SHARE * updates), math.ceil((1 - REVERSE_SHARE) * updates)
    flags = base | _training(last, (1 - REVERSE_SHARE) * passes / (1 + ratio) ** 2, census)
    reverse = _training(first, REVERSE_SHARE * passes, census) | _flags(bidirectional_updates=first)
    stages = {
        "reverse": EarlierStage(None, dict.fromkeys(flags.keys() - base.keys()) | reverse, reverse=True),
        "synthetic": EarlierStage(None, {}, back_translates=True),
    }
    return Recipe(AUTO, DESCRIPTION, flags | _flags(synthetic_ratio=f"{ratio:.2g}"), gpu_flags, decoding, stages)


def with_weight_decay(recipe: Recipe) -> Recipe:
    """Set each stage's weight decay, once its length is known.

    The weights forget an update after about 1 / (rate * decay) further ones. That is set to a sixth of the stage.
    """

    def decay(flags: Flags) -> Flags:
        memory = max(300, whole_number(flags, "max-update") / 6)
        return _flags(weight_decay=f"{1 / (float(flags['lr'][0]) * memory):.2g}")

    stages = {
        name: step if step.back_translates else replace(step, changes=step.changes | decay(recipe.flags | step.changes))
        for name, step in recipe.stages.items()
    }
    return replace(recipe, flags=recipe.flags | decay(recipe.flags), stages=stages)


def _model(size: Size, census: Census) -> Flags:
    flags = load_recipe("tiny-model").flags | load_recipe("muon-budget").flags | {"no-epoch-checkpoints": []}
    for side in ("encoder", "decoder"):
        flags |= _flags(**{f"{side}_layers": size.layers, f"{side}_attention_heads": max(4, size.width // 64)})
    flags |= _flags(arch="transformer", encoder_embed_dim=size.width, encoder_ffn_embed_dim=size.inner_width)
    flags |= _flags(max_tokens=size.batch_tokens, lr=size.learning_rate, warmup_updates=200)
    return flags | _flags(sampled_softmax=0.15 if census.vocabulary > 20 * size.width else 1)


def _training(updates: int, passes: float, census: Census) -> Flags:
    row = [each for each in REGULARISATIONS if passes >= each.passes][-1]
    flags = _flags(max_update=updates, dropout=row.dropout, mask_strategy="none")
    if row.masks:
        flags |= load_recipe("masked-views").flags | _flags(consistency_weight=int(row.two_views))
    if row.subword_dropout and census.has_tokenizer:
        flags |= _flags(subword_dropout=row.subword_dropout)
    return flags


def _flags(**values: object) -> Flags:
    return {name.replace("_", "-"): [str(value)] for name, value in values.items()}


def rule() -> str:
    """The rule as text, for `adv-mask-mt recipes auto`."""
    return tabulate(SIZES)
