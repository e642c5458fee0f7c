"""Each family translates as in transformers: after import, with new tags and subwords, and after export."""

import re

import pytest
import torch

import adv_mask_mt
from adv_mask_mt.convert.export import export
from adv_mask_mt.convert.fitting import fitted_to
from adv_mask_mt.convert.restoring import restore
from adv_mask_mt.model.dictionary import UNK_INDEX
from adv_mask_mt.model.folder import ModelFolder
from tests.convert.pretrained import tiny

pytestmark = [pytest.mark.system, pytest.mark.parametrize("family", tiny.FAMILIES)]

MOST = 12  # pieces of a translation: a random model seldom ends one
CHEROKEE = [f"ᎣᏏᏲ ᎠᏍᎦᏯ ᎤᏪᏥ {'ᏣᎳᎩ ' * number}dog ." for number in range(1, 30)] + ["ᏓᏆᏙᏍᏗ ᏓᏆᏙᏍᏗ " * 40 + "mán xq0"]


def greedy(model, **options):
    translator = adv_mask_mt.load(model, beam=1, **options)
    codec = ModelFolder.open(model).vocabulary.codec
    found = dict(translator.engine.search([codec.encode_source(line) for line in tiny.LINES]))
    best = [found[index][0] for index in range(len(found))]
    return [codec.decode_target(each.pieces[:MOST]) for each in best]


def test_both_engines_and_the_export_translate_as_transformers_does(family, imported, tmp_path):
    public, model = imported(family)
    expected = tiny.generate(family, public, tiny.LINES, MOST)
    assert len(set(expected)) > 1
    assert greedy(model) == greedy(model, engine="fairseq") == expected
    export(model, tmp_path / "again", "transformers")
    assert tiny.generate(family, tmp_path / "again", tiny.LINES, MOST) == expected


def test_text_that_spells_a_special_token_stays_text(family, imported):
    vocabulary = ModelFolder.open(imported(family)[1]).vocabulary
    pieces = vocabulary.codec.encode_source(line := "a </s> <pad> de_DE <extra_id_0> __de__ Ꭰ")
    assert not {*pieces} & {*vocabulary.pretrained.reserved.values()}
    assert vocabulary.codec.decode_target(pieces) == line


def test_a_new_language_gets_a_tag_and_subwords_and_the_old_ones_keep_their_weights(family, imported, tmp_path):
    import transformers

    model = ModelFolder.open(imported(family)[1])
    assert fitted_to(model, ("en", "de"), {"en": tiny.TEXT[::2], "de": tiny.TEXT[1::2]}, tmp_path / "unused") is model
    fitted = fitted_to(model, ("en", "chr"), {"en": tiny.LINES, "chr": CHEROKEE}, tmp_path / "fitted")
    codec, dictionary = fitted.vocabulary.codec_for("chr", "en"), fitted.vocabulary.dictionary("chr")
    encoded = list(map(codec.encode_source, CHEROKEE))
    assert all(UNK_INDEX not in dictionary.indices(pieces) for pieces in encoded)
    assert list(map(codec.decode_target, encoded)) == CHEROKEE
    assert "▁ᏣᎳᎩ" in encoded[0]
    assert not any(re.search("[ᏓᏆᏙᏗ]{2}", piece) for piece in dictionary.symbols)  # that word is in one line alone
    frame = fitted.vocabulary.pretrained.frame
    assert family in ("marian", "t5", "t5-untied") or any("chr" in tag for tag in frame.before + frame.start)

    old, new = (restore(each).model for each in (model, fitted))
    kept = [symbol for symbol in old.symbols if " " not in symbol]
    for table in ("inputs", "outputs"):
        rows = (getattr(each, table).table[[*map(each.symbols.index, kept)]] for each in (old, new))
        assert torch.equal(*rows)

    export(fitted.path, tmp_path / "again", "transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "again")
    transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "again")
    for line, pieces in zip(CHEROKEE, encoded, strict=True):
        assert (
            [new.symbols[row] for row in tokenizer(text_target=line, add_special_tokens=False).input_ids] == pieces
            if family != "m2m100"
            else tokenizer.tokenize(line) == pieces
        )
    assert tokenizer.convert_tokens_to_ids(list(frame.start)) == new.decoder.start.tolist()
