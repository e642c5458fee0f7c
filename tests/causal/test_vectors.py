"""Reading pretrained word vectors, and starting an encoder from them."""

import gzip
import lzma

import pytest
import torch

from adv_mask_mt.causal import word_encoder
from adv_mask_mt.causal.tagger import Tagger
from adv_mask_mt.causal.vectors import read_vectors
from adv_mask_mt.causal.word_encoder import WordEncoder
from adv_mask_mt.errors import InputError
from tests.causal.helpers import untagged

CLEAN = "2020 0.5 -1.0 2.0\nrain 0.25 1e-3 3\ncafé -4.0 5.0 6.0\n"
VECTORS = {"2020": [0.5, -1, 2], "rain": [0.25, pytest.approx(1e-3), 3], "café": [-4, 5, 6]}


@pytest.fixture
def file(tmp_path):
    def write(content, name="vectors.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def read(path, encoding=None):
    return {token: vector.tolist() for token, vector in read_vectors(path, lambda token: True, encoding)}


FORMS = {
    "clean": CLEAN,
    "word2vec": "3 3\n" + CLEAN.replace("\n", " \n"),
    "windows": "\ufeff3 3\r\n" + CLEAN.replace("\n", "\r\n"),
    "tabs and empty lines": "\n" + CLEAN.replace(" ", "\t").replace("\n", "\n \n"),
    "no last line end": CLEAN.strip(),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_vectors(file, form):
    assert read(file(FORMS[form])) == VECTORS


def test_another_encoding_is_named(file):
    assert read(file(CLEAN.encode("latin-1")), "latin-1") == VECTORS


@pytest.mark.parametrize(
    "token", [". . .", "at name@domain.com", "route 66", "to infinity", "\xa0", "\x85", "1\xa01/2"]
)
def test_a_token_may_hold_spaces(file, token):
    assert read(file(f"{CLEAN}{token} 7.0 8.0 9.0\n")) == {**VECTORS, token: [7, 8, 9]}


def test_the_first_token_may_hold_spaces(file):
    assert read(file(f"new york 7.0 8.0 9.0\n{CLEAN}")) == {**VECTORS, "new york": [7, 8, 9]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", ""),
        ("Heavy rain brought floods.\n", "line 1"),
        ("rain 0,5 1,5\n", "line 1"),
        ("rain,0.5,1.5\n", "line 1"),
        (CLEAN + "fire 1.0 2.0\n", "line 4"),
        (CLEAN + "fire 1.0 2.0 3.0 4.0\n", "line 4"),
        (CLEAN + "fire 1 2 3 4\n", "line 4"),
        ("3 2\n" + CLEAN, "line 2"),
        ("4 3\n" + CLEAN, "4.*3"),
        (CLEAN + "fire 1.0 two 3.0\n", "line 4"),
        (CLEAN + "fire 1.0 nan 3.0\n", "line 4"),
        (CLEAN + "fire 1.0 1e60 3.0\n", "line 4"),
        (CLEAN.encode("latin-1"), "line 3"),
        (gzip.compress(CLEAN.encode())[:-9], ""),
        (b"PK\x03\x04", "zip"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_faulty_file_is_refused_with_its_line(file, content, message):
    with pytest.raises(InputError, match=rf"vectors\.txt.*{message}"):
        read(file(content))


def test_binary_vectors_are_refused(file):
    with pytest.raises(InputError, match=r"GoogleNews\.bin\.gz: "):
        read(file(b"1 1\nrain \0\0\0\0", "GoogleNews.bin.gz"))


def test_a_vector_is_yielded_before_the_rest_is_read(file):
    vectors = read_vectors(file(CLEAN + "broken\n"), "rain".__eq__)
    assert next(vectors)[0] == "rain"
    with pytest.raises(InputError, match="line 4"):
        next(vectors)


def encoder_for(words, path):
    return WordEncoder.for_sentences([untagged(words)], False, path).eval()


def embedded(encoder, words):
    [example] = Tagger(encoder, "linear").encode([untagged(words)])
    return encoder(example.pieces[None], torch.zeros(1, len(words), dtype=torch.bool))[0].tolist()


def test_words_start_from_their_vectors_whatever_their_case_digits_and_accents(file):
    encoder = encoder_for(["Rain", "1999", "fire"], file(CLEAN + "RAIN 9.0 9.0 9.0\n"))
    *known, fire, unknown = embedded(encoder, ["1987", "RAIN", "Cafe\u0301", "fire", "smoke"])
    assert known == list(VECTORS.values())
    assert fire != unknown and fire not in known


def test_the_limit_on_other_words_drops_no_training_word(file, monkeypatch):
    monkeypatch.setattr(word_encoder, "MAX_UNSEEN", 1)
    encoder = encoder_for(["café"], file(CLEAN))
    year, rain, cafe, unknown = embedded(encoder, ["2020", "rain", "café", "smoke"])
    assert (year, rain, cafe) == (VECTORS["2020"], unknown, VECTORS["café"])


def test_vectors_of_other_words_alone_are_refused(file):
    with pytest.raises(InputError, match=r"vectors\.txt"):
        encoder_for(["Regen"], file(CLEAN))
