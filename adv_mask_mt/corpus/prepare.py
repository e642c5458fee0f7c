"""From parallel text to a fairseq data-bin, in four streaming passes: clean, count words, split into pieces, write."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import astuple, replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from adv_mask_mt.corpus import leaks, monolingual, private_words
from adv_mask_mt.corpus import shards as passes
from adv_mask_mt.corpus.checks.pairs import check_pairs
from adv_mask_mt.corpus.databin import DATA_FORMAT, MANIFEST_FILE, MAX_PIECES, MONO, DataBin
from adv_mask_mt.corpus.definition import Corpus
from adv_mask_mt.corpus.holdout import hold_out_every, hold_out_unseen
from adv_mask_mt.corpus.named import NAMED_CORPORA
from adv_mask_mt.corpus.report import MONO_REASONS, REASONS, describe, describe_monolingual
from adv_mask_mt.corpus.shards import Cleaner, Shard
from adv_mask_mt.corpus.sources import Sources
from adv_mask_mt.corpus.vocabulary import GivenVocabulary, NewVocabulary, add_counts, estimate_words
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.dictionary import UNK_INDEX, Dictionary
from adv_mask_mt.system.storage import new_folder
from adv_mask_mt.system.workers import Workers
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.parallel_text import Text
from adv_mask_mt.text.spacing import Spacing
from adv_mask_mt.text.subwords import Subwords

logger = logging.getLogger(__name__)

Vocabulary = NewVocabulary | GivenVocabulary
_progress = partial(tqdm, leave=False, unit=" shards", disable=None)


def prepare(corpus: Corpus, out: Path, vocabulary: Vocabulary) -> dict[str, Any]:
    """Write `corpus` to the new folder `out`, whole or not at all, and return its manifest.

    A corpus with no validation set needs its `valid_size`. The same input gives the same bytes, on any number of cores.
    """
    with new_folder(out) as folder:
        return _build(corpus, folder, vocabulary)


def prepare_named(
    name: str, langs: tuple[str, str], sources: Sources, out: Path, vocabulary: Vocabulary, **changes: Any
) -> dict[str, Any]:
    """`prepare` one of NAMED_CORPORA, fetching its files first. `changes` are fields of its Corpus."""
    named = NAMED_CORPORA[name]
    if set(langs) != set(named.langs):
        raise InputError(f"{name} is {' and '.join(named.langs)}, in either direction, not {' to '.join(langs)}")
    with new_folder(out) as folder, TemporaryDirectory(dir=folder) as unpacked:
        files = sources.fetch(name, named.downloads, Path(unpacked))
        return _build(replace(named.read(files, langs), **changes), folder, vocabulary)


def _build(corpus: Corpus, folder: Path, vocabulary: Vocabulary) -> dict[str, Any]:
    langs = corpus.source_lang, corpus.target_lang
    if isinstance(vocabulary, GivenVocabulary):
        style, no_break_lang = vocabulary.style, vocabulary.no_break_lang
    else:
        style, no_break_lang = corpus.name, corpus.target_lang
    with TemporaryDirectory(dir=folder) as scratch_name, closing(Workers()) as workers:
        scratch = Path(scratch_name)
        cleaner = Cleaner(langs, style, style == corpus.name, no_break_lang)
        splits = _clean_splits(corpus, cleaner, scratch, workers)
        if isinstance(vocabulary, NewVocabulary) and not any(shard.has_no_break_space for shard in splits["train"]):
            cleaner = replace(cleaner, no_break_lang=None)
        held_out = [*splits["valid"], *splits.get("test", [])]
        texts = {lang: text for lang, text in zip(langs, corpus.mono, strict=True) if text}
        mono = {lang: _clean_mono(text, lang, cleaner, held_out, scratch, workers) for lang, text in texts.items()}

        if isinstance(vocabulary, GivenVocabulary):
            subwords, dictionary = vocabulary.subwords, vocabulary.dictionary
        else:
            subwords, dictionary = _learn(vocabulary, corpus, splits["train"], mono, workers), None
        codec = Codec(*langs, style, subwords, cleaner.no_break_lang)
        codec.save(folder)
        codec.save(scratch)  # for the workers, which cache it by its path

        piece_counts = {name: _encode(name, shards, scratch, workers) for name, shards in splits.items()}
        for name, text in (("train", corpus.train), ("valid", corpus.valid or corpus.train)):
            _require_pairs(splits[name], text.origin)
        pieces = set(subwords.inventory)
        for lang, shards in mono.items():
            pieces.update(_encode(f"mono.{lang}", shards, scratch, workers))
            _require_lines(shards, texts[lang].origin)
        dictionary = dictionary or Dictionary.build({**dict.fromkeys(pieces, 0), **piece_counts["train"]})
        data = DataBin(folder)
        for lang in langs:
            dictionary.save(data.vocabulary.path(lang))

        unknown = {}
        for name, shards in splits.items():
            writers = (partial(data.write, name, langs, lang) for lang in langs)
            unknown[name] = [_write_side(write, shards, side, dictionary) for side, write in enumerate(writers)]
            if name != "train":
                _write_references(folder / "text" / name, shards, codec)
        for lang, shards in mono.items():
            if lacking := _write_side(partial(data.write, MONO, None, lang), shards, 0, dictionary):
                logger.warning(f"{texts[lang].origin}: the reused dictionary lacks {lacking:,} of its pieces.")

    manifest = {
        "corpus": corpus.name,
        "source_lang": corpus.source_lang,
        "target_lang": corpus.target_lang,
        "subwords": subwords.name,
        "vocab_size": subwords.size,
        "dictionary_size": len(dictionary),
        "splits": describe(splits, unknown),
    }
    if mono:
        manifest["mono"] = {lang: describe_monolingual(shards) for lang, shards in mono.items()}
    inputs = filter(None, (corpus.train, corpus.valid, corpus.test, *corpus.mono))
    if skipped := sum((text.skipped for text in inputs), Counter[str]()):
        manifest["skipped"] = dict(skipped)
    DATA_FORMAT.write(folder / MANIFEST_FILE, manifest)
    return manifest


def _clean_splits(corpus: Corpus, cleaner: Cleaner, scratch: Path, workers: Workers) -> dict[str, list[Shard]]:
    def clean(name: str, text: Text, cleaner: Cleaner) -> list[Shard]:
        jobs = ((*batch, cleaner, scratch / f"{name}-{i}") for i, batch in enumerate(passes.placed_batches(text.rows)))
        shards = _collect(name, " pairs", workers.starmap(passes.clean, jobs))
        _require_pairs(shards, text.origin)
        return shards

    cleaners = {"valid": cleaner, "test": replace(cleaner, keep_all=True)}
    # The small splits come first, so that a fault in them shows at once.
    given = {"test": corpus.test, "valid": corpus.valid}
    held = {name: clean(name, text, cleaners[name]) for name, text in given.items() if text}
    train = clean("train", corpus.train, replace(cleaner, max_words=corpus.max_words, max_ratio=corpus.max_ratio))
    origin = corpus.train.origin
    if corpus.check_pairs:
        check_pairs(train, held, cleaner.langs, workers)
        _require_pairs(train, origin)
    if corpus.valid_every:
        pairs = hold_out_every(train, corpus.valid_every)
        held["valid"] = clean("valid", Text(f"the validation share of {origin}", pairs), cleaner)
    if corpus.drop_leaked:
        leaks.drop_leaked(train, [shard for shards in held.values() for shard in shards])
        _require_pairs(train, origin, advice=" Use other text for validation and testing, or pass --no-drop-leaked.")
    for name, size in (("valid", corpus.valid_size), ("test", corpus.test_size)):
        if size:
            pairs = hold_out_unseen(train, size, origin, f"--{name}-size")
            held[name] = clean(name, Text(origin, pairs), cleaners[name])
    if "valid" not in held:
        raise ValueError("a corpus without a validation set needs valid_size")
    return {"train": train} | {name: held[name] for name in cleaners if name in held}


def _clean_mono(
    text: Text, lang: str, cleaner: Cleaner, held_out: Sequence[Shard], scratch: Path, workers: Workers
) -> list[Shard]:
    side = cleaner.langs.index(lang)
    jobs = ((rows, cleaner, side, scratch / f"mono-{side}-{i}") for i, rows in enumerate(passes.batches(text.rows)))
    shards = _collect(f"mono.{lang}", " lines", workers.starmap(monolingual.clean, jobs))
    leaks.drop_leaked(shards, held_out)
    _require_lines(shards, text.origin)
    monolingual.drop_repeats(shards)
    return shards


def _collect(name: str, unit: str, cleaned: Iterable[Shard]) -> list[Shard]:
    shards = []
    with tqdm(desc=f"reading {name}", unit=unit, unit_scale=True, leave=False, disable=None) as progress:
        for shard in cleaned:
            shards.append(shard)
            progress.update(shard.read)
    return shards


def _learn(
    vocabulary: NewVocabulary, corpus: Corpus, train: list[Shard], mono: Mapping[str, list[Shard]], workers: Workers
) -> Subwords:
    """Learn from the pairs, and from each language's monolingual text with at most the weight of its side."""
    measured = workers.starmap(passes.measure, ((shard,) for shard in train))
    totals = np.sum([list(map(astuple, shard_sides)) for shard_sides in measured], axis=0).tolist()
    sides = {corpus.source_lang: Spacing(*totals[0]), corpus.target_lang: Spacing(*totals[1])}

    def count(shards: Sequence[Shard]) -> Iterable[Mapping[str, int]]:
        counts = workers.starmap(passes.count_words, ((shard,) for shard in shards))
        yield from _progress(counts, "learning subwords", len(shards))

    scaled = (monolingual.scale_down(add_counts(count(shards)), sides[lang]) for lang, shards in mono.items())
    words = sum(map(estimate_words, sides.values()))
    common = None if corpus.name else _common_words([*train, *chain.from_iterable(mono.values())], workers)
    return vocabulary.learn(chain(count(train), scaled), corpus.train.origin, words, common)


