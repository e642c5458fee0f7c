"""BERT's states for a batch of the translator's source tokens.

BERT is given nothing but the tokens that the translator's encoder is given, so it cannot give away what a mask hides.
Hiding some of the clean sentence's states would not do: each state depends on every word.
"""

import hashlib
import logging
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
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
from adv_mask_mt.training.models.bert.pretrained import Bert

logger = logging.getLogger(__name__)


CACHE_FILE = "bert-states.sqlite"
RESERVE = 2 * 10**9  # bytes of the disk that are left for checkpoints
_PAGE, _MOST_PAGES = 4096, 2**30
_LARGEST = torch.finfo(torch.float16).max
_REMEMBERED = 2**16  # sentences; Moses is slow


class DiskCache:
    """A store of bytes with a limit on its size, which several processes can share.

    Any fault only loses entries: SQLite undoes a write that was cut short, and each value has a checksum.
    A full cache keeps what it has. Training reads its data in cycles, so whatever was evicted would be missed.
    """

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.path = folder / CACHE_FILE
        self.pages = min(max(1, max_bytes // _PAGE), _MOST_PAGES)
        self._warned = False

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that are stored and undamaged."""
        found = {}
        with suppress(sqlite3.Error), self._transaction("DEFERRED") as database:  # the next write reports it
            for key in keys:
                for value, checksum in database.execute("SELECT value, checksum FROM entries WHERE key = ?", [key]):
                    if isinstance(value, bytes) and checksum == _checksum(key, value):
                        found[key] = value
        return found

    def write(self, values: Mapping[bytes, bytes]) -> None:
        """Store all of `values`, or none."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if shutil.disk_usage(self.path.parent).free < RESERVE + sum(map(len, values.values())):
                raise OSError("the disk is nearly full")
            with self._transaction("IMMEDIATE") as database:
                database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, checksum INT, value BLOB)")
                rows = [(key, _checksum(key, value), value) for key, value in values.items()]
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
        except (OSError, sqlite3.Error) as error:
            if not self._warned:
                logger.warning(
                    f"{self.path} takes no more of BERT's states ({error}), so the rest are computed at each use. "
                    "That changes no result. Raise --bert-cache-gb if it is full, or delete it if it is damaged."
                )
            self._warned = True

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        """Each has its own connection, so that the file may be deleted at any time."""
        with closing(sqlite3.connect(self.path, isolation_level=None)) as database, database:
            database.executescript(
                f"PRAGMA page_size = {_PAGE}; PRAGMA max_page_count = {self.pages}; PRAGMA synchronous = OFF"
            )
            database.execute(f"BEGIN {kind}")
            yield database


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))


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
