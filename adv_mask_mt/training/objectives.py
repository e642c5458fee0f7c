"""The named losses that a training step adds up, and their figures. `schedule.phase_at` says which an update uses."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import torch
from fairseq import metrics, utils
from torch import Tensor, nn

from adv_mask_mt.masking.masker import Choice, Masker, Sentences
from adv_mask_mt.training.batches import Sample, blank_decoder_input
from adv_mask_mt.training.fused_loss import Objective, TokenLosses, token_losses
from adv_mask_mt.training.models.adapter import Adapter, Encoded
from adv_mask_mt.training.schedule import Phase

if TYPE_CHECKING:  # the criterion imports the objectives
    from adv_mask_mt.training.criterion import AdversarialMaskCriterion

Criterion: TypeAlias = "AdversarialMaskCriterion"
BITS = 1 / math.log(2)  # fairseq logs losses in bits
AT_EACH_END = 0.2  # the share of MASS's spans that start the sentence, and the share that end it
_VIEW_SHARES = {"symmetric": (0.5, 0.5), "clean": (0.0, 1.0)}  # of the masked view and the clean one in the loss


@dataclass(frozen=True)
class EncodedBatch:
    model: Adapter
    sample: Sample
    phase: Phase
    mask: Tensor | None  # (batch, length), true at the masked source positions
    source: Tensor  # the masked view
    encoded: Encoded  # of the masked view and, if the phase has two views, then of the clean one


class Loss(NamedTuple):
    total: Tensor  # a differentiable sum over tokens
    sums: dict[str, Tensor]  # to log
    rewards: dict[str, Tensor]  # by their names in --policy-reward; each is laid out like the source


def translation(criterion: Criterion, batch: EncodedBatch) -> Loss:
    """Label-smoothed cross-entropy and, with two views, the divergence between them."""
    cfg, phase, inputs, targets = criterion.cfg, batch.phase, batch.sample["net_input"], batch.sample["target"]
    counted = targets != criterion.padding_idx
    counted[:, : criterion.ignore_prefix_size] = False
    clean = previous = inputs["prev_output_tokens"]
    if phase.masks and cfg.decoder_mask_rate:
        with criterion.mask_stream.drawing(clean.device):
            previous = blank_decoder_input(clean, cfg.decoder_mask_rate, criterion.task.target_dictionary)
    views, shares = (
        ([previous, clean], _VIEW_SHARES[str(cfg.consistency_loss)]) if phase.two_views else ([previous], (1.0,))
    )
    objective = Objective(criterion.label_smoothing, shares, cfg.consistency_weight, phase.sampled)
    losses = _decoder_losses(batch, views, targets, counted, objective)

    sums = {"nll_loss": losses.nll.sum()}
    if criterion.training:
        sums.update(translation_loss=losses.cross_entropy.sum())
    if phase.two_views:
        sums.update(divergence=losses.divergence.sum())
    if criterion.report_accuracy:
        sums.update(n_correct=losses.correct.sum(), total=counted.sum())
    # These rewards belong to no source position, so each pick gets the mean over its sentence's target.
    rewards = {
        name: (values.sum(dim=1) / counted.sum(dim=1).clamp_min(1))[:, None].expand_as(inputs["src_tokens"])
        for name, values in (("translation", losses.nll), ("divergence", losses.divergence))
    }
    return Loss(losses.total, sums, rewards)


def _decoder_losses(
    batch: EncodedBatch, views: Sequence[Tensor], targets: Tensor, counted: Tensor, objective: Objective
) -> TokenLosses:
    """Decode `views` of the decoder's input, and score the `counted` targets, which are `ntokens` at most."""
    states, at_most = batch.model.decode(views, batch.encoded), batch.sample["ntokens"]
    weight, bias, places, stands_for = batch.model.columns(targets, objective.sampled)
    return token_losses(states, weight, places, counted, objective, at_most=at_most, bias=bias, stands_for=stands_for)


class MlmHead(nn.Sequential):
    """BERT's head. The projection itself is the source embedding, which must stay registered with the model alone."""

    def __init__(self, width: int, vocabulary_size: int) -> None:
        super().__init__(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width))
        self.bias = nn.Parameter(torch.zeros(vocabulary_size))

    def losses(self, model: Adapter, encoded: Encoded, clean: Tensor, mask: Any, most_masks: int) -> TokenLosses:
        """The loss at each masked position of the first view in `encoded`. No row has more than `most_masks`."""
        states, at_most = self(model.states(encoded)[: len(clean)]).unsqueeze(0), len(clean) * most_masks
        return token_losses(states, model.source_embedding, clean, mask, Objective(), at_most=at_most, bias=self.bias)


def _mlm_losses(criterion: Criterion, model: Adapter, encoded: Encoded, clean: Tensor, mask: Any) -> TokenLosses:
    assert criterion.masker
    return criterion.mlm_head.losses(model, encoded, clean, mask, criterion.masker.most_masks(clean.size(1)))


def mlm(criterion: Criterion, batch: EncodedBatch) -> Loss:
    """Recovering the masked source tokens from the encoder's output."""
    losses = _mlm_losses(criterion, batch.model, batch.encoded, batch.sample["net_input"]["src_tokens"], batch.mask)
    guessable = losses.nll * (-losses.nll).exp()  # the loss times the token's probability
    return Loss(losses.total, {"mlm_loss": losses.nll.sum()}, {"mlm": losses.nll, "guessable": guessable})