def _common_words(shards: Sequence[Shard], workers: Workers) -> set[str]:
    counts = workers.starmap(private_words.count_rows, private_words.new_sentences(shards))
    return {word for word, rows in add_counts(_progress(counts, "counting words", len(shards))).items() if rows > 1}


def _encode(name: str, shards: Sequence[Shard], codec_folder: Path, workers: Workers) -> Counter[str]:
    """Encode a split as subwords, and count them. Pairs over MAX_PIECES are dropped, except from the test set."""
    counts, keep_all = Counter[str](), name == "test"
    results = workers.starmap(passes.encode, ((shard, codec_folder, keep_all) for shard in shards))
    for shard, (sizes, shard_counts) in zip(shards, _progress(results, f"encoding {name}", len(shards)), strict=True):
        counts.update(shard_counts)
        shard.sizes = np.zeros(shard.hashes.shape, np.int32)
        shard.sizes[shard.kept] = sizes
        if not keep_all:
            shard.drop(shard.sizes.max(axis=1) > MAX_PIECES, "too_long")
    if keep_all:
        cut = np.flatnonzero(np.concatenate([shard.sizes for shard in shards]).max(axis=1) > MAX_PIECES) + 1
        if len(cut):
            logger.warning(
                "%d test pair(s), the first on line %d, exceed %d pieces. They are whole in text/, which is for "
                "scoring, and cut in the binary files, which are for fairseq-generate.",
                *(len(cut), cut[0], MAX_PIECES),
            )
    return counts


