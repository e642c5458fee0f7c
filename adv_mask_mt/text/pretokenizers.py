"""From a line of text to space-separated words: plainly, or in one of the styles of Moses."""

import re
import unicodedata
from dataclasses import dataclass

NO_BREAK_SPACES = "\u00a0\u2007\u202f"

_WORD = re.compile(rf"\S+(?:[{NO_BREAK_SPACES}]+\S+)*")


@dataclass(frozen=True)
class MosesStyle:
    """How the literature runs the Moses scripts on one corpus."""

    lowercase: bool
    normalize_punctuation: bool
    split_hyphens: bool
    split_final_stop: bool  # even from an abbreviation, as later versions of Moses do


STYLES = {
    "multi30k": MosesStyle(lowercase=True, normalize_punctuation=True, split_hyphens=False, split_final_stop=False),
    "iwslt14": MosesStyle(lowercase=True, normalize_punctuation=False, split_hyphens=False, split_final_stop=True),
    "wmt14": MosesStyle(lowercase=False, normalize_punctuation=True, split_hyphens=True, split_final_stop=True),
}


def normalize(line: str, keep_no_break: bool = False) -> str:
    """The plain pre-tokeniser. It only composes Unicode (NFC) and turns white space into single spaces."""
    line = unicodedata.normalize("NFC", line)
    return " ".join(split_words(line) if keep_no_break else line.split())


def has_no_break_space(text: str) -> bool:
    return any(map(text.__contains__, NO_BREAK_SPACES))


def split_words(text: str) -> list[str]:
    """Split at white space, except at no-break spaces between two visible characters."""
    return _WORD.findall(text) if has_no_break_space(text) else text.split()
