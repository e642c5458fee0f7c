import io
import json
import unicodedata
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from subword_nmt.learn_bpe import learn_bpe

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.codec import CODEC_FILE, Codec, moses
from adv_mask_mt.text.pretokenizers import STYLES
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.text.subwords import CONTROL_SYMBOLS, SCHEMES, SentencePiece, SubwordNmt
from tests.corpus.helpers import synthetic_pairs

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
AWKWARD = [*CONTROL_SYMBOLS, "@@", "@", "a@@", "▁", "▁a", "</w>", "<0x41>", "⁇", "▅", "#", "猫が", "แมว", "&apos;"]
fragments = st.sampled_from([*AWKWARD, "Hund", " ", " ", "\t", "\r", "\x1f", "\u2028", "a\u0308"])
texts = st.lists(fragments | st.characters(codec="utf-8", exclude_characters="\0"), max_size=12).map("".join)
WORDS = Counter(" ".join(side for pair in synthetic_pairs(50) for side in pair).split() + AWKWARD * 50)


@pytest.fixture(scope="module", params=SCHEMES)
def codec(request):
    return Codec("de", "en", None, SCHEMES[request.param].learn(WORDS, 1000))


@seeded
@given(texts)
def test_any_text_comes_back_but_for_its_spacing_and_normal_form(codec, line):
    pieces = codec.encode_source(line)
    expected = " ".join(unicodedata.normalize("NFC", line).split())
    assert codec.decode_target(pieces) == codec.decode_target(pieces, tokenized=True) == expected
    assert all(piece.split() == [piece] and piece not in CONTROL_SYMBOLS for piece in pieces)
    if codec.subwords.inventory:
        assert set(pieces) <= set(codec.subwords.inventory)


def test_a_huge_word_comes_back_too(codec):
    word = "Katzenhaus<s>" * 5000
    assert codec.decode_target(codec.encode_source(word)) == word


def test_a_blank_line_has_no_pieces(codec):
    assert codec.encode_source(" \t\u3000") == []
    assert codec.decode_target([]) == ""


def test_word_starts_follow_each_scheme_s_convention(codec):
    pieces = codec.encode_source("Katzenhaus a@@ ▁a <s>")
    if isinstance(codec.subwords, SentencePiece):
        assert sum(piece.startswith("▁") for piece in pieces) == 4
    else:
        assert sum(not piece.endswith("@@") for piece in pieces) == 4


def test_whatever_a_model_emits_is_one_readable_line():
    codec = Codec("de", "en", None, SentencePiece.learn(WORDS, 400))
    assert codec.decode_target(["▁", "a", "<0x0A>", "<0x0D>", "<0x00>", "a", "<0xFF>"]) == "a a\ufffd"
    assert Codec("de", "en", None, SubwordNmt.learn(WORDS, 9)).decode_target(["un@@", "finish@@"]) == "unfinish"


def test_a_saved_codec_needs_only_its_folder(codec, tmp_path):
    codec.save(tmp_path)
    loaded = Codec.load(tmp_path)
    assert (loaded.source_lang, loaded.target_lang) == ("de", "en")
    assert loaded.encode_source("Straßenhund") == codec.encode_source("Straßenhund")


def test_a_damaged_model_is_refused(codec, tmp_path):
    codec.save(tmp_path)
    (tmp_path / codec.subwords.file_name).write_bytes(codec.subwords.model[:-20])
    with pytest.raises(InputError, match=codec.subwords.file_name):
        Codec.load(tmp_path)


@pytest.mark.parametrize(("change", "cause"), [({"version": 2}, "version 2"), ({"pretokenizer": "other"}, "other")])
def test_settings_that_this_release_does_not_know_are_refused(codec, tmp_path, change, cause):
    codec.save(tmp_path)
    path = tmp_path / CODEC_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=f"{CODEC_FILE}.*{cause}"):
        Codec.load(tmp_path)


def merges_of_the_library(words, size):
    codes = io.StringIO()
    learn_bpe([f"{word} {count}" for word, count in words.items()], codes, size, is_dict=True)
    return codes.getvalue().encode()


