"""Beam search by CTranslate2, with no torch."""

import logging
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.engine import Hypothesis, Pieces, by_length_cap
from adv_mask_mt.recipes import Decoding
from adv_mask_mt.system.workers import count_cores

logger = logging.getLogger(__name__)

BATCH_TOKENS = 256  # small enough that a window of lines gives every core several batches
GPU_BATCH_TOKENS = 4096
GPU_PADDING = 16  # on a GPU, CTranslate2 pads a source to a multiple of up to this
PAD = "<blank>"  # CTranslate2's name for fairseq's `<pad>`
EOS = "</s>"


def import_ctranslate2() -> ModuleType:
    try:
        import ctranslate2
    except ImportError as error:
        raise InputError("this needs CTranslate2: pip install 'ctranslate2>=4.9,<5'") from error
    return ctranslate2


class CTranslate2Engine:
    def __init__(
        self, folder: Path, decoding: Decoding, max_positions: tuple[int, int], suppressed: list[str], cpu: bool
    ) -> None:
        self.decoding = decoding
        self.suppressed = [[symbol] for symbol in (PAD, *suppressed)]
        source_positions, self.max_target_length = max_positions[0], max_positions[1] - 1
        self.gpu = not cpu and source_positions >= GPU_PADDING and self._start_on_gpu(folder)
        self.max_source_length = source_positions - 1 - (source_positions % GPU_PADDING if self.gpu else 0)
        try:
            if not self.gpu:  # a batch for each core is faster than all cores on each batch
                self._start(folder, inter_threads=count_cores(), intra_threads=1)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{folder} cannot be loaded by CTranslate2: {error}") from error

    def _start(self, folder: Path, **options: Any) -> None:
        """Load the model and decode one token, since CTranslate2 finds some faults only in its first batch."""
        self.translator = import_ctranslate2().Translator(str(folder), **options)
        self.translator.translate_batch([["<unk>"]], max_decoding_length=1, suppress_sequences=self.suppressed)

    def _start_on_gpu(self, folder: Path) -> bool:
        """Return False if there is no usable GPU. CTranslate2 may need another version of cuBLAS than torch brought."""
        if not import_ctranslate2().get_cuda_device_count():
            return False
        try:
            self._start(folder, device="cuda")
        except (RuntimeError, ValueError) as error:
            logger.warning(f"warning: CTranslate2 cannot use the GPU ({error}), so it translates on the CPU")
            return False
        return True

    def search(self, sources: list[Pieces], nbest: int = 1) -> Iterator[tuple[int, list[Hypothesis]]]:
        pending: dict[int, Any] = {}
        for cap, group in by_length_cap(sources).items():
            results = self.translator.translate_batch(
                [sources[index] for index in group],
                asynchronous=True,
                batch_type="tokens",
                max_batch_size=GPU_BATCH_TOKENS if self.gpu else BATCH_TOKENS,
                beam_size=max(self.decoding.beam, nbest),
                num_hypotheses=nbest,
                return_scores=True,
                return_end_token=True,
                length_penalty=self.decoding.length_penalty,
                max_input_length=0,
                max_decoding_length=min(self.max_target_length, cap),
                disable_unk=True,
                suppress_sequences=self.suppressed,
            )
            pending.update(zip(group, results, strict=True))
        for index, future in pending.items():
            result = future.result()
            yield index, list(map(self._hypothesis, result.hypotheses, result.scores))

    def _hypothesis(self, tokens: list[str], score: float) -> Hypothesis:
        """CTranslate2's `score` is the sum of the log-probabilities, divided by `len(tokens) ** length_penalty`."""
        pieces = [token for token in tokens if token != EOS]
        return Hypothesis(pieces, score * len(tokens) ** (self.decoding.length_penalty - 1))
