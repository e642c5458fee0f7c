"""Beam search by fairseq."""

import copy
import math
from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

import torch
from fairseq import utils
from fairseq.data import Dictionary, data_utils
from fairseq.models import BaseFairseqModel
from fairseq.tasks.translation import TranslationTask
from fairseq.tasks.translation_lev import TranslationLevenshteinConfig, TranslationLevenshteinTask
from omegaconf import OmegaConf

import adv_mask_mt
from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.engine import Hypothesis, Pieces, batch_tokens, by_length_cap
from adv_mask_mt.inference.location import Location
from adv_mask_mt.inference.weights import Weights, translating_weights
from adv_mask_mt.recipes import Decoding
from adv_mask_mt.translation.config import AdversarialMaskConfig
from adv_mask_mt.translation.safeguards.checkpoints import check_dictionaries, refuse_nested_task
from adv_mask_mt.translation.task import AdversarialMaskTranslationTask
from adv_mask_mt.translation.vocabulary import never_generated

CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 8192


class Restored(NamedTuple):
    task: TranslationTask
    model: BaseFairseqModel
    weights: Weights

    @property
    def languages(self) -> tuple[str, str]:
        return self.task.cfg.source_lang, self.task.cfg.target_lang

    @property
    def suppressed(self) -> list[str]:
        return never_generated(self.task.target_dictionary)


def is_autoregressive(task: TranslationTask) -> bool:
    return not isinstance(task, TranslationLevenshteinTask)


def restore(location: Location) -> Restored:
    """Build the model, with the weights that translate."""
    adv_mask_mt.register()
    weights, vocabulary = translating_weights(location), location.vocabulary
    refuse_nested_task(weights.cfg.model, location.checkpoints)
    trained = weights.cfg.task
    task_class, config_class = AdversarialMaskTranslationTask, AdversarialMaskConfig
    if trained._name == "translation_lev":  # Mask-Predict
        task_class, config_class = TranslationLevenshteinTask, TranslationLevenshteinConfig
    cfg = config_class(data=str(vocabulary))
    for name in ("source_lang", "target_lang", "left_pad_source", "max_source_positions", "max_target_positions"):
        setattr(cfg, name, getattr(trained, name))
    if not (cfg.source_lang and cfg.target_lang):  # stock fairseq trained it, and was not told them
        cfg.source_lang, cfg.target_lang = data_utils.infer_language_pair(str(vocabulary))
    paths = [vocabulary / f"dict.{language}.txt" for language in (cfg.source_lang, cfg.target_lang)]
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path} is missing, and the model cannot translate without its dictionary")
    task = task_class(OmegaConf.structured(cfg), *(Dictionary.load(str(path)) for path in paths))
    check_dictionaries(weights.stamp, weights.model, task, str(location.checkpoints))

    model = task.build_model(weights.cfg.model, from_checkpoint=True)
    model.load_state_dict(dict(weights.model), strict=True, model_cfg=weights.cfg.model)
    return Restored(task, model.eval(), weights)


class FairseqEngine:
    """Several models are an ensemble: a token's probability is the mean of theirs."""

    def __init__(self, task: TranslationTask, models: list[BaseFairseqModel], decoding: Decoding, cpu: bool) -> None:
        self.task = task
        self.models = models
        self.decoding = decoding
        # A non-autoregressive model is trained on sentences that begin with `<s>`.
        self.prefix = [] if is_autoregressive(task) else [task.source_dictionary.bos()]
        self.device = torch.device("cuda" if torch.cuda.is_available() and not cpu else "cpu")
        for model in models:
            model.to(self.device).make_generation_fast_(need_attn=False)
        self.max_source_length = (
            utils.resolve_max_positions(task.max_positions(), *(model.max_positions() for model in models))[0]
            - 1
            - len(self.prefix)
        )
        options = Namespace(beam=decoding.beam, lenpen=decoding.length_penalty, unkpen=math.inf)
        options.iter_decode_force_max_iter = True  # or Mask-Predict may stop with masks left in its output
        self.generator = task.build_generator(models, options)

    def search(self, sources: list[Pieces], nbest: int = 1) -> Iterator[tuple[int, list[Hypothesis]]]:
        usual = CPU_BATCH_TOKENS if self.device.type == "cpu" else GPU_BATCH_TOKENS
        limit = batch_tokens(usual, self.decoding.beam, nbest)
        for cap, group in by_length_cap(sources).items():
            size = max(1, limit // (len(sources[group[0]]) + 1))
            for batch in (group[start : start + size] for start in range(0, len(group), size)):
                yield from zip(batch, self._search_batch([sources[index] for index in batch], cap, nbest), strict=True)

    def _search_batch(self, sources: list[Pieces], cap: int, nbest: int) -> list[list[Hypothesis]]:
        source = self.task.source_dictionary
        rows = [torch.tensor([*self.prefix, *map(source.index, pieces), source.eos()]) for pieces in sources]
        tokens = data_utils.collate_tokens(rows, source.pad(), left_pad=self.task.cfg.left_pad_source).to(self.device)
        sample = {"net_input": {"src_tokens": tokens, "src_lengths": (tokens != source.pad()).sum(dim=1)}}
        generator = copy.copy(self.generator)  # fairseq takes the cap only as an attribute, and threads share ours
        generator.max_len_b = cap
        if not self.prefix:
            generator.beam_size = min(max(self.decoding.beam, nbest), len(self.task.target_dictionary) - 1)
        # Mask-Predict is given its first and last tokens. Beam search is forced to end the sentence at the cap.
        chosen = slice(1, -1) if self.prefix else slice(min(cap, generator.max_len - 1))
        return [self._best(beam, chosen, nbest) for beam in self.task.inference_step(generator, self.models, sample)]

    def _best(self, beam: list[dict[str, torch.Tensor]], chosen: slice, nbest: int) -> list[Hypothesis]:
        """Rank by the `chosen` tokens, as CTranslate2 does. fairseq's own order also counts an end that it forced."""
        target, ranked = self.task.target_dictionary, []
        for each in beam:
            pieces = [target[index] for index in each["tokens"].tolist() if index >= target.nspecial]
            log_probs = each["positional_scores"][chosen].tolist()
            total, length = sum(log_probs), max(1, len(log_probs))
            ranked.append((total / length**self.decoding.length_penalty, Hypothesis(pieces, total / length)))
        return [hypothesis for _, hypothesis in sorted(ranked, key=lambda pair: -pair[0])[:nbest]]
