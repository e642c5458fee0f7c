"""The task `adversarial_mask_translation`: fairseq's translation task, which also steps the policy."""

import logging
from argparse import ArgumentParser
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from fairseq import utils
from fairseq.models import BaseFairseqModel
from fairseq.optim import AMPOptimizer, FairseqOptimizer
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationTask
from fairseq.trainer import Trainer
from omegaconf import DictConfig
from torch import Tensor, nn

from adv_mask_mt.compat.stack import remove_dead_copies
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.vocabulary import never_generated
from adv_mask_mt.system.hardware import count_cores, keep_freed_memory, limit_cpu_kernel_caches
from adv_mask_mt.system.precision import autocast, avoid_cudnn_attention
from adv_mask_mt.training import config, schedule
from adv_mask_mt.training.anchor import Anchor
from adv_mask_mt.training.batches import Sample, reversed_direction, sizes
from adv_mask_mt.training.bleu import BleuDetokenizer
from adv_mask_mt.training.criterion import AdversarialMaskCriterion, Log
from adv_mask_mt.training.datasets.epochs import Epochs, varies
from adv_mask_mt.training.fast_layers import speed_up_model
from adv_mask_mt.training.graphs import Graphs
from adv_mask_mt.training.halves import Halves
from adv_mask_mt.training.models.adapter import NotMaskable, accept_callback, adapt
from adv_mask_mt.training.optimizers import sparing_unused, speed_up_optimizer
from adv_mask_mt.training.pacing import Paced

logger = logging.getLogger(__name__)

CRITERIA = ("adversarial_mask", "label_smoothed_cross_entropy", "cross_entropy")
MOST_IDLE_DECAY = 0.01  # the share by which a decoder's weights may shrink during pre-training
MOST_AHEAD = 3  # processes that make the coming epochs
LEAST_BF16_WIDTH = 128  # a narrower model loses more to casting, and to compiling kernels, than its products gain


