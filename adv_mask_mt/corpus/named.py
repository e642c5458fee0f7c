"""The public corpora that `prepare` knows by name, with their standard preparations."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from adv_mask_mt.corpus.selection import Corpus
from adv_mask_mt.corpus.sources import Download, Sources
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.parallel_text import Row, Text, read_aligned, zip_lines
from adv_mask_mt.text.reader import read_lines

_TALK_METADATA = re.compile(r"\s*<(?:url|talkid|keywords|speaker|reviewer|translator)[ >]")
_TALK_HEADING = re.compile(r"</?(?:title|description)>")
_SEGMENT = re.compile(r"\s*<seg\b[^>]*>(.*)</seg>\s*")


@dataclass(frozen=True)
class NamedCorpus:
    """An entry of named.yaml, which explains the fields."""

    name: str
    langs: Sequence[str]
    merges: int
    rules: Mapping[str, Any]
    texts: Mapping[str, Any]
    downloads: Sequence[Download]

    def read(self, langs: tuple[str, str], sources: Sources, scratch: Path, **options: Any) -> Corpus:
        """Fetch its files, unpacking archives into `scratch`. `options` are further fields of the Corpus."""
        files = sources.fetch(self.name, self.downloads, scratch)
        texts: dict[str, Any] = {}
        for split, text in self.texts.items():
            parts = [[files[name] for name in _names(part, langs)] for part in text["parts"]]
            texts[split] = Text(f"{self.name}'s {split} set", chain.from_iterable(map(_LAYOUTS[text["layout"]], parts)))
        return Corpus(langs, name=self.name, **texts, **self.rules, **options)


def _entry(name: str, downloads: Sequence[Mapping[str, Any]], **fields: Any) -> NamedCorpus:
    files = [Download(each["url"], each["checksum"], _names(each.get("members", []))) for each in downloads]
    return NamedCorpus(name, downloads=files, **fields)


def _names(patterns: Sequence[str], langs: Sequence[str] = ("de", "en")) -> tuple[str, ...]:
    return tuple(each.format(lang=lang, role="src" if lang == "en" else "ref") for each in patterns for lang in langs)


def _talks(paths: Sequence[Path]) -> Iterator[Row]:
    for number, row in enumerate(read_aligned(paths), 1):
        is_metadata = [bool(_TALK_METADATA.match(line)) for line in row]
        if not any(is_metadata):
            yield tuple(_TALK_HEADING.sub("", line).strip() for line in row)
        elif not all(is_metadata):
            raise InputError(f"{paths[0]} and {paths[1]}, line {number}: not aligned, only one has a talk's tag here")


def _segments(paths: Sequence[Path]) -> Iterator[Row]:
    """The <seg> lines of test sets. No XML parser: the files have bare "&", and the literature decodes no entity."""

    def segments(path: Path) -> Iterator[str]:
        for number, line in enumerate(read_lines(path), 1):
            if match := _SEGMENT.fullmatch(line):
                yield match[1].strip()
            elif "<seg" in line:
                raise InputError(f"{path}, line {number}: expected one whole <seg> element on the line")

    return zip_lines([(f"{path} (counting <seg> lines)", segments(path)) for path in paths])


_LAYOUTS: dict[str, Callable[..., Iterator[Row]]] = {"lines": read_aligned, "talks": _talks, "segments": _segments}
_ENTRIES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
NAMED_CORPORA = {name: _entry(name, **fields) for name, fields in _ENTRIES.items()}
