"""The criterion `adversarial_mask`: one training step of the method."""

from collections.abc import Mapping
from typing import Any

import torch
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterionConfig
from fairseq.tasks import FairseqTask
from torch import Tensor, nn

from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.learner import Feedback, Learner, Response
from adv_mask_mt.masking.masker import Masker, MaskSettings, Sentences
from adv_mask_mt.masking.strategies import make_strategy
from adv_mask_mt.system.randomness import SideStream
from adv_mask_mt.training import objectives
from adv_mask_mt.training.batches import Sample, SourceVocabulary
from adv_mask_mt.training.config import AdversarialMaskConfig
from adv_mask_mt.training.models.adapter import Adapter, Encoded, adapt
from adv_mask_mt.training.objectives import OBJECTIVES, EncodedBatch
from adv_mask_mt.training.schedule import PLAIN, Phase, is_monolingual, phase_at

Log = dict[str, Any]


def _build_masker(cfg: AdversarialMaskConfig, width: int) -> Masker | None:
    if cfg.mono_objective == "mass":
        return objectives.HalfMasker(MaskSettings())
    if cfg.mask_strategy == "none":
        return None
    if cfg.mask_strategy == "reinforce" and width % cfg.policy_heads:
        raise InputError(f"--policy-heads {cfg.policy_heads} does not divide --encoder-embed-dim {width}")
    return make_strategy(
        str(cfg.mask_strategy),
        rate=cfg.mask_rate,
        width=width,
        layers=cfg.policy_layers,
        heads=cfg.policy_heads,
        lr=cfg.policy_lr,
        credit=str(cfg.policy_credit),
        entropy_weight=cfg.policy_entropy_weight,
        samples=cfg.policy_samples,
    )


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
        self.vocabulary = SourceVocabulary(
            task.source_dictionary, task.data.vocabulary, self.cfg.mask_corruption == "blank"
        )
        self.mlm_head = objectives.MlmHead(task.source_width, len(task.source_dictionary))
        self.masker = _build_masker(self.cfg, task.source_width)
        self.learner = self.masker if isinstance(self.masker, Learner) else None
        self.mask_stream = SideStream()  # so that one seed gives the same dropout under every strategy
        self.update = 0
        self.dummy_batch = False  # a worker with no batch left runs one all the same, to keep in step with the others
        self.restored = False

    def forward(self, model: nn.Module, sample: Sample, reduce: bool = True) -> tuple[Tensor, int, Log]:
        """Validation is always plain translation of clean text, so that its losses compare across strategies."""
        if self.training:
            phase = phase_at(self.cfg, self.update)
            loss, log = model(callback=lambda inner: self._step(adapt(inner), sample, phase))
        else:
            while hasattr(model, "module"):  # with no gradient to share, DDP's wrappers can be passed by
                model = model.get_submodule("module")
            loss, log = self._step(adapt(model), sample, PLAIN)
        sentences = len(sample["target"])
        size = sentences if self.sentence_avg else sample["ntokens"]
        log.update(loss=loss.detach().clone(), ntokens=sample["ntokens"], nsentences=sentences, sample_size=size)
        return loss, size, log

    def _step(self, model: Adapter, sample: Sample, phase: Phase) -> tuple[Tensor, Log]:
        clean = source = sample["net_input"]["src_tokens"]
        log: Log = {}
        mask = None

        # Choose the mask, and corrupt the source.
        if self.masker and phase.masks:
            with self.mask_stream.drawing(clean.device):
                sentences, clean_encoded = self.describe(model, sample["net_input"])
                choice = self.masker.choose(sentences)
                mask, source = choice.mask, self.vocabulary.corrupt(clean, choice.mask)
            log.update(masked=mask.sum(), maskable=sentences.maskable.sum())

        # Run the encoder, on both views as one batch.
        encoded = model.encode([source, clean] if phase.two_views else [source], sample["net_input"])

        # Add the losses.
        loss, rewards = self._idle_term(model, phase), {}
        for name, weight in phase.losses.items():
            part = OBJECTIVES[name](self, EncodedBatch(model, sample, phase, mask, source, encoded))
            loss = loss + weight * part.total
            log.update(part.sums)
            rewards.update(part.rewards)

        # Reward the policy with the harm that its mask did, and let it try others.
        if self.learner and phase.masks:
            trial = self._trial(model, sample, phase, clean_encoded)
            feedback = Feedback(sentences, choice, rewards[phase.reward], trial, self.dummy_batch)
            with self.mask_stream.drawing(clean.device):
                log.update(self.learner.learn(feedback))
        return loss, log

    def describe(self, model: Adapter, net_input: Mapping[str, Tensor]) -> tuple[Sentences, Encoded | None]:
        """Return the masker's input and, if it needed that, the encoder's output for the clean source."""
        source = net_input["src_tokens"]
        if not (self.masker and self.masker.reads_encoder):
            return self.vocabulary.describe(source, model.embed(source)), None
        with model.frozen():
            encoded = model.encode([source], net_input)
        return self.vocabulary.describe(source, model.states(encoded)), encoded

    def _trial(self, model: Adapter, sample: Sample, phase: Phase, clean_encoded: Encoded | None) -> Any:
        """Return `Feedback.try_mask` for this batch, which measures translation or, on monolingual text, MLM."""
        if "translation" not in phase.losses and not is_monolingual(self.cfg):
            return None  # within --pretrain-updates

        def try_mask(mask: Tensor | None) -> Response:
            clean = sample["net_input"]["src_tokens"]
            source, known = (clean, clean_encoded) if mask is None else (self.vocabulary.corrupt(clean, mask), None)
            with model.frozen():
                encoded = known or model.encode([source], sample["net_input"])
                losses = objectives.sentence_losses(self, EncodedBatch(model, sample, phase, mask, source, encoded))
                return Response(losses, model.states(encoded))

        return try_mask

    def _idle_term(self, model: Adapter, phase: Phase) -> Tensor:
        """Zero times each parameter that this step may not use.

        DDP waits for a gradient from every parameter, and Adam skips one that has none, so without this one worker and
        two would train differently.
        """
        head = () if "mlm" in phase.losses else self.mlm_head.parameters()
        idle = (*head, *model.idle_parameters(decodes=phase.losses.keys() != {"mlm"}))
        zero = self.mlm_head.bias.new_zeros((), dtype=torch.float32)
        return sum((0 * parameter.flatten()[0] for parameter in idle), zero)

    def get_extra_state(self) -> dict[str, Any]:
        return {"strategy": str(self.cfg.mask_strategy), "masker": self.learner.state_dict() if self.learner else {}}

    def set_extra_state(self, state: Mapping[str, Any]) -> None:
        if self.learner and state["masker"] and state["strategy"] == self.cfg.mask_strategy:
            self.learner.load_state_dict(state["masker"])

    def load_state_dict(self, state: Mapping[str, Any] | None, strict: bool = True) -> None:
        """A plain checkpoint has no criterion state. The head and the policy then start fresh."""
        self.restored = True
        if state is not None:
            super().load_state_dict(state, strict)

    reduce_metrics = staticmethod(objectives.log_figures)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
