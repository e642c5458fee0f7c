"""gettext and XLIFF as tables of pairs."""

import gzip
from collections import Counter

import pytest

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.columns import read_columns
from adv_mask_mt.text.headings import Wanted
from tests.corpus.helpers import INPUTS
from tests.translate.documents.helpers import text_of
from tests.translate.documents.test_gettext import HEADER, PO
from tests.translate.documents.test_xliff import SEGMENTED, SEGMENTS, first_version, second_version

APP = INPUTS / "corpora" / "app.po"


@pytest.fixture
def read(tmp_path):
    def pairs(name, text, langs=("de", "en"), columns=None):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return list(read_columns(tmp_path / name, Wanted(langs, columns), None, pairs.skipped))

    pairs.skipped = Counter()
    return pairs


def test_a_catalogue_gives_its_pairs_in_either_direction(read):
    pairs = read("app.po", APP.read_bytes())
    assert (len(pairs), pairs[4]) == (12, ("Er streicht 42 Eimer.", "He paints 42 buckets."))
    assert read("app.po", APP.read_bytes(), ("en", "de")) == [pair[::-1] for pair in pairs]
    assert read("app.PO.gz", gzip.compress(b"\xef\xbb\xbf" + APP.read_bytes().replace(b"\n", b"\r\n"))) == pairs
    assert read("app.po", APP.read_bytes().replace(b"Language: en", b"Language: ")) == pairs


def test_a_catalogue_in_another_language_is_refused_unless_its_columns_are_given(read):
    french = APP.read_bytes().replace(b"Language: en", b"Language: fr")
    with pytest.raises(InputError, match=r"app\.po.*'fr'"):
        read("app.po", french)
    assert len(read("app.po", french, columns=(1, 2))) == 12


def test_our_own_translations_count_only_once_they_are_reviewed(read):
    assert read("a.po", text_of("a.po", PO)) == [("Fertig", "Done")]
    assert read.skipped == {"unreviewed": 4}
    reviewed = read("a.po", text_of("a.po", PO).replace("#, fuzzy\n", ""))
    assert reviewed[1:] == [("Halb", "Half"), ("ein hund", "EIN HUND"), ("{n} hunde", "{n} HUNDE")]
    for blank in (
        first_version(f"<trans-unit>{SEGMENTED}</trans-unit>"),
        second_version("<unit><segment><source>a.</source></segment></unit>"),
    ):
        assert read("a.xlf", text := text_of("a.xlf", blank)) == []
        assert read("a.xlf", text.replace("initial", "final").replace("needs-review-translation", "translated"))[0] == (
            "a.",
            "A.",
        )


def test_plural_forms_are_paired_by_the_headers_rule(read):
    header = HEADER.replace("nplurals=2; plural=(n != 1)", "nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2")
    entry = 'msgid "Hund"\nmsgid_plural "Hunde"\nmsgstr[0] "none"\nmsgstr[1] "dog"\nmsgstr[2] "dogs"\n'
    assert read("a.po", header + entry) == [("Hund", "dog"), ("Hunde", "dogs")]


def test_xliff_gives_the_text_of_each_finished_segment(read):
    units = [
        '<source>ein <g id="1">Tor</g><x ctype="lb"/>auf<ph>&lt;b></ph></source><target>a gate</target>'
        "<alt-trans><target>no</target></alt-trans>",
        f"{SEGMENTED}<target>{SEGMENTS('x.', '')}</target>",
        '<source>c</source><target state="new">c</target>',
    ]
    text = first_version(
        "".join(f"<trans-unit>{each}</trans-unit>" for each in units), 'source-language="de-CH" target-language="en-GB"'
    )
    assert read("a.xliff", text) == [("ein Tor auf", "a gate"), ("a.", "x.")]
    assert read.skipped == {"untranslated": 1, "unreviewed": 1}
    assert read("a.xliff", text, ("en", "de"))[1] == ("x.", "a.")
    with pytest.raises(InputError, match="de-CH"):
        read("a.xliff", text, ("fr", "en"))
