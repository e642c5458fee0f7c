"""`adv-mask-mt masks`: how likely the policy is to hide each validation token, and how hard that is to recover."""

import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from adv_mask_mt.convert.restoring import read_policy_checkpoint, restore_training
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import EXPORT_FILE, ModelFolder, home_of
from adv_mask_mt.reports.pages import write_page
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.origin import find_data
from adv_mask_mt.training.objectives import BITS
from adv_mask_mt.training.safeguards.checkpoints import newest_first
from adv_mask_mt.training.schedule import Phase, phase_at
from adv_mask_mt.training.trials import beside_random

DRAWS = 1000  # masks drawn for each sentence
MOST_SENTENCES, LONGEST_SENTENCE = 1000, 200
MOST_WORK = 300_000  # tokens through the encoder, which reads a sentence once for each of its tokens
COUNTED_SENTENCES = 100_000  # of the training source, for word frequencies
FEWEST_SIGHTINGS = 5  # for a word to be ranked, where enough words have them
FREQUENCIES = ("unseen", "<10", "10+", "100+", "1k+", "10k+", "100k+")
POSITIONS = ("first", "second", "third", "fourth", "last")
SHOWN_WORDS = 12
PAIRS_AT_ONCE = 32


@dataclass(frozen=True)
class Token:
    text: str  # without its subword mark
    chance: float
    loss: float | None  # in bits, when it alone is hidden; None if MLM was never trained


@dataclass
class Word:
    text: str
    frequency: float  # in a million words of the training source
    tokens: list[Token]
    sightings: int = 1

    @property
    def chance(self) -> float:
        return fmean(token.chance for token in self.tokens)


class Rewards(NamedTuple):
    """A mask's mean reward on the same sentences."""

    learned: float
    random: float


@dataclass(frozen=True)
class Survey:
    run: Run
    checkpoint: str
    update: int
    masking_ended: int | None  # the update at which the policy and the MLM head stopped learning, if they have
    sentences: list[list[Word]]  # in a random order
    rewards: Rewards | None = None  # None while actor-critic waits for translation to begin

    @property
    def rate(self) -> float:
        """The share of the tokens that is hidden. For a masker of words it is not `--mask-rate`."""
        return fmean(token.chance for words in self.sentences for word in words for token in word.tokens)


def losses_alone(model: Any, criterion: Any, tokens: Tensor) -> Tensor:
    """Each token's MLM loss in bits, with the mask symbol in its place and the others in view. Both are (length,)."""
    clean, mask = tokens.expand(len(tokens), -1), torch.eye(len(tokens), dtype=torch.bool)
    encoded = model.encode([clean.masked_fill(mask, criterion.vocabulary.dictionary.bos())], {})
    return BITS * criterion.mlm_head.losses(model, encoded, clean, mask, 1).nll.diagonal()


def compare_rewards(task: Any, model: Any, criterion: Any, phase: Phase, indices: Sequence[int]) -> Rewards | None:
    """Try the policy's masks and random ones on these validation pairs, with the reward that `phase` trains on."""
    warnings.filterwarnings("ignore", "Support for mismatched key_padding_mask")  # torch's, about fairseq's decoder
    task.load_dataset("valid")
    pairs, sums = task.dataset("valid"), Counter[str]()
    fitting, _ = pairs.filter_indices_by_size(np.array(indices), task.max_positions())
    for batch in pairs.batch_by_size(fitting, max_sentences=PAIRS_AT_ONCE):
        log = beside_random(criterion, model, pairs.collater([pairs[index] for index in batch]), phase)
        sums.update({name: value.item() for name, value in log.items()})
    count = sums["compared"]
    return Rewards(sums["learned_reward"] / count, sums["random_reward"] / count) if count else None


