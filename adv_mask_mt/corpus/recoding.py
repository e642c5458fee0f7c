"""Prepared data, encoded anew with the subwords of a model that is to be trained on it."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from adv_mask_mt.corpus.databin import DATA_FORMAT, MANIFEST_FILE, MONO, DataBin, Languages, Text, joined, stored
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.dictionary import EOS, UNK, Dictionary
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.system.storage import write_text
from adv_mask_mt.text.codec import pretokenize
from adv_mask_mt.text.pretokenizers import STYLES
from adv_mask_mt.text.reader import read_lines

logger = logging.getLogger(__name__)

Sentence = NDArray[np.unsignedinteger]  # as `stored` gives it, with its end


def spelt(text: Text, vocabulary: Vocabulary, language: str, rows: Iterable[int] | None = None) -> Iterator[str]:
    """The ordinary text of stored sentences. With no tokeniser, only their subwords can be joined."""
    dictionary, codec = vocabulary.dictionary(language), vocabulary.codec_for(language, language)
    for row in range(len(text)) if rows is None else rows:
        pieces = [piece for piece in dictionary.pieces(text[row].tolist()[:-1]) if piece != UNK]
        yield codec.decode_target(pieces) if codec else joined(" ".join(pieces))


def recoded(
    text: Text, old: Vocabulary, new: Vocabulary, language: str, rows: Sequence[int] | None = None
) -> list[Sentence]:
    """The sentences of `text`, all or those in `rows`, with the indices of `new`."""
    dictionary, codec = new.dictionary(language), new.codec_for(language, language)
    sentences: Iterable[list[str]]
    if old.dictionary(language).symbols == dictionary.symbols and not new.pretrained:
        rows = range(len(text)) if rows is None else rows
        sentences = (dictionary.pieces(text[row].tolist()) for row in rows)
    elif codec:
        sentences = ([*codec.encode_source(line), EOS] for line in spelt(text, old, language, rows))
    else:
        raise InputError(
            f"{old.folder} has another dictionary than the model, which has no tokeniser to encode it anew"
        )
    return [stored(pieces, dictionary) for pieces in sentences]


def write(data: DataBin, split: str, direction: Languages | None, language: str, sentences: list[Sentence]) -> None:
    data.write(split, direction, language, sentences, np.array([len(each) for each in sentences]))


def begin(out: DataBin, vocabulary: Vocabulary, languages: Languages) -> None:
    """Make `out` a folder of data in `languages`, with a model's subwords, whichever languages those were made for."""
    out.folder.mkdir()
    vocabulary.save(out.folder)
    for language in {*languages} - {*vocabulary.languages}:
        vocabulary.dictionary(vocabulary.languages[0]).save(out.vocabulary.path(language))
    for language in {*vocabulary.languages} - {*languages}:
        out.vocabulary.path(language).unlink()
    if codec := vocabulary.codec_for(*languages):
        codec.save(out.folder)
    DATA_FORMAT.write(out.folder / MANIFEST_FILE, dict(zip(("source_lang", "target_lang"), languages, strict=True)))


def recode(data: DataBin, vocabulary: Vocabulary, languages: Languages, out: DataBin, monolingual: bool) -> None:
    """Write the training and the validation pairs to the new folder `out`, and the monolingual text if that is wanted.

    A piece's count in a language's dictionary is one more than its number in that side of the training pairs.
    """
    _warn_of_losses(data, vocabulary)
    begin(out, vocabulary, languages)
    for split in filter(data.holds, ("train", "valid")):
        for language, text in zip(languages, data.pairs(split, languages), strict=True):
            write(
                out, split, languages, language, sentences := recoded(text, data.vocabulary, out.vocabulary, language)
            )
            if split == "train":
                _counted(out.vocabulary.dictionary(language), sentences).save(out.vocabulary.path(language))
    for language in languages if monolingual else ():
        if text := data.monolingual(language):
            write(out, MONO, None, language, recoded(text, data.vocabulary, out.vocabulary, language))
    write_references([data] if data.holds("valid") else [], languages, out)


def write_references(parts: Sequence[DataBin], languages: Languages, out: DataBin) -> None:
    """Write the validation text of all `parts`, end to end, as `prepare` would with the tokeniser of `out`."""
    if not (parts and (codec := out.vocabulary.codec)):
        return
    (out.folder / "text").mkdir()
    for side, language in enumerate(languages):
        lines: list[str] = []
        for data in parts:
            path, text = data.folder / "text" / f"valid.{language}", data.pairs("valid", languages)[side]
            lines += read_lines(path) if path.exists() else spelt(text, data.vocabulary, language)
        write_text(out.folder / "text" / f"valid.{language}", "".join(f"{line}\n" for line in lines))
        if codec.style:
            words = (pretokenize(line, codec.style, language) for line in lines)
            write_text(out.folder / "text" / f"valid.tok.{language}", "".join(f"{line}\n" for line in words))


def _counted(dictionary: Dictionary, sentences: list[Sentence]) -> Dictionary:
    counts = np.bincount(np.concatenate(sentences), minlength=len(dictionary))[-len(dictionary.entries) :] + 1
    return Dictionary(zip((piece for piece, _ in dictionary.entries), counts.tolist(), strict=True))


def _warn_of_losses(data: DataBin, vocabulary: Vocabulary) -> None:
    """The binary files hold the training text only as it was after pre-tokenising."""
    ours, theirs = (
        bool(c and c.style and STYLES[c.style].lowercase) for c in (data.vocabulary.codec, vocabulary.codec)
    )
    if vocabulary.codec and (ours > theirs or not data.vocabulary.codec):
        how = "in lower case" if ours else "as it was tokenised"
        logger.warning(
            f"warning: {data} holds its training text only {how}, and the model will learn to write it so. "
            "To avoid that, give the original text to `adv-mask-mt prepare --train`."
        )
