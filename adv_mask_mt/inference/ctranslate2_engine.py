"""Beam search by CTranslate2, with no torch."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.translator import Pieces, by_length_cap
from adv_mask_mt.recipes import Decoding

logger = logging.getLogger(__name__)

BATCH_TOKENS = 256  # small enough that a window of lines gives every core several batches
GPU_BATCH_TOKENS = 4096
GPU_PADDING = 16  # on a GPU, CTranslate2 pads a source to a multiple of up to this
PAD = "<blank>"  # CTranslate2's name for fairseq's `<pad>`


def import_ctranslate2() -> ModuleType:
    try:
        import ctranslate2
    except ImportError as error:
        raise InputError("this needs CTranslate2: pip install 'ctranslate2>=4.9,<5'") from error
    return ctranslate2


class CTranslate2Engine:
    def __init__(
        self, folder: Path, decoding: Decoding, max_positions: list[int], suppressed: list[str], cpu: bool
    ) -> None:
        self.decoding = decoding
        self.suppressed = [[symbol] for symbol in (PAD, *suppressed)]
        source_positions, self.max_target_length = max_positions[0], max_positions[1] - 1
        self.gpu = not cpu and source_positions >= GPU_PADDING and self._start_on_gpu(folder)
        self.max_source_length = source_positions - 1 - (source_positions % GPU_PADDING if self.gpu else 0)
        if self.gpu:
            return
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        try:  # A batch for each core is faster than all cores on each batch.
            self.translator = import_ctranslate2().Translator(str(folder), inter_threads=cores, intra_threads=1)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{folder} cannot be loaded by CTranslate2: {error}") from error

    def _start_on_gpu(self, folder: Path) -> bool:
        """CTranslate2 loads cuBLAS only for its first batch, and needs another version than torch may have brought."""
        ctranslate2 = import_ctranslate2()
        if not ctranslate2.get_cuda_device_count():
            return False
        try:
            self.translator = ctranslate2.Translator(str(folder), device="cuda")
            self.translator.translate_batch([["<unk>"]], max_decoding_length=1)
        except (RuntimeError, ValueError) as error:
            logger.warning(f"warning: CTranslate2 cannot use the GPU ({error}), so it translates on the CPU")
            return False
        return True

    def search(self, sources: list[Pieces]) -> Iterator[tuple[int, Pieces]]:
        pending: dict[int, Any] = {}
        for cap, group in by_length_cap(sources).items():
            results = self.translator.translate_batch(
                [sources[index] for index in group],
                asynchronous=True,
                batch_type="tokens",
                max_batch_size=GPU_BATCH_TOKENS if self.gpu else BATCH_TOKENS,
                beam_size=self.decoding.beam,
                length_penalty=self.decoding.length_penalty,
                max_input_length=0,
                max_decoding_length=min(self.max_target_length, cap),
                disable_unk=True,
                suppress_sequences=self.suppressed,
            )
            pending.update(zip(group, results, strict=True))
        return ((index, result.result().hypotheses[0]) for index, result in pending.items())