def sentence_losses(criterion: Criterion, batch: EncodedBatch) -> Tensor:
    """Each sentence's plain translation loss or, on monolingual text, its mean loss for a hidden token: (batch,)."""
    inputs, targets = batch.sample["net_input"], batch.sample["target"]
    if "translation" in batch.phase.losses:
        counted = targets != criterion.padding_idx
        return _decoder_losses(batch, [inputs["prev_output_tokens"]], targets, counted, Objective()).nll.sum(dim=1)
    if batch.mask is None:  # a blind guess
        return torch.full((len(targets),), math.log(len(criterion.vocabulary.dictionary)), device=targets.device)
    losses = _mlm_losses(criterion, batch.model, batch.encoded, inputs["src_tokens"], batch.mask)
    return losses.nll.sum(dim=1) / batch.mask.sum(dim=1).clamp_min(1)


def lm(criterion: Criterion, batch: EncodedBatch) -> Loss:
    """The decoder as a left-to-right language model, with its attention to the encoder skipped."""
    previous, targets = batch.sample["net_input"]["prev_output_tokens"], batch.sample["target"]
    objective = Objective(criterion.label_smoothing, sampled=batch.phase.sampled)
    alone = replace(batch, encoded={"encoder_out": [], "encoder_padding_mask": []})
    losses = _decoder_losses(alone, [previous], targets, targets != criterion.padding_idx, objective)
    return Loss(losses.total, {"lm_loss": losses.nll.sum()}, {})


class HalfMasker(Masker):
    """The masks of MASS: one span of half the tokens, rounded up. Sentences must be padded on the right."""

    def choose(self, sentences: Sentences) -> Choice:
        lengths = sentences.maskable.sum(dim=1, keepdim=True)
        size = (lengths + 1) // 2
        last_start = lengths - size
        kind, place = torch.rand(2, *lengths.shape, device=lengths.device)
        anywhere = (place * (last_start + 1)).long()
        start = torch.where(kind < AT_EACH_END, 0, torch.where(kind < 2 * AT_EACH_END, last_start, anywhere))
        positions = torch.arange(sentences.maskable.size(1), device=lengths.device)
        return Choice((positions >= start) & (positions < start + size))


def mass(criterion: Criterion, batch: EncodedBatch) -> Loss:
    """MASS (Song et al. 2019): the decoder writes the hidden span. It reads only the clean token before each one."""
    mask, pad = batch.mask, criterion.padding_idx
    assert mask is not None
    previous, clean = batch.sample["net_input"]["prev_output_tokens"], batch.sample["target"]
    places = (~mask).to(torch.uint8).argsort(dim=1, stable=True)[:, : max(1, mask.size(1) // 2)]  # the span comes first
    counted = mask.gather(1, places)
    inputs, targets = (tokens.gather(1, places).masked_fill(~counted, pad) for tokens in (previous, clean))

    unread = (batch.source == pad) | (batch.source == criterion.vocabulary.dictionary.bos())
    encoded = {**batch.encoded, "encoder_padding_mask": [unread]}
    span = replace(batch, sample={"ntokens": places.numel()}, encoded=encoded)
    objective = Objective(criterion.label_smoothing, sampled=batch.phase.sampled)
    embed_positions = batch.model.model.decoder.embed_positions
    positions = embed_positions(previous).take_along_dim(places.unsqueeze(-1), dim=1)
    with embed_positions.register_forward_hook(lambda *_: positions):  # fairseq would count from the span's start
        losses = _decoder_losses(span, [inputs], targets, counted, objective)
    return Loss(losses.total, {"mass_loss": losses.nll.sum()}, {})


OBJECTIVES = {"mlm": mlm, "translation": translation, "mass": mass, "lm": lm}


# Each figure of the log is one logged sum, divided by another, times a factor.
FIGURES = {
    "loss": ("loss", "sample_size", BITS),
    **{name: (name, "ntokens", BITS) for name in ("nll_loss", "translation_loss", "divergence", "lm_loss")},
    **{name: (name, "masked", BITS) for name in ("mlm_loss", "mass_loss", "reward")},
    "accuracy": ("n_correct", "total", 100.0),
    "ratio_reward": ("ratio_reward", "trials", 1.0),
    "critic_loss": ("critic_loss", "trials", 1.0),
    **{name: (name, "compared", 1.0) for name in ("learned_reward", "random_reward")},
    "policy_loss": ("policy_loss", "masked", 1.0),
    "policy_entropy": ("entropy", "uniform_entropy", 1.0),
    "mask_rate": ("masked", "maskable", 1.0),
}


def log_figures(logging_outputs: Sequence[Mapping[str, Any]]) -> None:
    needed = {key for figure in FIGURES.values() for key in figure[:2]}
    sums = {key: sum(log[key] for log in logging_outputs) for key in needed.intersection(logging_outputs[0])}
    on_device = {key: value for key, value in sums.items() if isinstance(value, torch.Tensor)}
    if on_device:  # one transfer for all of them, where fairseq would make one for each
        sums.update(zip(on_device, torch.stack([value.float() for value in on_device.values()]).tolist(), strict=True))

    for name, (total, count, factor) in FIGURES.items():
        if total in sums:
            places = 5 if name.endswith("_reward") else 3  # an actor's rewards are a few hundredths
            metrics.log_scalar(name, factor * sums[total] / (sums[count] or 1), sums[count], round=places)
    if "nll_loss" in sums:
        metrics.log_derived("ppl", lambda meters: utils.get_perplexity(meters["nll_loss"].avg))
