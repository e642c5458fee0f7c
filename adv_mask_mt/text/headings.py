"""Finding the wanted columns among the names of a heading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from textwrap import shorten

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.languages import Match, is_language_tag, match_language
from adv_mask_mt.text.tables import count_filled

Column = int | str  # a number, counted from 1, or a name

_ROLES = ({"source", "src", "original", "input"}, {"target", "tgt", "trg", "translation", "translations", "output"})
_NOUNS = ("text", "sentence", "segment", "phrase", "word", "meaning")
_FILLERS = {"lang", "language", *_NOUNS, *(f"{noun}s" for noun in _NOUNS)}
_ROW_NUMBERS = ("id", "no", "nr")  # also the codes of Indonesian, Norwegian and Ndebele
_MAX_NAME_CHARACTERS = 80


@dataclass(frozen=True)
class Wanted:
    """The languages to read, source first, and the columns that the user gave for them, if any."""

    langs: tuple[str, ...]
    columns: tuple[Column, ...] | None = None

    def is_heading(self, names: Sequence[str]) -> bool:
        """Whether a row names the wanted columns or, if those are given by number, the languages."""
        by_name = any(isinstance(column, str) for column in self.columns or ())
        candidates = (self if by_name else Wanted(self.langs)).candidates(names)
        return all(candidates) and len(set().union(*candidates)) >= len(candidates)

    def candidates(self, names: Sequence[str]) -> list[list[int]]:
        """For each language, the indices of the names that fit it best."""
        if self.columns:
            return [_given(column, names) for column in self.columns]
        by_language = [_best(names, lang) for lang in self.langs]
        if all(by_language) or len(self.langs) != len(_ROLES):
            return by_language
        by_role = [_in_role(names, role) for role in _ROLES]
        if count_filled(names) > len(_ROLES) and not all(by_role):
            return by_language  # among other columns, a lone "source" says where the sentence was found
        return [language or role for language, role in zip(by_language, by_role, strict=True)]

    def choose(self, names: Sequence[str], place: str) -> list[int | None]:
        """The index of each language's column, or None if it has none. Raises InputError if that is ambiguous."""
        candidates = self.candidates(names)
        for lang, indices in zip(self.langs, candidates, strict=True):
            if len(indices) > 1:
                raise self.refusal(place, f"more than one column may hold {lang}", names)
        chosen = [indices[0] if indices else None for indices in candidates]
        if len(chosen) == 2 and chosen[0] == chosen[1]:
            return [None, None]
        numbered = self.columns and all(isinstance(column, int) for column in self.columns)
        if numbered and len(chosen) == 2 and Wanted(self.langs).candidates(names) == candidates[::-1]:
            numbers = ",".join(map(str, reversed(self.columns or ())))
            raise InputError(f"{place}: the heading puts the target first. Pass --columns {numbers}, or leave it out.")
        return chosen

    def require(self, names: Sequence[str], place: str) -> list[int]:
        """`choose` for names that must hold every column."""
        indices = [index for index in self.choose(names, place) if index is not None]
        if len(indices) < len(self.langs):
            raise self.refusal(place, f"has no columns {self}", names)
        return indices

    def is_half_heading(self, names: Sequence[str]) -> bool:
        """Whether columns that were given by number start with the name of one of the languages."""
        candidates = self.candidates(names)
        return bool(self.columns) and all(candidates) and self.names_a_language([names[each[0]] for each in candidates])

    def names_a_language(self, names: Sequence[str]) -> bool:
        """Whether a row looks like a heading for only one of the languages, such as French, English for de and en."""
        filled = [name.strip() for name in names if name.strip()]
        if len({len(name) for name in filled}) > 1:  # codes are equally long; "No" or "Hi" beside a word is text
            filled = [name for name in filled if len(name) > 3]
        elif not all(is_language_tag(name) or len(name) > 3 for name in filled):
            return False
        return any(len(_best(filled, lang)) == 1 for lang in self.langs)

    def refusal(self, place: str, cause: str, names: Sequence[str], by_number: bool = True) -> InputError:
        """An error that lists the columns."""
        listed = [f"{i} {name.strip()[:40]!r}" for i, name in enumerate(names, 1) if name.strip()]
        return InputError(
            f"{place}: {cause}. The columns are: {shorten(', '.join(listed), 600, placeholder=' ...') or 'none'}. "
            f"Pass --columns with the name{' or number' * by_number} of the one for {', then for '.join(self.langs)}."
        )

    def __str__(self) -> str:
        return " and ".join(map(repr, self.columns) if self.columns else self.langs)


def _given(column: Column, names: Sequence[str]) -> list[int]:
    if isinstance(column, int):
        return [column - 1] if column <= len(names) else []
    wanted, *folded = (" ".join(name.casefold().split()) for name in (column, *names))
    return (
        [i for i, name in enumerate(folded) if name == wanted]
        or [i for i, name in enumerate(folded) if name.endswith(f".{wanted}")]
        or _best(names, column)
    )


def _best(names: Sequence[str], lang: str) -> list[int]:
    matches = [_match(name, lang) if len(name) <= _MAX_NAME_CHARACTERS else Match.NONE for name in names]
    ranks = [(match, name.strip().casefold() not in _ROW_NUMBERS) for match, name in zip(matches, names, strict=True)]
    best = max(ranks, default=None)
    return [i for i, rank in enumerate(ranks) if matches[i] and rank == best]


@lru_cache(maxsize=4096)
def _match(name: str, lang: str) -> Match:
    """How well a name such as German, text_de, translation.de or "Source (de-CH)" fits a language."""
    name = name.strip()
    core = " ".join(word for word in _words(name) if word not in _FILLERS.union(*_ROLES))
    match = max(match_language(name, lang), match_language(core, lang))
    part = re.split(r"[(\[/]", name)[0].rpartition(".")[2]  # without a remark, a second name or a parent's name
    return match or min(Match.RELATED, match_language(part.strip(), lang))


def _in_role(names: Sequence[str], role: set[str]) -> list[int]:
    """Beside "source", a column "source_lang" holds a code."""
    cores = ([word for word in _words(name.rpartition(".")[2]) if word not in _FILLERS] for name in names)
    indices = [i for i, words in enumerate(cores) if len(words) == 1 and words[0] in role]
    return [i for i in indices if "lang" not in names[i].casefold()] or indices


def _words(name: str) -> list[str]:
    return [word for word in re.split(r"[-\s_()\[\]:/*#]+|\.(?=\w)", name.casefold()) if word]