@seeded
@given(st.dictionaries(st.text("abcä", min_size=2, max_size=9), st.integers(1, 9), min_size=1, max_size=15))
def test_merges_equal_those_of_subword_nmt(words):
    assert SubwordNmt.learn(words, 30).model == merges_of_the_library(words, 30)


def test_merges_equal_those_of_subword_nmt_on_real_text(public_data):
    words = Counter((public_data / "iwslt14/tok/valid.de").read_text(encoding="utf-8").split())
    assert SubwordNmt.learn(words, 2000).model == merges_of_the_library(words, 2000)


@pytest.mark.parametrize(
    ("style", "words", "restored"),
    [
        (
            "multi30k",
            "&quot; it &apos;s mr. li &apos;s ice-tea &quot; in the u.k.",
            "\"it's mr. li's ice-tea\" in the u.k.",
        ),
        ("iwslt14", "“ it &apos;s mr. li &apos;s ice-tea ” in the u.k .", None),
        (
            "wmt14",
            "&quot; It &apos;s Mr. Li &apos;s ice @-@ tea &quot; in the U.K .",
            "\"It's Mr. Li's ice-tea\" in the U.K.",
        ),
    ],
)
def test_a_named_corpus_takes_ordinary_and_tokenised_text(style, words, restored):
    codec = Codec("en", "en", style, SubwordNmt.learn(WORDS, 50))
    pieces = codec.encode_source("“It’s Mr. Li's ice-tea” in the U.K.")
    assert codec.decode_target(pieces, tokenized=True) == words
    assert codec.encode_source(words) == pieces
    if restored:
        assert codec.decode_target(pieces) == restored


@pytest.mark.parametrize("style", STYLES)
def test_ordinary_text_without_capitals_is_still_tokenised(style):
    assert moses(style, "en").words("a dog runs.") == "a dog runs ."
    assert moses(style, "en").words("yes, it's 1,000") == "yes , it &apos;s 1,000"


@pytest.mark.parametrize("style", STYLES)
@seeded
@given(texts)
def test_no_pre_tokeniser_lets_a_control_symbol_or_a_line_break_through(style, line):
    codec = Codec("en", "de", style, SubwordNmt(b"#version: 0.2\n< s\n<s ></w>\n"))
    pieces = codec.encode_source(line)
    assert all(piece.split() == [piece] and piece not in CONTROL_SYMBOLS for piece in pieces)
    assert len(codec.decode_target(pieces).splitlines()) <= 1


@pytest.mark.parametrize("lang", ["de", "en"])
@pytest.mark.parametrize(("style", "pattern"), [("multi30k", "multi30k/tok/*"), ("iwslt14", "iwslt14/t[or]*/*")])
def test_the_published_tokenised_files_pass_unchanged(public_data, style, pattern, lang):
    lines = [line for path in public_data.glob(f"{pattern}.{lang}") for line in read_lines(path)]
    assert len(lines) > 30_000
    assert [line for line in lines if moses(style, lang).words(line).split() != line.split()] == []


@pytest.mark.parametrize("lang", ["de", "en"])
def test_raw_multi30k_is_tokenised_as_its_makers_did(public_data, lang):
    raw = read_lines(public_data / f"multi30k/raw/test_2016_flickr.{lang}.gz")
    published = read_lines(public_data / f"multi30k/tok/test_2016_flickr.lc.norm.tok.{lang}")
    same = [moses("multi30k", lang).words(line) == words for line, words in zip(raw, published, strict=True)]
    assert sum(same) >= 999


@pytest.mark.parametrize("lang", ["de", "en"])
def test_wmt14_tells_news_from_its_tokenised_form(public_data, lang):
    wmt14 = moses("wmt14", lang)
    for line in read_lines(public_data / f"wmt14/newstest2014.{lang}"):
        words = wmt14.tokenize(line)
        assert wmt14.words(line) == wmt14.words(words) == words
