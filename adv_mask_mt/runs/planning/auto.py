"""The recipe `auto`: a model, its regularisation and its stages, from the amount of text and of time.

docs/training.md gives the reasons for its choices.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.recipes import AUTO, EarlierStage, Recipe, load_recipe, present
from adv_mask_mt.recipes.flags import Flags, only, without
from adv_mask_mt.runs.command import Hardware, whole_number
from adv_mask_mt.runs.planning.census import Census

DESCRIPTION = "the default: a model, its regularisation and its stages, planned for your data and --hours"
LEAST_USUAL, MOST_USUAL, LONGEST_HOURS = 10, 200, 2.0  # without --hours: passes, and a limit
BATCH_FILL = 0.9  # the share of a batch that is target text, roughly
PARTS = 2  # of a batch, each with sentences of one length. A batch of one part taught models to stop early
# Operations in a second of training. They only choose the size that is timed first.
CORE_SPEED, GPU_SPEED = 4e10, 1e14
GPU_BATCH, LEAST_BATCHES = 4096, 50  # a GPU gets parts of so many tokens, if that leaves an epoch so many batches
SAMPLED_SUBWORDS = 1200  # on a CPU, the softmax takes this many beside the batch's own targets

Timer = Callable[[Recipe], float]  # gives the seconds of an update in the last stage


class Size(NamedTuple):
    text_from: int  # subwords on a side of the pairs, with the usable monolingual text
    trained_from: int  # subwords that the time lets this model train on
    layers: int  # in the encoder, and in the decoder
    width: int
    feed_forward: int
    batch_tokens: int

    def operations(self, vocabulary: int) -> float:
        """For a source and a target token, forwards and backwards."""
        return 6.0 * self.width * (self.layers * (12 * self.width + 4 * self.feed_forward) + vocabulary)


class Regularisation(NamedTuple):
    passes_from: int
    dropout: float
    copy_rate: float
    subword_dropout: float
    both_ways: float  # the share of the updates, at the start, that alternate the two directions
    masks: bool  # each batch is then seen twice, clean and masked


SIZES = (
    Size(0, 0, 2, 128, 256, 2048),
    Size(50_000, 15_000_000, 3, 192, 512, 3072),
    Size(1_000_000, 50_000_000, 4, 256, 1024, 4096),
    Size(2_500_000, 300_000_000, 6, 512, 1024, 8192),
    Size(30_000_000, 1_000_000_000, 6, 512, 2048, 16384),
)
REGULARISATIONS = (
    Regularisation(0, 0.0, 0.05, 0.0, 0.0, False),
    Regularisation(4, 0.0, 0.1, 0.0, 0.0, False),
    Regularisation(10, 0.05, 0.15, 0.0, 0.0, False),
    Regularisation(20, 0.1, 0.15, 0.0, 0.0, False),
    Regularisation(35, 0.1, 0.2, 0.05, 0.0, False),
    Regularisation(55, 0.15, 0.2, 0.1, 0.0, False),
    Regularisation(80, 0.15, 0.2, 0.1, 0.4, False),
    Regularisation(120, 0.2, 0.2, 0.1, 0.5, False),
    Regularisation(600, 0.2, 0.2, 0.1, 0.5, True),
)
OUTGROWN_TEXT, OUTGROWN_PASSES = 100_000, 25  # the first size learns little more from further passes over so much text
SMALL_TEXT, EARLY_PASSES, EARLY_SUBWORD_DROPOUT = 1_000_000, 10, 0.05  # less text has its subwords sampled sooner
SOURCE, TARGET = 0, 1
LEAST_MONOLINGUAL, LEAST_PASSES = 1.0, 80  # to back-translate
TWO_ROUNDS_FROM = 400  # passes, to back-translate the source language's text too
ONE_ROUND, TWO_ROUNDS = (1 / 3, 2 / 3), (0.2, 0.25, 0.55)  # each training stage's share of the updates
REAL_REPEATS, MOST_SYNTHETIC = 4, 2.0
RATE, MEMORY_SHARE, LEAST_MEMORY = 4.0, 1 / 8, 150
MOMENTUM, JOIN_RATE, LENGTH_PENALTY = 0.9, 0.4, 1.3


def rule() -> str:
    """The rule as text, for `adv-mask-mt recipes auto`."""
    sizes, regularisations = (
        tabulate(rows, [name.replace("_", " ") for name in rows[0]._fields], intfmt=",")
        for rows in (SIZES, REGULARISATIONS)
    )
    text = Path(__file__).with_name("rule.txt").read_text(encoding="utf-8").strip()
    return text.format(**globals(), sizes=sizes, regularisations=regularisations)


def design(census: Census, hardware: Hardware, cores: int, hours: float | None, timer: Timer | None = None) -> Recipe:
    """The recipe, with about as many updates as the time will allow. `with_rates` completes it.

    The size that a guessed speed allows is timed, and then the one that this speed allows, until the choice stands.
    """
    text, monolingual = census.pairs.tokens, _usable(census, TARGET)
    usual_passes = min(MOST_USUAL, max(LEAST_USUAL, 100 * (300_000 / text) ** 0.4))
    wanted = math.inf if hours else usual_passes * text * (1 + _synthetic_ratio(census, TARGET))
    filled = min(GPU_BATCH * max(PARTS, hardware.workers) * hardware.gpu, text // LEAST_BATCHES // 512 * 512)
    sizes = [each._replace(batch_tokens=max(each.batch_tokens, filled)) for each in SIZES]
    sizes = [each for each in sizes if text + monolingual >= each.text_from]
    speed = GPU_SPEED * hardware.workers if hardware.gpu else CORE_SPEED * (cores * hardware.workers) ** 0.75
    timed: dict[Size, float] = {}

    def operations(size: Size) -> float:
        sampled = min(census.vocabulary, SAMPLED_SUBWORDS + size.batch_tokens // 4)
        return size.operations(census.vocabulary if hardware.gpu else sampled)

    def tokens(size: Size) -> float:
        return min(wanted, timed.get(size, speed) * 3600 * (hours or LONGEST_HOURS) / operations(size))

    while True:
        size = [each for each in sizes if tokens(each) >= each.trained_from][-1]
        outgrown = size == sizes[0] and text >= OUTGROWN_TEXT and tokens(size) >= OUTGROWN_PASSES * text
        if outgrown and not monolingual and (not timer or size in timed):  # back-translation needs the passes
            size = sizes[1]._replace(batch_tokens=size.batch_tokens)
        recipe = _recipe(size, tokens(size), census)
        if not timer or size in timed:
            return recipe
        speed = timed[size] = views(recipe.flags) * BATCH_FILL * size.batch_tokens * operations(size) / timer(recipe)


def batch_tokens(flags: Flags) -> int:
    return whole_number(flags, "max-tokens") * (whole_number(flags, "update-freq") or 1)


def views(flags: Flags) -> int:
    """An update with two views counts as two."""
    return 1 + (flags.get("consistency-weight", ["0"]) != ["0"])


def _recipe(size: Size, tokens: float, census: Census) -> Recipe:
    passes, updates = tokens / census.pairs.tokens, tokens / (BATCH_FILL * size.batch_tokens)
    model = _model(size, census)
    gpu_flags: Flags = load_recipe("muon-budget").gpu_flags | {"fp16": []}
    flags, decoding = model | _training(updates, passes, census), Decoding(length_penalty=LENGTH_PENALTY)
    recipe = Recipe(AUTO, DESCRIPTION, flags, gpu_flags, decoding, chooses=True)
    if not _synthetic_ratio(census, TARGET) or passes < LEAST_PASSES:
        return recipe
    last, stages = _back_translation(updates, passes, census)
    return replace(recipe, flags=model | last, stages=stages)


def with_rates(recipe: Recipe) -> Recipe:
    """Set each stage's learning rate and weight decay, once its length is known.

    Weight decay makes the weights forget an update after 1 / (rate * decay) further ones. That memory is a fixed share
    of the stage. The rate then keeps the size at which the weights settle in proportion to their initial size.
    """

    def rates(flags: Flags) -> Flags:
        memory = max(LEAST_MEMORY, MEMORY_SHARE * whole_number(flags, "max-update"))
        rate = RATE / math.sqrt(whole_number(flags, "encoder-embed-dim") * memory)
        return _flags(lr=f"{rate:.2g}", weight_decay=f"{1 / (rate * memory):.2g}")

    stages = dict(recipe.stages)
    for name, step in stages.items():
        if not step.back_translates:
            stages[name] = replace(step, changes=step.changes | rates(present(recipe.flags | step.changes)))
    return replace(recipe, flags=recipe.flags | rates(recipe.flags), stages=stages)


def last_stage(updates: float, passes: float, census: Census, back_translates: bool) -> Flags:
    """The length and the regularisation of the last stage, in a run with so many updates and passes in all."""
    return _back_translation(updates, passes, census)[0] if back_translates else _training(updates, passes, census)


def _usable(census: Census, side: int) -> float:
    """The subwords that a language's monolingual text counts as, or 0 if it is not worth translating."""
    tokens = census.monolingual[side].tokens / 4 ** census.distances[side]
    return tokens if tokens >= LEAST_MONOLINGUAL * census.pairs.tokens and census.one_dictionary else 0