@register_task(config.TASK, dataclass=config.AdversarialMaskConfig)
class AdversarialMaskTranslationTask(TranslationTask, Paced):
    """Translate, while training against source masks that a policy learns to choose."""

    cfg: config.AdversarialMaskConfig
    criterion: AdversarialMaskCriterion
    tokenizer: Any
    source_width = 0
    graphs: Graphs | None = None
    halves: Halves | None = None
    anchor: Anchor | None = None
    _epochs: Epochs | None = None
    _spare_cores = 0
    _gains_from_bf16 = False

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        AdversarialMaskCriterion.add_args(parser)
        # Batches of text need no loader processes, and a scheduler's SIGTERM would kill those before we could save.
        parser.set_defaults(criterion="adversarial_mask", num_workers=0)

    @classmethod
    def setup_task(cls, cfg: config.AdversarialMaskConfig, **kwargs: Any) -> "AdversarialMaskTranslationTask":
        config.check(cfg)
        avoid_cudnn_attention()
        limit_cpu_kernel_caches()
        for folder in map(Path, utils.split_paths(cfg.data)):
            if not folder.is_dir():
                raise InputError(f"{folder}: no such folder")
            DataBin(folder).manifest()  # refuses a newer format
        task = super().setup_task(cfg, **kwargs)
        two_dictionaries = task.source_dictionary.symbols != task.target_dictionary.symbols
        if two_dictionaries and (cfg.bidirectional_updates or cfg.mono_objective in ("mass", "bert-lm")):
            flag = "--bidirectional-updates" if cfg.bidirectional_updates else f"--mono-objective {cfg.mono_objective}"
            raise InputError(f"{flag} needs one dictionary for both languages, and {cfg.data} has two")
        return task

    def load_dataset(self, split: str, epoch: int = 1, combine: bool = False, **kwargs: Any) -> None:
        """With `rehearsal=True` it meets the same errors, but neither aligns words nor samples subwords."""
        training = split == self.cfg.train_subset
        if not (training and self._epochs) or super().has_sharded_data(split):
            super().load_dataset(split, epoch, combine, **kwargs)
            if training:
                longest, rehearsal = min(self.max_positions()), bool(kwargs.get("rehearsal"))
                self._epochs = Epochs(self.datasets[split], self.cfg, self.data, longest, rehearsal)
                if self._spare_cores and not super().has_sharded_data(split):
                    self._epochs.work_ahead(min(MOST_AHEAD, self._spare_cores))
        if training and self._epochs:
            self.datasets[split] = self._epochs.text(epoch)

    def has_sharded_data(self, split: str) -> bool:
        """True makes fairseq load the training set again, and batch it again, for each epoch."""
        return varies(self.cfg) or super().has_sharded_data(split)

    @cached_property
    def data(self) -> DataBin:
        return DataBin(Path(utils.split_paths(self.cfg.data or "")[0]))

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> BaseFairseqModel:
        model = super().build_model(cfg, from_checkpoint)
        if not from_checkpoint:
            try:
                adapter = adapt(model)
            except NotMaskable as reason:
                arch = cfg._name if hasattr(cfg, "_name") else cfg.arch
                raise InputError(f"--arch {arch} cannot be trained with masks: {reason}") from None
            adapter.freeze_unused(str(self.cfg.mono_objective))
            remove_dead_copies(model)
            accept_callback(model)
            speed_up_model(model)
            self._gains_from_bf16 = adapter.is_plain and adapter.source_embedding.size(1) >= LEAST_BF16_WIDTH
        self.source_width = model.encoder.embed_tokens.embedding_dim
        return model

    def build_criterion(self, cfg: DictConfig, *_: Any) -> AdversarialMaskCriterion:
        """Ours extends cross-entropy, smoothed or not, so it is built for those too. Any other would train unmasked."""
        if (name := getattr(cfg, "_name", None) or cfg.criterion) not in CRITERIA:
            raise InputError(f"--criterion {name} cannot train with masks. Leave --criterion out.")
        if name == "cross_entropy":
            self.criterion = AdversarialMaskCriterion(self, bool(cfg.sentence_avg), label_smoothing=0.0)
        else:
            self.criterion = AdversarialMaskCriterion.build_criterion(cfg, self)
        logger.info(f"masking: --mask-strategy {self.cfg.mask_strategy} --mask-rate {self.cfg.mask_rate}")
        if self.criterion.masker and (not self.cfg.mask_rate or self.cfg.mask_until_update == 0):
            logger.warning("with --mask-rate 0 or --mask-until-update 0, nothing will be masked")
        return self.criterion

    def build_generator(
        self, models: list[nn.Module], args: Any, seq_gen_cls: Any = None, extra_gen_cls_kwargs: Any = None, **kw: Any
    ) -> Any:
        ours = {"tokens_to_suppress": never_generated(self.target_dictionary.symbols)}
        return super().build_generator(models, args, seq_gen_cls, ours | (extra_gen_cls_kwargs or {}), **kw)

    def _inference_with_bleu(self, generator: Any, sample: Sample, model: BaseFairseqModel) -> Any:
        if not isinstance(self.tokenizer, BleuDetokenizer):
            self.tokenizer = BleuDetokenizer(self)
        return super()._inference_with_bleu(generator, sample, model)

    def begin_epoch(self, epoch: int, model: nn.Module) -> None:
        if next(model.parameters()).is_cpu:
            keep_freed_memory()

    def train_step(
        self,
        sample: Sample,
        model: BaseFairseqModel,
        criterion: nn.Module,
        optimizer: FairseqOptimizer,
        update_num: int,
        ignore_grad: bool = False,
    ) -> tuple[Tensor, int, Log]:
        """`criterion` may be a DDP wrapper around `self.criterion`. `ignore_grad` marks a dummy batch."""
        if self.halves and (done := self.halves.take()):
            return done["loss"], done["sample_size"], done
        self.criterion.update, self.criterion.lead, self.criterion.dummy_batch = update_num, self.lead, ignore_grad
        if self.criterion.mlm_head.bias.grad is None:
            self._begin_update(update_num)
        if schedule.is_reversed(self.cfg, update_num, self.lead):
            sample = reversed_direction(sample, self.source_dictionary)
        if not model.training:
            model.train()

        def forward(batch: Sample) -> tuple[Tensor, Log]:
            model.set_num_updates(update_num)
            with self._precision(model, amp=isinstance(optimizer, AMPOptimizer)):
                loss, _, log = criterion(model, batch)
                if self.anchor:
                    loss = loss + self.anchor.penalty(batch, update_num)
            return loss, {name: value for name, value in log.items() if torch.is_tensor(value)}

        phase = schedule.phase_at(self.cfg, update_num, self.lead)
        if self.graphs and phase.sampled == 1:  # a sample's size depends on the batch
            log: Log = self.graphs.step(forward, repr(phase), sample, optimizer)
        else:
            loss, log = forward(sample)
            optimizer.backward(loss * 0 if ignore_grad else loss)
        log |= sizes(sample, self.criterion.sentence_avg)
        return log["loss"], log["sample_size"], log

    def _precision(self, model: nn.Module, amp: bool = False) -> torch.autocast:
        weight, cpu_bf16 = next(model.parameters()), str(self.cfg.cpu_bf16)
        gains = self._gains_from_bf16 and weight.dtype == torch.float32
        return autocast(weight.device, cpu_bf16 if gains or cpu_bf16 == "always" else "never", amp)

    def _begin_update(self, update_num: int) -> None:
        """Clear the policy's gradient with the translator's: after a step, an overflow or a lack of memory."""
        self.criterion.mask_stream.restart()
        if learner := self.criterion.learner:
            learner.zero_grad()
        if update_num == 0 and self.criterion.restored:  # fairseq has reset its own optimiser, as for fine-tuning
            self.criterion.restored = False
            if learner:
                learner.reset_optimizer()
            if self.cfg.pretrain_updates:
                logger.warning(
                    f"the loaded model will be pre-trained again for {self.cfg.pretrain_updates} updates, which moves "
                    "its encoder away from its decoder; --pretrain-updates 0 avoids that"
                )

    def optimizer_step(self, optimizer: FairseqOptimizer, model: nn.Module, update_num: int) -> None:
        """fairseq calls this on every worker, and not after an fp16 overflow. After an `--amp` overflow it does."""
        overflow = None
        if isinstance(optimizer, AMPOptimizer):
            gradients = [parameter.grad for parameter in optimizer.params if parameter.grad is not None]
            overflow = ~torch.nn.utils.get_total_norm(gradients).isfinite()
        speed_up_optimizer(optimizer)
        phase = schedule.phase_at(self.cfg, update_num, self.lead)
        with self._precision(model), nullcontext() if phase.decodes else sparing_unused(optimizer):
            super().optimizer_step(optimizer, model, update_num)
        if self.criterion.learner and phase.masks:
            self.criterion.learner.step(skip=overflow)

    @classmethod
    def before_optimizer(cls, trainer: Trainer) -> None:
        """In one flat parameter, as `--fp16` has on a GPU, an idle decoder could not be spared the weight decay."""
        decay = getattr(trainer.cfg.optimizer, "weight_decay", 0) or 0
        if decay * trainer.cfg.optimization.lr[0] * trainer.task.cfg.pretrain_updates > MOST_IDLE_DECAY:
            trainer.cfg.common.fp16_no_flatten_grads = True

    def after_optimizer(self, trainer: Trainer) -> None:
        """Take the fast path that serves this model and device."""
        super().after_optimizer(trainer)
        model, masker = trainer.get_model(), self.criterion.masker
        modules, alone = nn.ModuleList([model, self.criterion]), trainer.data_parallel_world_size == 1
        if self.cfg.anchor_data:  # its batches have shapes of their own, which no graph could replay
            self.anchor = self.anchor or Anchor(self, model, trainer.cfg.model)
        elif not (alone and adapt(model).replayable and (not masker or masker.replayable)):
            return
        elif trainer.cuda:
            self.graphs = Graphs([*modules], self.target_dictionary, self.criterion.mask_stream)
        elif not (self.criterion.learner or trainer.cfg.common.amp) and Halves.suit(modules):
            self.halves = Halves(modules, partial(self.second_half, model, trainer.optimizer))

    def second_half(self, model: nn.Module, optimizer: FairseqOptimizer, sample: Sample, update: int, lead: int) -> Log:
        """A step in the second process, which has no clock of its own."""
        self.lead = lead
        return self.train_step(sample, model, self.criterion, optimizer, update)[2]

    def after_restore(self, trainer: Trainer, extra_state: dict[str, Any]) -> None:
        super().after_restore(trainer, extra_state)
        if trainer.cuda:
            self._spare_cores = max(1, count_cores() // torch.cuda.device_count() - 1)
        is_next_stage = Path(trainer.cfg.checkpoint.finetune_from_model or "").match("stages/*/checkpoints/*")
        if not (trainer.get_num_updates() or is_next_stage):
            self.criterion.use_policy_defaults()

    def before_update(self, trainer: Trainer, samples: list[Any]) -> None:
        super().before_update(trainer, samples)
        if self.halves:
            self.halves.begin(samples, trainer.get_num_updates(), self.lead, trainer.cfg.common.seed)

    def is_warming_up(self) -> bool:
        return bool(self.graphs and self.graphs.warming_up)

    def after_training(self) -> None:
        if self.halves:
            self.halves.close()
