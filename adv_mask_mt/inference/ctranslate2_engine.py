"""Beam search by CTranslate2, with no torch."""

import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.translator import Pieces, longest_output
from adv_mask_mt.recipes import Decoding

BATCH_TOKENS = 256  # small enough that a window of lines gives every core several batches
GPU_BATCH_TOKENS = 4096


def import_ctranslate2() -> ModuleType:
    try:
        import ctranslate2
    except ImportError as error:
        raise InputError("this needs CTranslate2: pip install 'ctranslate2>=4.5,<5'") from error
    return ctranslate2


class CTranslate2Engine:
    def __init__(
        self, folder: Path, decoding: Decoding, max_positions: list[int], suppressed: list[str], cpu: bool
    ) -> None:
        self.decoding = decoding
        self.suppressed = [[symbol] for symbol in suppressed]
        self.max_source_length, self.max_target_length = (positions - 1 for positions in max_positions)
        ctranslate2 = import_ctranslate2()
        self.gpu = not cpu and ctranslate2.get_cuda_device_count() > 0
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        # A batch for each core is faster than all cores on each batch.
        placement = {"device": "cuda"} if self.gpu else {"inter_threads": cores, "intra_threads": 1}
        try:
            self.translator = ctranslate2.Translator(str(folder), **placement)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{folder} cannot be loaded by CTranslate2: {error}") from error

    def search(self, sources: list[Pieces]) -> Iterator[tuple[int, Pieces]]:
        results = self.translator.translate_batch(
            sources,
            batch_type="tokens",
            max_batch_size=GPU_BATCH_TOKENS if self.gpu else BATCH_TOKENS,
            beam_size=self.decoding.beam,
            length_penalty=self.decoding.length_penalty,
            max_input_length=0,
            max_decoding_length=min(self.max_target_length, longest_output(max(map(len, sources)))),
            disable_unk=True,
            suppress_sequences=self.suppressed,
        )
        return enumerate(result.hypotheses[0] for result in results)
