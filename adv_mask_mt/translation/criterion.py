"""The criterion `adversarial_mask`: one training step of the method."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterionConfig
from fairseq.models.transformer import TransformerModelBase
from fairseq.tasks import FairseqTask
from torch import Tensor, nn

from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.masker import Masker, Response, Sentences
from adv_mask_mt.masking.strategies import STRATEGIES
from adv_mask_mt.translation.batches import Sample, blank_decoder_input
from adv_mask_mt.translation.config import PLAIN, Phase, mask_settings, phase_at, view_shares
from adv_mask_mt.translation.frozen import frozen_response, frozen_states
from adv_mask_mt.translation.logs import log_figures
from adv_mask_mt.translation.models.adapter import MlmHead, embed_source
from adv_mask_mt.translation.objectives.fused import Objective, TokenLosses, token_losses
from adv_mask_mt.translation.vocabulary import SourceVocabulary

Log = dict[str, Any]


@register_criterion("adversarial_mask", dataclass=LabelSmoothedCrossEntropyCriterionConfig)
class AdversarialMaskCriterion(FairseqCriterion):  # checkpoints record this name, and resuming compares it
    """Holds what only training needs, so that the model stays fairseq's own Transformer.

    The MLM head is a registered module: it shares the translator's optimiser, DDP and precision. It exists even when
    MLM is off, because fairseq neither saves nor loads a criterion that has no parameter. The masker is not a module,
    which keeps its policy out of all three.
    """

    def __init__(
        self,
        task: FairseqTask,
        sentence_avg: bool,
        label_smoothing: float,
        ignore_prefix_size: int = 0,
        report_accuracy: bool = False,
    ) -> None:
        super().__init__(task)
        if not hasattr(task, "source_width"):
            raise InputError("--criterion adversarial_mask needs --task adversarial_mask_translation")
        self.cfg = task.cfg
        self.sentence_avg = sentence_avg
        self.label_smoothing = label_smoothing
        self.ignore_prefix_size = ignore_prefix_size
        self.report_accuracy = report_accuracy
        self.vocabulary = SourceVocabulary(task.source_dictionary, self.cfg.mask_corruption == "blank")
        self.mlm_head = MlmHead(task.source_width, len(task.source_dictionary))
        self.masker: Masker | None = None
        if self.cfg.mask_strategy != "none":
            self.masker = STRATEGIES[str(self.cfg.mask_strategy)](mask_settings(self.cfg, task.source_width))
        self.update = 0
        self.dummy_batch = False  # a worker with no batch left runs one all the same, to keep in step with the others
        self.restored = False

    def forward(self, model: nn.Module, sample: Sample, reduce: bool = True) -> tuple[Tensor, int, Log]:
        """Validation is always plain translation of clean text, so that its losses compare across strategies."""
        if self.training:
            loss, log = model(callback=lambda inner: self._step(inner, sample, phase_at(self.cfg, self.update)))
        else:
            loss, log = self._step(model, sample, PLAIN)
        sentences = len(sample["target"])
        size = sentences if self.sentence_avg else sample["ntokens"]
        log.update(loss=loss.detach().clone(), ntokens=sample["ntokens"], nsentences=sentences, sample_size=size)
        return loss, size, log

    def _step(self, model: TransformerModelBase, sample: Sample, phase: Phase) -> tuple[Tensor, Log]:
        clean = source = sample["net_input"]["src_tokens"]
        masker = self.masker if phase.masks else None
        log: Log = {}
        rewards: dict[str, Tensor] = {}

        # Choose the mask, and corrupt the source.
        if masker:
            sentences = self.describe(model, clean)
            choice = masker.choose(sentences)
            source = self.vocabulary.corrupt(clean, choice.mask)
            log.update(masked=choice.mask.sum(), maskable=sentences.maskable.sum())

        # Run the model, on both views as one batch, and add the losses.
        views = [source, clean] if phase.two_views else [source]
        encoded = model.encoder(torch.cat(views), src_lengths=sample["net_input"]["src_lengths"].repeat(len(views)))
        loss = self._idle_term(model, phase)
        if masker and phase.mlm:
            mlm = self.mlm_losses(model, encoded, clean, choice.mask, masker.most_masks(clean.size(1)))
            loss = loss + self.cfg.mlm_weight * mlm.total
            log.update(mlm_loss=mlm.nll.sum())
            rewards.update(mlm=mlm.nll, guessable=mlm.nll * (-mlm.nll).exp())  # the loss times the token's chance
        if phase.translates:
            translation, counted = self._translation_losses(model, encoded, sample, phase)
            loss = loss + translation.total
            log.update(self._translation_log(translation, counted, phase))
            # These two belong to no source position, so each pick gets the mean over its sentence's target.
            for name, values in (("translation", translation.nll), ("divergence", translation.divergence)):
                rewards[name] = (values.sum(dim=1) / counted.sum(dim=1).clamp_min(1))[:, None].expand_as(clean)

        # Reward the policy with the harm that it did.
        if masker and not masker.explores_only:
            log.update(masker.reward(choice, rewards[phase.reward], learn=not self.dummy_batch))
        elif masker and phase.translates:
            log.update(self._explore(masker, model, sample, sentences))
        return loss, log

    def describe(self, model: TransformerModelBase, source: Tensor) -> Sentences:
        """The source as the masker sees it."""
        read = frozen_states if self.masker and self.masker.explores_only else embed_source
        return self.vocabulary.describe(source, read(model, source))

    def _explore(self, masker: Masker, model: TransformerModelBase, sample: Sample, sentences: Sentences) -> Log:
        def trial(mask: Tensor) -> Response:
            return frozen_response(model, self.vocabulary.corrupt(clean, mask), sample)

        clean = sample["net_input"]["src_tokens"]
        return masker.explore(sentences, frozen_response(model, clean, sample).losses, trial, not self.dummy_batch)

    def mlm_losses(
        self, model: TransformerModelBase, encoded: Mapping[str, Any], clean: Tensor, mask: Tensor, most_masks: int
    ) -> TokenLosses:
        """The loss of recovering the hidden tokens, from the first view in `encoded`."""
        states = encoded["encoder_out"][0].transpose(0, 1)[: len(clean)]
        return token_losses(
            self.mlm_head(states).unsqueeze(0),
            model.encoder.embed_tokens.weight,
            clean,
            mask,
            Objective(),
            at_most=len(clean) * most_masks,
            bias=self.mlm_head.bias,
        )

    def _translation_losses(
        self, model: TransformerModelBase, encoded: Mapping[str, Any], sample: Sample, phase: Phase
    ) -> tuple[TokenLosses, Tensor]:
        target = sample["target"]
        counted = target != self.padding_idx
        counted[:, : self.ignore_prefix_size] = False
        clean = previous = sample["net_input"]["prev_output_tokens"]
        if phase.masks and self.cfg.decoder_mask_rate:
            previous = blank_decoder_input(clean, self.cfg.decoder_mask_rate, self.task.target_dictionary)
        views = [previous, clean] if phase.two_views else [previous]
        # No layer has the number -1, so none is asked for its attention weights.
        features, _ = model.decoder(torch.cat(views), encoded, features_only=True, alignment_layer=-1)
        losses = token_losses(
            features.unflatten(0, (len(views), -1)),
            model.decoder.output_projection.weight,
            target,
            counted,
            Objective(self.label_smoothing, view_shares(self.cfg, phase), self.cfg.consistency_weight),
            at_most=sample["ntokens"],
            bias=model.decoder.output_projection.bias,
        )
        return losses, counted

    def _translation_log(self, losses: TokenLosses, counted: Tensor, phase: Phase) -> Log:
        log = {"nll_loss": losses.nll.sum()}
        if self.training:
            log.update(translation_loss=losses.cross_entropy.sum())
        if phase.two_views:
            log.update(divergence=losses.divergence.sum())
        if self.report_accuracy:
            log.update(n_correct=losses.correct.sum(), total=counted.sum())
        return log

    def _idle_term(self, model: TransformerModelBase, phase: Phase) -> Tensor:
        """Zero times each parameter that this step may not use.

        DDP waits for a gradient from every parameter, and Adam skips one that has none, so without this one worker and
        two would train differently.
        """

        def idle() -> Iterator[nn.Parameter]:
            if not phase.mlm:
                yield from self.mlm_head.parameters()
            if model.encoder.encoder_layerdrop:
                yield from model.encoder.parameters()
            if model.decoder.decoder_layerdrop or not phase.translates:
                yield from model.decoder.parameters()

        zero = self.mlm_head.bias.new_zeros((), dtype=torch.float32)
        return sum((0 * parameter.flatten()[0] for parameter in idle()), zero)

    def get_extra_state(self) -> dict[str, Any]:
        return {"strategy": str(self.cfg.mask_strategy), "masker": self.masker.state_dict() if self.masker else {}}

    def set_extra_state(self, state: Mapping[str, Any]) -> None:
        if self.masker and state["strategy"] == self.cfg.mask_strategy:
            self.masker.load_state_dict(state["masker"])

    def load_state_dict(self, state: Mapping[str, Any] | None, strict: bool = True) -> None:
        """A plain checkpoint has no criterion state. The head and the policy then start fresh."""
        self.restored = True
        if state is not None:
            super().load_state_dict(state, strict)

    @classmethod
    def reduce_metrics(cls, logging_outputs: Sequence[Log]) -> None:
        log_figures(logging_outputs)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
