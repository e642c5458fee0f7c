"""Joining the lines of pasted text that were only wrapped."""

import re
from collections.abc import Iterator
from itertools import groupby

import regex

from adv_mask_mt.text.sentences import split_sentences
from adv_mask_mt.text.spacing import UNSPACED

FULL = 0.7  # of the longest line. A wrapped line and the next word fill this much, even in a proportional font.
NARROWEST = 25  # characters. Shorter lines are a list, a poem or an address, unless the next goes on in lower case.

_OWN_LINE = regex.compile(r"\s*(?:[-–—*•·▪◦‣>#|]+|\(?(?:\d{1,3}(?:\.\d+)*|\p{Ll})[.)])\s|.*\S *\t")
_END = regex.compile(r"""[\p{Sentence_Terminal}:…។៕།][\s\p{Pe}\p{Pi}\p{Pf}"']*$""")
_UNSPACED = regex.compile(UNSPACED)


def unwrapped(text: str, language: str) -> str:
    """Join the lines of each sentence that a narrow column broke, as text from a PDF or a mail has them."""
    lines: list[str] = []
    for filled, group in groupby(re.split(r"\r\n?|\n", text), key=lambda line: bool(line.strip())):
        block = list(group)
        lines += _joined(block, language) if filled else block
    return "\n".join(lines)


def _joined(lines: list[str], language: str) -> Iterator[str]:
    """Lines that follow one another and never reach an end mark are a list, however long each is."""
    width, run = max(len(line.rstrip()) for line in lines), []
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        run.append(line)
        if following is None or not _goes_on(line.rstrip(), following, width, language):
            whole = run[0]
            for each in run[1:]:
                whole = _join(whole.rstrip(), each.lstrip())
            yield from [whole] if _END.search(whole) or len(split_sentences(whole, language)) > 1 else run
            run = []


def _goes_on(line: str, following: str, width: int, language: str) -> bool:
    if _OWN_LINE.match(following) or "\t" in line.strip():
        return False
    word = following.split()[0]
    if _END.search(line) and (line[-1] == ":" or split_sentences(f"{line} {word}", language)[-1].strip() == word):
        return False
    unspaced = _UNSPACED.match(word)
    filled = len(line) + (1 if unspaced else 1 + len(word))
    return filled >= FULL * width and (filled >= NARROWEST / (2 if unspaced else 1) or word[0].islower())


def _join(line: str, following: str) -> str:
    if line[-1] in "-\u00ad" and line[-2:-1].isalpha():  # a word was broken, or a compound at its own hyphen
        return (line[:-1] if following[0].islower() else line) + following
    return line + ("" if _UNSPACED.match(following) and not line[-1].isascii() else " ") + following