def _synthetic_ratio(census: Census, side: int) -> float:
    return min(MOST_SYNTHETIC, _usable(census, side) / census.pairs.tokens / REAL_REPEATS)


def _back_translation(updates: float, passes: float, census: Census) -> tuple[Flags, dict[str, EarlierStage]]:
    """The last stage's flags, and the stages before it. One model goes through them all."""
    ratio, reverse_ratio = _synthetic_ratio(census, TARGET), _synthetic_ratio(census, SOURCE)
    two_rounds = reverse_ratio and passes >= TWO_ROUNDS_FROM
    shares = TWO_ROUNDS if two_rounds else ONE_ROUND

    first = _training(shares[0] * updates, shares[0] * passes, census)
    first["bidirectional-updates"] = first["max-update"]
    real_passes = shares[-1] * passes / (1 + ratio)
    synthetic_passes = real_passes * ratio * census.pairs.tokens / _usable(census, TARGET)
    last = _training(shares[-1] * updates, math.sqrt(real_passes * synthetic_passes), census)
    # Without sampled subwords, synthetic pairs gained little on text with many rare words.
    last |= only(_training(updates, passes, census), ("subword-dropout",))
    last = without(last, ("bidirectional-updates",)) | _flags(synthetic_ratio=f"{ratio:.2g}")

    on_pairs, translating = dict.fromkeys(last) | first, EarlierStage(None, {}, back_translates=True)
    if not two_rounds:
        return last, {"reverse": EarlierStage(None, on_pairs, reverse=True), "synthetic": translating}
    length = math.ceil(whole_number(last, "max-update") * shares[1] / shares[-1])
    reverse = _flags(max_update=length, synthetic_ratio=f"{reverse_ratio:.2g}")
    return last, {
        "forward": EarlierStage(None, on_pairs),
        "reverse-synthetic": translating,
        "reverse": EarlierStage(None, {**reverse}, reverse=True),
        "synthetic": translating,
    }


