"""A team's memory and glossary: reading them from tables, and packing them with an export."""

import codecs
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path

from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.system.storage import atomic_file
from adv_mask_mt.text.advice import without_flags
from adv_mask_mt.text.writing import delimited, guarded
from adv_mask_mt.translate.glossary import Glossary
from adv_mask_mt.translate.memory import Memory, Pair

logger = logging.getLogger(__name__)

MEMORY_FILE, GLOSSARY_FILE = "memory.csv", "glossary.csv"  # in an export

Tables = str | PathLike[str] | Sequence[str | PathLike[str]] | None


@dataclass(frozen=True)
class Team:
    languages: tuple[str, str]
    memory: Memory
    glossary: Glossary

    @classmethod
    def read(
        cls, languages: tuple[str, str], memory: Tables, glossary: Tables, model: ModelFolder | None = None
    ) -> "Team":
        """What is packed with `model` comes first, and a later table wins over an earlier one."""

        def pairs(packed: str, tables: Tables) -> Iterator[Pair]:
            paths = [model.path / packed] if model and model.export and (model.path / packed).exists() else []
            paths += map(Path, [tables] if isinstance(tables, (str, PathLike)) else tables or ())
            return chain.from_iterable(read_pairs(path, languages) for path in paths)

        return cls(languages, Memory(pairs(MEMORY_FILE, memory)), Glossary(pairs(GLOSSARY_FILE, glossary)))

    def pack(self, export: Path) -> None:
        """Write the pairs that count, and none of their tables' other columns or hidden rows."""
        for name, pairs in ((MEMORY_FILE, self.memory), (GLOSSARY_FILE, self.glossary)):
            if pairs:
                with atomic_file(export / name) as file:
                    file.write(codecs.BOM_UTF8 + delimited(chain([self.languages], as_cells(pairs, self.languages))))


def read_pairs(path: Path, languages: tuple[str, str]) -> Iterator[Pair]:
    """The rows of any table that `prepare` reads, but for those with an empty side."""
    from adv_mask_mt.text.headings import Wanted  # a translator with no tables is spared their readers
    from adv_mask_mt.text.parallel_text import find_text

    count = 0
    with without_flags(languages):
        for source, target in find_text([path], Wanted(languages)).rows:
            if (source := source.strip()) and (target := one_line(target)):
                count += 1
                yield source, target
    logger.info(f"{path}: {count:,} pairs.")


def one_line(text: str) -> str:
    """A space for each tab or line break, which would shift the cells or the lines of the output."""
    return " ".join(text.replace("\t", " ").splitlines()).strip()


def as_cells(pairs: Iterable[Pair], heading: Iterable[str]) -> Iterator[Pair]:
    """Pairs as they must stand below `heading`, for `read_pairs` to give them back."""
    names = {name.strip().lower() for name in heading}
    return ((guarded(one_line(source), names), guarded(target, names)) for source, target in pairs)
