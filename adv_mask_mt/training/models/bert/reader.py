"""BERT's states for a batch of the translator's source tokens.

BERT is given nothing but the tokens that the translator's encoder is given, so it cannot give away what a mask hides.
Hiding some of the clean sentence's states would not do: each state depends on every word.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property, lru_cache
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import torch
from fairseq.data import Dictionary
from fairseq.data.data_utils import post_process
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from adv_mask_mt.model.vocabulary import Vocabulary, marks_beginnings
from adv_mask_mt.training.models.bert.cache import DiskCache
from adv_mask_mt.training.models.bert.pretrained import Bert

_LARGEST = torch.finfo(torch.float16).max
_REMEMBERED = 2**16  # sentences; Moses is slow


class SourceText:
    """Turns source tokens back into text. `mask` and `unknown` are BERT's symbols. `data` holds the dictionary."""

    def __init__(self, dictionary: Dictionary, data: Path | None, language: str, mask: str, unknown: str) -> None:
        self._dropped = {dictionary.pad(), dictionary.eos()}
        self._special = {dictionary.bos(): mask, dictionary.unk(): unknown}
        join = _joiner(dictionary, data, language)
        self._join = lru_cache(_REMEMBERED)(lambda tokens: join([dictionary[token] for token in tokens]))

    def __call__(self, tokens: Sequence[int]) -> str:
        """Each mask symbol becomes a word of its own. Padding and `</s>` are left out, wherever they stand."""
        words: list[str] = []
        kept = (token for token in tokens if token not in self._dropped)
        for is_special, group in groupby(kept, self._special.__contains__):
            run = tuple(group)
            words += [self._special[token] for token in run] if is_special else [self._join(run)]
        return " ".join(filter(None, words))


def _joiner(dictionary: Dictionary, data: Path | None, language: str) -> Callable[[list[str]], str]:
    """Data from `fairseq-preprocess` has no tokeniser, so there only the subwords can be joined."""
    if data and (codec := Vocabulary(data).codec_for(language, language)):
        return codec.decode_target
    scheme = "sentencepiece" if marks_beginnings(dictionary.symbols) else "subword_nmt"
    return lambda pieces: post_process(" ".join(pieces), scheme)


class BertStates(NamedTuple):
    states: Tensor  # (BERT's length, sentences, BERT's width)
    padding: Tensor  # (sentences, BERT's length)
    rows: Tensor | None = None  # the places of these sentences in the batch, unless they are all of it

    def reordered(self, order: Tensor) -> "BertStates":
        """For beam search, in which BERT has read every sentence."""
        return BertStates(self.states.index_select(1, order), self.padding.index_select(0, order))


class BertReader:
    """`cache` is used once training has set `caching`, so translating reads and writes no file."""

    def __init__(self, bert: Bert, text: SourceText, cache: DiskCache | None, reads_masked: bool) -> None:
        self.bert, self.text, self.cache, self.reads_masked = bert, text, cache, reads_masked
        self.caching = False

    def read(self, views: Sequence[Tensor], masked: Sequence[bool], like: Tensor) -> BertStates | None:
        """The states for `views` as one batch, with the type and device of `like`. None if BERT reads no view.

        Each view is (batch, length). `masked` says which of them are, and so will not come again.
        """
        found: list[Tensor] = []
        places: list[int] = []
        for number, (view, is_masked) in enumerate(zip(views, masked, strict=True)):
            if self.reads_masked or not is_masked:
                rows = self.bert.tokenize([self.text(tokens) for tokens in view.tolist()])
                found += self._together(rows, like) if is_masked else self._each_alone(rows, like.device)
                places += range(number * len(view), (number + 1) * len(view))
        if not found:
            return None
        lengths = torch.tensor([len(states) for states in found])
        padding = torch.arange(max(map(len, found))) >= lengths[:, None]
        partial = torch.tensor(places, device=like.device) if len(places) < sum(map(len, views)) else None
        return BertStates(pad_sequence(found).to(like), padding.to(like.device), partial)

    def _together(self, rows: list[list[int]], like: Tensor) -> list[Tensor]:
        """One batch, in the precision of the training step."""
        with torch.autocast("cuda") if like.is_cuda and like.dtype == torch.float16 else nullcontext():
            return [_rounded(states) for states in self.bert.run(rows, like.device)]

    def _each_alone(self, rows: list[list[int]], device: torch.device) -> list[Tensor]:
        """States that are the same to the last bit, whether they come from the cache or not.

        For that, BERT runs in float32 on one sentence at a time: the shape of a batch would change the rounding.
        """
        cache = self.cache if self.caching else None
        prefix = self._weights + _arithmetic(device) if cache else b""
        keys = [hashlib.sha256(prefix + str(row).encode()).digest() for row in rows]
        known = cache.read(keys) if cache else {}
        with torch.autocast(device.type, enabled=False):
            new = {
                key: _rounded(self.bert.run([row], device)[0]).cpu().numpy().tobytes()
                for key, row in dict(zip(keys, rows, strict=True)).items()
                if key not in known
            }
        if cache and new:
            cache.write(new)
        known |= new
        states = torch.frombuffer(bytearray().join(known[key] for key in keys), dtype=torch.float16)
        sizes = [len(known[key]) // (states.itemsize * self.bert.width) for key in keys]
        return [*states.to(device).view(-1, self.bert.width).split(sizes)]

    @cached_property
    def _weights(self) -> bytes:
        return self.bert.digest() + version("transformers").encode()


def _rounded(states: Tensor) -> Tensor:
    return states.float().clamp(-_LARGEST, _LARGEST).half()


def _arithmetic(device: torch.device) -> bytes:
    """What else the rounding depends on. Runs that differ in it can share a cache, but not its entries."""
    if device.type == "cuda":
        return f"{torch.__version__} {torch.cuda.get_device_name(device)}".encode()
    return f"{torch.__version__} {torch.backends.cpu.get_cpu_capability()} {torch.get_num_threads()}".encode()