def _model(size: Size, census: Census) -> Flags:
    flags: Flags = load_recipe("tiny-model").flags | load_recipe("muon-budget").flags
    flags |= {"no-epoch-checkpoints": [], "sort-by-longer-side": [], "chrf-points": ["12"]}
    for side in ("encoder", "decoder"):
        flags |= _flags(**{f"{side}_layers": size.layers, f"{side}_attention_heads": max(4, size.width // 64)})
    flags |= _flags(arch="transformer_rotary", encoder_embed_dim=size.width, encoder_ffn_embed_dim=size.feed_forward)
    flags |= _flags(max_tokens=size.batch_tokens // PARTS, update_freq=PARTS, required_batch_size_multiple=1)
    flags |= _flags(muon_momentum=MOMENTUM, join_rate=JOIN_RATE, warmup_updates=max(96, size.batch_tokens // 32))
    share = SAMPLED_SUBWORDS / census.vocabulary
    return flags | _flags(sampled_softmax=f"{share:.2g}" if share < 0.5 else 1)


def _training(updates: float, passes: float, census: Census) -> Flags:
    row = [each for each in REGULARISATIONS if passes >= each.passes_from][-1]
    if census.pairs.tokens < SMALL_TEXT and passes >= EARLY_PASSES:
        row = row._replace(subword_dropout=max(row.subword_dropout, EARLY_SUBWORD_DROPOUT))
    flags = _flags(max_update=math.ceil(updates / (1 + row.masks)), dropout=row.dropout, mask_strategy="none")
    if row.masks:
        flags |= load_recipe("masked-views").flags | _flags(consistency_weight=1)
    if census.has_tokenizer:
        flags |= _flags(copy_rate=row.copy_rate)
    if row.subword_dropout and census.has_tokenizer:
        flags |= _flags(subword_dropout=row.subword_dropout)
    if row.both_ways and census.one_dictionary:
        flags |= _flags(bidirectional_updates=round(row.both_ways * whole_number(flags, "max-update")))
    return flags


def _flags(**values: object) -> Flags:
    return {name.replace("_", "-"): [str(value)] for name, value in values.items()}
