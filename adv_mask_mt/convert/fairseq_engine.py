"""Beam search by fairseq."""

import copy
import math
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import torch
from fairseq import utils
from fairseq.data import data_utils

from adv_mask_mt.convert.restoring import Restored
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.dictionary import EOS
from adv_mask_mt.translate.engine import Beams, Candidate, Pieces, batch_tokens, by_length_cap

CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 8192


class FairseqEngine:
    """Several models are an ensemble: a token's probability is the mean of theirs."""

    name = "fairseq"

    def __init__(self, members: Sequence[Restored], decoding: Decoding, cpu: bool) -> None:
        self.task, self.vocabulary = members[0].task, members[0].vocabulary
        self.autoregressive = members[0].autoregressive
        self.models = [member.model for member in members]
        self.decoding = decoding
        self.device = torch.device("cuda" if torch.cuda.is_available() and not cpu else "cpu")
        for model in self.models:
            model.to(self.device).make_generation_fast_(need_attn=False)
        limits = utils.resolve_max_positions(self.task.max_positions(), *(each.max_positions() for each in self.models))
        self.max_source_length = limits[0] - len(self.vocabulary.frame([]))
        options = Namespace(beam=decoding.beam, lenpen=decoding.length_penalty, unkpen=math.inf)
        options.iter_decode_force_max_iter = True  # or Mask-Predict may stop with masks left in its output
        self.generator = self.task.build_generator(self.models, options)

    def search(self, sources: list[Pieces], nbest: int = 1) -> Beams:
        usual = CPU_BATCH_TOKENS if self.device.type == "cpu" else GPU_BATCH_TOKENS
        limit = batch_tokens(usual, self.decoding.beam, nbest)
        for cap, group in by_length_cap(sources).items():
            size = max(1, limit // (len(sources[group[0]]) + 1))
            for batch in (group[start : start + size] for start in range(0, len(group), size)):
                yield from zip(batch, self._search_batch([sources[i] for i in batch], cap, nbest), strict=True)

    def align(self, sources: list[Pieces], targets: list[Pieces]) -> list[Any]:
        return [self._attention(*pair) if self.autoregressive else None for pair in zip(sources, targets, strict=True)]

    @torch.no_grad()
    def _attention(self, pieces: Pieces, written: Pieces) -> Any:
        """That of the first model's last layer, as CTranslate2 gives it. Not every architecture returns one."""
        rows = (
            map(self.task.source_dictionary.index, self.vocabulary.frame(pieces)),
            map(self.task.target_dictionary.index, [EOS, *written[:-1]]),
        )
        source, previous = (torch.tensor([[*row]], device=self.device) for row in rows)
        model, lengths = self.models[0], torch.tensor([source.size(1)], device=self.device)
        _, extra = model.decoder(previous, encoder_out=model.encoder(source, src_lengths=lengths))
        attention = (extra.get("attn") or [None])[0] if isinstance(extra, dict) else extra
        return None if attention is None else attention[0, :, len(self.vocabulary.start) : -1].float().cpu().numpy()

    def _search_batch(self, sources: list[Pieces], cap: int, nbest: int) -> list[list[Candidate]]:
        source = self.task.source_dictionary
        rows = [torch.tensor([*map(source.index, self.vocabulary.frame(pieces))]) for pieces in sources]
        tokens = data_utils.collate_tokens(rows, source.pad(), left_pad=self.task.cfg.left_pad_source).to(self.device)
        sample = {"net_input": {"src_tokens": tokens, "src_lengths": (tokens != source.pad()).sum(dim=1)}}
        generator = copy.copy(self.generator)  # fairseq takes the cap only as an attribute, and threads share ours
        generator.max_len_b = cap
        if self.autoregressive:
            generator.beam_size = min(max(self.decoding.beam, nbest), len(self.task.target_dictionary) - 1)
        # Mask-Predict is given its first and last tokens. Beam search is forced to end the sentence at the cap.
        chosen = slice(min(cap, generator.max_len - 1)) if self.autoregressive else slice(1, -1)
        return [self._ranked(beam, chosen) for beam in self.task.inference_step(generator, self.models, sample)]

    def _ranked(self, beam: list[dict[str, torch.Tensor]], chosen: slice) -> list[Candidate]:
        """Rank by the `chosen` tokens, as CTranslate2 does. fairseq's own order also counts an end that it forced."""
        target, ranked = self.task.target_dictionary, []
        for each in beam:
            written = each["tokens"] >= target.nspecial
            pieces, scores = [target[index] for index in each["tokens"][written].tolist()], each["positional_scores"]
            log_probs = scores[chosen].tolist()
            total, length = sum(log_probs), max(1, len(log_probs))
            candidate = Candidate(pieces, total / length)
            ranked.append((total / length**self.decoding.length_penalty, candidate))
        return [candidate for _, candidate in sorted(ranked, key=lambda pair: -pair[0])]
