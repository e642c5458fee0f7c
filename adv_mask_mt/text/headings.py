"""Finding the wanted columns among the names of a heading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.languages import Match, is_language_tag, match_language

Column = int | str  # a number, counted from 1, or a name

_ROLES = ({"source", "src", "original", "input"}, {"target", "tgt", "trg", "translation", "translations", "output"})
_FILLERS = {"lang", "language"} | {
    f"{word}{plural}" for word in ("text", "sentence", "segment", "phrase", "word", "meaning") for plural in ("", "s")
}
_ROW_NUMBERS = ("id", "no", "nr")  # also the codes of Indonesian, Norwegian and Ndebele
_MAX_NAME_CHARACTERS = 80
_LISTED_COLUMNS = 30


@dataclass(frozen=True)
class Wanted:
    """The languages to read, source first, and the columns that the user gave for them, if any."""

    langs: tuple[str, ...]
    columns: tuple[Column, ...] | None = None

    def is_heading(self, names: Sequence[str]) -> bool:
        """Whether a row names the wanted columns or, if those are given by number, the languages."""
        if self.columns and any(isinstance(column, str) for column in self.columns):
            return _distinct(self.candidates(names))
        return _distinct(Wanted(self.langs).candidates(names))

    def candidates(self, names: Sequence[str]) -> list[list[int]]:
        """For each language, the indices of the names that fit it best."""
        if self.columns:
            return [_given(column, names) for column in self.columns]
        by_language = [_best(names, lang) for lang in self.langs]
        if all(by_language) or len(self.langs) != len(_ROLES):
            return by_language
        by_role = [_in_role(names, role) for role in _ROLES]
        if sum(bool(name.strip()) for name in names) > len(_ROLES) and not all(by_role):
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
        more = ", ..." if len(listed) > _LISTED_COLUMNS else ""
        return InputError(
            f"{place}: {cause}. The columns are: {', '.join(listed[:_LISTED_COLUMNS]) or 'none'}{more}. "
            f"Pass --columns with the name{' or number' * by_number} of the one for {', then for '.join(self.langs)}."
        )

    def __str__(self) -> str:
        return " and ".join(map(repr, self.columns) if self.columns else self.langs)


def _distinct(candidates: Sequence[Sequence[int]]) -> bool:
    return all(candidates) and len({index for indices in candidates for index in indices}) >= len(candidates)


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
    indices = [i for i, name in enumerate(names) if _has_role(name, role)]
    return [i for i in indices if "lang" not in names[i].casefold()] or indices


def _has_role(name: str, role: set[str]) -> bool:
    words = [word for word in _words(name.rpartition(".")[2]) if word not in _FILLERS]
    return len(words) == 1 and words[0] in role


def _words(name: str) -> list[str]:
    return [word for word in re.split(r"[-\s_()\[\]:/*#]+|\.(?=\w)", name.casefold()) if word]
