"""From parallel text to a fairseq data-bin, in four streaming passes: clean, count words, split into pieces, write."""

import logging
import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import lru_cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.corpus.databin import DATA_FORMAT, MANIFEST_FILE, MAX_PIECES, MONO, DataBin, stored
from adv_mask_mt.corpus.report import describe_lines, describe_pairs
from adv_mask_mt.corpus.selection import Corpus, select_lines, select_pairs
from adv_mask_mt.corpus.shards import Cleaner, Shard, Split, progress
from adv_mask_mt.corpus.tokenizer import GivenTokenizer, NewTokenizer
from adv_mask_mt.model.dictionary import EOS, UNK_INDEX, Dictionary
from adv_mask_mt.system.storage import new_folder
from adv_mask_mt.system.workers import Workers
from adv_mask_mt.text.codec import Codec

logger = logging.getLogger(__name__)

_load_codec = lru_cache(maxsize=1)(Codec.load)  # keeps its cache of words from shard to shard


def prepare(read: Callable[[Path], Corpus], out: Path, tokenizer: NewTokenizer | GivenTokenizer) -> dict[str, Any]:
    """Write a corpus to the new folder `out`, whole or not at all, and return its manifest.

    `read` is given a folder for temporary files. The same input gives the same bytes, on any number of cores.
    """
    with new_folder(out) as folder, TemporaryDirectory(dir=folder) as scratch, closing(Workers()) as workers:
        manifest = _build(read(Path(scratch)), tokenizer, DataBin(folder), Path(scratch), workers)
        DATA_FORMAT.write(folder / MANIFEST_FILE, manifest)
    return manifest


def _build(
    corpus: Corpus, tokenizer: NewTokenizer | GivenTokenizer, data: DataBin, scratch: Path, workers: Workers
) -> dict[str, Any]:
    if isinstance(tokenizer, GivenTokenizer):
        style, no_break_lang = tokenizer.codec.style, tokenizer.codec.no_break_lang
    else:
        style, no_break_lang = corpus.name, corpus.langs[1]
    cleaner = Cleaner(corpus.langs, style, style == corpus.name, no_break_lang)
    train, *held_out = pairs = select_pairs(corpus, cleaner, scratch, workers)
    if isinstance(tokenizer, NewTokenizer) and not train.has_no_break_space:
        no_break_lang = None
    mono = [
        select_lines(text, Cleaner((lang,), style, False, no_break_lang), held_out, scratch, workers)
        for lang, text in corpus.mono.items()
    ]
    if isinstance(tokenizer, NewTokenizer):
        subwords = tokenizer.learn(train, mono, workers, private=not corpus.name)
        tokenizer = GivenTokenizer(Codec(*corpus.langs, style, subwords, no_break_lang))
    subwords = tokenizer.codec.subwords
    tokenizer.codec.save(data.folder)
    tokenizer.codec.save(scratch)  # for the workers, which cache it by its path

    counts = {split: _encode(split, scratch, workers) for split in pairs + mono}
    pieces = chain(subwords.inventory, *(counts[lines] for lines in mono))
    dictionary = tokenizer.dictionary or Dictionary.build({**dict.fromkeys(pieces, 0), **counts[train]})
    for lang in corpus.langs:
        dictionary.save(data.vocabulary.path(lang))
    for split in pairs + mono:
        _write(split, data, dictionary)
    for split in held_out:
        _write_references(split, data.folder / "text", tokenized=bool(style))

    inputs = filter(None, (corpus.train, corpus.valid, corpus.test, *corpus.mono.values()))
    optional = {
        "mono": {lines.langs[0]: describe_lines(lines) for lines in mono},
        "skipped": dict(sum((text.skipped for text in inputs), Counter[str]())),
    }
    return {
        "corpus": corpus.name,
        "source_lang": corpus.langs[0],
        "target_lang": corpus.langs[1],
        "subwords": subwords.name,
        "vocab_size": subwords.size,
        "dictionary_size": len(dictionary),
        "splits": {split.name: describe_pairs(split, train) for split in pairs},
        **{key: figures for key, figures in optional.items() if figures},
    }


def _encode(split: Split, codec_folder: Path, workers: Workers) -> Counter[str]:
    """Encode a split as subwords, and count them. Rows over MAX_PIECES are dropped, except from the test set."""
    counts, sizes, shards = Counter[str](), [], split.shards()
    jobs = ((shard, codec_folder, split.has_no_break_space) for shard in shards)
    for shard_sizes, shard_counts in progress(workers.starmap(_encode_shard, jobs), "encoding", len(shards)):
        counts.update(shard_counts)
        sizes.append(shard_sizes)
    split.sizes[split.kept] = np.concatenate(sizes)
    too_long = split.sizes.max(axis=1) > MAX_PIECES
    if not split.keeps_all:
        split.drop(too_long, "too_long")
    elif too_long.any():
        logger.warning(
            f"{too_long.sum()} test pair(s), the first on line {too_long.argmax() + 1}, exceed {MAX_PIECES} pieces. "
            "They are whole in text/, which is for scoring, and cut in the binary files, for fairseq-generate."
        )
    return counts


def _encode_shard(shard: Shard, codec_folder: Path, no_break: bool) -> tuple[NDArray[np.int32], dict[str, int]]:
    """Replace a shard's words by their pieces. Return its rows' sizes, and the counts in those that fit."""
    codec, words = _load_codec(codec_folder), shard.tokens()
    if no_break and not codec.no_break_lang:  # a held-out set has such spaces, and the training text has none
        words = words.split(str.split)
    pieces = words.split(codec.subwords.split_word)
    shard.path.write_bytes(pickle.dumps(pieces))
    sizes = pieces.sizes.reshape(shard.keys.shape).astype(np.int32)
    fits = shard.chosen & (sizes.max(axis=1) <= MAX_PIECES)
    return sizes[shard.chosen], pieces.take(fits.repeat(shard.keys.shape[1])).counts()


def _write(split: Split, data: DataBin, dictionary: Dictionary) -> None:
    def blocks(side: int) -> Iterator[NDArray[np.unsignedinteger]]:
        for shard in split.shards():
            sentences = np.flatnonzero(shard.chosen) * len(split.langs) + side
            symbols, numbers, sizes = shard.tokens().take(sentences, MAX_PIECES)
            block = stored([*symbols, EOS], dictionary)[np.insert(numbers, sizes.cumsum(), len(symbols))]
            split.unknown[side] += int((block == UNK_INDEX).sum())
            yield block

    direction = None if split.name == MONO else (split.langs[0], split.langs[1])
    for side, lang in enumerate(split.langs):
        data.write(split.name, direction, lang, blocks(side), split.sizes[split.kept, side].clip(max=MAX_PIECES) + 1)
    if split.name == MONO and split.unknown[0]:
        logger.warning(f"{split.origin}: the reused dictionary lacks {split.unknown[0]:,} of its pieces.")


def _write_references(split: Split, folder: Path, tokenized: bool) -> None:
    """Write a split's text as it was read and, if there is a pre-tokeniser, as words."""
    folder.mkdir(exist_ok=True)
    for name in [split.name, f"{split.name}.tok"] if tokenized else [split.name]:
        for side, lang in enumerate(split.langs):
            with (folder / f"{name}.{lang}").open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{row[side]}\n" for row in split.load("text" if name == split.name else "words"))
