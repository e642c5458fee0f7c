"""What a model has seen: which characters, which words, and in which case."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property, lru_cache

import regex

from adv_mask_mt.model.dictionary import ordinary
from adv_mask_mt.model.profile import Profile
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.amounts import Counting
from adv_mask_mt.text.languages import base_language, usual_script
from adv_mask_mt.text.numerals import UNIT
from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.engine import Pieces

FRAGMENTS, FRAGMENT_LENGTH = 3, 2.25  # a word is spelt in fragments if it has so many pieces, this short on average
SMALL_VOCABULARY = 1000  # with fewer pieces, common words are in fragments too
LONGEST_ACRONYM = 4

WORD = regex.compile(rf"[\p{{L}}--{UNSPACED}][[\p{{L}}\p{{M}}]--{UNSPACED}]*", regex.V1)
TWO_CAPITALS = regex.compile(r"\p{Lu}{2}")
APOSTROPHE = regex.compile(r"['’ʼ](?<=\p{L}.)(?=\p{L})")  # inside a word

_BASIC = frozenset(" .,;:!?'()-")  # a model may know these although they are too rare to have a piece
_INVISIBLE = regex.compile(r"[[\p{Cc}\p{Default_Ignorable_Code_Point}]--\s--\x1c-\x1f]", regex.V1)
_JOINERS = "\u200c\u200d\u180b\u180c\u180d\u180e"  # Persian, Indic scripts and Mongolian spell with these
_UNSPACED = regex.compile(UNSPACED)
_POINTING = regex.compile(r"[\p{Mn}\u0640]")  # vowel points, stress marks, and the stroke that stretches Arabic
_PLAINER = {
    **dict.fromkeys("„“”«»‟", '"'),
    **dict.fromkeys("‚‘’‹›ʼ´", "'"),
    **dict.fromkeys("‐‑‒–—―−", "-"),
    **dict(zip("。、،؟؛", ".,,?;", strict=True)),
}
_DOTTED_I = ("tr", "az")  # the languages in which the capital of i is İ
# What has small letters even among capitals: a unit, a number's ending, and the likes of iPhone.
_STAYS_SMALL = regex.compile(rf"{UNIT.pattern}|(?<=\d)\p{{Ll}}++|\b(?=\w*?[^\P{{Ll}}ß]\p{{Lu}})\w++")
_BYTE = re.compile(r"<0x[0-9A-F]{2}>")


def script_of(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def has_only_capitals(text: str) -> bool:
    return text.isupper() or bool(TWO_CAPITALS.search(text) and _capital_part(text).isupper())


def _capital_part(text: str) -> str:
    return _STAYS_SMALL.sub("", text).replace("ß", "SS")


def alphabet(pieces: Iterable[str]) -> set[str]:
    """The characters that subwords spell, other than as bytes."""
    return set("".join(piece for piece in pieces if not _BYTE.match(piece)).replace("@@", "")) - {"▁"}


class Knowledge:
    """A model's subwords and its profile. One with no tokeniser takes text that is already split."""

    def __init__(self, vocabulary: Vocabulary, languages: tuple[str, str], profile: Profile) -> None:
        self.languages, self.profile = languages, profile
        self.pretrained = bool(vocabulary.pretrained)  # it has seen more names than we can know of, and copies others
        self.codec = vocabulary.codec_for(*languages)
        symbols = vocabulary.dictionary(languages[0]).symbols if self.codec else []
        pieces = [symbols[index] for index in (ordinary(symbols) if symbols else ()) if not _BYTE.match(symbols[index])]
        self._ranks = {piece: rank for rank, piece in enumerate(pieces)}  # the most frequent come first
        self._alphabet, self._untrained = alphabet(pieces), set(profile.untrained)
        cached = lru_cache(1 << 16)
        self.knows, self.has_seen = cached(self._knows), cached(self._has_seen)
        self.can_read, self.is_name = cached(self._can_read), cached(self._is_name)

    def encode(self, text: str) -> Pieces:
        return self.codec.encode_source(text) if self.codec else text.split()

    def decode(self, pieces: Pieces, tokenized: bool = False) -> str:
        return self.codec.decode_target(pieces, tokenized) if self.codec and pieces else " ".join(pieces)

    def visible(self, text: str) -> str:
        """Compose the text, and drop soft hyphens and the like, unless the language spells with them."""

        def kept(found: regex.Match[str]) -> str:
            parts_words = found[0] == "\u200b" and _UNSPACED.match(text, found.end())
            return found[0] if (parts_words or found[0] in _JOINERS) and self.knows(found[0]) else ""

        text = unicodedata.normalize("NFC", _INVISIBLE.sub(kept, text))
        return text if all(map(self.knows, _POINTING.findall(text))) else WORD.sub(self._unpointed, text)

    def _unpointed(self, word: regex.Match[str]) -> str:
        """Without its unseen marks, if that leaves a word that the model knows."""
        bare = _POINTING.sub(lambda mark: mark[0] * self.knows(mark[0]), word[0])
        return bare if bare and self.has_seen(bare) else word[0]

    def with_usual_apostrophes(self, text: str) -> str:
        return APOSTROPHE.sub(lambda typed: self.profile.apostrophe or typed[0], text)

    def plainer(self, char: str) -> str | None:
        """What the model knows in place of an unseen form of a character: ' for ’, fi for the ligature."""
        plain = _PLAINER.get(char) or unicodedata.normalize("NFKC", char)
        is_form = unicodedata.category(char)[0] in "LP" and plain != char  # ² and ™ mean more than 2 and TM
        return plain if is_form and all(map(self._has_piece, plain)) else None

    def has_learnt(self, word: str) -> bool:
        """Whether the training text is known to translate this word."""
        return any(word in each for each in self.profile.words)

    def may_double(self, twice: str) -> bool:
        """Whether the model can have learnt to write this word twice in a row."""
        return not self.profile.complete or self.has_learnt(twice)

    def _can_read(self, word: str) -> bool:
        return all(map(self.knows, word)) or self.has_learnt(word)

    def _is_name(self, word: str) -> bool:
        """Whether this is a capitalised word that the model never learnt to translate, in the target's script."""
        if len(word) < 2 or word.islower() or not any(map(str.istitle, word[:2])) or self.pretrained:
            return False
        if self.has_learnt(word) or script_of(word[0]) != self.target_script:
            return False
        return self.profile.tells_names or self.is_odd(word)

    def is_quoted(self, word: str) -> bool:
        """Whether this is an unlearnt word in the target's script, which is not the source's: a brand, or a title."""
        if not self.profile.two_scripts or self.pretrained or len(word) < 2 or not WORD.fullmatch(word):
            return False
        scripts = {script_of(char) for char in word if char.isalpha()}
        return scripts == {self.target_script} and not self.has_learnt(word)

    def is_odd(self, word: str) -> bool:
        """Whether the subwords spell a capitalised word in fragments, in whichever case."""
        return all(map(self._is_fragmented, self._forms(word) if word.isupper() else (word, word.lower())))

    def is_acronym(self, word: str) -> bool:
        """Whether this is a few capitals of the target's script, which spell no word that the model has learnt."""
        if not (1 < len(word) <= LONGEST_ACRONYM and self.is_in_capitals(word)) or self.pretrained:
            return False
        learnt = self.has_learnt(word) or any(len(self.encode(form)) == 1 for form in self._forms(word))
        return not learnt and script_of(word[0]) == self.target_script

    def is_in_capitals(self, text: str) -> bool:
        """Unicode counts all of Cherokee as capitals, so the model must also know the small letters."""
        letters = list(filter(str.isalpha, _capital_part(text))) if has_only_capitals(text) else []
        return len(letters) > 1 and all(each.isupper() and self.knows(each.lower()[0]) for each in letters)

    def recased(self, word: str, first: bool) -> str:
        """A word in capitals, as the training text would have it: the form with the fewest and commonest pieces."""
        best = min(self._forms(word), key=self._cost)
        capitalised = word[0] + best[1:]
        return capitalised if first or self.is_name(capitalised) else best

    def capitals(self, translation: str, source: str) -> str:
        """In capitals, but for the words that are not so in the source."""
        dotted, small = base_language(self.languages[1]) in _DOTTED_I, _STAYS_SMALL.findall(source)
        kept = regex.compile(r"(?<!\p{L})(\L<small>)(?!\p{L})", small=small)
        parts = kept.split(translation) if small else [translation]
        parts[::2] = [(each.replace("i", "İ") if dotted else each).upper() for each in parts[::2]]
        return "".join(parts)

    def _forms(self, word: str) -> list[str]:
        """The ways to write a word that is in capitals."""
        dotted = base_language(self.languages[0]) in _DOTTED_I
        lower = (word.replace("I", "ı").replace("İ", "i") if dotted else word).lower()
        return [*(form for each in (lower, lower.replace("ss", "ß")) for form in (each, word[0] + each[1:])), word]

    def _knows(self, char: str) -> bool:
        if char in _BASIC or char.isspace() or char.isdecimal():
            return True
        if char.isascii() and char.isalpha():  # a rare one may be spelt as a byte
            return self._has_piece("e")
        return self._has_piece(char) or self._has_piece(char.lower())

    def _has_piece(self, char: str) -> bool:
        """Some tokenisers first change a character, as Moses turns " into &quot;."""
        if char in self._untrained:
            return False
        return char in self._alphabet or (bool(pieces := self.encode(char)) and self._ranks.keys() >= set(pieces))

    def _has_seen(self, word: str) -> bool:
        if self.has_learnt(word):
            return True
        if self.profile.complete or not self.can_read(word):
            return len(self.encode(word)) == 1
        return len(self._ranks) < SMALL_VOCABULARY or not self._is_fragmented(word)

    def _is_fragmented(self, word: str) -> bool:
        count = len(self.encode(word))
        return count >= FRAGMENTS and len(word) < FRAGMENT_LENGTH * count

    def _cost(self, word: str) -> tuple[int, int]:
        pieces = self.encode(word)
        return len(pieces), sum(self._ranks.get(piece, len(self._ranks)) for piece in pieces)

    @cached_property
    def countings(self) -> list[Counting]:
        """Of the source language and of the target language."""
        return list(map(Counting, self.languages, self.profile.numbers))

    @cached_property
    def target_script(self) -> str:
        return self.profile.script or usual_script(self.languages[1]).upper()
