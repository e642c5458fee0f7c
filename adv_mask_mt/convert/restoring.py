"""Building a model in fairseq: to translate, alone or in an ensemble, or with its policy, to inspect that."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from fairseq import checkpoint_utils, tasks
from fairseq.data import Dictionary
from fairseq.models import BaseFairseqModel
from fairseq.tasks.translation import TranslationTask
from fairseq.tasks.translation_lev import TranslationLevenshteinConfig, TranslationLevenshteinTask
from omegaconf import DictConfig, OmegaConf

import adv_mask_mt
from adv_mask_mt.convert.weights import Weights, translating_weights
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.learner import Learner
from adv_mask_mt.masking.strategies import STRATEGIES, strategy_class
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.dictionary import BOS, EOS
from adv_mask_mt.model.folder import EngineName, Export, ModelFolder
from adv_mask_mt.model.vocabulary import Vocabulary, never_generated
from adv_mask_mt.training.config import TASK, AdversarialMaskConfig
from adv_mask_mt.training.models.adapter import Adapter, adapt
from adv_mask_mt.training.safeguards.checkpoints import STAMP_KEY, check_dictionaries, refuse_nested_task
from adv_mask_mt.training.task import AdversarialMaskTranslationTask

SAME_VOCABULARY = "Train them on the same prepared data, or on data from `prepare --tokenizer-from`."


class Restored(NamedTuple):
    task: TranslationTask
    model: BaseFairseqModel
    weights: Weights
    vocabulary: Vocabulary

    @property
    def languages(self) -> tuple[str, str]:
        return self.task.cfg.source_lang, self.task.cfg.target_lang

    @property
    def autoregressive(self) -> bool:
        return not isinstance(self.task, TranslationLevenshteinTask)

    def as_export(self, engine: EngineName, decoding: Decoding) -> Export:
        settings = engine, self.languages, self.weights.update, replace(decoding, average_last=0)
        if pretrained := self.vocabulary.pretrained:
            suppressed = [symbol for symbol in pretrained.reserved.values() if symbol != EOS]
            return Export(*settings, self.model.max_positions(), suppressed, pretrained.frame)
        return Export(*settings, self.task.max_positions(), never_generated(self.task.target_dictionary.symbols))


def restore(folder: ModelFolder, weights: Weights | None = None) -> Restored:
    """Build the model, with `weights` or else those that translate."""
    adv_mask_mt.register()
    weights, vocabulary = weights or translating_weights(folder), folder.vocabulary
    refuse_nested_task(weights.cfg.model, folder.checkpoints)
    trained = weights.cfg.task
    task_class, config_class = AdversarialMaskTranslationTask, AdversarialMaskConfig
    if trained._name == "translation_lev":  # Mask-Predict, whose sentences begin with `<s>`
        task_class, config_class = TranslationLevenshteinTask, TranslationLevenshteinConfig
        vocabulary = replace(vocabulary, start=(BOS,))
    cfg = config_class(data=str(vocabulary.folder))
    for name in ("source_lang", "target_lang", "left_pad_source", "max_source_positions", "max_target_positions"):
        setattr(cfg, name, getattr(trained, name))
    if not (cfg.source_lang and cfg.target_lang):  # stock fairseq trained it, and was not told them
        cfg.source_lang, cfg.target_lang = DataBin(vocabulary.folder).direction()
    languages = cfg.source_lang, cfg.target_lang
    for language in languages:
        vocabulary.dictionary(language)  # refuses one that is missing or damaged, which fairseq would crash on
    task = task_class(OmegaConf.structured(cfg), *(Dictionary.load(str(vocabulary.path(each))) for each in languages))
    check_dictionaries(weights.stamp, weights.model, task, str(folder.checkpoints))

    model = task.build_model(weights.cfg.model, from_checkpoint=True)
    model.load_state_dict(dict(weights.model), strict=True, model_cfg=weights.cfg.model)
    return Restored(task, model.eval(), weights, vocabulary)


def restore_all(folders: Sequence[ModelFolder]) -> list[Restored]:
    """The models of an ensemble, which must be able to decode together."""
    members = list(map(restore, folders))
    for folder, member in zip(folders, members, strict=True):
        if len(members) > 1 and not member.autoregressive:
            raise InputError(f"{folder.path} is not autoregressive, like Mask-Predict, so it cannot join an ensemble")
        if difference := _difference(members[0], member):
            raise InputError(f"{folders[0].path} and {folder.path} cannot be an ensemble: {difference}")
    return members


def _difference(first: Restored, other: Restored) -> str | None:
    if first.languages != other.languages:
        return f"one translates {' to '.join(first.languages)}, and the other {' to '.join(other.languages)}."
    codecs = (each.vocabulary.codec for each in (first, other))
    if len({codec and (codec.style, codec.subwords.model) for codec in codecs}) > 1:
        return f"their tokenisers differ. {SAME_VOCABULARY}"
    for side in ("source", "target"):
        if getattr(first.task, f"{side}_dictionary").symbols != getattr(other.task, f"{side}_dictionary").symbols:
            return f"their {side} dictionaries differ. {SAME_VOCABULARY}"
    if first.task.cfg.left_pad_source != other.task.cfg.left_pad_source:
        return "they were trained with different values of --left-pad-source."
    return None


def read_policy_checkpoint(checkpoint: Path) -> dict[str, Any]:
    """Read a checkpoint, and refuse one whose masks were not learned."""
    adv_mask_mt.register()
    state = checkpoint_utils.load_checkpoint_to_cpu(str(checkpoint))
    refuse_nested_task(state["cfg"].model, checkpoint)
    # Another task would build any criterion that the checkpoint names, and one of fairseq's writes to any path.
    task = state["cfg"].task
    ours = isinstance(task, DictConfig) and task.get("task", task._name) == task._name == TASK
    strategy = getattr(task, "mask_strategy", None) if ours else None
    if str(strategy) not in STRATEGIES or not issubclass(strategy_class(str(strategy)), Learner):
        how = f"with --mask-strategy {strategy}" if strategy else f"by another task than {TASK}"
        raise InputError(f"{checkpoint} holds no policy: it was trained {how}. Only learned masks can be shown.")
    if not state.get("criterion"):
        raise InputError(f"{checkpoint} holds no policy: an export keeps only the translator. Use the run itself.")
    return state


def restore_training(state: dict[str, Any], checkpoint: Path, data: Path) -> tuple[Any, Adapter, Any]:
    """Return the task, the model and the criterion in a checkpoint's `state`, with dropout off."""
    state["cfg"].task.data = str(data.absolute())
    task = tasks.setup_task(state["cfg"].task)
    check_dictionaries(state.get(STAMP_KEY, {}), state["model"], task, str(checkpoint))
    (model,), cfg, _ = checkpoint_utils.load_model_ensemble_and_task([str(checkpoint)], task=task, state=dict(state))
    criterion = task.build_criterion(cfg.criterion)
    criterion.load_state_dict(state["criterion"])
    return task, adapt(model.float().eval()), criterion.eval()
