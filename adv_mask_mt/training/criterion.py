"""The criterion `adversarial_mask`: one training step of the method."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterionConfig
from fairseq.tasks import FairseqTask
from torch import Tensor, nn

from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.learner import Feedback, Learner
from adv_mask_mt.masking.masker import Masker, MaskSettings, Sentences
from adv_mask_mt.masking.strategies import make_strategy
from adv_mask_mt.system.randomness import SideStream
from adv_mask_mt.training import objectives, trials
from adv_mask_mt.training.batches import Sample, SourceVocabulary, sizes
from adv_mask_mt.training.config import FIRST_POLICY_DEFAULTS, AdversarialMaskConfig, policy_settings
from adv_mask_mt.training.models.adapter import Adapter, Encoded, adapt
from adv_mask_mt.training.objectives import OBJECTIVES, EncodedBatch
from adv_mask_mt.training.schedule import PLAIN, Phase, phase_at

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
        credit=str(cfg.policy_credit),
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
        self.use_policy_defaults()
        self.mask_stream = SideStream()  # so that one seed gives the same dropout under every strategy
        self.update = self.lead = 0  # for `phase_at`
        self.dummy_batch = False  # a worker with no batch left runs one all the same, to keep in step with the others
        self.restored = False

    def use_policy_defaults(self, **stored: Any) -> None:
        """Today's defaults, or those that a run has `stored`, stand for the policy's flags that were not given."""
        self.policy_defaults = stored
        if self.learner:
            today = {name: getattr(MaskSettings, name) for name in FIRST_POLICY_DEFAULTS}
            self.policy_defaults = today | {"lr": self.learner.usual_lr} | stored
            self.learner.configure(**policy_settings(self.cfg, self.policy_defaults))

    def forward(self, model: nn.Module, sample: Sample, reduce: bool = True) -> tuple[Tensor, int, Log]:
        """Validation is always plain translation of clean text, so that its losses compare across strategies."""
        if self.training:
            phase = phase_at(self.cfg, self.update, self.lead)
            loss, log = model(callback=lambda inner: self._step(adapt(inner), sample, phase))
        else:
            while hasattr(model, "module"):  # with no gradient to share, DDP's wrappers can be passed by
                model = model.get_submodule("module")
            loss, log = self._step(adapt(model), sample, PLAIN)
        log.update(sizes(sample, self.sentence_avg), loss=loss.detach().clone())
        return loss, log["sample_size"], log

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
            trial = trials.loss_trial(self, model, sample, phase, clean_encoded)
            feedback = Feedback(sentences, choice, rewards[phase.reward], trial, self.dummy_batch)
            with self.mask_stream.drawing(clean.device):
                log.update(self.learner.learn(feedback))
                if phase.compares:
                    log.update(trials.beside_random(self, model, sample, phase))
        return loss, log

    def describe(self, model: Adapter, net_input: Mapping[str, Tensor]) -> tuple[Sentences, Encoded | None]:
        """Return the masker's input and, if it needed that, the encoder's output for the clean source."""
        source = net_input["src_tokens"]
        if not (self.masker and self.masker.reads_encoder):
            sentences = self.vocabulary.describe(source, model.embed(source))
            return replace(sentences, frequency_ranks=source), None  # fairseq's dictionaries have the commonest first
        with model.frozen():
            encoded = model.encode([source], net_input)
        return self.vocabulary.describe(source, model.states(encoded)), encoded

    def _idle_term(self, model: Adapter, phase: Phase) -> Tensor:
        """Zero times each parameter that this step may not use.

        DDP waits for a gradient from every parameter, and Adam skips one that has none, so without this one worker and
        two would train differently.
        """
        head = () if "mlm" in phase.losses else self.mlm_head.parameters()
        idle = (*head, *model.idle_parameters(decodes=phase.decodes))
        zero = self.mlm_head.bias.new_zeros((), dtype=torch.float32)
        return sum((0 * parameter.flatten()[0] for parameter in idle), zero)

    def get_extra_state(self) -> dict[str, Any]:
        masker = self.learner.state_dict() if self.learner else {}
        return {"strategy": str(self.cfg.mask_strategy), "masker": masker, "policy_defaults": self.policy_defaults}

    def set_extra_state(self, state: Mapping[str, Any]) -> None:
        self.use_policy_defaults(**state.get("policy_defaults", FIRST_POLICY_DEFAULTS))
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
