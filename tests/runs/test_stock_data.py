"""Data from `fairseq-preprocess`, in each kind of file that it writes."""

import shutil

import pytest
from fairseq.data import indexed_dataset

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from tests.support import toy


@pytest.mark.parametrize("kind", ["mmap", "lazy", "cached", "raw"])
def test_every_kind_gives_the_same_sentences(tmp_path, kind):
    symbols, sides = toy.dictionary("s", "t"), list(zip(*toy.pairs(5, seed=1), strict=True))
    expected = [[symbols.encode_line(line) for line in lines] for lines in sides]
    for language, lines, rows in zip(("src", "tgt"), sides, expected, strict=True):
        symbols.save(str(tmp_path / f"dict.{language}.txt"))
        prefix = tmp_path / f"valid.src-tgt.{language}"
        if kind == "raw":
            prefix.write_text("\n".join(lines))
            continue
        builder = indexed_dataset.make_builder(f"{prefix}.bin", kind, len(symbols))
        for row in rows:
            builder.add_item(row)
        builder.finalize(f"{prefix}.idx")
    for text, rows in zip(DataBin(tmp_path).pairs("valid", ("src", "tgt")), expected, strict=True):
        assert [text[row].tolist() for row in range(len(text))] == [row.tolist() for row in rows]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # from fairseq's half-made reader
def test_an_index_that_is_cut_short_is_named(toy_data, tmp_path):
    index = shutil.copytree(toy_data, tmp_path / "data") / "train.src-tgt.src.idx"
    index.write_bytes(index.read_bytes()[:50])
    with pytest.raises(InputError, match=index.name):
        DataBin(index.parent).pairs("train", ("src", "tgt"))
