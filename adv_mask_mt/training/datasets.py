"""What an epoch trains on beyond the prepared pairs: sampled subwords, synthetic pairs and monolingual text."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq.data import ConcatDataset, Dictionary, FairseqDataset, LanguagePairDataset, PrependTokenDataset
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Subset

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.bpe_dropout import BpeDropout, Integers, Ragged

logger = logging.getLogger(__name__)

BLOCK_SENTENCES = 20_000  # sampled at once, which bounds the working memory
USUAL_SHARE = 0.99  # of the real pairs: a synthetic source may be as long for its target as theirs are


class SampledSentences(FairseqDataset):
    """One side of a corpus, in memory. `sizes` holds the sampled lengths, with `</s>`."""

    def __init__(self, sentences: Ragged) -> None:
        self._sentences = sentences
        self.sizes = sentences.lengths

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Tensor:
        start = self._sentences.starts[index]
        return torch.from_numpy(self._sentences.values[start : start + self.sizes[index]].astype(np.int64))


class SubwordSampler:
    """Samples with a vocabulary's subword model. `BpeDropout` gives the exact distribution."""

    def __init__(self, vocabulary: Vocabulary, dictionary: Dictionary, rate: float) -> None:
        if not vocabulary.codec:
            raise InputError(
                f"--subword-dropout needs the subword model, and {vocabulary.folder} has no tokeniser. "
                "Make the data with `adv-mask-mt prepare`."
            )
        self._dropout = BpeDropout(vocabulary.codec.subwords, dictionary.symbols, rate)
        self._dtype = np.min_scalar_type(len(dictionary))

    def sample(self, sentences: Sequence[Tensor], seed: Sequence[int], longest: int) -> SampledSentences:
        """Split `sentences`, which end in `</s>`, anew. The result depends on the arguments alone.

        A sentence whose sample has more than `longest` tokens, with `</s>`, keeps its plain pieces.
        """
        rng = np.random.default_rng(list(seed))
        values: list[Integers] = [np.zeros(0, self._dtype)]
        lengths: list[Integers] = [np.zeros(0, np.int64)]
        for start in range(0, len(sentences), BLOCK_SENTENCES):
            block = [sentences[i] for i in range(start, min(start + BLOCK_SENTENCES, len(sentences)))]
            plain = Ragged.packed(torch.cat(block).numpy(), np.array([sentence.numel() for sentence in block]))
            sampled = self._dropout.sample(plain, rng)
            if len(too_long := np.flatnonzero(sampled.lengths > longest)):
                sampled = sampled.replace(too_long, plain.take(too_long)).pack()
            values.append(sampled.values.astype(self._dtype))
            lengths.append(sampled.lengths)
        return SampledSentences(Ragged.packed(np.concatenate(values), np.concatenate(lengths)))


class _Rows(Subset[Tensor]):
    dataset: Any
    supports_prefetch = False

    @property
    def sizes(self) -> NDArray[np.int32]:
        return self.dataset.sizes[self.indices]


class _ByLongerSide(LanguagePairDataset):
    def ordered_indices(self) -> NDArray[np.int64]:
        """fairseq sorts by the source, so in a small corpus a batch spans targets of very different lengths."""
        rows = super().ordered_indices()
        source, target = (sizes[rows].astype(np.int64) for sizes in (self.src_sizes, self.tgt_sizes))
        return rows[np.lexsort((source - target, np.maximum(source, target)))]


def sorted_by_longer_side(pairs: LanguagePairDataset) -> LanguagePairDataset:
    return _like(pairs, pairs.src, pairs.tgt, _ByLongerSide)


def with_sampled_subwords(
    pairs: LanguagePairDataset, samplers: Sequence[SubwordSampler], seed: int, epoch: int, longest: int
) -> LanguagePairDataset:
    source = samplers[0].sample(pairs.src, (seed, epoch, 0), longest)
    target = samplers[1].sample(pairs.tgt, (seed, epoch, 1), longest)
    return _like(pairs, source, target)


def with_synthetic(pairs: LanguagePairDataset, plain: LanguagePairDataset, cfg: Any, epoch: int) -> LanguagePairDataset:
    """Add `--synthetic-ratio` synthetic pairs for each real one. `plain` is `pairs` before any sampling of subwords.

    A synthetic source is tagged with `</s>`, with which no real source begins. That symbol is never masked, and it
    leaves the dictionary as it is.
    """
    data, languages = DataBin(Path(cfg.synthetic_data)), (cfg.source_lang, cfg.target_lang)
    try:
        source, target = data.pairs("train", languages, either_way=False)
    except InputError as error:
        raise InputError(f"--synthetic-data {error}") from error
    for language, dictionary in zip(languages, (pairs.src_dict, pairs.tgt_dict), strict=True):
        if data.vocabulary.dictionary(language).symbols != dictionary.symbols:
            raise InputError(f"--synthetic-data {data} has another {language} dictionary than {cfg.data}")
    usable = _of_usual_length(source.sizes / target.sizes, plain, report=epoch == 1)
    if not len(usable):
        return pairs
    count = round(cfg.synthetic_ratio * len(pairs))  # epochs walk through one random order, to use all rows equally
    turn = np.arange((epoch - 1) * count, epoch * count) % len(usable)
    rows = usable[np.random.default_rng(cfg.seed).permutation(len(usable))[turn]].tolist()
    tagged = PrependTokenDataset(_Rows(source, rows), pairs.src_dict.eos())
    return _like(pairs, ConcatDataset([pairs.src, tagged]), ConcatDataset([pairs.tgt, _Rows(target, rows)]))


def _of_usual_length(ratios: NDArray[np.float64], real: LanguagePairDataset, report: bool) -> NDArray[np.int64]:
    """The synthetic rows to train on, given each source's length over its target's.

    A weak reverse model repeats itself on some lines, and such a source teaches the translator to leave words out.
    """
    most = np.quantile(real.src_sizes / real.tgt_sizes, USUAL_SHARE, method="higher")
    rows = np.flatnonzero(ratios <= most)
    if report:
        logger.log(
            logging.INFO if 2 * len(rows) >= len(ratios) else logging.WARNING,
            f"left out {len(ratios) - len(rows):,} of {len(ratios):,} synthetic pairs, "
            f"whose source is over {most:.2f} times as long as their target",
        )
    return rows


def _like(pairs: LanguagePairDataset, source: Any, target: Any, kind: Any = LanguagePairDataset) -> LanguagePairDataset:
    padding = {name: getattr(pairs, name) for name in ("left_pad_source", "left_pad_target", "pad_to_multiple")}
    return kind(source, source.sizes, pairs.src_dict, target, target.sizes, pairs.tgt_dict, **padding)


def pretraining_text(pairs: LanguagePairDataset, cfg: Any, data: DataBin) -> LanguagePairDataset:
    """Each sentence as its own target, padded on the right so that source and target line up.

    The target language joins in only if it shares the encoder's dictionary.
    """
    dictionary: Dictionary = pairs.src_dict
    sides = {cfg.source_lang: pairs.src} | ({cfg.target_lang: pairs.tgt} if dictionary == pairs.tgt_dict else {})
    monolingual = [text for language in sides if (text := data.monolingual(language))]
    if not monolingual:
        flags = " or ".join(["--mono-source", "--mono-target"][: len(sides)])
        raise InputError(f"pre-training needs monolingual text, and {data} has none. Prepare it with {flags}.")
    text = ConcatDataset([*monolingual, *sides.values()])
    return LanguagePairDataset(text, text.sizes, dictionary, text, text.sizes, dictionary, left_pad_source=False)
