import difflib

import polib
import pytest

from adv_mask_mt.errors import InputError
from tests.translate.documents.helpers import opened, result_of, same, saying, shout, sources, text_of

HEADER = 'msgid ""\nmsgstr ""\n"Language: en\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
HEADER += '"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n"X-Generator: Poedit 3.4\\n"\n\n'
MESSAGES = r"""# eine notiz
#: a.c:1
msgid "Fertig"
msgstr "Done"

#, fuzzy
msgid "Halb"
msgstr "Half"

#: a.c:2
#, c-format
msgctxt "menü"
msgid ""
"Die \"Datei\" %s hat "
"%d zeilen.\n"
msgstr ""

#| msgid "alt"
msgid "ein hund"
msgid_plural "{n} hunde"
msgstr[0] ""
msgstr[1] ""

#~ msgid "weg"
#~ msgstr ""
"""
PO = HEADER + MESSAGES


def message(text):
    return f'{HEADER}msgid "{text}"\nmsgstr ""\n'


def test_empty_messages_are_filled_in_for_review_and_no_other_line_changes():
    changes = [line for line in difflib.ndiff(PO.split("\n"), text_of("a.po", PO).split("\n")) if line[0] == "+"]
    assert [line[2:] for line in changes] == [
        "#, fuzzy, c-format",
        r'msgstr "DIE \"DATEI\" %s HAT %d ZEILEN.\n"',
        "#, fuzzy",
        'msgstr[0] "EIN HUND"',
        'msgstr[1] "{n} HUNDE"',
    ]
    before, after = polib.pofile(PO), polib.pofile(text_of("a.po", PO))
    assert [(each.msgctxt, each.msgid) for each in after] == [(each.msgctxt, each.msgid) for each in before]
    assert [each.fuzzy for each in after] == [False, True, True, True, False]


def test_a_finished_catalogue_comes_back_as_it_is():
    once = text_of("a.po", PO, same)
    assert text_of("a.po", once) == once
    assert text_of("a.po", "\ufeff" + PO.replace("\n", "\r\n"), same) == once.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        ("%s hat %-5.2f", "{1} has {0}", "%s has %-5.2f"),
        ("%1$s hat %(n)d", "{1} has {0}", "%(n)d has %1$s"),
        ("{0:>3} zu 50%ig", "half {0}", "half {0:>3}"),
        (r"\nEin hund läuft über\ndie wiese.\n", "Runs.", "\nRuns.\n"),
        ("Be&enden", "Close", "Clos&e"),
        ("_Datei", "File", "_File"),
        ("{n, plural, one {# hund} other {# hunde}}", "{0} x", "{n, plural, one {# x} other {# x}}"),
    ],
)
def test_what_the_program_reads_stays_valid(text, answer, expected):
    assert polib.pofile(text_of("a.po", message(text), saying(answer)))[0].msgstr == expected


def test_a_template_gets_the_language_and_its_plural_forms():
    header = HEADER.replace(" en", " ").replace("UTF-8", "CHARSET").replace("=2;", "=INTEGER;")
    document = opened("a.pot", header + MESSAGES, languages=("de", "pl"))
    catalogue = polib.pofile(document.write(result_of(each, shout) for each in document.segments).data.decode())
    assert (catalogue.metadata["Language"], catalogue.encoding) == ("pl", "UTF-8")
    assert catalogue.metadata["Plural-Forms"].startswith("nplurals=3;")
    assert catalogue[3].msgstr_plural == {0: "EIN HUND", 1: "{n} HUNDE", 2: "{n} HUNDE"}


def test_a_catalogue_declares_its_encoding_and_may_lack_a_header():
    assert text_of("a.po", PO.replace("UTF-8", "ISO-8859-1").encode("latin-1")) == text_of("a.po", PO)
    assert text_of("a.po", 'msgid "a"\nmsgstr ""') == '#, fuzzy\nmsgid "a"\nmsgstr "A"'
    assert sources("a.po", message("a\u2028b")) == ["a b"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (PO.replace("Language: en", "Language: fr_CA"), "fr_CA"),
        (PO[: PO.index("Done") + 2], "line 11"),
        (PO[: PO.index("Fertig") + 8], "line 10"),
        (PO + "kaputt\n", "line 33"),
        (PO.replace("=2;", "=99;"), "Plural-Forms"),
        (__file__, "not a valid"),
    ],
)
def test_a_damaged_catalogue_or_one_for_another_language_is_refused(text, named):
    with pytest.raises(InputError, match=f"a.po.*{named}"):
        opened("a.po", text)


def test_a_message_past_the_limit_is_refused_before_polib_reads_it(monkeypatch):
    monkeypatch.delattr("polib.pofile")
    with pytest.raises(InputError, match=r"a\.po, line 4: .*limit"):
        opened("a.po", 'msgid "a"\nmsgstr ""\n\nmsgid ""\n' + '"b"\n' * 60_000 + 'msgstr ""\n')
