"""Moses tokenisation as the standard preparations do it, on sacremoses."""

import re
import unicodedata

from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer

from adv_mask_mt.text.pretokenizers import MosesStyle, normalize

_FINAL_STOP = re.compile(r"(?<=[^\s.])\.$")
_ALNUM = MosesTokenizer.IsAlnum
_ESCAPE = r"&(?:amp|lt|gt|apos|quot|#91|#93|#124);"
# Every token that Moses can write: a word, perhaps with apostrophes; an escape; a split hyphen; a lone symbol.
_TOKEN = re.compile(rf"""(?:[{_ALNUM}.`\-]|(?<=\d),(?=\d)|&apos;)+|{_ESCAPE}|@-@|[^&<>'"\[\]|]""")
_SIGN_OF_TOKENIZING = re.compile(rf"{_ESCAPE}| [,.:;?!] ")
_JOINING_HYPHEN = re.compile(rf"[{_ALNUM}]-[{_ALNUM}]")
_TYPOGRAPHIC = re.compile("[„“”–—´‘‚’…«»`]")


class _Tokenizer(MosesTokenizer):
    """Keeps two large sets of characters that sacremoses rebuilds for every word that ends in a full stop."""

    _LOWER = frozenset(MosesTokenizer.IsLower)

    def __init__(self, lang: str) -> None:
        super().__init__(lang)
        self._alpha = frozenset(self.IsAlpha)

    def islower(self, text: str) -> bool:
        return self._LOWER.issuperset(text)

    def isanyalpha(self, text: str) -> bool:
        return not self._alpha.isdisjoint(text)


class Moses:
    def __init__(self, style: MosesStyle, lang: str) -> None:
        self._style = style
        self._normalizer = MosesPunctNormalizer(lang)
        self._tokenizer = _Tokenizer(lang)
        self._detokenizer = MosesDetokenizer(lang)
        self._abbreviations = {f"{prefix.lower()}." for prefix in self._tokenizer.NONBREAKING_PREFIXES}

    def tokenize(self, line: str) -> str:
        """The words of a line that is known to be ordinary text."""
        line = unicodedata.normalize("NFC", line)
        if self._style.normalize_punctuation:
            line = self._normalizer.normalize(line.replace("\r", " "))
            if not line.isprintable():
                line = "".join(char if char.isprintable() else " " for char in line)
        line = line.replace("’", "'")
        words = " ".join(self._tokenizer.tokenize(line, aggressive_dash_splits=self._style.split_hyphens))
        if self._style.split_final_stop:
            words = _FINAL_STOP.sub(" .", words)
        return words.lower() if self._style.lowercase else words

    def words(self, line: str) -> str:
        """Tokenise a line unless it is tokenised already: a second pass would double escapes and split "dr."."""
        words = normalize(line)
        return words if self._is_tokenized(words) else self.tokenize(line)

    def detokenize(self, words: str) -> str:
        return self._detokenizer.detokenize(words.split())

    def _is_tokenized(self, line: str) -> bool:
        """Whether some version of Moses, run in this style, could have written this line."""
        style, tokens = self._style, line.split()
        if not all(map(_TOKEN.fullmatch, tokens)):
            return False
        if style.normalize_punctuation and (_TYPOGRAPHIC.search(line) or not line.isprintable()):
            return False
        if style.split_hyphens and _JOINING_HYPHEN.search(line):
            return False
        if any(".." in token and token.strip(".") for token in tokens):
            return False
        if not style.lowercase:
            undotted = " ".join(token if token.strip(".") else "-" for token in tokens)
            return not _FINAL_STOP.search(line) and self._tokenizer.handles_nonbreaking_prefixes(undotted) == undotted
        if line != line.lower():
            return False
        # Moses judges full stops by capitals, which are gone. One that ends the line needs a reason to be attached.
        return (
            not _FINAL_STOP.search(line)
            or tokens[-1] in self._abbreviations
            or "." in tokens[-1][:-1]
            or bool(_SIGN_OF_TOKENIZING.search(line))
        )
