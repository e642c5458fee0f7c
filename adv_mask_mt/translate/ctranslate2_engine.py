"""Beam search by CTranslate2, with no torch."""

import logging
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.dictionary import EOS
from adv_mask_mt.model.folder import SHORTLIST_FILE, Export
from adv_mask_mt.system.hardware import count_cores
from adv_mask_mt.translate.engine import Beams, Candidate, Pieces, batch_tokens, by_length_cap

logger = logging.getLogger(__name__)

BATCH_TOKENS = 256  # small enough that a window of lines gives every core several batches
IMPORTED_BATCH_TOKENS = 2048  # over the whole beam. Such weights fit in no cache, so each step reads them all
GPU_BATCH_TOKENS = 4096
GPU_PADDING = 16  # on a GPU, CTranslate2 pads a source to a multiple of up to this
PAD = "<blank>"  # CTranslate2's name for fairseq's `<pad>`
FORBIDDEN = -1e30  # a beam wider than the vocabulary is filled with hypotheses that score below this


def is_installed() -> bool:
    return find_spec("ctranslate2") is not None


def require_installed() -> None:
    if not is_installed():
        raise InputError("CTranslate2 is missing. Run `pip install ctranslate2`, or use fairseq's engine and format.")


def sees_gpu() -> bool:
    import ctranslate2  # with numpy it takes 0.1 s, which `--help` is spared

    return ctranslate2.get_cuda_device_count() > 0


def start(folder: Path, **options: Any) -> Any:
    """Load a model, on a thread of its own: CTranslate2 sets that thread's OpenMP limit, which torch reads too."""
    import ctranslate2

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(ctranslate2.Translator, str(folder), **options).result()


def _count_threads() -> int:
    """Every core, or as many as OMP_NUM_THREADS allows torch: that is how the jobs of `compare` share a machine."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(count_cores(), int(limit)) if limit.isdecimal() and int(limit) else count_cores()


class CTranslate2Engine:
    name = "CTranslate2"

    def __init__(
        self, folder: Path, model: Export, decoding: Decoding, cpu: bool, files: dict[str, bytes] | None = None
    ) -> None:
        """With `files`, the model is read from those, and `folder` only names it."""
        require_installed()
        self.decoding = decoding
        self.frame = model.frame
        self.forced = list(model.frame.start[1:]) if model.frame else []  # the first is in CTranslate2's own settings
        self.suppressed = [[symbol] for symbol in (*[PAD] * (not model.frame), *model.suppressed)]
        listed = folder / SHORTLIST_FILE
        self.shortlist = set(listed.read_bytes().decode(errors="replace").split()) if listed.is_file() else set()
        source_positions, self.max_target_length = model.max_positions[0], model.max_positions[1] - 1
        self.gpu = not cpu and source_positions >= GPU_PADDING and sees_gpu() and self._start_on_gpu(folder, files)
        self.max_source_length = source_positions - 1 - (source_positions % GPU_PADDING if self.gpu else 0)
        try:
            if not self.gpu:  # a batch for each core is faster than all cores on each batch
                self._start(folder, files, inter_threads=_count_threads(), intra_threads=1)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{folder} cannot be loaded by CTranslate2: {error}") from error

    def _start(self, folder: Path, files: dict[str, bytes] | None, **options: Any) -> None:
        """Load the model and decode one token, since CTranslate2 finds some faults only in its first batch."""
        self.translator = start(folder, files=files and dict(files), max_queued_batches=-1, **options)
        self.translator.translate_batch(
            [["<unk>"]], max_decoding_length=1, suppress_sequences=self.suppressed, use_vmap=True
        )

    def _start_on_gpu(self, folder: Path, files: dict[str, bytes] | None) -> bool:
        """Return False if the GPU is not usable. CTranslate2 may need another version of cuBLAS than torch brought."""
        try:
            self._start(folder, files, device="cuda")
        except (RuntimeError, ValueError) as error:
            logger.warning(f"warning: CTranslate2 cannot use the GPU ({error}), so it translates on the CPU")
            return False
        return True

    def search(self, sources: list[Pieces], nbest: int = 1) -> Beams:
        pending: dict[int, Any] = {}
        on_cpu = IMPORTED_BATCH_TOKENS // self.decoding.beam if self.frame else BATCH_TOKENS
        for (cap, shortlisted, _), group in self._groups(sources).items():
            results = self.translator.translate_batch(
                [self._framed(sources[index]) for index in group],
                target_prefix=[self.forced] * len(group) if self.forced else None,
                asynchronous=True,
                batch_type="tokens",
                max_batch_size=batch_tokens(GPU_BATCH_TOKENS if self.gpu else on_cpu, self.decoding.beam, nbest),
                beam_size=max(self.decoding.beam, nbest),
                num_hypotheses=max(self.decoding.beam, nbest),
                return_scores=True,
                return_end_token=True,
                length_penalty=self.decoding.length_penalty,
                max_input_length=0,
                min_decoding_length=len(self.forced) + 1,
                max_decoding_length=len(self.forced) + min(self.max_target_length, cap),
                disable_unk=True,
                suppress_sequences=self.suppressed,
                use_vmap=shortlisted,
            )
            pending.update(zip(group, results, strict=True))
        for index, future in pending.items():
            result = future.result()
            best, *others = map(self._candidate, result.hypotheses, result.scores)
            yield index, [best, *(each for each in others if each.score > FORBIDDEN)]

    def _framed(self, source: Pieces) -> Pieces:
        """To a model from fairseq, CTranslate2 adds the end of sentence itself."""
        return [*self.frame.before, *source, EOS, *self.frame.after] if self.frame else source

    def align(self, sources: list[Pieces], targets: list[Pieces]) -> list[Any]:
        """Decode each target again, as a forced prefix. Pairs share no batch, lest one depend on another."""
        pending = [
            self.translator.translate_batch(
                [self._framed(source)],
                [self.forced + target],
                asynchronous=True,
                beam_size=1,
                return_attention=True,
                max_input_length=0,
                max_decoding_length=len(self.forced + target),
            )[0]
            for source, target in zip(sources, targets, strict=True)
        ]
        start = len(self.frame.before) if self.frame else 0
        return [
            [row[start : start + len(source)] for row in each.result().attention[0][len(self.forced) :]]
            for source, each in zip(sources, pending, strict=True)
        ]

    def _groups(self, sources: list[Pieces]) -> dict[tuple[int, bool, int], list[int]]:
        """The indices of sources that may share a batch, by their length cap, their use of the shortlist and a length.

        A source with a subword that the shortlist lacks is searched without it, since it may have to be copied.
        Padding changes the last bits of attention's sums. Rounding to 8 bits can make that error a thousand times
        larger, so a quantised model batches only sources of one length.
        """
        quantised, groups = self.translator.compute_type.startswith("int8"), defaultdict(list)
        for cap, indices in by_length_cap(sources).items():
            for index in indices:
                groups[cap, self.shortlist.issuperset(sources[index]), len(sources[index]) * quantised].append(index)
        return groups

    def _candidate(self, tokens: list[str], score: float) -> Candidate:
        """CTranslate2's `score` is the sum of the log-probabilities, divided by `len(tokens) ** length_penalty`."""
        chosen = tokens[len(self.forced) :]
        total = score * len(tokens) ** self.decoding.length_penalty
        return Candidate([token for token in chosen if token != EOS], total / len(chosen))
