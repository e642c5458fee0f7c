"""One small corpus, saved in the ways that real files are."""

import re
from dataclasses import replace

import pytest

from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.subwords import CONTROL_SYMBOLS, SCHEMES
from tests.corpus.helpers import INPUTS, contents, figures, lines_of, stored_pieces, stored_text, write_pairs

SAME_TEXT = ["crlf", "cr_only", "no_final_newline", "trailing_blank_lines", "gzipped", "utf16", "bom"]
SAME_WORDS = ["stray_cr", "line_separator", "nfd"]
TABLES = INPUTS / "tables"
SAME_PAIRS = [
    *("comma.csv", "semicolon.csv", "quoted.tsv", "title_row.tsv", "workbook.xlsx", "memory.tmx", "nested.jsonl"),
    "source_side.txt target_side.txt",
]
FRENCH = lines_of(INPUTS / "no_break.fr")
SPACED = [" ".join(line.split()) for line in FRENCH]


@pytest.mark.parametrize("name", SAME_TEXT)
def test_the_way_of_saving_changes_no_byte(prepare_own, name):
    assert contents(prepare_own(INPUTS / name).data) == contents(prepare_own(INPUTS / "clean").data)


@pytest.mark.parametrize("name", SAME_WORDS)
def test_odd_spaces_and_accents_change_only_the_untouched_references(prepare_own, name):
    expected = contents(prepare_own(INPUTS / "clean").data)
    for lang in ("de", "en"):
        expected[f"text/valid.{lang}"] = expected[f"text/test.{lang}"] = (INPUTS / f"{name}.{lang}").read_bytes()
    assert contents(prepare_own(INPUTS / name).data) == expected


def test_a_legacy_encoding_is_refused_until_it_is_named(prepare_own):
    message = prepare_own(INPUTS / "windows_1252", refused=True).messages
    assert "windows_1252.de, line 1:" in message
    assert "--encoding" in message
    named = prepare_own(INPUTS / "windows_1252", "--encoding", "windows-1252")
    assert contents(named.data) == contents(prepare_own(INPUTS / "clean").data)


def test_nul_is_refused(prepare_own):
    assert "nul.de, line 4:" in prepare_own(INPUTS / "nul", refused=True).messages


def test_unequal_counts_are_refused_with_both_names_and_counts(prepare_own):
    message = prepare_own(INPUTS / "unequal_counts", refused=True).messages
    assert re.search(r"unequal_counts\.de\D+8\b.*unequal_counts\.en\D+7\b", message)


@pytest.mark.parametrize(("name", "reason", "read"), [("empty_side", "empty", 8), ("very_long_line", "too_long", 9)])
def test_an_unusable_pair_is_dropped_and_counted_except_in_the_test_set(prepare_own, name, reason, read):
    data = prepare_own(INPUTS / name).data
    for split in ("train", "valid"):
        assert figures(data)[split]["dropped"][reason] == 1
        assert figures(data)[split]["kept"] == len(stored_pieces(data, split, "en")) == read - 1
    assert len(lines_of(data / "text/valid.en")) == read - 1
    assert len(stored_pieces(data, "test", "en")) == read
    assert (data / "text/test.en").read_bytes() == (INPUTS / f"{name}.en").read_bytes()


def test_a_very_long_test_line_is_cut_only_in_the_binary_file(prepare_own):
    result = prepare_own(INPUTS / "very_long_line")
    assert len(stored_pieces(result.data, "test", "de")[8]) == 1023
    assert "line 9" in result.messages


@pytest.mark.parametrize("scheme", SCHEMES)
def test_literal_symbols_stay_text(prepare_own, scheme):
    data = prepare_own(INPUTS / "literal_symbols", "--subwords", scheme).data
    sentences = stored_pieces(data, "train", "en")
    assert list(map(Codec.load(data).decode_target, sentences)) == lines_of(INPUTS / "literal_symbols.en")
    assert not set(sentences[-1]) & set(CONTROL_SYMBOLS)


@pytest.mark.parametrize("names", SAME_PAIRS)
def test_every_format_gives_the_same_bytes(prepare, prepare_own, names):
    paths = [TABLES / name for name in names.split()]
    result = prepare("-s", "de", "-t", "en", "--train", *paths, "--valid", *paths, "--test", *paths, "--no-drop-leaked")
    assert contents(result.data) == contents(prepare_own(TABLES / "clean").data)


@pytest.mark.parametrize("name", ["comma.csv", "workbook.xlsx"])
def test_two_tables_are_not_taken_for_aligned_files(prepare, name):
    flags = ("-s", "de", "-t", "en", "--train", TABLES / "comma.csv", TABLES / name, "--valid-size", 1)
    assert re.search(rf"{name}.*--train", prepare(*flags, refused=True).messages)


def test_two_tables_with_tabs_are_known_under_any_name(prepare, tmp_path):
    tables = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for table in tables:
        table.write_text("Ja\tYes\nNein\tNo\n")
    result = prepare("-s", "de", "-t", "en", "--train", *tables, "--valid-size", 1, refused=True)
    assert re.search(r"a\.txt.*b\.txt.*--train", result.messages)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_target_keeps_its_no_break_spaces(prepare_own, tmp_path, scheme):
    corpus = write_pairs(tmp_path / "text", [(line, line) for line in FRENCH * 2])
    data = prepare_own(corpus, "--no-check-pairs", "--subwords", scheme).data
    assert stored_text(data, "train") == stored_text(data, "valid") == list(zip(SPACED, FRENCH, strict=True)) * 2
    assert figures(data)["valid"]["target"]["unknown_rate"] == 0
    assert contents(prepare_own(corpus, "--no-check-pairs", "--tokenizer-from", data).data) == contents(data)

    codec = Codec.load(data)
    reverse = replace(codec, source_lang="en", target_lang="de")
    for direction, lang in ((codec, "de"), (reverse, "en")):
        assert list(map(direction.encode_source, FRENCH * 2)) == stored_pieces(data, "train", lang)


def test_a_tokeniser_that_never_kept_no_break_spaces_goes_on_replacing_them(prepare, prepare_own, tmp_path):
    corpus = write_pairs(tmp_path / "text", [(line, line) for line in FRENCH])
    earlier = prepare("-s", "de", "-t", "en", "--train", INPUTS / "clean", "--valid", corpus, "--no-check-pairs").data
    assert "no_break" not in (earlier / "tokenizer.json").read_text()
    for data in (earlier, prepare_own(corpus, "--no-check-pairs", "--tokenizer-from", earlier).data):
        assert stored_pieces(data, "valid", "en") == list(map(Codec.load(data).encode_source, SPACED))