def _write_side(write: Callable[..., None], shards: Sequence[Shard], side: int, dictionary: Dictionary) -> int:
    """Write one language of a split, and return how many of its pieces are unknown."""
    unknown = 0

    def blocks() -> Iterator[NDArray[np.unsignedinteger]]:
        nonlocal unknown
        for shard in shards:
            block = shard.indices(side, dictionary)
            unknown += int((block == UNK_INDEX).sum())
            yield block

    sizes = np.concatenate([shard.sizes[shard.kept, side] for shard in shards])
    write(blocks(), sizes.clip(max=MAX_PIECES) + 1)
    return unknown


def _write_references(prefix: Path, shards: Sequence[Shard], codec: Codec) -> None:
    """Write a split's text as it was read and, if there is a pre-tokeniser, as words."""
    prefix.parent.mkdir(exist_ok=True)
    suffixes = [codec.source_lang, codec.target_lang]
    if codec.style:
        suffixes += [f"tok.{lang}" for lang in suffixes]
    for column, suffix in enumerate(suffixes):
        with Path(f"{prefix}.{suffix}").open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{pair[column]}\n" for shard in shards for pair in shard.pairs())


def _require_text(
    shards: Sequence[Shard], origin: str, unit: str, reasons: Mapping[str, str], advice: str = ""
) -> None:
    if not any(shard.kept.any() for shard in shards):
        dropped = sum((shard.dropped for shard in shards), Counter[str]())
        causes = "; ".join(f"{count:,} {reasons[reason]}" for reason, count in dropped.items() if count)
        raise InputError(f"{origin}: no usable {unit} ({causes or 'no text'}).{advice}")


_require_pairs = partial(_require_text, unit="sentence pair", reasons=REASONS)
_require_lines = partial(_require_text, unit="line", reasons=MONO_REASONS)
