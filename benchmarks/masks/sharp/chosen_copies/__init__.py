"""A `--user-dir` with which the mask strategy hides nothing, and chooses the words that copy training replaces.

`--mask-rate` is then the share of the aligned words to replace. A pick's reward is the loss on the first target piece
of what took its place. It serves `token`, `rare` and `reinforce`, on one CPU worker, with no flag that changes an
epoch's text.
"""

from dataclasses import replace
from functools import cache
from random import Random
from typing import Any, NamedTuple

import torch
from fairseq.data import LanguagePairDataset
from torch import Tensor

import adv_mask_mt
from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.corpus.copying import _Place, _replaced
from adv_mask_mt.masking import Feedback, Response
from adv_mask_mt.model.dictionary import UNK_INDEX
from adv_mask_mt.training.batches import Sample
from adv_mask_mt.training.criterion import AdversarialMaskCriterion, Log
from adv_mask_mt.training.datasets.copies import MOST_CELLS, CopySampler
from adv_mask_mt.training.models.adapter import Adapter
from adv_mask_mt.training.objectives import BITS
from adv_mask_mt.training.schedule import PLAIN, Phase


class Slot(NamedTuple):
    place: _Place
    rank: int  # of the word's rarest piece


class Rewritten(NamedTuple):
    sample: Sample
    firsts: Tensor  # laid out like the source. At a pick, where its replacement begins in the new target


class Rewriter(CopySampler):
    """Replaces the words at chosen source positions of a batch."""

    def __init__(self, pairs: LanguagePairDataset, task: Any) -> None:
        super().__init__(pairs, task.data.vocabulary, task.cfg.seed, MOST_CELLS)
        self._dataset = pairs
        self._texts = dict(zip(self._rows, self._copier._pairs, strict=True))
        self._slots: dict[int, dict[int, Slot]] = {}  # by the pair, and by the place of the word's first piece
        for row, places in self._copier._places.items():
            source = self._copier._pairs[row][0]
            self._slots[self._rows[row]] = {
                self._length(source[: each.spans[0][0]]): Slot(each, max(self._indices(each.words[0], 0)))
                for each in places
            }

    def ranks(self, sample: Sample) -> Tensor:
        """Laid out like the source: a rank at each word that can be replaced, and 0 elsewhere."""
        ranks = torch.zeros_like(sample["net_input"]["src_tokens"])
        for row, (_, slots) in enumerate(self._rows_of(sample)):
            ranks[row, list(slots)] = torch.tensor([slot.rank for slot in slots.values()], dtype=torch.long)
        return ranks

    def rewrite(self, sample: Sample, mask: Tensor, rng: Random) -> Rewritten:
        firsts, items = torch.zeros_like(mask, dtype=torch.long), []
        for row, (index, slots) in enumerate(self._rows_of(sample)):
            item, picks = self._dataset[index] | {"id": row}, mask[row].nonzero().flatten().tolist()
            if picks:
                text, unused = (
                    self._texts[index],
                    rng.sample(self._copier._placeholders, len(self._copier._placeholders)),
                )
                old = [slots[pick].place for pick in picks]
                new = [_Place(self._copier._replacement(each.words, unused, rng), each.spans) for each in old]
                sides = [self._indices(_replaced(text, new, side), side) for side in (0, 1)]
                if UNK_INDEX not in sides[0] + sides[1]:
                    item["source"], item["target"] = map(torch.tensor, sides)
                else:
                    new = old
                for pick, (_, (_, (start, _))) in zip(picks, new, strict=True):
                    before = [each for each in new if each.spans[1][0] < start]
                    first = self._length(_replaced(("", text[1][:start]), before, 1))
                    firsts[row, pick] = first + (self._dataset.tgt_dict[item["target"][first]] == "▁")  # a bare space
            items.append(item)
        batch = self._dataset.collater(items)
        order = batch["id"].argsort()  # the collater sorts by length
        inputs = {name: value[order] for name, value in batch["net_input"].items()}
        changed = {"net_input": inputs, "target": batch["target"][order], "ntokens": batch["ntokens"]}
        return Rewritten({**sample, **changed}, firsts)

    def _rows_of(self, sample: Sample) -> list[tuple[int, dict[int, Slot]]]:
        """Each row's pair, and its slots by their columns."""
        source = sample["net_input"]
        margins = (source["src_tokens"].size(1) - source["src_lengths"]) * self._dataset.left_pad_source
        return [
            (index, {margin + position: slot for position, slot in self._slots.get(index, {}).items()})
            for index, margin in zip(sample["id"].tolist(), margins.tolist(), strict=True)
        ]

    def _length(self, text: str) -> int:
        return len(self._subwords.split(text))


@cache
def rewriter_of(task: Any) -> Rewriter:
    return Rewriter(task.dataset(task.cfg.train_subset), task)


def rewards(model: Adapter, rewritten: Rewritten, mask: Tensor) -> Tensor:
    """Laid out like the source, in nats."""
    inputs, (rows, picks) = rewritten.sample["net_input"], mask.nonzero(as_tuple=True)
    places = rows, rewritten.firsts[rows, picks]
    with model.frozen():
        [states] = model.decode([inputs["prev_output_tokens"]], model.encode([inputs["src_tokens"]], inputs))
        logits = model.model.decoder.output_layer(states[places]).float()
        losses = torch.nn.functional.cross_entropy(logits, rewritten.sample["target"][places], reduction="none")
    return torch.zeros(mask.shape).masked_scatter(mask, losses)


def step(
    stock: Any, criterion: AdversarialMaskCriterion, model: Adapter, sample: Any, phase: Phase
) -> tuple[Tensor, Log]:
    if not (criterion.masker and phase.masks):
        return stock(criterion, model, sample, phase)
    rewriter, clean = rewriter_of(criterion.task), dict(sample)
    with criterion.mask_stream.drawing(sample["target"].device):
        rng, ranks = Random(int(torch.randint(2**31, ()))), rewriter.ranks(clean)
        sentences, _ = criterion.describe(model, clean["net_input"])
        sentences = replace(sentences, maskable=ranks > 0, word_starts=ranks > 0, frequency_ranks=ranks)
        choice = criterion.masker.choose(sentences)
    rewritten = rewriter.rewrite(clean, choice.mask, rng)
    sample.update(rewritten.sample)  # the caller counts its tokens
    loss, log = stock(criterion, model, sample, replace(PLAIN, sampled=phase.sampled))
    log.update(masked=choice.mask.sum(), maskable=sentences.maskable.sum())

    def try_mask(mask: Any) -> Response:
        total = rewards(model, rewriter.rewrite(clean, mask, rng), mask).sum(dim=1)
        return Response(BITS * total / mask.sum(dim=1).clamp_min(1), sentences.features)

    if criterion.learner:
        with criterion.mask_stream.drawing(sample["target"].device):
            log.update(criterion.learner.learn(Feedback(sentences, choice, rewards(model, rewritten, choice.mask))))
            if phase.compares:
                log.update(criterion.learner.compare(sentences, try_mask))
    return loss, log


adv_mask_mt.register()
wrap(AdversarialMaskCriterion, "_step", step)
