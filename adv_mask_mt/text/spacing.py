"""Text that is written without spaces between its words, and the tokeniser that BLEU needs for it."""

from collections.abc import Iterable
from dataclasses import dataclass

import regex

from adv_mask_mt.text.languages import base_language

CHINESE = ("zh", "yue", "wuu", "lzh", "hak", "gan")
# Japanese, Thai, Khmer, Lao, Burmese, Tibetan, Dzongkha, Shan, Mon and Yi
_OTHERS = ("ja", "th", "km", "lo", "my", "bo", "dz", "shn", "mnw", "ii")

# Unicode's line-breaking class SA holds the scripts of South-East Asia.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Tibetan}\p{Yi}\p{Line_Break=SA}]"
_UNSPACED_SCRIPTS = regex.compile(f"{UNSPACED}+")


@dataclass
class Spacing:
    """Counts that tell whether a text, given a line at a time, has spaces between its words."""

    lines: int = 0
    words: int = 0
    characters: int = 0
    in_unspaced_scripts: int = 0

    def add(self, line: str) -> None:
        words = line.split()
        self.lines += bool(words)
        self.words += len(words)
        self.characters += sum(map(len, words))
        self.in_unspaced_scripts += 0 if line.isascii() else sum(map(len, _UNSPACED_SCRIPTS.findall(line)))

    @property
    def unspaced(self) -> bool:
        """False for Chinese or Thai that has been segmented into words."""
        if self.in_unspaced_scripts > self.characters / 4:
            return self.characters > 6 * self.words or self.words < 2 * self.lines
        return self.characters > 25 * self.words  # far above any language's mean word


def is_unspaced(lines: Iterable[str]) -> bool:
    spacing = Spacing()
    for line in lines:
        spacing.add(line)
    return spacing.unspaced


def bleu_tokenizer(language: str, references: Iterable[str] = ()) -> str:
    """The name of a sacrebleu tokeniser that suits the language, or else the text. None needs a further package."""
    base = base_language(language)
    if base in CHINESE:
        return "zh"
    return "char" if base in _OTHERS or is_unspaced(references) else "13a"
