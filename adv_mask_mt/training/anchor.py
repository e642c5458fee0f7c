"""`--anchor-data`: holding a model to what it predicted before fine-tuning, when its earlier pairs are gone.

The model learns its old self's whole distribution over each next subword, as in Li and Hoiem (2016). That loss has no
gradient until the model changes, so poor sentences do no harm. Training on the old self's best translations would.
"""

import warnings
from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any

import torch
import torch.nn.functional as F
from fairseq import checkpoint_utils, utils
from fairseq.data import LanguagePairDataset
from fairseq.tasks.translation import TranslationTask
from torch import Tensor, nn

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.training.batches import Sample
from adv_mask_mt.training.models.adapter import adapt

ANCHOR_WEIGHTS = "weights.pt"  # beside the pairs
BATCH_TOKENS = 768
WEIGHT = 10.0  # of the divergence at a subword, against the loss at a new one


class Anchor:
    """From its making, `model` trains only those rows of its embeddings that the new pairs use.

    Nothing but noise would move the others, and they are most of what it knows of its old domain's words.
    """

    def __init__(self, task: Any, model: nn.Module, settings: Any) -> None:
        folder = Path(task.cfg.anchor_data)
        weights = checkpoint_utils.load_checkpoint_to_cpu(str(folder / ANCHOR_WEIGHTS))["model"]
        old = task.build_model(settings, from_checkpoint=True)
        old.load_state_dict(weights, strict=True, model_cfg=settings)
        self._model, self._old = model, old.to(next(model.parameters())).eval()
        self._batches, self._seed = batches_of(DataBin(folder), "train", task), task.cfg.seed
        _freeze_unused_rows(model, task.data.pairs("train", (task.cfg.source_lang, task.cfg.target_lang)))

    def penalty(self, sample: Sample, update: int) -> Tensor:
        """What is added to the loss of `sample`. Each such batch draws its own, and the same when a run resumes."""
        batch = Random(f"{self._seed} {update} {int(sample['id'][0])}").choice(self._batches)
        batch = utils.apply_to_sample(lambda each: each.to(sample["target"].device), batch)
        self._model.eval()  # dropout would count as a change
        try:
            return WEIGHT * sample["ntokens"] * drift(self._model, self._old, [batch])
        finally:
            self._model.train()


def drift(model: nn.Module, old: nn.Module, batches: Iterable[Sample]) -> Tensor:
    """The mean KL divergence from the old model's predictions to the model's, in nats for each target subword."""
    warnings.filterwarnings("ignore", "Support for mismatched key_padding_mask")  # torch's, about fairseq's decoder
    sums, tokens = [], 0
    for batch in batches:
        with torch.no_grad():
            wanted = _log_probabilities(old, batch)
        sums.append(F.kl_div(_log_probabilities(model, batch), wanted, reduction="sum", log_target=True))
        tokens += len(wanted)
    return torch.stack(sums).sum() / tokens


def batches_of(data: DataBin, split: str, task: TranslationTask) -> list[Sample]:
    source, target = data.pairs(split, (task.cfg.source_lang, task.cfg.target_lang), either_way=False)
    sides = source, source.sizes, task.source_dictionary, target, target.sizes, task.target_dictionary
    pairs = LanguagePairDataset(*sides, left_pad_source=task.cfg.left_pad_source, shuffle=False)
    lengths = pairs.num_tokens_vec(slice(None))
    groups = pairs.batch_by_size(lengths.argsort(kind="stable"), max_tokens=max(BATCH_TOKENS, int(lengths.max())))
    return [pairs.collater([pairs[row] for row in rows]) for rows in groups]


def _log_probabilities(model: Any, batch: Sample) -> Tensor:
    """Result: (target subwords, vocabulary)."""
    adapter, inputs = adapt(model), batch["net_input"]
    (states,) = adapter.decode([inputs["prev_output_tokens"]], adapter.encode([inputs["src_tokens"]], inputs))
    logits = model.decoder.output_layer(states[batch["target"] != model.decoder.padding_idx])
    return logits.float().log_softmax(dim=-1)


def _freeze_unused_rows(model: Any, sides: Iterable[Any]) -> None:
    source, target = (torch.cat([text[row] for row in range(len(text))]).unique() for text in sides)
    tables = model.encoder.embed_tokens, model.decoder.embed_tokens, model.decoder.output_projection
    unused: dict[Tensor, Tensor] = {}  # the three may be one
    for table, used in zip(tables, (source, target, target), strict=True):
        unused.setdefault(table.weight, table.weight.new_ones(len(table.weight), 1, dtype=torch.bool))[used] = False
    for weight, rows in unused.items():
        if weight.requires_grad:
            weight.register_hook(lambda gradient, rows=rows: gradient.masked_fill(rows, 0))
