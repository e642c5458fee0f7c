"""Trying masks on the translator, in eval mode: for a learner that explores, and to set a policy beside chance."""

from dataclasses import replace

from torch import Tensor

from adv_mask_mt.masking.learner import Response, TryMask
from adv_mask_mt.training.batches import Sample
from adv_mask_mt.training.models.adapter import Adapter, Encoded
from adv_mask_mt.training.objectives import BITS, OBJECTIVES, Criterion, EncodedBatch, sentence_losses
from adv_mask_mt.training.schedule import Phase, is_monolingual


def loss_trial(
    criterion: Criterion, model: Adapter, sample: Sample, phase: Phase, clean_encoded: Encoded | None
) -> TryMask | None:
    """Return `Feedback.try_mask` for this batch, which measures translation or, on monolingual text, MLM."""
    if "translation" not in phase.losses and not is_monolingual(criterion.cfg):
        return None  # within --pretrain-updates

    def try_mask(mask: Tensor | None) -> Response:
        clean = sample["net_input"]["src_tokens"]
        source, known = (clean, clean_encoded) if mask is None else (criterion.vocabulary.corrupt(clean, mask), None)
        with model.frozen():
            encoded = known or model.encode([source], sample["net_input"])
            losses = sentence_losses(criterion, EncodedBatch(model, sample, phase, mask, source, encoded))
            return Response(losses, model.states(encoded))

    return try_mask


def reward_trial(criterion: Criterion, model: Adapter, sample: Sample, phase: Phase) -> TryMask:
    """The same for REINFORCE, where a sentence's loss is the mean of the phase's reward over its picks, in bits."""
    clean = sample["net_input"]["src_tokens"]
    objective = OBJECTIVES["mlm" if phase.reward in ("mlm", "guessable") else "translation"]
    exact = replace(phase, masks=False, two_views=phase.reward == "divergence", sampled=1.0)  # it draws nothing more

    def try_mask(mask: Tensor | None) -> Response:
        assert mask is not None
        source = criterion.vocabulary.corrupt(clean, mask)
        with model.frozen():
            encoded = model.encode([source, clean] if exact.two_views else [source], sample["net_input"])
            rewards = objective(criterion, EncodedBatch(model, sample, exact, mask, source, encoded)).rewards
        means = (rewards[phase.reward] * mask).sum(dim=1) / mask.sum(dim=1).clamp_min(1)
        return Response(BITS * means, model.states(encoded)[: len(clean)])

    return try_mask


def beside_random(criterion: Criterion, model: Adapter, sample: Sample, phase: Phase) -> dict[str, Tensor]:
    """Return the summed rewards of the policy's masks and of random ones, by `Learner.compare`."""
    assert criterion.learner
    sentences, clean_encoded = criterion.describe(model, sample["net_input"])
    if criterion.cfg.mask_strategy == "actor_critic":
        trial = loss_trial(criterion, model, sample, phase, clean_encoded)
    else:
        trial = reward_trial(criterion, model, sample, phase)
    return criterion.learner.compare(sentences, trial) if trial else {}
