"""A glossary: finding its terms in a sentence."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import regex

from adv_mask_mt.text.casing import capitalised
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.memory import Pair
from adv_mask_mt.translate.segments import Span

Words = tuple[str, ...]

_LETTER = rf"[\w--{UNSPACED}--ʼ]"
# A word, with any hyphens; or one other character, since a script without spaces may start a term anywhere.
_WORD = regex.compile(rf"(?V1){_LETTER}+(?:[-‐‑\u00ad]{_LETTER}+)*|[^\s\p{{Cf}}\p{{ExtPict}}]\p{{M}}*")
_PICTOGRAPH = regex.compile(r"\p{ExtPict}")  # such as ® and ™, which the translator sets aside and puts back
_BEFORE_A_SENTENCE = regex.compile(r"(?r)(?:^\P{L}*|[\p{Sentence_Terminal}:]\P{L}*|\s[\p{Quotation_Mark}¿¡])\Z")
SAME_MARKS = str.maketrans("’ʼ‐‑", "''--", "\u00ad")


class Glossary:
    """Of several pairs with the same source, the last counts."""

    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self._terms: dict[Words, dict[Words, Pair]] = {}  # by the words in any case, and then as they are written
        self._lengths: dict[str, set[int]] = {}  # of the terms that start with a word
        for pair in pairs:
            if words := tuple(map(_plain, _WORD.findall(pair[0]))):
                self._terms.setdefault(folded := _folded(words), {})[words] = pair
                self._lengths.setdefault(folded[0], set()).add(len(words))

    def find(self, sentence: str) -> list[Span]:
        """The terms in a sentence, in order, each with its translation. Of two that overlap, the longer wins."""
        chosen, taken = [], set[int]()
        for span in sorted(self._occurrences(sentence), key=lambda span: span.start - span.end):
            if taken.isdisjoint(characters := range(span.start, span.end)):
                chosen.append(span)
                taken.update(characters)
        return sorted(chosen)

    def _occurrences(self, sentence: str) -> Iterator[Span]:
        found = list(_WORD.finditer(sentence))
        words = tuple(_plain(each[0]) for each in found)
        folded, headline = _folded(words), _is_headline(words)
        for first, word in enumerate(folded):
            for stop in (first + length for length in self._lengths.get(word, ()) if first + length <= len(words)):
                if spellings := self._terms.get(folded[first:stop]):
                    start, written = found[first].start(), words[first:stop]
                    opens = bool(_BEFORE_A_SENTENCE.match(sentence, 0, start))
                    if pair := spellings.get(written) or _uncapitalised(spellings, written, opens, headline):
                        yield Span(start, found[stop - 1].end(), _translation(pair))

    def __iter__(self) -> Iterator[Pair]:
        return (pair for spellings in self._terms.values() for pair in spellings.values())

    def __bool__(self) -> bool:
        return bool(self._terms)


def _translation(pair: Pair) -> str:
    """Without the source's pictographs, which would otherwise come out twice."""
    source, target = pair
    return _PICTOGRAPH.sub(lambda sign: "" if sign[0] in source else sign[0], target).strip()


def _uncapitalised(spellings: dict[Words, Pair], written: Words, opens: bool, headline: bool) -> Pair | None:
    """The term that only its place has given capitals. Elsewhere they make another word, as in "May" and "US"."""
    for words, pair in spellings.items():
        if opens and (capitalised(words[0]), *words[1:]) == written:
            return pair
        if headline and all(b in (a, capitalised(a), a.upper()) for a, b in zip(words, written, strict=True)):
            return pair
    return None


def _is_headline(words: Sequence[str]) -> bool:
    """Whether the text is in capitals, or else has no full stop and gives a capital to all but its short words."""
    if "".join(words).isupper():
        return True
    capitals = sum(word[0].isupper() for word in words)
    return capitals > 2 and words[-1] != "." and not any(len(word) > 3 and word.islower() for word in words)


def _plain(word: str) -> str:
    return word if word.isascii() else unicodedata.normalize("NFC", word.translate(SAME_MARKS))


def _folded(words: Words) -> Words:
    return tuple(word.casefold() for word in words)