@torch.no_grad()
def survey(run_or_checkpoint: Path, given: Path | None = None) -> Survey:
    """Use the run's newest checkpoint. The same one always gives the same figures."""
    if (run_or_checkpoint / EXPORT_FILE).exists():
        raise InputError(f"{run_or_checkpoint} holds no policy: an export keeps only the translator. Use the run.")
    found = ModelFolder.open(run_or_checkpoint).checkpoints
    checkpoint = found if found.is_file() else [*newest_first(found), *found.glob("checkpoint*.pt")][0]
    run, state = Run(home_of(run_or_checkpoint)), read_policy_checkpoint(checkpoint)
    data = _find_data(run, given)
    task, model, criterion = restore_training(state, checkpoint, data.folder)
    languages = task.cfg.source_lang, task.cfg.target_lang

    speller = _Speller(criterion.vocabulary, data)
    training = data.pairs("train", languages)[0]
    counted = range(0, len(training), 1 + len(training) // COUNTED_SENTENCES)
    counts = Counter(word for index in counted for word in speller.words(training[index]))
    scale = 1e6 / max(1, counts.total())

    torch.manual_seed(1)
    sources, sentences = data.pairs("valid", languages)[0], []
    for index in tqdm(indices := _sample(sources, data), unit="line", leave=False, disable=None):
        tokens = sources[index].long()
        described, _ = criterion.describe(model, {"src_tokens": tokens[None]})
        chances = criterion.masker.chances(described, DRAWS).tolist()
        losses = losses_alone(model, criterion, tokens).tolist() if task.cfg.mlm_weight else [None] * len(tokens)
        figures = map(Token, map(speller.piece, tokens.tolist()), chances, losses)
        words = speller.words(tokens)
        sentences.append([Word(speller.spell(ids), counts[ids] * scale, [*islice(figures, len(ids))]) for ids in words])
    update, until = state["optimizer_history"][-1]["num_updates"], task.cfg.mask_until_update
    position = update + state["extra_state"].get("lead", 0)
    ended = until if until is not None and until < position else None
    last_masked = phase_at(task.cfg, (position if ended is None else ended) - 1)
    rewards = compare_rewards(task, model, criterion, last_masked, indices)
    return Survey(run, checkpoint.name, update, ended, sentences, rewards)


def _find_data(run: Run, given: Path | None) -> DataBin:
    """Given data need not be the run's own. It only has to have the same dictionaries."""
    if given and (data := DataBin(given)).holds("valid") and data.vocabulary.languages:
        return data
    try:
        return find_data(run, given)
    except InputError as error:
        raise InputError(f"{error} Name its folder with --data.") from error


def _sample(dataset: Any, data: DataBin) -> list[int]:
    order = [index for index, size in enumerate(dataset.sizes) if 1 < size <= LONGEST_SENTENCE + 1]
    if not order:
        raise InputError(f"{data} has no validation sentence of 1 to {LONGEST_SENTENCE} tokens")
    random.Random(1).shuffle(order)
    work = accumulate(int(dataset.sizes[index]) ** 2 for index in order[:MOST_SENTENCES])
    return [index for index, total in zip(order, work, strict=False) if total <= MOST_WORK]


class _Speller:
    """From dictionary indices to words, divided as whole-word masking divides them."""

    def __init__(self, vocabulary: Any, data: DataBin) -> None:
        self.vocabulary, self.codec = vocabulary, data.vocabulary.codec

    def words(self, tokens: Tensor) -> list[tuple[int, ...]]:
        """The end of the sentence is no word."""
        starts = self.vocabulary.describe(tokens[None], torch.empty(0)).word_starts[0].tolist()
        indices = tokens.tolist()[:-1]
        bounds = [place for place in range(len(indices)) if starts[place] or place == 0]
        return [tuple(indices[start:end]) for start, end in pairwise([*bounds, len(indices)])]

    def piece(self, index: int) -> str:
        symbol = self.vocabulary.dictionary[index]
        return (symbol.removeprefix("▁") if self.vocabulary.marks_beginnings else symbol.removesuffix("@@")) or symbol

    def spell(self, word: Sequence[int]) -> str:
        if self.codec is None:
            return "".join(map(self.piece, word))
        return self.codec.subwords.join([self.vocabulary.dictionary[index] for index in word])


def mean_loss(tokens: Iterable[Token], as_masked: bool = False) -> float | None:
    """Over the tokens alike, as random masks meet them, or weighted as the policy does."""
    weighted = [(token.chance if as_masked else 1.0, token.loss) for token in tokens if token.loss is not None]
    total = sum(weight for weight, _ in weighted)
    return sum(weight * loss for weight, loss in weighted) / total if total else None


def rank_words(words: Iterable[Word]) -> list[Word]:
    """Each word once, with the tokens of all its sightings. The most masked come first."""
    merged: dict[str, Word] = {}
    for word in words:
        whole = merged.setdefault(word.text, Word(word.text, word.frequency, [], sightings=0))
        whole.tokens += word.tokens
        whole.sightings += 1
    common = [word for word in merged.values() if word.sightings >= FEWEST_SIGHTINGS]
    ranked = common if len(common) >= 2 * SHOWN_WORDS else merged.values()
    return sorted(ranked, key=lambda word: (-word.chance, word.text))


def by_frequency(words: Iterable[Word]) -> dict[str, list[float]]:
    """The tokens' chances, grouped by their word's frequency in powers of ten, the rarest first."""
    groups: dict[int, list[float]] = defaultdict(list)
    for word in words:
        band = 1 + sum(word.frequency >= 10**power for power in range(1, 6)) if word.frequency else 0
        groups[band] += [token.chance for token in word.tokens]
    return {FREQUENCIES[band]: groups[band] for band in sorted(groups)}


def by_position(sentences: Iterable[Sequence[Word]]) -> dict[str, list[float]]:
    """The tokens' chances, grouped by the fifth of the sentence in which their middle lies."""
    groups: dict[str, list[float]] = {name: [] for name in POSITIONS}
    for words in sentences:
        tokens = [token for word in words for token in word.tokens]
        for place, token in enumerate(tokens):
            groups[POSITIONS[int((place + 0.5) / len(tokens) * len(POSITIONS))]].append(token.chance)
    return {name: chances for name, chances in groups.items() if chances}


def write_mask_page(survey: Survey, path: Path) -> None:
    words = [word for sentence in survey.sentences for word in sentence]
    tokens = [token for word in words for token in word.tokens]
    figures = {"tokens": tokens, "ranked": rank_words(words), "draws": DRAWS, "listed": SHOWN_WORDS}
    groups = {"by_frequency": by_frequency(words), "by_position": by_position(survey.sentences)}
    write_page(path, "masks.html", survey=survey, mean_loss=mean_loss, **figures, **groups)
