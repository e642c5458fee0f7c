"""From the translator's source tokens back to text, which BERT then splits in its own way."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from fairseq.data import Dictionary
from fairseq.data.data_utils import post_process

from adv_mask_mt.model.vocabulary import Vocabulary, marks_beginnings

_REMEMBERED = 2**16  # sentences; Moses is slow


class SourceText:
    """`mask` and `unknown` are BERT's own symbols. `data` is the folder of the dictionary."""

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
