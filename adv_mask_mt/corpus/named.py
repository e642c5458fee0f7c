"""The public corpora that `prepare` knows by name, with their standard preparations."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from adv_mask_mt.corpus.definition import Corpus
from adv_mask_mt.corpus.sources import Download
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.parallel_text import Row, Text, read_aligned, zip_lines
from adv_mask_mt.text.reader import read_lines

Files = Mapping[str, Path]
Langs = tuple[str, str]


@dataclass(frozen=True)
class NamedCorpus:
    langs: Langs  # in the usual direction
    merges: int
    downloads: Sequence[Download]
    read: Callable[[Files, Langs], Corpus]


_MULTI30K_URL = "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1"
_MULTI30K_SHA256 = {
    "raw/test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "raw/test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "raw/train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "raw/train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "raw/val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "raw/val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    "tok/test_2016_flickr.lc.norm.tok.de": "c6a33d39d48f9f510de147651316cd9d918e09ad0219df734a2f16b6baccacc4",
    "tok/test_2016_flickr.lc.norm.tok.en": "5b7f32627cf99eced828311b955dae9800bb52bc8b91cf8b6526829e605b29d2",
    "tok/train.lc.norm.tok.de": "cb5a23529b65ec2061f1dc446192a9c37382b63cc75f81a0be59d34894b3a505",
    "tok/train.lc.norm.tok.en": "08925f8e0572bcd5a006702fc5fe20e2d77c6917d4eebd576fc20de6693c2119",
    "tok/val.lc.norm.tok.de": "97232bd273eceb7207f689527386a97e4be2616b18ada47576bdaf96c8ae1f00",
    "tok/val.lc.norm.tok.en": "46573ce391ae227f1c72f873392436a20ef18e0a6d518098cfbd70b77c8572ec",
}


def _read_multi30k(files: Files, langs: Langs) -> Corpus:
    def text(split: str) -> Text:
        names = [f"{split}.{lang}.gz" for lang in langs] + [f"{split}.lc.norm.tok.{lang}" for lang in langs]
        return Text(f"Multi30k's {split}", read_aligned([files[name] for name in names]))

    return Corpus(*langs, text("train"), text("val"), text("test_2016_flickr"), name="multi30k")


_IWSLT14_TRAIN = "de-en/train.tags.de-en.{}"
_IWSLT14_TEST = [
    f"de-en/IWSLT14.{part}.de-en.{{}}.xml"
    for part in ("TED.dev2010", "TEDX.dev2012", "TED.tst2010", "TED.tst2011", "TED.tst2012")
]
_TALK_METADATA = re.compile(r"\s*<(?:url|talkid|keywords|speaker|reviewer|translator)[ >]")
_TALK_HEADING = re.compile(r"</?(?:title|description)>")


def _read_iwslt14(files: Files, langs: Langs) -> Corpus:
    train = _talks([files[_IWSLT14_TRAIN.format(lang)] for lang in langs])
    test = chain.from_iterable(_segments([files[part.format(lang)] for lang in langs]) for part in _IWSLT14_TEST)
    return Corpus(
        *langs,
        train=Text("IWSLT14's training text", train),
        test=Text("IWSLT14's test sets", test),
        name="iwslt14",
        max_words=175,
        max_ratio=1.5,
        valid_every=23,
    )


def _talks(paths: Sequence[Path]) -> Iterator[Row]:
    for number, row in enumerate(read_aligned(paths), 1):
        is_metadata = [bool(_TALK_METADATA.match(line)) for line in row]
        if not any(is_metadata):
            yield tuple(_TALK_HEADING.sub("", line).strip() for line in row)
        elif not all(is_metadata):
            raise InputError(f"{paths[0]} and {paths[1]}, line {number}: not aligned, only one has a talk's tag here")


_WMT14_TRAIN = ("training/europarl-v7.de-en.{}", "commoncrawl.de-en.{}", "training/news-commentary-v9.de-en.{}")
_WMT14_TRAIN_SHA256 = {  # of the archives that hold those, in the same order
    "wmt13/training-parallel-europarl-v7.tgz": "0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7",
    "wmt13/training-parallel-commoncrawl.tgz": "c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5",
    "wmt14/training-parallel-nc-v9.tgz": "cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485",
}
_WMT14_VALID = "dev/newstest2013.{}"
_WMT14_TEST = {"en": "test-full/newstest2014-deen-src.en.sgm", "de": "test-full/newstest2014-deen-ref.de.sgm"}


def _read_wmt14(files: Files, langs: Langs) -> Corpus:
    def aligned(pattern: str) -> Iterator[Row]:
        return read_aligned([files[pattern.format(lang)] for lang in langs])

    return Corpus(
        *langs,
        train=Text("WMT14's training text", chain.from_iterable(map(aligned, _WMT14_TRAIN))),
        valid=Text("newstest2013", aligned(_WMT14_VALID)),
        test=Text("newstest2014", _segments([files[_WMT14_TEST[lang]] for lang in langs])),
        name="wmt14",
        max_words=250,
        max_ratio=1.5,
    )


_SEGMENT = re.compile(r"\s*<seg\b[^>]*>(.*)</seg>\s*")


def _segments(paths: Sequence[Path]) -> Iterator[Row]:
    """The <seg> lines of test sets. No XML parser: the files have bare "&", and the literature decodes no entity."""

    def segments(path: Path) -> Iterator[str]:
        for number, line in enumerate(read_lines(path), 1):
            if match := _SEGMENT.fullmatch(line):
                yield match[1].strip()
            elif "<seg" in line:
                raise InputError(f"{path}, line {number}: expected one whole <seg> element on the line")

    return zip_lines([(f"{path} (counting <seg> lines)", segments(path)) for path in paths])


def _both(*patterns: str) -> tuple[str, ...]:
    return tuple(pattern.format(lang) for pattern in patterns for lang in ("de", "en"))


NAMED_CORPORA = {
    "multi30k": NamedCorpus(
        langs=("en", "de"),
        merges=10_000,
        downloads=[Download(f"{_MULTI30K_URL}/{name}", f"sha256:{sha}") for name, sha in _MULTI30K_SHA256.items()],
        read=_read_multi30k,
    ),
    "iwslt14": NamedCorpus(
        langs=("de", "en"),
        merges=10_000,
        downloads=[
            Download(
                "https://dl.fbaipublicfiles.com/fairseq/data/iwslt14/de-en.tgz",
                "sha256:2c0e4d19e99384ffc7a395d6639297f98fd86a424b02a2ac1f52cd1ff85cf275",
                _both(_IWSLT14_TRAIN, *_IWSLT14_TEST),
            )
        ],
        read=_read_iwslt14,
    ),
    "wmt14": NamedCorpus(
        langs=("en", "de"),
        merges=32_000,
        downloads=[
            *(
                Download(f"http://statmt.org/{archive}", f"sha256:{sha}", _both(member))
                for member, (archive, sha) in zip(_WMT14_TRAIN, _WMT14_TRAIN_SHA256.items(), strict=True)
            ),
            Download("http://data.statmt.org/wmt17/translation-task/dev.tgz", None, _both(_WMT14_VALID)),
            Download(
                "http://statmt.org/wmt14/test-full.tgz",
                "md5:a8cd784e006feb32ac6f3d9ec7eb389a",
                tuple(_WMT14_TEST.values()),
            ),
        ],
        read=_read_wmt14,
    ),
}
